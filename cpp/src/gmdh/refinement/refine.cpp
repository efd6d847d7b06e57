#include "gmdh/refinement/refine.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <utility>

#include "gmdh/refinement/quasi_newton.hpp"
#include "kernels/gram.hpp"
#include "support/isa.hpp"

namespace fewfit::gmdh {
namespace {

// Below this share of the target's variance, single precision blurs the steps.
constexpr double kPreciseBelow = 1e-3;
// An exact fit still needs a scale for its thresholds.
constexpr double kLeastNoise = 1e-22;
constexpr int kStepsPerRound = 40;
constexpr double kLeastGainOfRound = 3e-4;
constexpr double kLeastGainOfStep = 2e-5;

// Penalties on squares, in noise variances.
struct Ridge {
  double term, node_weight, input_weight;
};
constexpr Ridge kSquaredRidge = {30, 5, 0.5};
constexpr Ridge kLogisticRidge = {2, 0.5, 0.5};

// A Gram matrix only shapes the steps, so a sample of rows in proportion to its size will do.
Index rows_for_gram(Index coefficients) { return 1000 + 5 * coefficients; }

}  // namespace

Fitting::Fitting(Passes& passes, Parts parts, Network network)
    : passes(&passes),
      parts(std::move(parts)),
      weight(passes.rows.weight(this->parts)),
      network(std::move(network)),
      loss(passes.loss(this->network, this->parts)) {}

double Fitting::noise() const {
  if (passes->loss_kind == Loss::logistic) return 1;
  const double spare_rows = std::max(weight - free_coefficients(network).size(), weight / 4);
  return std::max(loss / spare_rows, kLeastNoise);
}

double Fitting::damping() const {
  if (network.nodes.empty()) return 0;
  return (passes->loss_kind == Loss::logistic ? 0.001 : 0.01) * loss;
}

std::vector<double> Fitting::ridge(const Network& of, const std::vector<Index>& free) const {
  const Ridge& on = passes->loss_kind == Loss::logistic ? kLogisticRidge : kSquaredRidge;
  const double scale = noise();
  std::vector<double> penalties;
  for (const Index number : free) {
    double penalty = number == kBias ? 0 : on.input_weight;
    if (number >= kPlaces * Index(of.inputs.size())) {
      // A heavy-tailed prior: a node that has earned large coefficients may keep them.
      const Node& node = of.nodes[number / kPlaces - of.inputs.size()];
      const double size = std::inner_product(node.a, node.a + kTerms, node.a, 0.0);
      penalty = number % kPlaces == kWeight ? on.node_weight : on.term / (1 + size);
    }
    penalties.push_back(scale * penalty);
  }
  return penalties;
}

void Fitting::stabilise(std::vector<double>& gram, const std::vector<double>& ridge) const {
  const double rounding = passes->precise ? 1e-11 : 1e-5;
  for (std::size_t i = 0; i < ridge.size(); ++i) {
    double& diagonal = gram[i * ridge.size() + i];
    diagonal += rounding * diagonal + ridge[i] + (i > 0 ? damping() : 0);
  }
}

NormalEquations Fitting::penalised(const Network& of, const std::vector<Index>& free) const {
  const bool sampled = !network.nodes.empty() && weight > 1.3 * rows_for_gram(free.size());
  NormalEquations equations =
      sampled ? passes->descend(of, free, parts) : passes->linearise(of, free, parts);
  if (sampled) equations.gram = passes->sampled_gram(of, free, parts, rows_for_gram(free.size()));
  const std::vector<double> penalties = ridge(of, free);
  const std::vector<double> values = get_coefficients(of, free);
  for (std::size_t i = 0; i < free.size(); ++i) equations.descent[i] -= penalties[i] * values[i];
  stabilise(equations.gram, penalties);
  return equations;
}

void Fitting::adopt(Network next) {
  network = std::move(next);
  loss = passes->loss(network, parts);
}

void Fitting::loosen() {
  Fitting loose = *this;
  set_node_bounds(loose.network, kLooseBound);
  loose.adopt(loose.network);
  if (loose.loss <= 1.01 * loss) *this = std::move(loose);
}

void Fitting::refit_output() {
  passes->precise = true;
  const std::vector<Index> free = output_coefficients(network);
  std::vector<double> values = get_coefficients(network, free);
  const auto at = [&](const std::vector<double>& point) -> const Network& {
    set_coefficients(network, free, point);
    return network;
  };
  // The penalty follows the noise, which the first pass may lower by orders of magnitude.
  for (int pass = 0; pass < 2; ++pass) {
    const DescentProblem problem{
        [&](const auto& point) { return passes->linearise(at(point), free, parts); },
        [&](const auto& point) { return passes->loss(at(point), parts); }, ridge(network, free)};
    // The problem is convex, and needs no caution.
    loss = levenberg_marquardt(problem, {passes->loss_kind == Loss::squared ? 1 : 6, 1e-6, 1e-12},
                               values)
               .loss;
    at(values);
  }
}

void Fitting::refine(int rounds) {
  if (network.nodes.empty()) return refit_output();
  const std::vector<Index> free = free_coefficients(network);
  for (int round = 0; round < rounds; ++round) {
    passes->precise = passes->loss_kind == Loss::squared && noise() < kPreciseBelow;
    const std::vector<double> penalties = ridge(network, free);
    const auto probe = [&](const std::vector<double>& point) {
      set_coefficients(network, free, point);
      NormalEquations at = passes->descend(network, free, parts);
      Probe result{point, std::move(at.descent), at.loss, at.loss};
      for (std::size_t i = 0; i < free.size(); ++i) {
        result.descent[i] -= penalties[i] * point[i];
        result.objective += penalties[i] * point[i] * point[i];
      }
      return result;
    };
    std::vector<double> factor =
        passes->sampled_gram(network, free, parts, rows_for_gram(free.size()));
    stabilise(factor, penalties);
    if (!active<kernels::GramKernels>().cholesky(factor.data(), free.size())) return;
    const Probe before = probe(get_coefficients(network, free));
    const Probe after = quasi_newton(probe, factor, before, kStepsPerRound, kLeastGainOfStep);
    set_coefficients(network, free, after.point);
    loss = after.loss;
    if (after.objective > (1 - kLeastGainOfRound) * before.objective) return;
  }
}

Network constant_network(const Passes& passes, const Parts& parts) {
  double total = 0;
  for (const Block& block : passes.rows.blocks(parts)) {
    for (Index row = 0; row < block.rows; ++row) total += block.weights()[row] * block.y[row];
  }
  const double weight = passes.rows.weight(parts);
  Network network;
  // Half a row of each class keeps the odds finite where one class is absent.
  network.bias = passes.loss_kind == Loss::squared
                     ? total / weight
                     : std::log((total + 0.5) / (weight - total + 0.5));
  return network;
}

}  // namespace fewfit::gmdh
