#include "forecast/recursion.hpp"

#include <cmath>

#include "support/check.hpp"

namespace fewfit::forecast {
namespace {

// The autoregression's prediction of the value after `rests`.
double expected_rest(const Model& model, const std::vector<double>& rests) {
  double sum = 0;
  for (std::size_t i = 0; i < model.lags.size(); ++i) {
    sum += model.weights[i] * rests[rests.size() - model.lags[i]];
  }
  return sum;
}

bool all_finite(const std::vector<double>& values) {
  return std::all_of(values.begin(), values.end(), [](double v) { return std::isfinite(v); });
}

bool is_share(double value) { return value >= 0 && value <= 1; }

}  // namespace

double transform(double y, double power) {
  if (power == 1) return y;
  return power == 0 ? std::log(y) : std::pow(y, power);
}

double restore(double z, double power) {
  if (power == 1) return z;
  return power == 0 ? std::exp(z) : std::pow(std::max(z, 0.0), 1 / power);
}

std::vector<double> transformed(Span<double> y, double power) {
  std::vector<double> z(y.size());
  for (Index t = 0; t < y.size(); ++t) z[t] = transform(y[t], power);
  return z;
}

std::vector<double> fixed_part(const Model& model, Index steps, MatrixView<double> x) {
  const Index inputs = model.slopes.size();
  require(x.cols == inputs && (inputs == 0 || x.rows == steps), "expected ", steps, " rows of ",
          inputs, " inputs, got ", x.rows, " of ", x.cols);
  std::vector<double> sums(steps, 0.0);
  for (Index j = 0; j < inputs; ++j) {
    for (Index t = 0; t < steps; ++t) sums[t] += model.slopes[j] * x(t, j);
  }
  const Waves& waves = model.waves;
  for (std::size_t k = 0; k < waves.cosines.size(); ++k) {
    for (Index t = 0; t < steps; ++t) {
      const double angle = kTurn * (k + 1) * (waves.time + t) / waves.period;
      sums[t] += waves.cosines[k] * std::cos(angle) + waves.sines[k] * std::sin(angle);
    }
  }
  return sums;
}

Pass observe(Model& model, Span<double> z, MatrixView<double> x) {
  const std::vector<double> fixed = fixed_part(model, z.size(), x);
  const Index order = model.history.size();
  Baseline baseline(model);
  Pass pass = {model.history, std::vector<double>(z.size())};
  for (Index t = 0; t < z.size(); ++t) {
    const double expected = expected_rest(model, pass.rest);
    const double rest = z[t] - fixed[t] - baseline.expected();
    pass.errors[t] = rest - expected;
    pass.rest.push_back(std::isnan(z[t]) ? expected : rest);
    baseline.absorb(pass.rest.back());
  }
  baseline.store(model);
  model.waves.time += z.size();
  model.history.assign(pass.rest.end() - order, pass.rest.end());
  pass.rest.erase(pass.rest.begin(), pass.rest.begin() + order);
  return pass;
}

void project(const Model& model, Span<double> fixed, Span<double> errors, double* z) {
  Baseline baseline(model);
  std::vector<double> rests = model.history;
  for (Index t = 0; t < errors.size(); ++t) {
    rests.push_back(expected_rest(model, rests) + errors[t]);
    z[t] = baseline.expected() + fixed[t] + rests.back();
    baseline.absorb(rests.back());
  }
}

void check(const Model& model) {
  require(is_share(model.power) && is_share(model.alpha) && is_share(model.beta) &&
              is_share(model.damping),
          "the power and the rates must be from 0 to 1");
  for (const Season& season : model.seasons) {
    require(is_share(season.gamma) && !season.values.empty() && all_finite(season.values),
            "a season needs finite values, and a rate from 0 to 1");
  }
  const Waves& waves = model.waves;
  require(waves.period > 0 && waves.cosines.size() == waves.sines.size(),
          "waves need a positive period, and as many sines as cosines");
  Index longest = 0;
  for (const Index lag : model.lags) {
    require(lag > longest, "the lags must be positive and ascending");
    longest = lag;
  }
  require(model.weights.size() == model.lags.size() && model.history.size() == longest,
          "the weights and the history do not match the lags");
  const auto& [errors, drift_error, horizons, ratios] = model.uncertainty;
  require(std::is_sorted(errors.begin(), errors.end()) && horizons.size() == ratios.size() &&
              std::is_sorted(horizons.begin(), horizons.end()) && drift_error >= 0,
          "the errors and the horizons must be ascending, with a ratio for each horizon");
  const std::vector<double> numbers = {model.level, model.drift, model.momentum, waves.time,
                                       drift_error};
  for (const auto* values : {&numbers, &waves.cosines, &waves.sines, &model.slopes, &model.weights,
                             &model.history, &errors, &horizons, &ratios}) {
    require(all_finite(*values), "a number of the model is not finite");
  }
}

std::vector<double> simulate(const Model& model, MatrixView<double> errors, MatrixView<double> x) {
  check(model);
  const Index steps = errors.cols;
  const std::vector<double> fixed = fixed_part(model, steps, x);
  std::vector<double> z(errors.rows * steps), path(steps);
  for (Index row = 0; row < errors.rows; ++row) {
    for (Index t = 0; t < steps; ++t) path[t] = errors(row, t);
    project(model, fixed, path, z.data() + row * steps);
  }
  return z;
}

std::vector<double> predict(const Model& model, Index steps, MatrixView<double> x) {
  require(steps >= 0, "steps must not be negative");
  const double no_error = 0;
  std::vector<double> y = simulate(model, {&no_error, 1, steps, 0, 0}, x);
  for (double& value : y) value = restore(value, model.power);
  return y;
}

std::vector<double> update(Model& model, Span<double> y, MatrixView<double> x) {
  check(model);
  const std::vector<double> z = transformed(y, model.power);
  for (Index t = 0; t < y.size(); ++t) {
    require(std::isfinite(z[t]) || std::isnan(y[t]), "a model with the power ", model.power,
            " cannot take the value ", y[t]);
  }
  return observe(model, z, x).rest;
}

std::vector<double> exponential_mean(Span<double> x, double carry, double start) {
  std::vector<double> means(x.size());
  for (Index t = 0; t < x.size(); ++t) means[t] = start = carry * start + (1 - carry) * x[t];
  return means;
}

}  // namespace fewfit::forecast
