// Targets that are slips or markers, such as −9999, and not what the inputs lead to.
#pragma once

#include <functional>
#include <vector>

#include "gmdh/data/validation.hpp"

namespace fewfit::gmdh {

struct WildTargets {
  std::vector<Index> rows;
  double low = -kUnbounded, high = kUnbounded;  // the range of the other targets
  bool one_value = true;
};

// Of the `rows`, those whose target is set off by a wide gap, unless the inputs tell them from the
// rest. They may be a tenth if they share one value or if `many`, and otherwise a hundredth.
// predictable(flags) says whether a classifier can predict a target of 0 or 1.
WildTargets find_wild_targets(const Data& data, const std::vector<Index>& rows, bool many,
                              const std::function<bool(const std::vector<double>&)>& predictable);

}  // namespace fewfit::gmdh
