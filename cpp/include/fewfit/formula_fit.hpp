// Fits the parameters of a given formula to a table, by Levenberg–Marquardt descent.
//
// Parameters that enter linearly are solved for exactly at each step (variable projection; Golub
// and Pereyra 1973). Missing starting values are drawn at the sizes that the formula and the data
// imply, so the search works alike in any units.
#pragma once

#include <cstdint>
#include <vector>

#include "fewfit/common.hpp"
#include "fewfit/formula.hpp"
#include "fewfit/loss.hpp"

namespace fewfit::formula {

struct FitOptions {
  // Empty, or a value for each parameter, with NaN for those to be found. A complete start gives
  // the minimum that it leads to. Others are looked for only if that descent fails.
  std::vector<double> start;
  // Fits the formula's logarithm to the target's. The targets must all have one sign.
  bool relative = false;
  // The formula gives the mean under Poisson and gamma loss, and the log-odds under logistic loss.
  Loss loss = Loss::squared;
  double quantile = 0.5;
  std::uint64_t seed = 0;
};

struct Fit {
  std::vector<double> parameters;
  // parameters × parameters, for independent errors whose variance is inverse to the weights. NaN
  // where no row is left over to measure the noise by, and for the confounded parameters.
  std::vector<double> covariance;
  // Weighted. Under squared loss it is the residual sum of squares.
  double loss = 0;
  bool converged = false;
  // The parameters that can change, alone or together, with no effect on the fit.
  std::vector<Index> confounded;
};

// The formula has one output. `weights` may be empty. Throws if no parameters are found at which
// the formula is finite on every row.
Fit fit(const Formula& formula, MatrixView<double> x, Span<double> y, Span<double> weights = {},
        const FitOptions& options = {}, const Execution& execution = {});

}  // namespace fewfit::formula
