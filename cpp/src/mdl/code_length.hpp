// The length in bits of a message that gives the classes of a group of rows.
#pragma once

#include <array>

#include "fewfit/common.hpp"

namespace fewfit::mdl {

constexpr Index kTabledFactorials = 4096;
extern const std::array<double, kTabledFactorials> kLog2Factorials;

// log2 Γ(count + 1), since weights make counts fractional.
double compute_log2_factorial(double count);

inline double log2_factorial(double count) {
  if (count < kTabledFactorials) {
    const auto whole = static_cast<Index>(count);
    if (static_cast<double>(whole) == count && whole >= 0) return kLog2Factorials[whole];
  }
  return compute_log2_factorial(count);
}

// The class counts, then which rows have which class. The two terms' n! cancel.
template <class CountOf>
double code_length(Index classes, const CountOf& count_of) {
  double rows = 0;
  double bits = -kLog2Factorials[classes - 1];
  for (Index c = 0; c < classes; ++c) {
    const double count = count_of(c);
    rows += count;
    bits -= log2_factorial(count);
  }
  return bits + log2_factorial(rows + static_cast<double>(classes - 1));
}

// The total over `groups` consecutive groups of class counts.
inline double code_length(const double* counts, Index groups, Index classes) {
  double bits = 0;
  for (Index group = 0; group < groups; ++group) {
    bits += code_length(classes, [&](Index c) { return counts[group * classes + c]; });
  }
  return bits;
}

// The same rows as one group.
inline double pooled_code_length(const double* counts, Index groups, Index classes) {
  return code_length(classes, [&](Index c) {
    double total = 0;
    for (Index group = 0; group < groups; ++group) total += counts[group * classes + c];
    return total;
  });
}

}  // namespace fewfit::mdl
