#include "gmdh/additive/growth.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "gmdh/refinement/prune.hpp"
#include "gmdh/refinement/sweep.hpp"

namespace fewfit::gmdh {

Growth::Growth(const Problem& problem, Team& team, const Parts& parts, bool smooth)
    : problem_(problem),
      passes_(problem.rows, problem.objective, team),
      screening_(problem, smooth),
      fitting_(passes_, problem.constraints, parts, constant_network(passes_, parts)) {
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
  fitting_ = all;
  return true;
}

bool Growth::grow(Index most_nodes) {
  const Index before = size();
  if (before >= most_nodes || fitting_.loss < 1e-20 * fitting_.weight) return false;
  const bool stuck = evidence_ < K(STUCK, 20);
  const Index least = problem_.constraints.monotone()            ? 3
                      : stuck                                    ? 2
                      : evidence_ > K(STRONG, 1e9) && before > 0 ? K(STRONGADD, 2)
                                                                 : 1;
  const Index wanted =
      std::min(std::max<Index>(before * K(GROWTH, .3), least), most_nodes - before);
  evidence_ =
      extend(fitting_, screening_.columns_and_nodes(fitting_, wanted, stuck), wanted).evidence;
  fitting_.refine(1, K(STEPS, 40));
  fitting_.adapt();
  return size() > before;
}

// The estimate blends the held-out loss with the training loss, corrected for the coefficients
// fitted (by generalised cross-validation, or Akaike's criterion). That steadies a small hold-out.
Stage Growth::judged(const Parts& testing) {
  Stage stage = judge(problem_, passes_, network(), fitting_.parts, testing);
  const double coefficients =
      K(DOF, 0.7) * free_coefficients(network()).size() + K(DOFNODE, 2) * size();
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
  const double blend = K(BLEND, 0.3);
  stage.estimate = std::pow(stage.loss, 1 - blend) * std::pow(std::max(corrected, 0.0), blend);
  return stage;
}

}  // namespace fewfit::gmdh
