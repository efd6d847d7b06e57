// The smoothing that fitting and prediction share.
#pragma once

#include <algorithm>
#include <cmath>

#include "fewfit/common.hpp"

namespace fewfit::bayes {

// Each branch is given this many more rows, spread over the classes as all rows are.
constexpr double kImaginedRows = 2;

// log(P(class | branch) / P(class)), for a branch of `rows` rows of which `count` have the class.
inline double log_lift(double count, double rows, double log_share) {
  return std::log((count * std::exp(-log_share) + kImaginedRows) / (rows + kImaginedRows));
}

// Replaces scores by probabilities, and returns the logarithm of the sum of their exponentials.
inline double softmax(double* scores, Index classes) {
  const double largest = *std::max_element(scores, scores + classes);
  double total = 0;
  for (Index c = 0; c < classes; ++c) {
    total += scores[c] = scores[c] == largest ? 1 : std::exp(scores[c] - largest);
  }
  for (Index c = 0; c < classes; ++c) scores[c] /= total;
  return largest + std::log(total);
}

}  // namespace fewfit::bayes
