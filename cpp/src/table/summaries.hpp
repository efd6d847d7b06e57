// What every fit and prediction asks of a table first, each in one pass. T is float or double.
#pragma once

#include <vector>

#include "fewfit/common.hpp"

namespace fewfit::table {

template <class T>
bool all_finite(MatrixView<T> x);

// Each column's least value, and then each one's greatest. Both are NaN if it has a gap.
template <class T>
std::vector<double> extremes(MatrixView<T> x);

// How many of a column's values lie beyond its bounds, and how many are NaN.
struct Strays {
  Index column, beyond, gaps;
};

// For each column that has any.
template <class T>
std::vector<Strays> strays(MatrixView<T> x, Span<double> low, Span<double> high);

// Equal rows get the same number, from 0 on as they first appear. NaN equals NaN.
template <class T>
std::vector<Index> row_codes(MatrixView<T> x);

}  // namespace fewfit::table
