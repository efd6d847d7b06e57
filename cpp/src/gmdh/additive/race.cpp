// The additive search: smooth nodes race against clamped ones, a round at a time.
#include <algorithm>
#include <cmath>
#include <memory>
#include <numeric>
#include <optional>

#include "gmdh/additive/constants.hpp"
#include "gmdh/additive/growth.hpp"
#include "gmdh/monotone/constants.hpp"
#include "gmdh/monotone/search.hpp"
#include "gmdh/refinement/prune.hpp"

namespace fewfit::gmdh {
namespace {

// The held-out rows of all splits together.
Stage pooled(const std::vector<Stage>& stages) {
  Stage all;
  double weight = 0;
  for (const Stage& stage : stages) {
    all.losses.insert(all.losses.end(), stage.losses.begin(), stage.losses.end());
    all.errors.insert(all.errors.end(), stage.errors.begin(), stage.errors.end());
    all.weights.insert(all.weights.end(), stage.weights.begin(), stage.weights.end());
    const double share = std::reduce(stage.weights.begin(), stage.weights.end());
    all.loss += share * stage.loss;
    all.estimate += share * stage.estimate;
    weight += share;
  }
  all.loss /= weight;
  all.estimate /= weight;
  return all;
}

// Networks of one kind of node, one for each split, that grow in step. With several splits none of
// theirs is the model: one more grows on all rows, and takes its scores from them.
class Runner {
 public:
  Runner(Problem& problem, NodeKind kind) : problem_(problem), judged_(problem.splits.count()) {
    const Splits& splits = problem.splits;
    const Index count = judged_.size() + (judged_.size() > 1);
    growths_.resize(count);
    // Passes over a small table are too short to share, so there each network has a thread.
    apart_ = count > 1 && problem.rows.count() <= 1500 && problem.rows.columns() <= 200;
    for_each([&](Index i) {
      const bool judged = i < judged_.size();
      growths_[i] = std::make_unique<Growth>(problem, apart_ ? nullptr : &problem.passes.team,
                                             judged ? splits.training(i) : splits.all(),
                                             judged ? splits.testing(i) : Parts{}, kind);
      if (judged) judged_[i] = growths_[i]->judged();
    });
    record();
    running_ = splits.training(0) != splits.testing(0);
  }

  bool running() const { return running_; }
  double best() const { return best_; }
  Index size() const { return stages_.back().size; }
  const Stage& chosen() const { return stages_[smallest_adequate(stages_)]; }

  void advance() {
    const Index before = size();
    for_each([&](Index i) {
      if (growths_[i]->grow(problem_.options.max_nodes) && i < judged_.size())
        judged_[i] = growths_[i]->judged();
    });
    running_ = growths_.back()->size() > before;
    if (!running_) return;
    const double earlier = best_;
    record();
    const double least = kAdditive.least_gain + kAdditive.least_gain_per_node * (size() - before);
    idle_ = best_ < (1 - least) * earlier ? 0 : idle_ + 1;
    weak_ = growths_.back()->evidence() < kAdditive.weak_below ? weak_ + 1 : 0;
    if (problem_.objective.link() == Link::logit) {
      running_ =
          idle_ < kAdditive.idle_rounds_for_classes &&
          (weak_ < kAdditive.weak_rounds_for_classes || problem_.rows.count() < kAdditive.few_rows);
    } else {
      const int patience =
          growths_.size() > 1 ? kAdditive.idle_rounds_with_folds : kAdditive.idle_rounds;
      running_ = idle_ < patience && weak_ < kAdditive.weak_rounds;
    }
  }

  // Gives up after some rounds in a row in which the rival's loss is below this share of its own.
  void compare(const Runner& rival, double share, int rounds) {
    behind_ = rival.best() < share * best_ ? behind_ + 1 : 0;
    if (behind_ >= rounds) running_ = false;
  }

  Fit complete() {
    Path path{stages_, smallest_adequate(stages_)};
    Stage& stage = path.stages[path.chosen];
    refine_on_all_rows(stage, [&](const Fitting& fitting) { stage.network = fitting.network; });
    // With no node left, it has not earned the scores of those that it had.
    if (stage.network.nodes.empty() && path.chosen > 0) {
      Network linear = std::move(stage.network);
      stage = path.stages[0];
      stage.network = std::move(linear);
    }
    return finish(problem_, std::move(path));
  }

  // A smaller network is easier to prove monotone.
  Fit complete_against(Fit best) {
    Index most_nodes = size();
    for (Index i = smallest_adequate(stages_); i >= 0; --i) {
      const Stage& stage = stages_[i];
      if (stage.size > most_nodes || !could_beat(problem_, stage, best)) continue;
      most_nodes = static_cast<Index>(kMonotone.share_of_nodes * stage.size);
      refine_on_all_rows(stage,
                         [&](Fitting& fitting) { challenge(problem_, fitting, stage, best); });
    }
    return best;
  }

 private:
  template <class Then>
  void refine_on_all_rows(const Stage& stage, const Then& then) {
    std::optional<Rows> merged;
    if (apart_) merged.emplace(problem_.rows, std::vector<Parts>{problem_.splits.all()});
    Passes passes(apart_ ? *merged : problem_.rows, problem_.objective, problem_.passes.team,
                  apart_ ? nullptr : &problem_.leverage);
    Fitting fitting(passes, problem_.constraints, apart_ ? Parts{0} : problem_.splits.all(),
                    stage.network);
    fitting.refine(kAdditive.final_bouts, kAdditive.final_steps);
    prune(fitting, problem_.scaling.varying.size());
    problem_.passes.objective = passes.objective;
    then(fitting);
  }

  template <class Body>
  void for_each(const Body& body) {
    if (!apart_) {
      for (Index i = 0; i < growths_.size(); ++i) body(i);
    } else {
      // The network on all rows is the slowest, so it starts first.
      problem_.passes.team.for_each(
          growths_.size(), [&](Index i, int /*worker*/) { body(growths_.size() - 1 - i); });
    }
  }

  void record() {
    Stage& stage = stages_.emplace_back(pooled(judged_));
    stage.network = growths_.back()->network();
    stage.size = growths_.back()->size();
    best_ = std::min(best_, stage.estimate);
  }

  Problem& problem_;
  bool apart_ = false;
  std::vector<std::unique_ptr<Growth>> growths_;  // the last is the model's
  std::vector<Stage> judged_;                     // each split's latest
  std::vector<Stage> stages_;
  double best_ = kUnbounded;
  int idle_ = 0, weak_ = 0, behind_ = 0;
  bool running_ = true;
};

// Returns what `complete` makes of the winner.
template <class Complete>
Fit race(const Data& data, const Validation& validation, const Options& options, Team& team,
         Monotone way, const Complete& complete) {
  const bool smooth = options.bounds == Bounds::automatic || options.bounds == Bounds::smooth;
  Problem problem(data, validation, options, smooth, team);
  problem.constraints.way = way;
  Runner first(problem, smooth ? NodeKind::smooth : NodeKind::clamped);
  const auto report = [&] {
    const double share = 0.9 * first.size() / (options.max_nodes + 1.0);
    team.report(is_monotone(options) ? (share + (way == Monotone::by_slopes)) / 2 : share);
  };
  if (options.bounds != Bounds::automatic) {
    for (; first.running(); report()) first.advance();
    return complete(first);
  }

  // A true polynomial is found exactly only by clamped nodes on uncompressed columns.
  std::optional<Problem> uncompressed;
  if (problem.scaling.heavy_tails) uncompressed.emplace(data, validation, options, false, team);
  if (uncompressed) uncompressed->constraints.way = way;
  Runner polynomial(uncompressed ? *uncompressed : problem, NodeKind::clamped);
  for (; first.running() || polynomial.running(); report()) {
    if (first.running()) first.advance();
    if (polynomial.running()) polynomial.advance();
    polynomial.compare(first, 1, kAdditive.rounds_behind_smooth);
    first.compare(polynomial, kAdditive.share_to_beat_smooth, kAdditive.rounds_behind_clamped);
  }
  const bool plain = smallest_adequate({polynomial.chosen(), first.chosen()}) == 0;
  Runner& winner = plain ? polynomial : first;
  if (!problem.constraints.on_nodes()) return complete(winner);

  Runner kinked(problem, NodeKind::kinks_first);
  for (; kinked.running(); report()) kinked.advance();
  Runner *smaller = &winner, *larger = &kinked;
  if (kinked.chosen().size < winner.chosen().size) std::swap(smaller, larger);
  return complete(smallest_adequate({smaller->chosen(), larger->chosen()}) == 0 ? *smaller
                                                                                : *larger);
}

}  // namespace

Fit fit_additive(const Data& data, const Validation& validation, const Options& options,
                 Team& team) {
  Fit fit = race(data, validation, options, team, Monotone::by_nodes,
                 [](Runner& winner) { return winner.complete(); });
  if (!is_monotone(options)) return fit;
  return race(data, validation, options, team, Monotone::by_slopes,
              [&](Runner& winner) { return winner.complete_against(std::move(fit)); });
}

}  // namespace fewfit::gmdh
