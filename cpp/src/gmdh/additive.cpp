// The additive network: each round adds the nodes that best explain what is left, and then adjusts
// all coefficients together.
#include <algorithm>
#include <cmath>
#include <numeric>
#include <optional>

#include "gmdh/extend.hpp"
#include "gmdh/knob.hpp"
#include "gmdh/offers.hpp"
#include "gmdh/prune.hpp"
#include "gmdh/search.hpp"

namespace fewfit::gmdh {
namespace {

class Growth {
 public:
  Growth(Problem& problem, const Cells& cells, bool smooth)
      : problem_(problem),
        scout_(problem, smooth),
        fitting_(problem.passes, cells, constant_network(problem.passes, cells)) {
    problem.passes.precise = true;
    for (int round = 0; round < 30; ++round) {
      if (extend(fitting_, scout_.columns(fitting_), 0).columns == 0) break;
      fitting_.refine(8, 1e-6);
    }
    prune(fitting_, problem.scaling.varying.size());
  }

  const Fitting& fitting() const { return fitting_; }
  Index size() const { return fitting_.network.nodes.size(); }

  // Returns the evidence for the best new node, or nothing if none can be added.
  std::optional<double> grow(Index most_nodes) {
    const Index before = size();
    if (before >= most_nodes || fitting_.loss < 1e-20 * fitting_.weight) return {};
    const Index wanted = std::clamp<Index>(before * KNOB(growth, 0.25), 1, most_nodes - before);
    const Extension extension = extend(fitting_, scout_.columns_and_nodes(fitting_), wanted);
    if (size() == before) return {};
    fitting_.refine(KNOB(steps, 6), KNOB(tol, 1e-3));
    return extension.evidence;
  }

 private:
  Problem& problem_;
  Scout scout_;
  Fitting fitting_;
};

// Grows on one split until the held-out loss stops falling, or falls behind a rival path's.
std::vector<Stage> grow_path(Problem& problem, Index split, bool smooth,
                             const std::vector<Stage>& rival) {
  const Cells training = problem.splits.training(split);
  const Cells testing = problem.splits.testing(split);
  const Index most_nodes = training == testing ? 0 : problem.options.max_nodes;
  Growth growth(problem, training, smooth);
  std::vector<Stage> stages;
  double best = kUnbounded;
  int idle = 0, weak = 0, behind = 0;
  while (true) {
    Stage& stage = stages.emplace_back(judge(problem, growth.fitting().network, training, testing));
    const Fitting& f = growth.fitting();
    const double p = free_coefficients(f.network).size() * KNOB(gcvp, 0.7) + KNOB(gcvn, 2) * growth.size();
    const double gcv = f.passes->loss_kind == Loss::logistic ? (f.loss + KNOB(caic, 1) * p) / f.weight : f.loss / f.weight / std::pow(std::max(0.05, 1 - p / f.weight), 2);
    stage.estimate = std::pow(stage.loss, 1 - KNOB(gcv, 0.3)) * std::pow(gcv, KNOB(gcv, 0.3));
    if (KNOB(trace, 0)) std::printf("%s size %ld in %zu p %zu train %.5g val %.5g gcv %.5g damp %.1e\n", smooth ? "smooth" : "poly", growth.size(), f.network.inputs.size(), free_coefficients(f.network).size(), f.loss / f.weight, stage.loss, gcv, f.damping);
    idle = stage.estimate < best * (1 - KNOB(mingain, 0.003)) ? 0 : idle + 1;
    best = std::min(best, stage.estimate);
    double to_beat = kUnbounded;
    for (const Stage& other : rival) {
      if (other.size <= stage.size) to_beat = std::min(to_beat, other.estimate);
    }
    behind = stage.estimate > to_beat * KNOB(behind, 1.0) ? behind + 1 : 0;
    if (idle >= KNOB(patience, 5) || behind >= KNOB(behindn, 3)) break;
    if (smooth || rival.empty()) {
      problem.passes.team.report((split + std::pow(1.0 * stage.size / (most_nodes + 1), 2)) / problem.splits.count());
    }
    const std::optional<double> evidence = growth.grow(most_nodes);
    if (!evidence) break;
    if (KNOB(trace, 0)) std::printf("   evidence %.1f\n", *evidence);
    weak = *evidence < KNOB(weak, 5) ? weak + 1 : 0;
    if (weak >= KNOB(weakn, 3)) break;
  }
  return stages;
}

// The stages of the first split, each with the held-out rows of every split at about its size.
std::vector<Stage> grow_paths(Problem& problem, bool smooth, const std::vector<Stage>& rival) {
  if (problem.splits.count() == 1) return grow_path(problem, 0, smooth, rival);
  std::vector<std::vector<Stage>> paths;
  Index largest = 0;
  for (Index split = 0; split < problem.splits.count(); ++split) {
    paths.push_back(grow_path(problem, split, smooth, rival));
    largest = std::max(largest, paths.back().back().size);
  }
  std::vector<Stage> stages;
  Growth growth(problem, problem.splits.all(), smooth);
  do {
    Stage& stage = stages.emplace_back();
    stage.network = growth.fitting().network;
    stage.size = growth.size();
    double weight = 0;
    for (const auto& path : paths) {
      const Stage& like = *std::find_if(path.rbegin(), path.rend(), [&](const Stage& s) { return s.size <= stage.size; });
      stage.losses.insert(stage.losses.end(), like.losses.begin(), like.losses.end());
      stage.weights.insert(stage.weights.end(), like.weights.begin(), like.weights.end());
      const double share = std::reduce(like.weights.begin(), like.weights.end());
      stage.loss += share * like.loss;
      stage.estimate += share * like.estimate;
      weight += share;
    }
    stage.loss /= weight;
    stage.estimate /= weight;
  } while (growth.grow(largest));
  return stages;
}

Fit complete(Problem& problem, std::vector<Stage> stages) {
  const Index chosen = smallest_adequate(stages);
  Stage& stage = stages[chosen];
  unclamp_nodes(stage.network);
  Fitting fitting(problem.passes, problem.splits.all(), stage.network);
  fitting.refine(KNOB(final, 8), KNOB(finaltol, 3e-4));
  if (KNOB(prune, 1)) prune(fitting, problem.scaling.varying.size());
  stage.network = fitting.network;
  stage.size = stage.network.nodes.size();
  return finish(problem, {std::move(stages), chosen});
}

}  // namespace

Fit fit_additive(const Data& data, const Validation& validation, const Options& options, Team& team) {
  const bool may_be_smooth = options.bounds == Bounds::automatic || options.bounds == Bounds::smooth;
  Problem problem(data, validation, options, may_be_smooth, team);
  std::vector<Stage> stages = grow_paths(problem, may_be_smooth, {});
  if (options.bounds != Bounds::automatic || !KNOB(poly, 1)) return complete(problem, std::move(stages));

  // A true polynomial is found exactly only by clamped nodes on uncompressed columns.
  std::optional<Problem> uncompressed;
  if (problem.scaling.heavy_tails) uncompressed.emplace(data, validation, options, false, team);
  Problem& plain = uncompressed ? *uncompressed : problem;
  std::vector<Stage> polynomial = grow_paths(plain, false, stages);
  const std::vector<Stage> finalists = {polynomial[smallest_adequate(polynomial)], stages[smallest_adequate(stages)]};
  return smallest_adequate(finalists) == 0 ? complete(plain, std::move(polynomial)) : complete(problem, std::move(stages));
}

}  // namespace fewfit::gmdh
