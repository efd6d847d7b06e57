// Arithmetic on points and directions, which may have many thousands of entries.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <numeric>
#include <vector>

#include "kernels/distances.hpp"
#include "support/isa.hpp"

namespace fewfit::cluster {

using Vector = std::vector<double>;

inline const kernels::RowPasses<double>& double_passes() {
  static const auto& passes = active<kernels::RowKernels>().f64;
  return passes;
}

// Σ term(j), in eight chains, since the compiler may not reorder one.
template <class Term>
double sum_over(Index size, const Term& term) {
  constexpr int kChains = 8;
  double sums[kChains] = {};
  Index j = 0;
  for (; j + kChains <= size; j += kChains) {
    for (int chain = 0; chain < kChains; ++chain) sums[chain] += term(j + chain);
  }
  for (; j < size; ++j) sums[0] += term(j);
  return std::accumulate(sums, sums + kChains, 0.0);
}

inline double dot(Span<double> a, const double* b) {
  return sum_over(a.size(), [&](Index j) { return a[j] * b[j]; });
}

inline double squared_distance(Span<double> a, const double* b) {
  return sum_over(a.size(), [&](Index j) { return (a[j] - b[j]) * (a[j] - b[j]); });
}

// Scales to length 1, unless the length is 0, and returns the length it had.
inline double normalise(Vector& vector) {
  const double length = std::sqrt(dot(vector, vector.data()));
  const double scale = length > 0 ? 1 / length : 0;
  for (double& entry : vector) entry *= scale;
  return length;
}

// Makes the largest entry positive, so that runs agree, and says whether that turned the vector.
// The first of entries that differ only by rounding decides, as in two standardised columns.
inline bool orient(Vector& direction) {
  double largest = 0;
  for (const double entry : direction) largest = std::max(largest, std::abs(entry));
  const bool turned = *std::find_if(direction.begin(), direction.end(), [&](double entry) {
    return !(std::abs(entry) < largest * (1 - 1e-6));
  }) < 0;
  if (turned) {
    for (double& entry : direction) entry = -entry;
  }
  return turned;
}

inline std::vector<std::int32_t> first_numbers(Index count) {
  std::vector<std::int32_t> numbers(count);
  std::iota(numbers.begin(), numbers.end(), 0);
  return numbers;
}

}  // namespace fewfit::cluster
