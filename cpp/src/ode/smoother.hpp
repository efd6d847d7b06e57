// The linearised shooting problem. Its nodes are eliminated in time order, which is a Kalman filter
// with the parameters as regressors (de Jong 1991), and recovered by the disturbance smoother
// (Koopman 1993). Both are stable on chaotic runs of any length.
#pragma once

#include <functional>
#include <vector>

#include "ode/steps.hpp"
#include "support/levenberg.hpp"

namespace fewfit::ode {

// Variances.
struct Noise {
  std::vector<double> measurement;  // runs × measured
  std::vector<double> disturbance;  // states, for one unit of time
  std::vector<double> start;        // states: how far a run's start may lie from the path's
};

// For each variance, two sums that are equal where the likelihood is greatest. The variance times
// `expected` is the number of degrees of freedom that it takes.
struct Balance {
  double found = 0;
  double expected = 0;
};

struct Smoothed {
  std::vector<double> path;
  std::vector<Balance> measurement, disturbance;
  // nodes × measured: each measurement's distance from what all others predict, in its own
  // standard deviations.
  std::vector<double> surprises;
};

inline constexpr Index kNodesInPass = 32;

// Fills rows × states × count values: how `count` regressors move the end of the step from each of
// at most kNodesInPass nodes. The values for one state start `stride` after those of the last.
using Regressors = std::function<void(Index first, Index rows, Index stride, double* out)>;

class Smoother {
 public:
  Smoother(const Record& record, const formula::Evaluator& rates,
           const std::vector<double>& parameters, std::vector<double> path, Team& team);

  const Steps& steps() const { return steps_; }
  const std::vector<double>& path() const { return path_; }

  // Comes before the calls below.
  void set_noise(const Noise& noise);
  // With the loss of the normal equations, this makes −2 · log-likelihood, less a constant.
  double log_determinant() const { return log_determinant_; }
  // In the parameters, and then in `count` more regressors.
  NormalEquations equations(Index count = 0, const Regressors& more = {}) const;
  // The best path once the parameters have moved by `change`.
  Smoothed smooth(const std::vector<double>& change) const;

 private:
  const Record* record_;
  Team* team_;
  std::vector<double> path_;
  Steps steps_;
  // By node: the state's covariance before its measurements, and for each of those the gain and
  // the precision of the innovation, which is 0 in a gap.
  std::vector<double> covariances_, gains_, precisions_;
  double log_determinant_ = 0;
};

}  // namespace fewfit::ode
