// Rows with a value far from all others. They may be slips, but they may as well be the far end of
// a law, or the very events to predict.
#pragma once

#include <vector>

#include "equation/sample.hpp"
#include "fewfit/equation.hpp"

namespace fewfit::equation {

// The rows beyond one wide gap in a column, or in the target if `column` is negative.
struct Extremes {
  Index column;
  std::vector<Index> rows;
};

std::vector<Extremes> find_extremes(const Table& table, const Options& options);

// The extreme rows, in order, that `probe` fails to predict and that have nothing else in common.
// `probe` was fitted to the `ordinary` table, in which the extreme rows have no weight.
std::vector<Index> slips_among(const std::vector<Extremes>& extremes, const Table& ordinary,
                               const Options& options, const Result& probe);

}  // namespace fewfit::equation
