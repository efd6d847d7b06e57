// The constants of the searches. Criteria and prices are in units of −2 ln(probability).
#pragma once

#include <array>

#include "fewfit/common.hpp"

namespace fewfit::forecast {

struct Tuning {
  // Settings are averaged with weights exp(−criterion / temperature). Bayes' rule has 2.
  double temperature = 2;
  double power_temperature = 9;
  double lag_temperature = 4;

  // The prices of settings, each for a unit of it.
  double alpha_price = -8;
  double seasonal_alpha_price = 0;
  double beta_price = 40;
  double gamma_price = 3;
  double power_price = -8;
  double seasonal_power_price = 0;
  double season_price = 0;
  double waves_price = 4;
  double lag_price = 7;

  // The drift is 0, or normal with the errors' variance over one of these ridges.
  std::array<double, 5> drift_ridges = {100, 10, 1, 1e-2, 1e-8};
  double no_drift_price = 6;
  double weak_drift_price = 3;
  double strong_drift_price = 10;
  // So much of a drift that is lost in the noise is taken for momentum, and fades.
  double fade = 0;
  double fade_power = 0.3;
  double fade_noise = 0.3;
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
