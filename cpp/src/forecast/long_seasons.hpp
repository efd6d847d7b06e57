// The search for a series with a long season, or several. From one step to the next such a series
// hardly moves, so one-step errors favour a level that follows it, which is useless a day ahead.
// The rates are chosen by their errors up to a cycle ahead instead, on rows that the start did not
// see.
#pragma once

#include <vector>

#include "forecast/profile.hpp"
#include "forecast/stretch.hpp"
#include "support/team.hpp"

namespace fewfit::forecast {

struct LongSeason {
  Index period;
  Smoother smoother;
  double gamma = 0;
  bool is_shown = false;
};

struct LongShape {
  double power = 1;
  double alpha = 0;
  std::vector<LongSeason> seasons;
};

// `periods` ascend, and the stretch has two cycles of each.
LongShape choose_long_shape(const Stretch& stretch, const std::vector<Index>& periods,
                            const std::vector<double>& powers, const Options& options, Team& team);

// The stretch needs one cycle of each season.
Start solve(const Stretch& stretch, const LongShape& shape, const Options& options, Team& team);

}  // namespace fewfit::forecast
