// Argument checks at the public API.
#pragma once

#include <cmath>
#include <sstream>
#include <stdexcept>

#include "fewfit/common.hpp"

namespace fewfit {

template <class... Parts>
[[noreturn]] void refuse(const Parts&... parts) {
  std::ostringstream message;
  (message << ... << parts);
  throw std::invalid_argument(message.str());
}

template <class... Parts>
void require(bool condition, const Parts&... parts) {
  if (!condition) refuse(parts...);
}

// Weights are optional; when given there is one a row, none negative and some positive.
inline void require_weights(Span<double> weights, Index rows) {
  if (weights.empty()) return;
  require(weights.size() == rows, "expected ", rows, " weights, got ", weights.size());
  double total = 0;
  for (Index i = 0; i < rows; ++i) {
    require(std::isfinite(weights[i]) && weights[i] >= 0, "the weight of row ", i, " is ",
            weights[i], "; weights must be finite and not negative");
    total += weights[i];
  }
  require(total > 0, "all weights are zero");
}

}  // namespace fewfit
