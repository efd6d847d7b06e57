#include "gmdh/search.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "gmdh/knob.hpp"

namespace fewfit::gmdh {
namespace {

std::vector<Index> every_column(const Data& data) {
  std::vector<Index> columns(data.x.cols);
  std::iota(columns.begin(), columns.end(), Index{0});
  return columns;
}

}  // namespace

Problem::Problem(const Data& data, const Validation& validation, const Options& options,
                 bool compress, Team& team)
    : data(data),
      splits(validation.splits),
      options(options),
      rows(data, every_column(data), validation.rows, team),
      scaling(standardise(rows, options.loss, compress, team)),
      passes(rows, options.loss, team) {}

double margin(const Options& options) { return options.refine ? KNOB(margin, 0.1) : 0; }

Stage judge(Problem& problem, Network network, const Cells& training, const Cells& testing) {
  Stage stage;
  stage.size = network.nodes.size();
  stage.network = std::move(network);
  if (problem.options.bounds != Bounds::none) {
    problem.passes.clamp_nodes(stage.network, training, margin(problem.options));
  }
  std::tie(stage.losses, stage.weights) = problem.passes.row_losses(stage.network, testing);
  stage.loss = std::transform_reduce(stage.losses.begin(), stage.losses.end(), stage.weights.begin(), 0.0) /
               std::reduce(stage.weights.begin(), stage.weights.end());
  if (!std::isfinite(stage.loss)) stage.loss = kUnbounded;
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
    const double noise = std::min(KNOB(se, 0.5) * std::sqrt(variance), KNOB(secap, 0.03) * best.estimate);
    return stage.estimate <= best.estimate + std::max(noise, KNOB(sefloor, 0.002) * best.estimate) + 1e-20;
  };
  const auto first = std::find_if(stages.begin(), stages.end(), adequate);
  return first == stages.end() ? 0 : first - stages.begin();
}

}  // namespace fewfit::gmdh
