// Continues series by exponential smoothing (Holt and Winters), with several seasons (Taylor,
// 2003), inputs, and an autoregression for what those leave. With z = y^power, or ln y for a power
// of 0:
//
//   z[t]          = level[t] + Σ season[t] + waves(t) + slopes·x[t] + rest[t]
//   level[t+1]    = level[t] + drift + momentum[t] + alpha·rest[t]
//   momentum[t+1] = damping·momentum[t] + beta·rest[t]
//   season[t+m]   = season[t] + gamma·rest[t],  for each season of m steps
//   rest[t]       = Σ weights[i]·rest[t − lags[i]] + error[t]
//
// Steps are even, and NaN in y is a gap. The inputs x are optional: finite, with a row a step.
#pragma once

#include <optional>
#include <vector>

#include "fewfit/common.hpp"

namespace fewfit::forecast {

constexpr Index kLeastValues = 6;
constexpr double kLargestValue = 1e100;

struct Season {
  double gamma = 0;
  std::vector<double> values;  // one cycle, starting with the next step's
};

// A fixed cycle that need not last whole steps, such as a year of days:
// Σ cosines[k−1]·cos(2πk·t / period) + sines[k−1]·sin(2πk·t / period).
struct Waves {
  double period = 1;
  double time = 0;  // t at the next step
  std::vector<double> cosines;
  std::vector<double> sines;
};

struct Uncertainty {
  // A sample of one-step errors in z, ascending.
  std::vector<double> errors;
  double drift_error = 0;
  // At each of `horizons`, the errors of a back-test over those that the equations imply.
  std::vector<double> horizons;
  std::vector<double> ratios;
};

// The equations, and their state before the next step.
struct Model {
  double power = 1;
  double level = 0;
  double alpha = 0;
  double drift = 0;
  double momentum = 0;
  double beta = 0;
  double damping = 0;
  std::vector<Season> seasons;
  Waves waves;
  std::vector<double> slopes;
  std::vector<Index> lags;  // ascending
  std::vector<double> weights;
  std::vector<double> history;  // the last rests, oldest first: as many as the longest lag
  Uncertainty uncertainty;
};

// What is left empty is chosen from the series.
struct Options {
  // The calendar's cycles, in steps: such as {24, 168} and 8766 for hours. 0 is no wave period.
  std::vector<Index> periods;
  double wave_period = 0;
  // Whether to use just those cycles. Otherwise they are tried, and others are looked for.
  bool fixed_cycles = false;
  std::optional<double> power;
  std::optional<bool> trend;
  std::optional<std::vector<Index>> lags;
  // False keeps the level and the seasons from adapting.
  bool adaptive = true;
  // Whether a model that clearly loses its back-test gives way to repeating the last cycle.
  bool naive_fallback = true;
};

struct Series {
  Span<double> y;
  MatrixView<double> x;
  Options options;
};

struct Fit {
  Model model;
  // Of the last rows of the series: all, unless it is very long. NaN in gaps.
  std::vector<double> rest;
  // Mean absolute errors in y from rolling origins at the series' end. NaN if it is too short.
  double backtest_error = 0;
  double naive_error = 0;
  bool is_naive = false;
};

// Fits each series on its own, several at a time.
std::vector<Fit> fit(Span<Series> series, const Execution& execution = {});

// Throws unless the model's parts fit together. Every function below calls it.
void check(const Model& model);

// The next values of y. With a power below 1 they are medians.
std::vector<double> predict(const Model& model, Index steps, MatrixView<double> x = {});

struct Interval {
  std::vector<double> lower;
  std::vector<double> upper;
};

// Bounds that should hold this share of the next values.
Interval predict_interval(const Model& model, Index steps, double coverage,
                          MatrixView<double> x = {});

// z, not y, for each row of `errors`, which has a column a step. The result is row-major.
std::vector<double> simulate(const Model& model, MatrixView<double> errors,
                             MatrixView<double> x = {});

// Moves the state past new values, with the equations as they are. Returns their rests.
std::vector<double> update(Model& model, Span<double> y, MatrixView<double> x = {});

// From y to z, and back.
double transform(double y, double power);
double restore(double z, double power);

// mean[t] = carry·mean[t−1] + (1 − carry)·x[t], from mean[−1] = start: an input that acts slowly.
std::vector<double> exponential_mean(Span<double> x, double carry, double start);

}  // namespace fewfit::forecast
