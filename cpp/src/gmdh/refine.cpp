#include "gmdh/refine.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

#include "gmdh/knob.hpp"

namespace fewfit::gmdh {
namespace {

// Below this share of the target's variance, single precision blurs the steps.
constexpr double kPreciseBelow = 1e-3;
// An exact fit still needs a scale for its thresholds.
constexpr double kLeastNoise = 1e-22;

}  // namespace

Fitting::Fitting(Passes& passes, Cells cells, Network network)
    : passes(&passes),
      cells(std::move(cells)),
      weight(passes.rows.weight(this->cells)),
      network(std::move(network)),
      loss(passes.loss(this->network, this->cells)) {}

double Fitting::noise() const {
  if (passes->loss_kind == Loss::logistic) return 1;
  const double spare_rows = std::max(weight - KNOB(dof, 1) * free_coefficients(network).size(), weight / 4);
  return std::max(loss / spare_rows, kLeastNoise);
}

std::vector<double> Fitting::ridge(const Network& of, const std::vector<Index>& free) const {
  const bool logistic = passes->loss_kind == Loss::logistic;
  const double scale = noise();
  const double on_term = logistic ? KNOB(cra, 2) : KNOB(ra, 10);
  const double on_node = logistic ? KNOB(crv, 0.3) : KNOB(rv, 10);
  const double on_input = logistic ? KNOB(crw, 0.5) : KNOB(rw, 0.5);
  std::vector<double> penalties;
  for (const Index number : free) {
    const bool of_input = number / kPlaces < Index(of.inputs.size());
    const double penalty = of_input ? on_input : number % kPlaces == kWeight ? on_node : on_term;
    penalties.push_back(number == kBias ? 0 : scale * penalty);
  }
  return penalties;
}

NormalEquations Fitting::penalised(const Network& of, const std::vector<Index>& free) const {
  NormalEquations equations = passes->linearise(of, free, cells);
  const std::vector<double> penalties = ridge(of, free);
  const std::vector<double> values = get_coefficients(of, free);
  const double floor = passes->precise ? KNOB(floor64, 1e-11) : KNOB(floor32, 1e-5);
  for (std::size_t i = 0; i < free.size(); ++i) {
    equations.descent[i] -= penalties[i] * values[i];
    double& diagonal = equations.gram[i * free.size() + i];
    diagonal += penalties[i] + floor * diagonal;
  }
  return equations;
}

void Fitting::adopt(Network next) {
  network = std::move(next);
  loss = passes->loss(network, cells);
}

void Fitting::refine(int steps, double tolerance) {
  refine(free_coefficients(network), steps, tolerance);
}

void Fitting::refine(const std::vector<Index>& free, int steps, double tolerance) {
  passes->precise = passes->loss_kind == Loss::squared && (network.nodes.empty() || noise() < KNOB(precise, kPreciseBelow));
  std::vector<double> values = get_coefficients(network, free);
  const auto at = [&](const std::vector<double>& point) -> const Network& {
    set_coefficients(network, free, point);
    return network;
  };
  const DescentProblem problem{
      [&](const auto& point) { return passes->linearise(at(point), free, cells); },
      [&](const auto& point) { return passes->loss(at(point), cells); }, ridge(network, free)};
  // Without nodes the problem is convex, and needs no caution.
  const double start = network.nodes.empty() ? 1e-12 : std::clamp(damping, KNOB(dlo, 1e-7), KNOB(dhi, 1e-3));
  const DescentResult result = levenberg_marquardt(problem, {steps, tolerance, start}, values);
  at(values);
  loss = result.loss;
  if (!network.nodes.empty()) damping = result.damping;
}

Network constant_network(const Passes& passes, const Cells& cells) {
  double total = 0;
  for (const Block& block : passes.rows.blocks(cells)) {
    for (Index row = 0; row < block.rows; ++row) total += block.weights()[row] * block.y[row];
  }
  const double weight = passes.rows.weight(cells);
  Network network;
  // Half a row of each class keeps the odds finite where one class is absent.
  network.bias = passes.loss_kind == Loss::squared ? total / weight
                                                   : std::log((total + 0.5) / (weight - total + 0.5));
  return network;
}

}  // namespace fewfit::gmdh
