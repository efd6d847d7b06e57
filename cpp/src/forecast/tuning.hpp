// The constants of the searches. Criteria and prices are in units of −2 ln(probability).
#pragma once

#include <array>

#include "fewfit/common.hpp"

namespace fewfit::forecast {

struct DriftPrior {
  // The errors' variance over the drift's.
  double ridge;
  double price;
};

struct Tuning {
  // Settings are averaged with weights exp(−criterion / temperature). Bayes' rule has 2.
  double temperature = 2;
  double power_temperature = 9;
  double lag_temperature = 4;

  // For a unit of each. A series with no season is most often a walk, and is best left as it is.
  double alpha_price = -8;
  double power_price = -8;
  // For beta / alpha.
  double beta_price = 45;
  double lag_price = 7;
  double waves_price = 4;

  // Most series drift, by about a third of their errors' spread at each step.
  double no_drift_price = 6;
  std::array<DriftPrior, 5> drift_priors = {{{100, 3}, {10, 0}, {1, 10}, {1e-2, 10}, {1e-8, 10}}};
  double damping = 0.8;

  // A longer season, or several, go to the search by back-test.
  Index longest_short_period = 16;
  Index longest_unmarked_period = 400;
  Index most_lags = 12;
  // The rows that settle the settings, and those that settle the state.
  Index grid_rows = 1500;
  Index fitted_rows = 20'000;

  // A model clearly loses with this many times the naive error, and from this share of origins.
  double losing_ratio = 1.25;
  double losing_share = 0.75;
};

inline constexpr Tuning kTuning;

}  // namespace fewfit::forecast
