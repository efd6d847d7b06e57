// Building formulas from parts of others.
#pragma once

#include <functional>

#include "fewfit/formula.hpp"

namespace fewfit::ode {

// Appends a node of `source`, with all that it reads, and returns its new position. `parameter`
// appends what stands for each of the source's parameters.
Index splice(formula::Formula& target, const formula::Formula& source, Index node,
             const std::function<Index(Index)>& parameter);

// One node of a formula as a formula of its own, with only the parameters that it reads.
struct Part {
  formula::Formula formula;
  std::vector<Index> parameters;  // their places in the whole
};

Part part_of(const formula::Formula& whole, Index node);

}  // namespace fewfit::ode
