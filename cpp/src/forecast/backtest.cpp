#include "forecast/backtest.hpp"

#include "forecast/profile.hpp"
#include "forecast/recursion.hpp"

namespace fewfit::forecast {
namespace {

constexpr Index kMostOrigins = 60;
constexpr Index kLeastHeld = 12;
constexpr Index kLeastSteps = 6;
// Intervals are matched to the back-test at this coverage, whose normal quantile follows.
constexpr double kCoverage = 0.9, kNormalQuantile = 1.6449;

// The band of horizons that a step is in: 1, 2 to 4, 5 to 16, …
Index band_of(Index horizon) {
  Index band = 0;
  for (Index end = 1; end < horizon; end *= 4) ++band;
  return band;
}

}  // namespace

Plan plan_backtest(const Stretch& stretch, Index cycle) {
  const Index rows = stretch.size(), steps = std::max(cycle, kLeastSteps);
  const Index held = std::min({rows / 2, std::max<Index>(8 * steps, 48), rows - cycle});
  const Index head = rows - held;
  const bool is_enough = stretch.part(head, held).present() >= kLeastHeld &&
                         stretch.part(0, head).present() >= kLeastHeld + 2 * stretch.x.cols;
  return {is_enough ? head : 0, std::min(steps, held / 2), cycle};
}

Model naive_model(const Stretch& stretch, Index cycle) {
  const std::vector<double> y(stretch.y.begin(), stretch.y.end());
  Model model;
  model.slopes.assign(stretch.x.cols, 0.0);
  std::vector<double> first(y.begin(), y.begin() + cycle);
  const double mean = mean_of(y, 0, y.size());
  for (double& value : first) value = std::isnan(value) ? mean : value;
  if (cycle > 1) {
    model.seasons = {{1, first}};
  } else {
    model.level = first[0];
    model.alpha = 1;
  }
  return model;
}

Backtest backtest(Model model, const Model& finished, const Stretch& stretch, const Plan& plan,
                  Team& team) {
  const Index steps = plan.steps, span = stretch.size() - plan.head - steps;
  const Index origins = std::min(span + 1, kMostOrigins);
  const std::vector<double> z = transformed(stretch.y, model.power), no_errors(steps, 0.0);
  const std::vector<double> spreads = implied_spreads(finished, impulse_response(finished, steps));
  Model naive = naive_model(stretch.part(0, plan.head), plan.cycle);
  observe(naive, stretch.part(0, plan.head).y, stretch.part(0, plan.head).x);

  Backtest result = {0, 0, 0, 0, {}, {}};
  std::vector<std::vector<double>> bands(band_of(steps) + 1);
  std::vector<double> ahead(steps), repeated(steps);
  double count = 0;
  for (Index k = 0, at = plan.head; k < origins; ++k) {
    team.poll();
    const Index origin = plan.head + k * span / std::max<Index>(origins - 1, 1);
    const Stretch passed = stretch.part(at, origin - at), future = stretch.part(origin, steps);
    observe(model, {z.data() + at, passed.size()}, passed.x);
    observe(naive, passed.y, passed.x);
    at = origin;
    project(model, fixed_part(model, steps, future.x), no_errors, ahead.data());
    project(naive, no_errors, no_errors, repeated.data());
    double own = 0, other = 0;
    for (Index t = 0; t < steps; ++t) {
      if (!future.has(t)) continue;
      const double error = restore(ahead[t], model.power) - future.y[t];
      const double naive_error = repeated[t] - future.y[t];
      own += std::abs(error);
      other += std::abs(naive_error);
      result.excess_squares += error * error - naive_error * naive_error;
      count += 1;
      const double ratio = std::abs(ahead[t] - z[origin + t]) / spreads[t];
      if (std::isfinite(ratio)) bands[band_of(t + 1)].push_back(ratio);
    }
    result.error += own;
    result.naive_error += other;
    result.lost += own <= other ? 0 : 1.0 / origins;
  }
  result.error /= count;
  result.naive_error /= count;
  for (std::size_t band = 0; band < bands.size(); ++band) {
    std::vector<double>& ratios = bands[band];
    if (ratios.empty()) continue;
    const auto place = ratios.begin() + static_cast<Index>(kCoverage * ratios.size());
    std::nth_element(ratios.begin(), place, ratios.end());
    const double end = std::pow(4.0, band);
    result.horizons.push_back((std::floor(end / 4) + 1 + std::min<double>(end, steps)) / 2);
    result.ratios.push_back(*place / kNormalQuantile);
  }
  return result;
}

}  // namespace fewfit::forecast
