#include <cmath>

#include "forecast/recursion.hpp"
#include "support/check.hpp"

namespace fewfit::forecast {
namespace {

// So many errors in a tail make its observed quantile count as much as the normal one.
constexpr double kTrustedTail = 10;

// For a probability from 0.5 up, by Newton's method, which rises to it from 0.
double normal_quantile(double probability) {
  double z = 0;
  for (int round = 0; round < 50; ++round) {
    z +=
        (probability - std::erfc(-z / std::sqrt(2.0)) / 2) * std::sqrt(kTurn) * std::exp(z * z / 2);
  }
  return z;
}

double root_mean_square(const std::vector<double>& values) {
  double sum = 0;
  for (const double value : values) sum += value * value;
  return std::sqrt(sum / values.size());
}

double sorted_quantile(const std::vector<double>& values, double probability) {
  const double place = std::clamp(probability * (values.size() + 1) - 1, 0.0, values.size() - 1.0);
  const auto below = static_cast<std::size_t>(place);
  const double above = values[std::min(below + 1, values.size() - 1)];
  return values[below] + (place - below) * (above - values[below]);
}

double ratio_at(const Uncertainty& uncertainty, double horizon) {
  const std::vector<double>&horizons = uncertainty.horizons, &ratios = uncertainty.ratios;
  if (horizons.empty()) return 1;
  const std::size_t i =
      std::upper_bound(horizons.begin(), horizons.end(), horizon) - horizons.begin();
  if (i == 0 || i == horizons.size()) return i == 0 ? ratios.front() : ratios.back();
  const double share = (horizon - horizons[i - 1]) / (horizons[i] - horizons[i - 1]);
  return ratios[i - 1] + share * (ratios[i] - ratios[i - 1]);
}

}  // namespace

std::vector<double> impulse_response(const Model& model, Index steps) {
  Model still = model;
  still.level = still.drift = still.momentum = 0;
  for (Season& season : still.seasons) season.values.assign(season.values.size(), 0.0);
  still.history.assign(still.history.size(), 0.0);
  const std::vector<double> nothing(steps, 0.0);
  std::vector<double> impulse = nothing, response(steps);
  if (steps > 0) impulse[0] = 1;
  project(still, nothing, impulse, response.data());
  return response;
}

std::vector<double> implied_spreads(const Model& model, Span<double> response) {
  const double sigma = root_mean_square(model.uncertainty.errors);
  std::vector<double> spreads(response.size());
  double squares = 0;
  for (Index t = 0; t < response.size(); ++t) {
    squares += response[t] * response[t];
    spreads[t] = std::hypot(sigma * std::sqrt(squares), (t + 1) * model.uncertainty.drift_error);
  }
  return spreads;
}

Interval predict_interval(const Model& model, Index steps, double coverage, MatrixView<double> x) {
  const std::vector<double>& errors = model.uncertainty.errors;
  require(coverage >= 0 && coverage <= 0.9999, "coverage must be from 0 to 0.9999");
  require(steps >= 0 && !errors.empty(), "an interval needs steps, and a sample of errors");
  const double no_error = 0;
  const std::vector<double> middle = simulate(model, {&no_error, 1, steps, 0, 0}, x);
  const std::vector<double> response = impulse_response(model, steps);
  const std::vector<double> spreads = implied_spreads(model, response);

  const double count = errors.size(), tail = (1 - coverage) / 2, z = normal_quantile(1 - tail);
  const double student = z + (z * z * z + z) / (4 * count);
  const double sigma = root_mean_square(errors) + 1e-300;
  const double below = -sorted_quantile(errors, tail) / sigma;
  const double above = sorted_quantile(errors, 1 - tail) / sigma;
  const double trust = count * tail / (count * tail + kTrustedTail);

  Interval interval;
  double squares = 0, fourths = 0;
  for (Index t = 0; t < steps; ++t) {
    // The errors' own shape fades as more of them add up, at the rate that kurtosis does.
    squares += response[t] * response[t];
    fourths += std::pow(response[t], 4);
    const double own = trust * fourths / (squares * squares);
    const double spread = spreads[t] * ratio_at(model.uncertainty, t + 1.0);
    const auto reach = [&](double seen) {
      return spread * std::max(student + own * (seen - student), 0.0);
    };
    interval.lower.push_back(restore(middle[t] - reach(below), model.power));
    interval.upper.push_back(restore(middle[t] + reach(above), model.power));
  }
  return interval;
}

}  // namespace fewfit::forecast
