// Forecasts of a series' end from rolling origins, by a model that was fitted before them.
#pragma once

#include <vector>

#include "forecast/stretch.hpp"
#include "support/team.hpp"

namespace fewfit::forecast {

struct Plan {
  // The first origin, or 0 if the series is too short for a back-test.
  Index head = 0;
  Index steps = 0;
  // The naive forecast repeats the last so many values.
  Index cycle = 1;
};

Plan plan_backtest(const Stretch& stretch, Index cycle);

struct Backtest {
  double error = NAN;
  double naive_error = NAN;
  // The share of the origins from which the naive forecast is closer.
  double lost = 0;
  // The sum of squared errors, less that of the naive forecast.
  double excess_squares = 0;
  // As in Uncertainty.
  std::vector<double> horizons, ratios;
};

// `model` stands after the plan's head. The ratios are to the spreads that `finished` implies.
Backtest backtest(Model model, const Model& finished, const Stretch& stretch, const Plan& plan,
                  Team& team);

// The equations that repeat the last cycle, after the stretch. Its first cycle starts them.
Model naive_model(const Stretch& stretch, Index cycle);

}  // namespace fewfit::forecast
