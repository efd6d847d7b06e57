#include "dynamics/kalman.hpp"

#include <algorithm>
#include <cmath>

namespace fewfit::dynamics {
namespace {

constexpr Index kMostStates = 64;
// Fewer rows than this say too little to make up for inputs that are unknown before them.
constexpr Index kRowsToFilterUnknownInputs = 8;
// Another tuning must lower the logarithm of the squared errors by this much over the rows tested.
constexpr double kEvidence = 15;

// The model's own, one for a quieter record, and one that believes every measurement.
std::vector<std::vector<Tuning>> tunings_to_try(const System& system) {
  std::vector<std::vector<Tuning>> choices(3);
  for (const Noise& noise : system.noise) {
    const auto [sensor, process] = noise.starting;
    choices[0].push_back({noise.starting, noise.offset});
    choices[1].push_back({{sensor + process, 0}, noise.offset});
    choices[2].push_back({{1e-9 * sensor, sensor + process}, 0});
  }
  return choices;
}

}  // namespace

bool Filter::suits(const Structure& structure) {
  return depth_of(structure) * structure.outputs <= kMostStates;
}

Filter::Filter(const System& system, Team& team)
    : outputs_(system.structure.outputs),
      width_(system.structure.signals()),
      depth_(depth_of(system.structure)),
      reach_(std::max(system.structure.order(), depth_)),
      states_(depth_ * outputs_),
      team_(team),
      stepper_(system),
      covariance_(states_ + 2 * outputs_),
      slopes_(states_ + 2 * outputs_),
      by_value_((reach_ + 1) * width_) {}

void Filter::run(MatrixView<double> signals, Index free_from, const std::vector<Tuning>& tunings,
                 std::vector<Errors>& errors, double* states) {
  rows_.resize(signals.rows * width_);
  copy_rows(signals, 0, signals.rows, rows_.data());
  is_running_ = false;
  for (Index t = reach_; t < free_from; ++t) {
    now_ = &rows_[t * width_];
    if (t % 256 == 0) team_.poll();
    if (!is_running_ && !start(signals, t, tunings)) continue;
    if (states != nullptr) copy_state(now_, states + t * states_);
    advance(tunings);
    for (Index j = 0; j < outputs_; ++j) {
      if (!std::isnan(signals(t, j)))
        measure(j, signals(t, j), tunings[j].variances.sensor, errors[j]);
    }
    is_running_ = std::all_of(now_, now_ + outputs_, [](double y) { return std::isfinite(y); });
  }
  for (Index t = free_from; t < signals.rows && is_running_; ++t) {
    stepper_.step(now_ = &rows_[t * width_]);
    for (Index j = 0; j < outputs_; ++j) {
      if (std::isnan(signals(t, j))) continue;
      errors[j].free_squares +=
          std::fmin(std::pow(signals(t, j) - offsets_[j] - now_[j], 2), INFINITY);
    }
  }
}

std::optional<Start> Filter::last() const {
  if (!is_running_) return {};
  Start start{std::vector<double>(states_), offsets_};
  copy_state(now_ + width_, start.outputs.data());
  return start;
}

void Filter::copy_state(const double* next_row, double* to) const {
  copy_rows({next_row - depth_ * width_, depth_, outputs_, width_, 1}, 0, depth_, to);
}

bool Filter::start(MatrixView<double> signals, Index row, const std::vector<Tuning>& tunings) {
  copy_rows(signals, row - depth_, row, now_ - depth_ * width_);
  offsets_.assign(outputs_, 0.0);
  covariance_.clear();
  std::fill(slopes_.begin(), slopes_.end(), 0.0);
  for (Index j = outputs_ - 1; j >= 0; --j)
    covariance_.push_front(slopes_.data(), tunings[j].offset);
  for (Index i = states_ - 1; i >= 0; --i) {
    const Index j = i % outputs_;
    if (std::isnan(signals(row - 1 - i / outputs_, j))) return false;
    std::fill(slopes_.begin(), slopes_.end(), 0.0);
    slopes_[states_ - 1 - i + j] = -1;
    covariance_.push_front(slopes_.data(), tunings[j].variances.sensor);
  }
  return true;
}

void Filter::advance(const std::vector<Tuning>& tunings) {
  stepper_.step(now_);
  for (Index added = 0; added < outputs_; ++added) {
    const Index output = outputs_ - 1 - added;
    std::fill(slopes_.begin(), slopes_.end(), 0.0);
    if (!stepper_.is_saturated(output, now_[output])) {
      stepper_.differentiate(output, nullptr, by_value_.data(), nullptr);
      for (Index lag = 1; lag <= depth_; ++lag) {
        std::copy_n(&by_value_[lag * width_], outputs_, &slopes_[added + (lag - 1) * outputs_]);
      }
    }
    covariance_.push_front(slopes_.data(), tunings[output].variances.process);
  }
  for (Index k = states_ + outputs_ - 1; k >= states_; --k) covariance_.remove(k);
}

void Filter::measure(Index output, double value, double sensor, Errors& errors) {
  std::fill(slopes_.begin(), slopes_.end(), 0.0);
  slopes_[output] = slopes_[states_ + output] = 1;
  const double error = value - offsets_[output] - now_[output];
  const double variance = covariance_.measure(slopes_.data(), sensor);
  const double* gain = covariance_.gain().data();
  for (Index lag = 0; lag < depth_; ++lag) {
    for (Index j = 0; j < outputs_; ++j) now_[j - lag * width_] += *gain++ * (error / variance);
  }
  for (double& offset : offsets_) offset += *gain++ * (error / variance);
  errors.count += 1;
  errors.squares += error * error / variance;
  errors.log_variances += std::log(variance);
}

std::optional<Start> estimate_start(const System& system, MatrixView<double> u,
                                    MatrixView<double> y_init, Team& team) {
  const Structure& structure = system.structure;
  const Index depth = depth_of(structure), reach = std::max(structure.order(), depth);
  const Index outputs = structure.outputs, width = structure.signals(), given = y_init.rows;
  if (system.noise.empty() || !Filter::suits(structure)) return {};
  if (given <= reach && given < depth + kRowsToFilterUnknownInputs) return {};
  // The first rows answer to inputs from before the record, and serve only if little follows them.
  const Index padding = given > reach && given - reach >= reach - depth ? 0 : reach - depth;
  std::vector<double> values;
  for (Index t = -padding; t < given; ++t) {
    const Index row = std::max<Index>(t, 0);
    for (Index j = 0; j < width; ++j)
      values.push_back(j < outputs ? y_init(row, j) : u(row, j - outputs));
  }
  const MatrixView<double> rows = row_major(values.data(), padding + given, width);

  // A new record may be disturbed otherwise than the one fitted, so its last third tests each
  // tuning.
  Filter filter(system, team);
  const std::vector<std::vector<Tuning>> choices = tunings_to_try(system);
  const Index tested = (rows.rows - reach) / 3;
  std::size_t best = 0;
  double least = INFINITY;
  for (std::size_t i = 0; i < choices.size() && tested >= 3; ++i) {
    std::vector<Errors> errors(outputs);
    filter.run(rows, rows.rows - tested, choices[i], errors);
    double score = i == 0 ? -std::max(0.2, kEvidence / tested) : 0;
    for (const Errors& each : errors) score += std::log(each.free_squares) / outputs;
    if (score < least) {
      least = score;
      best = i;
    }
  }
  std::vector<Errors> errors(outputs);
  filter.run(rows, rows.rows, choices[best], errors);
  return filter.last();
}

std::vector<double> filtered_states(const System& system, MatrixView<double> signals, Team& team) {
  if (system.noise.empty() || !Filter::suits(system.structure)) return {};
  Filter filter(system, team);
  std::vector<Tuning> tunings;
  tunings.reserve(system.noise.size());
  for (const Noise& noise : system.noise) tunings.push_back({noise.predicting, 0});
  std::vector<Errors> errors(tunings.size());
  std::vector<double> states(signals.rows * filter.depth() * tunings.size(), NAN);
  filter.run(signals, signals.rows, tunings, errors, states.data());
  return states;
}

}  // namespace fewfit::dynamics
