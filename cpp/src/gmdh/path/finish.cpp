// From the search's scaled values back to the user's columns and units.
#include <algorithm>
#include <cmath>
#include <tuple>
#include <utility>

#include "gmdh/path/path.hpp"
#include "gmdh/path/spikes.hpp"
#include "gmdh/path/trends.hpp"
#include "support/decimals.hpp"

namespace fewfit::gmdh {
namespace {

constexpr Index kQuantilesOfChosen = 999;
constexpr Index kQuantilesOfOthers = 99;

// A 0/1 column is its own square, and reads best unscaled.
void unscale_indicator(Network& network, Index slot) {
  Input& input = network.inputs[slot];
  const double factor = 1 / std::exchange(input.spread, 1.0);
  input.weight *= factor;
  input.trend *= factor;
  for (Node& node : network.nodes) {
    for (const auto& [read, linear, square] : {std::tuple{node.p, 1, 4}, {node.q, 2, 5}}) {
      if (read != slot) continue;
      node.a[linear] = factor * (node.a[linear] + factor * std::exchange(node.a[square], 0.0));
      node.a[3] *= factor;
    }
  }
}

void widen(Input& input, double share) {
  const auto unscaled = [&](double t) {
    return rounded(input.centre + input.spread * (input.compressed ? std::sinh(t) : t),
                   decimal_exponent(input.spread) - 1);
  };
  const double low = scaled(input, input.low), high = scaled(input, input.high);
  input.low = std::min(input.low, unscaled(low - share * (high - low)));
  input.high = std::max(input.high, unscaled(high + share * (high - low)));
}

void to_user_units(const Problem& problem, Network& network, double margin) {
  const double factor = problem.scaling.output_factor;
  // A trend in the logarithm would make the prediction grow exponentially.
  const bool level = problem.objective.link() == Link::log;
  const bool bare = problem.options.bounds == Bounds::none;
  const std::vector<bool> read = read_by_nodes(network);
  for (Index slot = 0; slot < network.inputs.size(); ++slot) {
    Input& input = network.inputs[slot];
    const Input fitted = std::exchange(input, problem.scaling.inputs[input.column]);
    input.weight = fitted.weight * factor;
    input.trend = level ? 0 : fitted.trend * factor;
    const bool indicator = is_indicator(input);
    if (indicator) unscale_indicator(network, slot);
    if (!problem.scaling.outliers[input.column].empty() && !bare) continue;
    if (bare || (!read[slot] && !level)) {
      // The linear part alone grows no faster than a trend would.
      input.low = -kUnbounded;
      input.high = kUnbounded;
      input.trend = 0;
    } else if (!indicator && margin > 0 && !problem.constraints.monotone()) {
      widen(input, margin);
    }
  }
  for (Node& node : network.nodes) {
    node.weight *= factor;

    if (node.smooth || node.kink != Kink::none || bare) {
      node.low = -kUnbounded;
      node.high = kUnbounded;
    }
  }
  network.bias = problem.scaling.output_shift + network.bias * factor;
}

// For a network in the user's units.
void enforce_constraints(const Problem& problem, Network& network, int decimals) {
  if (!problem.constraints.monotone()) return;
  Constraints constraints = problem.constraints;
  // A ramp shares its column with an earlier input, and no node reads it.
  for (auto input = network.inputs.rbegin(); input != network.inputs.rend(); ++input)
    constraints.ranges[input->column] = {scaled(*input, input->low), scaled(*input, input->high)};
  constraints.enforce(network, decimals);
}

Network with_decimals(const Problem& problem, Network network, int decimals) {
  const int exponent = decimal_exponent(problem.scaling.output_factor) - decimals;
  network.bias = rounded(network.bias, exponent);
  for (Input& input : network.inputs) {
    const bool required = problem.constraints.is_required(input.column);
    input.weight = rounded(
        input.weight, required ? std::min(exponent, decimal_exponent(input.weight)) : exponent);
    input.trend = rounded(input.trend, decimal_exponent(input.trend) - decimals + 1);
  }
  for (Node& node : network.nodes) {
    node.weight = rounded(node.weight, exponent);
    for (double& a : node.a) a = rounded(a, -decimals);
    node.low = rounded(node.low, -decimals);
    node.high = rounded(node.high, -decimals);
  }
  // A node whose weight was rounded away no longer makes up for an input's wrong weight.
  network = compacted(network);
  enforce_constraints(problem, network, decimals);
  return compacted(network);
}

// With the fewest decimals that change the predictions by a trifle of their error, the printed
// formula can be both short and exact.
Network shortened(const Problem& problem, Network network, double error) {
  enforce_constraints(problem, network, 12);
  constexpr Index kRows = 128;
  constexpr double kTrifle = 0.02;
  std::vector<Index> rows;
  const std::vector<Block>& blocks = problem.rows.blocks();
  for (const Block& block : blocks) {
    const Index step = divide_up(block.rows * blocks.size(), kRows);
    for (Index row = 0; row < block.rows; row += step) rows.push_back(block.origins[row]);
  }
  const std::vector<double> exact = predict_rows(network, problem.data.x, rows);
  const double spread = problem.scaling.output_factor;
  const double allowed = std::max(kTrifle * error, 1e-11);
  for (int decimals = std::max(3, -decimal_exponent(allowed)); decimals < 15; ++decimals) {
    Network candidate = with_decimals(problem, network, decimals);
    const std::vector<double> moved = predict_rows(candidate, problem.data.x, rows);
    double square = 0;
    for (std::size_t i = 0; i < rows.size(); ++i)
      square += std::pow((moved[i] - exact[i]) / spread, 2);
    if (square <= allowed * allowed * rows.size()) return candidate;
  }
  return network;
}

// Order statistics, taken so that each is a valid conformal bound (Vovk and others 2005).
std::vector<double> error_quantiles(const Stage& stage, Index most, double spread) {
  std::vector<double> errors;
  const Index step = std::max<Index>(1, stage.errors.size() / (2 * most + 2));
  for (Index row = 0; row < stage.errors.size(); row += step) {
    errors.push_back(std::isnan(stage.errors[row]) ? kUnbounded : stage.errors[row]);
  }
  std::sort(errors.begin(), errors.end());
  const Index count = errors.size();
  std::vector<double> quantiles(std::min(most, count));
  for (Index i = 0; i < quantiles.size(); ++i) {
    const Index rank = divide_up((i + 1) * (count + 1), quantiles.size() + 1);
    quantiles[i] = spread * errors[std::min(rank, count) - 1];
  }
  return quantiles;
}

}  // namespace

double score_of(const Problem& problem, double loss) {
  const double spread = problem.scaling.target.spread;
  switch (problem.options.loss) {
    case Loss::squared:
      return spread * std::sqrt(loss);
    case Loss::logistic:
      return loss / 2;
    case Loss::gamma:
      return loss;
    case Loss::quantile:
      return spread * loss / 2;
    default:
      return spread * loss;
  }
}

Fit finish(Problem& problem, Path path) {
  const Options& options = problem.options;
  const Objective& objective = problem.passes.objective;
  const double spread = problem.scaling.target.spread;
  const Slopes slopes(problem, path);
  Fit fit;
  fit.loss = {options.loss, options.quantile, spread * objective.scale()};
  for (Index column = 0; column < problem.scaling.outliers.size(); ++column) {
    for (const Index row : problem.scaling.outliers[column]) fit.outliers.push_back({row, column});
  }
  for (Index i = 0; i < path.stages.size(); ++i) {
    Stage& stage = path.stages[i];
    Network& network = stage.network;
    const double room = margin(options, network, stage.loss);
    problem.passes.clamp_nodes(network, problem.splits.all(), room);
    slopes.set_trends(network);
    to_user_units(problem, network, room);
    if (options.bounds != Bounds::none)
      fit_spikes(problem, network, objective.dispersion(stage.loss));
    const double error = std::min(objective.robust() ? stage.loss : std::sqrt(stage.loss), 1.0);
    if (options.refine) network = shortened(problem, network, error);
    Step step{network,
              by_terms(options) ? stage.size : Index(network.nodes.size()),
              score_of(problem, stage.loss),
              {}};
    if (objective.link() != Link::logit)
      step.error_quantiles = error_quantiles(
          stage, i == path.chosen ? kQuantilesOfChosen : kQuantilesOfOthers, spread);
    // Pruning may have taken the chosen network down to an earlier size, and then it replaces
    // those.
    while (i == path.chosen && !fit.path.empty() && fit.path.back().size >= step.size)
      fit.path.pop_back();
    if (i == path.chosen) fit.chosen = fit.path.size();
    if (fit.path.empty() || step.size > fit.path.back().size) fit.path.push_back(std::move(step));
  }
  return fit;
}

}  // namespace fewfit::gmdh
