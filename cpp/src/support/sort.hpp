// Sorting rows by value, several times faster than by comparisons.
#pragma once

#include <cstdint>
#include <vector>

#include "fewfit/common.hpp"

namespace fewfit {

// The row in an item that sort_by_value has sorted.
constexpr std::uint64_t kRowMask = 0xffffffff;

// `order` lists rows below 2³², whose values are not NaN. `spare` is working space.
void sort_by_value(Span<double> values, std::vector<std::uint64_t>& order,
                   std::vector<std::uint64_t>& spare);

}  // namespace fewfit
