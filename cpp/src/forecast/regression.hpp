// For given rates the rest is linear in the starting level and season, the slopes, the waves and
// the drift. So those are solved for, under normal priors, and the marginal likelihood scores the
// rates.
#pragma once

#include <optional>
#include <vector>

#include "forecast/stretch.hpp"
#include "support/aligned.hpp"

namespace fewfit::forecast {

struct Shape {
  double power = 1;
  double alpha = 0;
  double beta = 0;
  double gamma = 0;
  // The share of the previous rest that the next is expected to keep.
  double rho = 0;
  Index period = 1;
  double wave_period = 0;
  Index harmonics = 0;
  // The errors' variance over the prior variance of a season's value, and of the first wave.
  double season_ridge = 1;
  double wave_ridge = 1;
};

class Regression {
 public:
  // For the period and at most the harmonics of `shape`, and for y to each of `powers`.
  Regression(const Stretch& stretch, const Shape& shape, const std::vector<double>& powers,
             std::optional<bool> trend);

  // Each step needs the one before. The first reads the rates; the second, the ridges and
  // harmonics.
  void filter(const Shape& shape);
  bool factor(const Shape& shape);

  struct Evidence {
    double criterion;
    double drift;
    double drift_variance;
  };
  Evidence evidence(Index power) const;
  // In units of the scaled series, and 0 in gaps.
  const double* rest(Index power, double drift);
  Start start(const Shape& shape, Index power) const;

  // Sums of squares below this are rounding.
  double floor() const { return 1e-13 * count_; }

 private:
  struct Target {
    double centre, scale, log_slope;
  };

  std::vector<double> coefficients(Index power, double drift) const;
  double* raw(Index column) { return raw_.data() + column * stride_; }
  double* filtered(Index column) { return filtered_.data() + column * stride_; }
  double factored(Index row, Index column) const { return factor_[column * used_.size() + row]; }

  Stretch stretch_;
  std::optional<bool> trend_;
  Index count_, stride_;
  // The columns: 1, the season's places, the inputs, the waves, time, and the targets.
  Index places_, first_wave_, time_, columns_;
  std::vector<Target> targets_;
  AlignedVector<double> raw_, filtered_;
  std::vector<double> gram_, factor_, rest_;
  // The columns in the factor, of which the first `solved_` come before time.
  std::vector<Index> used_;
  Index solved_ = 0;
  double log_determinant_ = 0;
};

}  // namespace fewfit::forecast
