#include <algorithm>
#include <cmath>

#include "dynamics/kalman.hpp"

namespace fewfit::dynamics {
namespace {

constexpr struct {
  // Each tuning is tried on windows of the record, and the first third of each starts a free run.
  Index windows = 12;
  Index window_rows = 300;
  // The run whose errors show how far the level wanders.
  Index starting_rows = 200;
  Index longest_run = 40'000;
  // Powers of ten of the process noise over the sensor's. At the first, the sensor is as if exact.
  int highest_power = 4;
  int lowest_power = -14;
  // A filter that trusts the model less notices a new disturbance sooner, so more trust must lower
  // the logarithm of the squared errors by this much.
  double worthwhile = 0.02;
  // Free runs differ more by chance, so another tuning starts them only if it gains this much.
  double clear_gain = 0.2;
} kTuning;

// Spread evenly over the record. They overlap if it is short.
std::vector<Run> windows_of(MatrixView<double> signals, Index outputs, Index reach) {
  const Index rows = std::clamp<Index>(signals.rows / 3, 6, kTuning.window_rows);
  std::vector<Run> all, kept;
  for (const auto [first, last] : stretches(signals, outputs)) {
    for (Index t = first; t + reach + 3 <= last; t += rows / 3) {
      all.push_back({t, std::min(last, t + reach + rows)});
      if (all.back().last == last) break;
    }
  }
  const Index count = std::min<Index>(kTuning.windows, all.size());
  for (Index i = 0; i < count; ++i) kept.push_back(all[(2 * i + 1) * all.size() / (2 * count)]);
  return kept;
}

// The mean square of a free run's mean error over each quarter of the longest stretch.
std::vector<double> offset_variances(const System& system, MatrixView<double> signals,
                                     const Execution& execution) {
  const Index outputs = system.structure.outputs;
  std::vector<double> variances(outputs, 0.0);
  // An offset could carry a saturated output past its limit.
  if (!system.structure.limits.empty()) return variances;
  const std::vector<Run> all = stretches(signals, outputs);
  Run run = *std::max_element(all.begin(), all.end(), [](const Run& a, const Run& b) {
    return a.last - a.first < b.last - b.first;
  });
  const auto is_complete = [&](Index row) {
    for (Index j = 0; j < outputs; ++j) {
      if (std::isnan(signals(row, j))) return false;
    }
    return true;
  };
  while (run.first < run.last && !is_complete(run.first)) ++run.first;
  signals = rows_of(signals, run.first, std::min(run.last, run.first + kTuning.longest_run));
  Index given = 0;
  while (given < std::min(kTuning.starting_rows, signals.rows / 10) && is_complete(given)) ++given;
  if (given == 0) return variances;
  const std::vector<double> y =
      simulate(system, columns_of(signals, outputs, signals.cols),
               rows_of(columns_of(signals, 0, outputs), 0, given), execution);
  for (Index j = 0; j < outputs; ++j) {
    double squares = 0, low = INFINITY, high = -INFINITY;
    for (Index quarter = 0, t = given; quarter < 4; ++quarter) {
      double sum = 0, count = 0;
      for (; t < given + (quarter + 1) * (signals.rows - given) / 4; ++t) {
        if (std::isnan(signals(t, j))) continue;
        sum += signals(t, j) - y[t * outputs + j];
        count += 1;
        low = std::min(low, signals(t, j));
        high = std::max(high, signals(t, j));
      }
      squares += std::pow(sum / count, 2) / 4;
    }
    // A run that leaves the record says nothing about its level.
    if (squares < std::pow(high - low, 2)) variances[j] = squares;
  }
  return variances;
}

class Tuner {
 public:
  Tuner(const System& system, MatrixView<double> signals, Team& team)
      : signals_(signals),
        filter_(system, team),
        windows_(windows_of(signals, system.structure.outputs, filter_.reach())),
        units_(system.structure.outputs, 1.0) {}

  // Puts the outputs on one scale, that of their unfiltered errors. False if one has none.
  bool set_units() {
    std::vector<double> deviances;
    const std::vector<Tuning> rough = likeliest(1e30, deviances);
    for (std::size_t j = 0; j < units_.size(); ++j) {
      double largest = 0;
      for (Index t = 0; t < signals_.rows; ++t)
        largest = std::fmax(largest, std::abs(signals_(t, j)));
      units_[j] = std::max(rough[j].variances.process, std::pow(1e-13 * largest, 2));
    }
    return std::all_of(units_.begin(), units_.end(),
                       [](double unit) { return std::isnormal(unit); });
  }

  // With the process noise this many times the sensor's. Gives each output's deviance for a row.
  std::vector<Tuning> likeliest(double ratio, std::vector<double>& deviances) {
    std::vector<Tuning> tunings;
    tunings.reserve(units_.size());
    for (const double unit : units_)
      tunings.push_back({{unit / (1 + ratio), unit * ratio / (1 + ratio)}, 0});
    deviances.clear();
    const std::vector<Errors> errors = run(tunings, 3);
    for (std::size_t j = 0; j < errors.size(); ++j) {
      const double scale = errors[j].squares / errors[j].count;
      tunings[j].variances.sensor *= scale;
      tunings[j].variances.process *= scale;
      deviances.push_back(std::log(scale) + errors[j].log_variances / errors[j].count);
    }
    return tunings;
  }

  // Filters this many thirds of each window.
  std::vector<Errors> run(const std::vector<Tuning>& tunings, Index thirds) {
    std::vector<Errors> errors(units_.size());
    const Index reach = filter_.reach();
    for (const auto [first, last] : windows_) {
      filter_.run(rows_of(signals_, first, last), reach + (last - first - reach) * thirds / 3,
                  tunings, errors);
    }
    return errors;
  }

 private:
  MatrixView<double> signals_;
  Filter filter_;
  std::vector<Run> windows_;
  std::vector<double> units_;
};

bool is_usable(const Tuning& tuning) {
  return std::isnormal(tuning.variances.sensor) && std::isfinite(tuning.variances.process);
}

}  // namespace

std::vector<Noise> estimate_noise(const System& system, MatrixView<double> signals,
                                  const Execution& execution) {
  check(system);
  require_signals(system.structure, signals);
  if (!Filter::suits(system.structure)) return {};
  const Index outputs = system.structure.outputs;
  Team team(execution);
  Tuner tuner(system, signals, team);
  if (!tuner.set_units()) return {};

  System result = system;
  result.noise.assign(outputs, {});
  std::vector<std::vector<Tuning>> ladder;
  std::vector<double> least(outputs, INFINITY), deviances;
  for (int power = kTuning.highest_power; power >= kTuning.lowest_power;
       power -= 1 + (power < -3)) {
    ladder.push_back(tuner.likeliest(std::pow(10.0, power), deviances));
    if (!std::all_of(ladder.back().begin(), ladder.back().end(), is_usable)) return {};
    for (Index j = 0; j < outputs; ++j) {
      if (!(deviances[j] < least[j] - kTuning.worthwhile)) continue;
      least[j] = deviances[j];
      result.noise[j].predicting = ladder.back()[j].variances;
    }
  }
  const auto choose_start = [&] {
    std::fill(least.begin(), least.end(), INFINITY);
    for (Noise& noise : result.noise) noise.starting = noise.predicting;
    for (std::vector<Tuning>& tunings : ladder) {
      for (Index j = 0; j < outputs; ++j) tunings[j].offset = result.noise[j].offset;
      const std::vector<Errors> errors = tuner.run(tunings, 1);
      for (Index j = 0; j < outputs; ++j) {
        const bool is_other = tunings[j].variances.process != result.noise[j].predicting.process;
        const double score = std::log(errors[j].free_squares) + kTuning.clear_gain * is_other;
        if (!(score < least[j])) continue;
        least[j] = score;
        result.noise[j].starting = tunings[j].variances;
      }
    }
  };
  if (std::any_of(least.begin(), least.end(), [](double deviance) { return std::isinf(deviance); }))
    return {};
  choose_start();
  const std::vector<double> offsets = offset_variances(result, signals, execution);
  for (Index j = 0; j < outputs; ++j) result.noise[j].offset = offsets[j];
  choose_start();
  return result.noise;
}

}  // namespace fewfit::dynamics
