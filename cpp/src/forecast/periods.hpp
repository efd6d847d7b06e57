// Looks for seasons that no calendar marks, in the series' changes from step to step.
#pragma once

#include <vector>

#include "forecast/short_season.hpp"

namespace fewfit::forecast {

struct Candidates {
  // Alternatives to each other.
  std::vector<PricedPeriod> short_periods;
  // To be used together, in ascending order.
  std::vector<Index> long_periods;
  double wave_period = 0;
};

Candidates candidate_periods(const Stretch& stretch, const Options& options);

}  // namespace fewfit::forecast
