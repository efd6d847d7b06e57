// From a table's columns to the variables and rows of a search.
#pragma once

#include <algorithm>
#include <vector>

#include "equation/sample.hpp"
#include "fewfit/equation.hpp"

namespace fewfit::equation {

struct Prepared {
  Scaling scaling;
  std::vector<double> fills;
  // The columns whose gaps say nothing of the target, from the fullest.
  std::vector<Index> gappy;
  // Those whose gaps keep a row out of a fit that reads them. A stand-in would hide a law in its
  // errors.
  std::vector<Index> strict;
  // The rows of positive weight, and the same at random.
  std::vector<Index> rows, drawn;
  // The rows to search, in an order whose every start is a sample. A rare class comes early.
  std::vector<Index> shuffled;
};

inline bool holds(const std::vector<Index>& columns, Index column) {
  return std::find(columns.begin(), columns.end(), column) != columns.end();
}

// The `shifted` columns are read from an origin near their values.
Prepared prepare(const Table& table, const Options& options, const std::vector<Index>& shifted);

// Sets `shuffled` to the rows with no gap in the columns that are `read`, and those to `strict`,
// column by column while half of the rows stay. Returns how many rows came or went.
Index choose_rows(const Table& table, const Options& options, const std::vector<Index>& read,
                  Prepared& prepared);

// Of `all`, the `count` variables not yet `taken` that follow the residuals of `rows` most closely.
std::vector<Index> shortlist(const Table& table, const Scaling& all, const std::vector<bool>& taken,
                             Span<Index> rows, const double* residuals, Index count);

}  // namespace fewfit::equation
