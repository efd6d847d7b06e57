#include "gmdh/refinement/refine.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <utility>

#include "gmdh/monotone/constants.hpp"
#include "gmdh/monotone/walls.hpp"
#include "gmdh/refinement/constants.hpp"
#include "gmdh/refinement/quasi_newton.hpp"
#include "kernels/gram.hpp"
#include "support/isa.hpp"

namespace fewfit::gmdh {
namespace {

bool on_log_odds(const Passes& passes) { return passes.objective.link() == Link::logit; }

}  // namespace

Fitting::Fitting(Passes& passes, const Constraints& constraints, Parts parts, Network network)
    : passes(&passes),
      constraints(&constraints),
      parts(std::move(parts)),
      weight(passes.rows.weight(this->parts)),
      network(std::move(network)),
      loss(passes.loss(this->network, this->parts)) {
  adapt();
}

double Fitting::noise() const {
  if (on_log_odds(*passes)) return 1;
  const double spare_rows = std::max(weight - free_coefficients(network).size(), weight / 4);
  // An exact fit still needs a scale for its thresholds.
  return std::max(noise_per_loss_ * loss / spare_rows, 1e-22);
}

double Fitting::damping() const {
  if (network.nodes.empty()) return 0;
  return (on_log_odds(*passes) ? kRefinement.damping_on_log_odds : kRefinement.damping) *
         noise_per_loss_ * loss;
}

void Fitting::adapt() {
  Objective& objective = passes->objective;
  if (objective.quadratic() || on_log_odds(*passes)) return;
  const auto [outputs, y, weights] = passes->outputs(network, parts);
  const double earlier = objective.scale();
  objective.adapt(outputs, y, weights);
  // Where most rows are fitted exactly, a scale that fell at once would stall the others.
  if (objective.robust()) objective.set_scale(std::max({objective.scale(), earlier / 3, 1e-9}));
  std::vector<double> gradients(y.size()), curvatures(y.size());
  loss = objective.evaluate(outputs.data(), y.data(), weights.data(), y.size(), gradients.data(),
                            curvatures.data());
  double variance = 0;
  for (std::size_t row = 0; row < y.size(); ++row)
    variance += gradients[row] * gradients[row] / weights[row];
  const double chance = variance / std::reduce(curvatures.begin(), curvatures.end());
  noise_per_loss_ = loss > 0 && std::isfinite(chance) ? chance * weight / loss : 1;
}

std::vector<double> Fitting::ridge(const Network& of, const std::vector<Index>& free) const {
  const Ridge& on = on_log_odds(*passes) ? kRefinement.ridge_on_log_odds : kRefinement.ridge;
  const double scale = noise();
  const double node_scale =
      scale * std::pow(std::min(scale / kRefinement.noise_at_full_ridge, 1.0), 0.25);
  std::vector<double> penalties;
  penalties.reserve(free.size());
  // The priors have heavy tails: what has earned large coefficients may keep them.
  for (const Index number : free) {
    const Index slot = number / kPlaces;
    if (number == kBias) {
      penalties.push_back(0);
    } else if (slot < of.inputs.size()) {
      penalties.push_back(scale * on.input_weight / (1 + std::pow(of.inputs[slot].weight / 4, 2)));
    } else {
      const Node& node = of.nodes[slot - of.inputs.size()];
      const double size = std::inner_product(node.a, node.a + kTerms, node.a, 0.0);
      const Index place = number % kPlaces;
      const double on_term = (place > 2 ? on.quadratic_term : on.linear_term) / (1 + size);
      penalties.push_back(node_scale * (place == kWeight ? on.node_weight : on_term));
    }
  }
  return penalties;
}

void Fitting::stabilise(std::vector<double>& gram, const std::vector<double>& ridge) const {
  const double rounding = passes->precise ? 1e-11 : 1e-5;
  const double damped = damping();
  for (std::size_t i = 0; i < ridge.size(); ++i) {
    double& diagonal = gram[i * ridge.size() + i];
    diagonal += rounding * diagonal + ridge[i] + (i > 0 ? damped : 0);
  }
}

NormalEquations Fitting::penalised(const Network& of, const std::vector<Index>& free) const {
  const Index rows = kRefinement.to_judge.rows(free.size());
  const bool sampled = !network.nodes.empty() && weight > 1.3 * rows;
  NormalEquations equations =
      sampled ? passes->descend(of, free, parts) : passes->linearise(of, free, parts);
  if (sampled) equations.gram = passes->sampled_gram(of, free, parts, rows);
  const std::vector<double> penalties = ridge(of, free);
  const std::vector<double> values = get_coefficients(of, free);
  for (std::size_t i = 0; i < free.size(); ++i) equations.descent[i] -= penalties[i] * values[i];
  Walls(*constraints, of, free, kMonotone.stiffnesses[1] * weight)
      .add_curvature(equations.gram, free.size());
  if (!points.empty()) {
    const double stiffness = kMonotone.stiffness * weight / kMonotone.worst_points;
    PointSlopes slopes(*constraints, of, points);
    Probe probe{{}, std::move(equations.descent), 0, 0};
    slopes.add_penalty(of, free, stiffness, probe);
    slopes.add_curvature(of, free, stiffness, equations.gram);
    equations.descent = std::move(probe.descent);
  }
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
  if (constraints->monotone()) return refine(2, 20);
  const std::vector<Index> free = output_coefficients(network);
  std::vector<double> values = get_coefficients(network, free);
  const auto at = [&](const std::vector<double>& point) -> const Network& {
    set_coefficients(network, free, point);
    return network;
  };
  // The penalty follows the noise, which a pass may lower by orders of magnitude.
  for (int pass = 0; pass < 2; ++pass) {
    const double before = loss;
    const DescentProblem problem{
        [&](const auto& point) { return passes->linearise(at(point), free, parts); },
        [&](const auto& point) { return passes->loss(at(point), parts); }, ridge(network, free)};
    // The problem is convex, and needs no caution.
    loss =
        levenberg_marquardt(problem, {passes->objective.quadratic() ? 1 : 6, 1e-6, 1e-12}, values)
            .loss;
    at(values);
    if (loss > 0.9 * before) return;
  }
}

void Fitting::choose_precision() {
  double largest = 0;
  for (const Input& input : network.inputs) largest = std::max(largest, std::abs(input.weight));
  // Large weights on collinear columns cancel, and leave their rounding.
  const double blur = passes->objective.quadratic() ? kRefinement.precise_below
                                                    : kRefinement.precise_below_under_other_losses;
  passes->precise = network.nodes.empty() || noise() < std::max(blur, 1e-9 * largest * largest);
}

bool Fitting::descend(int steps, double stiffness) {
  choose_precision();
  const std::vector<Index> free = free_coefficients(network);
  const std::vector<double> penalties = ridge(network, free);
  const Walls walls(*constraints, network, free, stiffness * weight);
  PointSlopes slopes(*constraints, network, points);
  const double per_point = stiffness * weight / kMonotone.worst_points;
  const auto probe = [&](const std::vector<double>& point) {
    set_coefficients(network, free, point);
    NormalEquations at = passes->descend(network, free, parts);
    Probe result{point, std::move(at.descent), at.loss, at.loss};
    for (std::size_t i = 0; i < free.size(); ++i) {
      result.descent[i] -= penalties[i] * point[i];
      result.objective += penalties[i] * point[i] * point[i];
    }
    walls.add_penalty(result);
    slopes.add_penalty(network, free, per_point, result);
    return result;
  };

  std::vector<double> factor =
      passes->sampled_gram(network, free, parts, kRefinement.to_descend.rows(free.size()));
  walls.add_curvature(factor, free.size());
  slopes.add_curvature(network, free, per_point, factor);
  stabilise(factor, penalties);
  if (!active<kernels::GramKernels>().cholesky(factor.data(), free.size())) return false;
  const Probe before = probe(get_coefficients(network, free));
  const double tolerance =
      kRefinement.least_share_of_step + kRefinement.least_gain_of_step / weight;
  const Probe after = quasi_newton(probe, factor, before, steps, tolerance);
  set_coefficients(network, free, after.point);
  loss = after.loss;
  return after.objective <
         (1 - kRefinement.least_share_of_bout - kRefinement.least_gain_of_bout / weight) *
             before.objective;
}

// Soft walls let the coefficients find their way along them, and stiff ones then leave little to
// enforce. But the walls move with the nodes' ranges, and a little in an early node can spoil all
// later ones. So each try is stiffer than the last, and the start stands if none improves on it.
void Fitting::refine_within_walls(int bouts, int steps) {
  const auto enforce = [&] {
    constraints->enforce(network);
    adopt(compacted(network));
  };
  const Network start = network;
  enforce();
  Network best = network;
  double least = loss * (1 + kMonotone.tolerated_cost);
  network = start;
  double factor = 1;
  for (int attempt = 0; attempt < kMonotone.attempts;
       ++attempt, factor *= kMonotone.stiffer_next_time) {
    for (const double stiffness : kMonotone.stiffnesses) {
      for (int bout = 0; bout <= bouts && descend(steps, factor * stiffness);) ++bout;
    }
    const double unenforced = loss;
    enforce();
    if (loss < least) {
      best = network;
      least = loss;
      if (loss < unenforced * (1 + kMonotone.tolerated_cost)) break;
    }
    network = best;
  }
  adopt(std::move(best));
}

void Fitting::refine(int bouts, int steps) {
  if (constraints->on_slopes()) {
    for (int bout = 0; bout < bouts; ++bout) {
      draw_points(kMonotone.fresh_points, points);
      keep_worst(points, kMonotone.worst_points, *constraints, network);
      if (!descend(steps, kMonotone.stiffness)) break;
    }
  } else if (constraints->on_nodes()) {
    refine_within_walls(bouts, steps);
  } else if (network.nodes.empty()) {
    refit_output();
  } else {
    for (int bout = 0; bout < bouts && descend(steps, 0);) ++bout;
  }
}

void Fitting::draw_points(Index count, std::vector<Point>& to) {
  for (Index k = 0; k < count; ++k) to.push_back({points_drawn_++});
}

Network constant_network(Passes& passes, const Parts& parts) {
  Network network;
  auto [outputs, y, weights] = passes.outputs(network, parts);
  // Half a row of each class keeps a link finite where the target is all 0 or all 1.
  if (passes.objective.link() != Link::identity) {
    y.insert(y.end(), {0, 1});
    weights.insert(weights.end(), {0.5, 0.5});
  }
  network.bias = passes.objective.start(y, weights);
  return network;
}

}  // namespace fewfit::gmdh
