// L-BFGS (Liu and Nocedal 1989) that starts from a Gauss–Newton matrix. A gradient costs a
// twentieth of a Gram matrix, so each matrix is made to serve many steps.
#pragma once

#include <functional>
#include <vector>

namespace fewfit::gmdh {

struct Probe {
  std::vector<double> point;
  std::vector<double> descent;  // minus half the objective's gradient
  double objective;
  double loss;  // the objective without its penalty
};

// `factor` is the Cholesky factor of about half the objective's Hessian. Stops after `steps`
// probes, or when a step gains less than the share `tolerance`.
Probe quasi_newton(const std::function<Probe(const std::vector<double>&)>& probe,
                   const std::vector<double>& factor, Probe now, int steps, double tolerance);

}  // namespace fewfit::gmdh
