// Finds names that mean the same for the class, so that they share one bit of the code.
#pragma once

#include <cstdint>
#include <vector>

#include "rules/coding.hpp"

namespace fewfit::rules {

// In a table of few combinations, such as a factorial experiment, many rows differ in one column
// only. Two names are merged if exchanging them never changes the class of such rows, while
// exchanging others often does. `levels` holds each column's levels in turn, and is updated.
void merge_synonyms(std::vector<Variable>& variables, std::vector<std::uint8_t>& levels,
                    const Labels& labels);

}  // namespace fewfit::rules
