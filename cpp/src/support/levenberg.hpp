// Levenberg–Marquardt descent on any loss that supplies its Gauss–Newton normal equations.
#pragma once

#include <functional>
#include <vector>

#include "fewfit/common.hpp"

namespace fewfit {

// Near the current point, the loss after a step d is about loss − 2·descentᵀd + dᵀ·gram·d. For
// least squares that is rᵀr, Jᵀr and JᵀJ, with r the residual and J the prediction's Jacobian.
struct NormalEquations {
  double loss = 0;
  std::vector<double> descent;
  std::vector<double> gram;  // column-major; only the lower triangle is read
};

struct DescentProblem {
  std::function<NormalEquations(const std::vector<double>&)> linearise;
  // May return NaN or infinity, which rejects the step.
  std::function<double(const std::vector<double>&)> loss;
  // Adds Σ ridge[i] · parameter[i]² to the loss. May be empty.
  std::vector<double> ridge;
};

struct DescentOptions {
  int steps = 10;
  // Stops after a step that lowers the loss by less than this share.
  double tolerance = 1e-6;
  // Relative to the Gram matrix's diagonal.
  double damping = 1e-3;
};

struct DescentResult {
  double loss = 0;       // without the ridge term
  double damping = 0;    // a good start for the next descent on a similar problem
  NormalEquations last;  // at the start of the last step, without the ridge term
};

// Improves `parameters` in place.
DescentResult levenberg_marquardt(const DescentProblem& problem, const DescentOptions& options,
                                  std::vector<double>& parameters);

}  // namespace fewfit
