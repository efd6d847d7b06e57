#include "gmdh/path/spikes.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <tuple>
#include <utility>

#include "support/decimals.hpp"
#include "support/linalg.hpp"

namespace fewfit::gmdh {
namespace {

// What a ramp must gain, in noise variances, and the fewest rows that it may rest on.
constexpr double kPriceOfRamp = 12;
constexpr Index kLeastRows = 2;
constexpr Index kMostRamps = 16;

// It is 0 up to `from`, and its size is 1 from `to` on.
Input ramp(Index column, double from, double to) {
  const int exponent = decimal_exponent(to - from) - 1;
  from = rounded(from, exponent);
  to = rounded(to, exponent);
  return {column,
          from,
          rounded(std::abs(to - from), exponent),
          false,
          std::min(from, to),
          std::max(from, to),
          1,
          0};
}

// On each side: one across the gap, and one through the outliers themselves.
std::vector<Input> ramps_of(const Problem& problem, Index column) {
  const Input& inner = problem.scaling.inputs[column];
  std::vector<Input> ramps;
  for (const auto& [edge, side] : {std::pair{inner.low, -1.0}, {inner.high, 1.0}}) {
    std::vector<double> distances;
    for (const Index row : problem.scaling.outliers[column]) {
      const double distance = side * (problem.data.x(row, column) - edge);
      if (distance > 0) distances.push_back(distance);
    }
    if (distances.size() < kLeastRows) continue;
    const auto [nearest, farthest] = std::minmax_element(distances.begin(), distances.end());
    ramps.push_back(ramp(column, edge + side * *nearest / 4, edge + side * *nearest * 3 / 4));
    if (distances.size() > 2 * kLeastRows && *farthest > 1.01 * *nearest)
      ramps.push_back(ramp(column, edge + side * *nearest, edge + side * *farthest));
  }
  const auto overflows = [](const Input& input) { return !std::isnormal(input.spread); };
  ramps.erase(std::remove_if(ramps.begin(), ramps.end(), overflows), ramps.end());
  return ramps;
}

// A linear model on the outliers' rows, on top of the network's output, in scaled units.
class Spikes {
 public:
  Spikes(const Problem& problem, std::vector<Index> rows, const Network& network)
      : problem_(problem),
        rows_(std::move(rows)),
        output_(predict_rows(network, problem.data.x, rows_)) {
    const Scaling& scaling = problem.scaling;
    const Span<double> weights = problem.data.weights;
    const double mean =
        weights.empty() ? 1 : std::reduce(weights.begin(), weights.end()) / weights.size();
    for (std::size_t i = 0; i < rows_.size(); ++i) {
      output_[i] = (output_[i] - scaling.output_shift) / scaling.output_factor;
      y_.push_back(scaled(scaling.target, problem.data.y[rows_[i]]));
      weights_.push_back(weights.empty() ? 1 : weights[rows_[i]] / mean);
    }
  }

  Index count() const { return rows_.size(); }

  std::vector<double> values_of(const Input& input) const {
    return predict_rows({{input}, {}, 0}, problem_.data.x, rows_);
  }

  // `terms` holds a column of values for each coefficient.
  double loss(const std::vector<double>& terms, const std::vector<double>& coefficients,
              double* gradients = nullptr, double* curvatures = nullptr) const {
    std::vector<double> output = output_;
    for (std::size_t i = 0; i < terms.size(); ++i)
      output[i % count()] += coefficients[i / count()] * terms[i];
    return problem_.passes.objective.evaluate(output.data(), y_.data(), weights_.data(), count(),
                                              gradients, curvatures);
  }

  // By iteratively reweighted least squares. Returns the loss.
  double fit(const std::vector<double>& terms, std::vector<double>& coefficients) const {
    const Objective& objective = problem_.objective;
    std::vector<double> gradients(count()), roots(count()), weighted(terms.size());
    double now = loss(terms, coefficients);
    for (int round = 0; round < (objective.quadratic() ? 1 : 20) && !terms.empty(); ++round) {
      loss(terms, coefficients, gradients.data(), roots.data());
      for (Index i = 0; i < count(); ++i) gradients[i] /= roots[i] = std::sqrt(roots[i]);
      for (std::size_t i = 0; i < terms.size(); ++i) weighted[i] = terms[i] * roots[i % count()];
      std::vector<double> step = least_squares(
          column_major(weighted.data(), count(), coefficients.size()), gradients.data(), 1e-3);
      std::vector<double> trial = coefficients;
      double next = kUnbounded;
      // Under a link, a full step from a confident error overshoots by far.
      double length =
          objective.link() == Link::identity ? 1 : std::min(1.0, 2 / reach(terms, step));
      for (int attempt = 0; attempt < 20 && !(next < now); ++attempt) {
        for (std::size_t j = 0; j < step.size(); ++j) trial[j] = coefficients[j] + length * step[j];
        next = loss(terms, trial);
        length /= 4;
      }
      // Log-odds that separate the rows would grow for ever.
      const double least_gain = objective.link() == Link::logit ? 0.5 : 1e-6 * now;
      if (!(next < now - least_gain)) break;
      coefficients = trial;
      now = next;
    }
    return now;
  }

 private:
  // The most that a step moves any row.
  double reach(const std::vector<double>& terms, const std::vector<double>& step) const {
    std::vector<double> moves(count());
    for (std::size_t i = 0; i < terms.size(); ++i)
      moves[i % count()] += step[i / count()] * terms[i];
    const auto [least, most] = std::minmax_element(moves.begin(), moves.end());
    return std::max(-*least, *most);
  }

  const Problem& problem_;
  std::vector<Index> rows_;
  std::vector<double> output_, y_, weights_;
};

}  // namespace

void fit_spikes(const Problem& problem, Network& network, double noise) {
  const Scaling& scaling = problem.scaling;
  std::vector<Index> rows;
  std::vector<Input> ramps;
  for (Index column = 0; column < scaling.outliers.size(); ++column) {
    rows.insert(rows.end(), scaling.outliers[column].begin(), scaling.outliers[column].end());
    for (const Input& input : ramps_of(problem, column)) ramps.push_back(input);
  }
  if (rows.empty()) return;
  std::sort(rows.begin(), rows.end());
  rows.erase(std::unique(rows.begin(), rows.end()), rows.end());

  std::vector<Index> trending;
  std::vector<double> coefficients;
  for (Index slot = 0; slot < network.inputs.size(); ++slot) {
    Input& input = network.inputs[slot];
    if (scaling.outliers[input.column].empty()) continue;
    const double trend = std::exchange(input.trend, 0.0);
    if (problem.objective.link() != Link::identity) continue;
    trending.push_back(slot);
    coefficients.push_back(trend / scaling.output_factor);
  }
  const Spikes spikes(problem, rows, network);
  std::vector<double> terms;
  const auto with = [&](const Input& input) {
    std::vector<double> longer = terms;
    for (const double value : spikes.values_of(input)) longer.push_back(value);
    return longer;
  };
  for (const Index slot : trending) {
    Input beyond = network.inputs[slot];
    beyond.weight = 0;
    beyond.trend = 1;
    terms = with(beyond);
  }
  // What these rows cannot tell apart stays at the start: the law goes on, or they are slips.
  const std::vector<double> level(coefficients.size());
  if (!(spikes.loss(terms, coefficients) < spikes.loss(terms, level))) coefficients = level;
  double loss = spikes.fit(terms, coefficients);

  std::vector<Input> taken;
  while (taken.size() < kMostRamps && coefficients.size() + kLeastRows <= spikes.count()) {
    const Input* best = nullptr;
    double best_loss = loss;
    std::vector<double> best_coefficients;
    for (const Input& candidate : ramps) {
      std::vector<double> trial = coefficients;
      trial.push_back(0);
      const double left = spikes.fit(with(candidate), trial);
      const bool allowed = trial.back() * problem.constraints.direction(candidate.column) >= 0;
      if (allowed && left < best_loss)
        std::tie(best, best_loss, best_coefficients) = std::tuple(&candidate, left, trial);
      problem.passes.team.poll();
    }
    // The outliers' own scatter counts, as slips leave far more than the other rows.
    const double scatter = problem.objective.link() == Link::logit
                               ? 1
                               : best_loss / (spikes.count() - coefficients.size() - 1);
    if (best == nullptr || loss - best_loss < kPriceOfRamp * std::max(noise, scatter)) break;
    terms = with(*best);
    taken.push_back(*best);
    coefficients = best_coefficients;
    loss = best_loss;
  }

  const double* coefficient = coefficients.data();
  for (const Index slot : trending)
    network.inputs[slot].trend = *coefficient++ * scaling.output_factor;
  for (Input& input : taken) input.weight = *coefficient++ * scaling.output_factor;
  for (Node& node : network.nodes) {
    for (Index* slot : {&node.p, &node.q})
      *slot += *slot >= network.inputs.size() ? taken.size() : 0;
  }
  network.inputs.insert(network.inputs.end(), taken.begin(), taken.end());
}

}  // namespace fewfit::gmdh
