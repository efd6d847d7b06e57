// Forecasts a day of hourly load from six weeks, then takes in that day and goes on.
#include "fewfit/forecast.hpp"

#include <cmath>
#include <cstdio>
#include <vector>

int main() {
  namespace forecast = fewfit::forecast;
  const auto load = [](int hour) {
    const bool working = hour / 24 % 7 < 5 && hour % 24 >= 8 && hour % 24 < 18;
    return 50 + 10 * std::sin(hour * 0.2617993878) + 30 * working + 0.3 * std::sin(hour * hour);
  };
  constexpr int kKnown = 6 * 168;
  std::vector<double> values(kKnown + 48);
  for (int hour = 0; hour < kKnown + 48; ++hour) values[hour] = load(hour);

  forecast::Series series;
  series.y = {values.data(), kKnown};
  series.options.periods = {24, 168};
  forecast::Model model = forecast::fit({&series, 1})[0].model;

  const double noon = forecast::predict(model, 24)[12];
  const forecast::Interval bounds = forecast::predict_interval(model, 24, 0.9);
  forecast::update(model, {values.data() + kKnown, 24});
  const double next_noon = forecast::predict(model, 24)[12];
  std::printf("noon: %.1f (%.1f to %.1f); a day later: %.1f\n", noon, bounds.lower[12],
              bounds.upper[12], next_noon);
  return std::abs(noon - 80) < 0.5 && std::abs(next_noon - 80) < 0.5 ? 0 : 1;
}
