#include "gmdh/classic/ranking.hpp"

#include <algorithm>
#include <cmath>

#include "kernels/gram.hpp"
#include "support/isa.hpp"

namespace fewfit::gmdh {

Criteria::Criteria(const Options& options) : sequential(options.criteria.size() == 2) {
  first.weights[kRegularity] = 1;
  if (!options.criteria.empty()) first = options.criteria[0];
  if (sequential) second = options.criteria[1];
}

void Criteria::correct(double press_excess, double& first_score, double& second_score) const {
  first_score += first.weights[kPress] * press_excess;
  second_score += second.weights[kPress] * press_excess;
}

double press_excess(Passes& passes, const Network& network, const std::vector<Index>& free,
                    const Parts& parts) {
  const auto& kernel = active<kernels::GramKernels>();
  const Index size = free.size();
  std::vector<double> factor = passes.linearise(network, free, parts).gram;
  const double weight = factor[0];
  for (Index i = 0; i < size; ++i) factor[i * size + i] += 1e-11 * weight;
  if (!kernel.cholesky(factor.data(), size)) return 1e30;
  const auto add_block = [&](const Block& block, int worker, double* excess) {
    const Evaluated<double> at =
        passes.evaluate<double>(network, block, worker, size + 1 + network.nodes.size());
    const auto column = [&](Index j) { return at.spare + j * at.stride; };
    active<kernels::NetworkKernels>().f64.jacobian(graph_of(network), free.data(), size, at.values,
                                                   at.slopes, at.curvature, at.residual, at.stride,
                                                   block.length, column(size + 1), at.spare);
    // A row's leverage is its squared length once the columns are orthonormal.
    std::vector<double> leverage(block.rows);
    for (Index j = 0; j < size; ++j) {
      for (Index k = 0; k < j; ++k) {
        for (Index row = 0; row < block.rows; ++row)
          column(j)[row] -= factor[k * size + j] * column(k)[row];
      }
      for (Index row = 0; row < block.rows; ++row) {
        column(j)[row] /= factor[j * size + j];
        leverage[row] += column(j)[row] * column(j)[row];
      }
    }
    for (Index row = 0; row < block.rows; ++row) {
      const double residual = column(size)[row];
      *excess += std::pow(residual / std::max(1 - leverage[row], 1e-9), 2) - residual * residual;
    }
  };
  return sum_blocks(passes.rows.blocks(parts), 1, passes.team, add_block)[0] / weight;
}

Network calibrated(Problem& problem, Network network, const Parts& parts) {
  Objective& objective = problem.passes.objective;
  if (objective.quadratic()) return network;
  if (objective.robust()) {
    const Outputs now = problem.passes.outputs(network, parts);
    objective.adapt(now.values, now.y, now.weights);
  }
  // The scaled target at which the link is 0.
  const double origin = invert_link(objective.link(), 0);
  const auto stretched = [&](const std::vector<double>& line) {
    Network result = network;
    result.bias = line[0] + line[1] * (network.bias - origin);
    for (Input& input : result.inputs) input.weight *= line[1];
    for (Node& node : result.nodes) node.weight *= line[1];
    return result;
  };
  // The equations for the bias and all weights are projected onto the line's two unknowns.
  const std::vector<Index> free = output_coefficients(network);
  std::vector<double> slope = get_coefficients(network, free);
  slope[0] -= origin;
  const Index size = free.size();
  const DescentProblem descent{
      [&](const auto& line) {
        const NormalEquations full = problem.passes.linearise(stretched(line), free, parts);
        NormalEquations small{full.loss, {full.descent[0], 0}, {full.gram[0], 0, 0, 0}};
        for (Index j = 0; j < size; ++j) {
          small.descent[1] += slope[j] * full.descent[j];
          small.gram[1] += slope[j] * full.gram[j];
          for (Index i = j; i < size; ++i)
            small.gram[3] += (i == j ? 1 : 2) * slope[i] * slope[j] * full.gram[j * size + i];
        }
        return small;
      },
      [&](const auto& line) { return problem.passes.loss(stretched(line), parts); },
      {1e-3, 0.02}};
  std::vector<double> line = {0, objective.link() == Link::logit ? 4.0 : 1.0};
  levenberg_marquardt(descent, {12, 1e-5, 1e-6}, line);
  return stretched(line);
}

}  // namespace fewfit::gmdh
