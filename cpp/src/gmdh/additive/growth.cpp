#include "gmdh/additive/growth.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <utility>

#include "gmdh/additive/constants.hpp"
#include "gmdh/refinement/prune.hpp"
#include "gmdh/refinement/sweep.hpp"

namespace fewfit::gmdh {

Growth::Growth(const Problem& problem, Team* team, const Parts& training, const Parts& testing,
               NodeKind kind)
    : problem_(problem),
      training_(team != nullptr ? training : Parts{0}),
      testing_(team != nullptr ? testing : Parts{1}),
      passes_(team != nullptr
                  ? Passes(problem.rows, problem.objective, *team, &problem.leverage)
                  : Passes(own_rows_.emplace(problem.rows, std::vector{training, testing}),
                           problem.objective, own_team_.emplace(Execution{1, {}}))),
      screening_(problem, kind),
      fitting_(passes_, problem.constraints, training_, constant_network(passes_, training_)) {
  for (const Index column : problem.scaling.varying) {
    if (!problem.constraints.is_required(column)) continue;
    const Index slot = slot_of(fitting_.network, column);
    fitting_.network.inputs[slot].weight = kAlmostZero;
  }
  if (!network().inputs.empty()) fitting_.refit_output();
  add_columns();
  if (take_all_columns()) fitting_.refit_output();
  // A robust loss narrows as its errors do.
  for (int round = 0; round < 4 && problem.objective.robust(); ++round) {
    fitting_.adapt();
    fitting_.refit_output();
  }
  prune(fitting_, problem.scaling.varying.size());
}

void Growth::add_columns() {
  for (int round = 0; round < 30; ++round) {
    if (extend(fitting_, screening_.columns(fitting_), 0).columns == 0) return;
    fitting_.adapt();
    fitting_.refit_output();
  }
}

// Columns taken one at a time under a ridge miss a target that is a small difference of large ones.
// So the plain fit on all of them takes over where it gains far more than chance would.
bool Growth::take_all_columns() {
  const std::vector<Index>& columns = problem_.scaling.varying;
  const Index count = columns.size();
  if (count < 2 || count > 256 || fitting_.weight < count + 5 ||
      fitting_.loss < 1e-20 * fitting_.weight)
    return false;
  Fitting all = fitting_;
  for (const Index column : columns) slot_of(all.network, column);
  std::vector<Index> free = {kBias};
  for (Index slot = 0; slot < count; ++slot) free.push_back(slot * kPlaces + kWeight);
  NormalEquations equations = passes_.linearise(all.network, free, all.parts);
  for (Index i = 1; i <= count; ++i) equations.gram[i * (count + 2)] += 1e-13 * equations.gram[0];
  Group every(count + 1);
  std::iota(every.begin(), every.end(), Index{0});
  const std::vector<double> step = solve_part(equations.gram, equations.descent, every);
  for (std::size_t i = 0; i < step.size(); ++i) coefficient(all.network, free[i]) += step[i];
  problem_.constraints.enforce(all.network);
  all.adopt(compacted(all.network));
  // Twice the log-likelihood ratio.
  const double gain = problem_.objective.link() == Link::logit
                          ? fitting_.loss - all.loss
                          : (all.weight - count - 2) * std::log(fitting_.loss / all.loss);
  if (!(gain > 20 + 2.0 * (count - Index(network().inputs.size())))) return false;
  fitting_ = std::move(all);
  return true;
}

void Growth::add_nodes(Index most_nodes) {
  const Index before = size();
  const bool stuck = evidence_ < kAdditive.stuck_below;
  const bool only_kinks = screening_.only_kinks();
  const Index least = only_kinks ? 2 : problem_.constraints.on_nodes() ? 3 : stuck ? 2 : 1;
  const Index wanted =
      std::min(std::max<Index>(before * kAdditive.growth, least), most_nodes - before);
  evidence_ =
      extend(fitting_, screening_.columns_and_nodes(fitting_, wanted, stuck), wanted).evidence;
  const bool thorough =
      problem_.objective.link() == Link::logit && fitting_.weight < kAdditive.few_rows;
  for (int bout = 0; bout < kAdditive.most_bouts; ++bout) {
    const double loss = fitting_.loss;
    fitting_.refine(1, thorough ? kAdditive.steps_for_classes : kAdditive.steps);
    if (fitting_.loss >
        loss * (1 - kAdditive.share_to_go_on - kAdditive.gain_to_go_on / fitting_.weight))
      break;
  }
}

bool Growth::grow(Index most_nodes) {
  const Index before = size();
  if (before >= most_nodes || fitting_.loss < 1e-20 * fitting_.weight) return false;
  const Fitting start = fitting_;
  add_nodes(most_nodes);
  // Nodes are chosen as if they were free, so constraints can leave them worse than none. The next
  // draw differs.
  const int attempts = problem_.constraints.on_nodes() ? kAdditive.attempts_on_nodes : 1;
  for (int attempt = 1; attempt < attempts && fitting_.loss > start.loss; ++attempt) {
    fitting_ = start;
    add_nodes(most_nodes);
  }
  fitting_.adapt();
  return size() > before;
}

// The estimate blends the held-out loss with the training loss, corrected for the coefficients
// fitted (by generalised cross-validation, or Akaike's criterion). That steadies a small hold-out.
Stage Growth::judged() {
  Stage stage = judge(problem_, passes_, network(), training_, testing_);
  const double coefficients = 0.7 * free_coefficients(network()).size() + 2.0 * size();
  const double freedom = coefficients / fitting_.weight;
  double training = fitting_.loss;
  if (problem_.objective.robust()) {
    const auto [outputs, y, weights] = passes_.outputs(network(), fitting_.parts);
    training = problem_.scoring.evaluate(outputs.data(), y.data(), weights.data(), y.size());
  }
  training /= fitting_.weight;
  const double power = problem_.objective.robust() ? 1 : 2;
  const double corrected = problem_.objective.link() == Link::logit
                               ? training + freedom
                               : training / std::pow(std::max(0.05, 1 - freedom), power);

  stage.estimate = std::pow(stage.loss, 0.7) * std::pow(std::max(corrected, 0.0), 0.3);
  return stage;
}

}  // namespace fewfit::gmdh
