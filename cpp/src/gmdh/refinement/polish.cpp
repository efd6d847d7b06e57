// The last refinement, on rows that are too many to keep a scaled copy of.
#include <algorithm>
#include <cmath>
#include <functional>
#include <numeric>
#include <utility>

#include "gmdh/path/path.hpp"
#include "support/check.hpp"
#include "support/decimals.hpp"
#include "support/isa.hpp"

namespace fewfit::gmdh {
namespace {

constexpr Index kRowsAtOnce = 32768;
// Of those. The Gram matrix only shapes the steps, and costs far more than the gradient.
constexpr Index kRowsForGram = 4096;

// A row outside the network's bounds is a gross outlier, or one of very few. It is left out.
void scale(const Block& block, const Network& network) {
  for (Index slot = 0; slot < network.inputs.size(); ++slot) {
    const Input& input = network.inputs[slot];
    double* column = block.column(slot);
    // A ramp is clamped on most rows.
    const bool ramp = input.centre == input.low || input.centre == input.high;
    for (Index row = 0; row < block.rows && !ramp; ++row) {
      block.weights()[row] *= column[row] >= input.low && column[row] <= input.high;
    }
    active<kernels::NetworkKernels>().scale_input(input, column, block.length, nullptr);
  }
}

}  // namespace

std::vector<double> sum_rows(const Network& network, FittedLoss loss, bool linearise,
                             const Data& data, Team& team) {
  Objective objective(loss.loss, loss.quantile);
  objective.set_scale(loss.scale);
  Network local = network;
  std::vector<Index> columns;
  columns.reserve(local.inputs.size());
  for (Input& input : local.inputs) columns.push_back(std::exchange(input.column, columns.size()));
  const std::vector<Index> free = free_coefficients(network);
  std::vector<double> sums(1 + linearise * free.size() * (free.size() + 1));
  for (Index first = 0; first < data.x.rows; first += kRowsAtOnce) {
    std::vector<Index> some(std::min(kRowsAtOnce, data.x.rows - first));
    std::iota(some.begin(), some.end(), first);
    const Rows rows(data, columns, {some}, team);
    team.for_each(rows.blocks().size(),
                  [&](Index b, int /*worker*/) { scale(rows.blocks()[b], local); });
    Passes passes(rows, objective, team);
    if (!linearise) {
      sums[0] += passes.loss(local, {0});
      continue;
    }
    const bool sampled = !network.nodes.empty() && some.size() > 2 * kRowsForGram;
    NormalEquations equations =
        sampled ? passes.descend(local, free, {0}) : passes.linearise(local, free, Parts{0});
    if (sampled) equations.gram = passes.sampled_gram(local, free, {0}, kRowsForGram);
    sums[0] += equations.loss;
    double* to = &sums[1];
    for (const auto* part : {&equations.descent, &equations.gram}) {
      to = std::transform(part->begin(), part->end(), to, to, std::plus<>());
    }
  }
  return sums;
}

std::vector<double> block_sums(const Network& network, FittedLoss loss, bool linearise,
                               MatrixView<double> x, Span<double> y, Span<double> weights,
                               const Execution& execution) {
  check(network, x.cols);
  require(y.size() == x.rows && (weights.empty() || weights.size() == x.rows), "x has ", x.rows,
          " rows, but the target or the weights have not");
  Team team(execution);
  return sum_rows(network, loss, linearise, {x, y, weights}, team);
}

Network polish(Network network,
               const std::function<std::vector<double>(const Network&, bool)>& total) {
  const std::vector<Index> free = free_coefficients(network);
  const Index count = free.size();
  std::vector<double> values = get_coefficients(network, free);
  const auto sums_at = [&](const std::vector<double>& point, bool linearise) {
    set_coefficients(network, free, point);
    std::vector<double> sums = total(network, linearise);
    require(sums.size() == 1 + linearise * count * (count + 1), "the sums have the wrong length");
    return sums;
  };
  const DescentProblem problem{[&](const auto& point) {
                                 const std::vector<double> sums = sums_at(point, true);
                                 const auto gram = sums.begin() + 1 + count;
                                 return NormalEquations{
                                     sums[0], {sums.begin() + 1, gram}, {gram, sums.end()}};
                               },
                               [&](const auto& point) { return sums_at(point, false)[0]; },
                               {}};
  const std::vector<double> before = values;
  levenberg_marquardt(problem, {3, 1e-3, network.nodes.empty() ? 1e-9 : 1e-5}, values);
  // Digits far below the step that was just taken say nothing, and would only lengthen the formula.
  for (Index i = 0; i < count; ++i) {
    const double step = std::min(std::abs(values[i] - before[i]), std::abs(values[i]));
    if (step > 0) values[i] = rounded(values[i], decimal_exponent(step) - 4);
  }
  set_coefficients(network, free, values);
  return network;
}

}  // namespace fewfit::gmdh
