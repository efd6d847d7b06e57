#include "gmdh/path/path.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

namespace fewfit::gmdh {
namespace {

std::vector<Index> every_column(const Data& data) {
  std::vector<Index> columns(data.x.cols);
  std::iota(columns.begin(), columns.end(), Index{0});
  return columns;
}

Objective scoring_for(const Objective& objective, const Options& options) {
  if (!objective.robust()) return objective;
  Objective pinball(Loss::quantile, options.loss == Loss::quantile ? options.quantile : 0.5);
  pinball.set_scale(1e-12);
  return pinball;
}

Constraints constraints_of(const Options& options, const Scaling& scaling) {
  Constraints constraints;
  if (is_monotone(options)) {
    constraints.directions = options.monotone;
    for (const Input& input : scaling.inputs)
      constraints.ranges.push_back({scaled(input, input.low), scaled(input, input.high)});
  }
  if (!options.required.empty()) constraints.required.resize(scaling.inputs.size());
  for (const Index column : options.required) constraints.required[column] = true;
  return constraints;
}

}  // namespace

Problem::Problem(const Data& data, const Validation& validation, const Options& options,
                 bool compress, Team& team)
    : data(data),
      splits(validation.splits),
      options(options),
      objective(options.loss, options.quantile),
      scoring(scoring_for(objective, options)),
      rows(data, every_column(data), validation.rows, team,
           stores_beam(options) ? options.beam_width : 0),
      scaling(standardise(rows, objective, compress, team)),
      constraints(constraints_of(options, scaling)),
      leverage(rows, options.refine ? scaling.varying : std::vector<Index>{}, splits.parts, team),
      passes(rows, objective, team, &leverage) {}

double margin(const Options& options, const Network& network, double loss) {
  if (!options.refine) return 0;
  // A polynomial of low degree that explains nearly everything is likely a law.
  const std::vector<Index> depth = depths(network);
  const bool law =
      options.loss == Loss::squared && loss < 0.05 &&
      std::none_of(
          network.nodes.begin(), network.nodes.end(),
          [](const Node& node) { return node.smooth; }) &&
      std::all_of(depth.begin(), depth.end(), [](Index layers) { return layers <= 2; });
  return law ? 1 : 0.1;
}

Stage judge(const Problem& problem, Passes& passes, const Network& network, const Parts& training,
            const Parts& testing) {
  Stage stage;
  stage.size = network.nodes.size();
  const auto try_margin = [&](double share) {
    stage.network = network;
    if (problem.options.bounds != Bounds::none) passes.clamp_nodes(stage.network, training, share);
    Outputs held_out = passes.outputs(stage.network, testing);
    stage.weights = std::move(held_out.weights);
    stage.losses = stage.errors = held_out.y;
    const Link link = problem.scoring.link();
    for (std::size_t row = 0; row < held_out.y.size(); ++row) {
      const double error = stage.errors[row] =
          std::abs(held_out.y[row] - invert_link(link, held_out.values[row]));
      stage.losses[row] =
          problem.scoring.quadratic()
              ? error * error
              : problem.scoring.evaluate(&held_out.values[row], &held_out.y[row], nullptr, 1);
    }
    stage.loss = std::transform_reduce(stage.losses.begin(), stage.losses.end(),
                                       stage.weights.begin(), 0.0) /
                 std::reduce(stage.weights.begin(), stage.weights.end());
    if (!std::isfinite(stage.loss)) stage.loss = kUnbounded;
  };
  const double hoped = margin(problem.options, network, 0);
  try_margin(hoped);
  const double earned = margin(problem.options, network, stage.loss);
  if (earned != hoped) try_margin(earned);
  stage.estimate = stage.loss;
  return stage;
}

Index smallest_adequate(const std::vector<Stage>& stages) {
  const auto by_estimate = [](const Stage& a, const Stage& b) { return a.estimate < b.estimate; };
  const Stage& best = *std::min_element(stages.begin(), stages.end(), by_estimate);
  const double weight = std::reduce(best.weights.begin(), best.weights.end());
  const auto adequate = [&](const Stage& stage) {
    double variance = 0;
    for (std::size_t row = 0; row < best.losses.size(); ++row) {
      const double deviation = stage.losses[row] - best.losses[row] - (stage.loss - best.loss);
      variance += std::pow(best.weights[row] * deviation / weight, 2);
    }
    // Two fifths of a standard error of the difference, kept between 0.2% and 3% of the loss.
    const double noise = std::min(0.4 * std::sqrt(variance), 0.03 * best.estimate);
    return stage.estimate <= best.estimate + std::max(noise, 0.002 * best.estimate) + 1e-20;
  };
  const auto first = std::find_if(stages.begin(), stages.end(), adequate);
  return first == stages.end() ? 0 : first - stages.begin();
}

}  // namespace fewfit::gmdh
