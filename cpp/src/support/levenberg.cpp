#include "support/levenberg.hpp"

#include <algorithm>
#include <cmath>

#include "kernels/gram.hpp"
#include "support/isa.hpp"

namespace fewfit {
namespace {

constexpr int kTriesPerStep = 8;
constexpr double kLeastDamping = 1e-12;

double ridge_term(const std::vector<double>& ridge, const std::vector<double>& parameters) {
  double sum = 0;
  for (std::size_t i = 0; i < ridge.size(); ++i) sum += ridge[i] * parameters[i] * parameters[i];
  return sum;
}

}  // namespace

DescentResult levenberg_marquardt(const DescentProblem& problem, const DescentOptions& options,
                                  std::vector<double>& parameters) {
  const auto& kernel = active<kernels::GramKernels>();
  const Index size = parameters.size();
  std::vector<double> ridge = problem.ridge;
  ridge.resize(size, 0.0);
  DescentResult result;
  result.damping = options.damping;
  std::vector<double> factor, descent(size), scale(size), step, trial(size);

  for (int round = 0; round < options.steps; ++round) {
    const NormalEquations& equations = result.last = problem.linearise(parameters);
    result.loss = equations.loss;
    const double before = equations.loss + ridge_term(ridge, parameters);
    for (Index i = 0; i < size; ++i) {
      descent[i] = equations.descent[i] - ridge[i] * parameters[i];
      const double curvature = equations.gram[i * size + i] + ridge[i];
      scale[i] = curvature > 0 ? curvature : 1;
    }

    double gain = 0;
    for (int attempt = 0; attempt < kTriesPerStep && gain <= 0; ++attempt) {
      factor = equations.gram;
      for (Index i = 0; i < size; ++i) factor[i * size + i] += ridge[i] + result.damping * scale[i];
      if (!kernel.cholesky(factor.data(), size)) {
        result.damping *= 10;
        continue;
      }
      step = descent;
      kernel.cholesky_solve(factor.data(), size, step.data());
      double expected = 0;
      for (Index i = 0; i < size; ++i) {
        trial[i] = parameters[i] + step[i];
        expected += step[i] * (descent[i] + result.damping * scale[i] * step[i]);
      }
      if (!(expected > 1e-3 * options.tolerance * before)) return result;
      const double loss = problem.loss(trial);
      const double after = loss + ridge_term(ridge, trial);
      if (!(after < before)) {
        result.damping *= 4 << attempt;
        continue;
      }
      // Nielsen's (1999) update: the better the model foretold the gain, the less damping.
      gain = before - after;
      const double change = std::max(0.2, 1 - std::pow(2 * gain / expected - 1, 3));
      result.damping = std::max(kLeastDamping, result.damping * change);
      result.loss = loss;
      parameters.swap(trial);
    }
    if (gain <= options.tolerance * before) break;
  }
  return result;
}

}  // namespace fewfit
