// The search for a series with at most one season of a few steps, and perhaps waves. Each setting
// is a mean over a grid, weighted by the marginal likelihood of the one-step errors.
#pragma once

#include <vector>

#include "forecast/regression.hpp"
#include "support/team.hpp"

namespace fewfit::forecast {

// 1 is no season.
struct PricedPeriod {
  Index period;
  double price;
};

// `options.wave_period` is tried; its `periods` are not read.
Shape choose_shape(const Stretch& stretch, const std::vector<PricedPeriod>& periods,
                   const std::vector<double>& powers, const Options& options, Team& team);

Start solve(const Stretch& stretch, const Shape& shape, const Options& options);

}  // namespace fewfit::forecast
