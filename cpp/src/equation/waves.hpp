// Finds waves by a scan over frequency, since no local step leads from one frequency to another.
#pragma once

#include <vector>

#include "equation/context.hpp"

namespace fewfit::equation {

struct Wave {
  Index site;
  // The sum inside the sine.
  Sum angle;
  double power;
};

// The waves h that make site·h most like the residuals, for any of the sites. An angle is a
// multiple of a product of up to three variables or their inverses, or a sum of two variables'.
std::vector<Wave> scan_waves(const std::vector<const double*>& sites, const double* residuals,
                             const Context& context, Evaluator& evaluator);

}  // namespace fewfit::equation
