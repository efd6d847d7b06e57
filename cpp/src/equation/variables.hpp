// From a table's columns to the variables and rows of a search.
#pragma once

#include <vector>

#include "equation/sample.hpp"
#include "fewfit/equation.hpp"

namespace fewfit::equation {

struct Prepared {
  Scaling scaling;
  std::vector<double> fills;
  // The columns whose gaps keep a row out of a fit. A stand-in would hide a law in its errors.
  std::vector<Index> strict;
  // The rows of positive weight.
  std::vector<Index> rows;
  // Those with no such gap, in an order whose every start is a sample. A rare class comes early.
  std::vector<Index> shuffled;
};

// The `shifted` columns are read from an origin near their values.
Prepared prepare(const Table& table, const Options& options, const std::vector<Index>& shifted);

// Of `all`, the `count` variables not yet `taken` that follow the residuals of `rows` most closely.
std::vector<Index> shortlist(const Table& table, const Scaling& all, const std::vector<bool>& taken,
                             Span<Index> rows, const double* residuals, Index count);

}  // namespace fewfit::equation
