// Under heavy-tailed errors, squared loss pays an equation well for passing through a few stray
// rows. A constant can always match one row, so such a gain is no evidence.
#pragma once

#include <vector>

#include "equation/context.hpp"
#include "equation/pool.hpp"

namespace fewfit::equation {

// A candidate that beats the best cheaper one only in as many rows as it has further constants is
// charged what those rows gain it.
void discount_few_rows(std::vector<Candidate>& candidates, const Context& context);

}  // namespace fewfit::equation
