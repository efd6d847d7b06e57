// The additive search: smooth nodes race against clamped ones, a round at a time.
#include <algorithm>
#include <cmath>
#include <memory>
#include <numeric>
#include <optional>

#include "gmdh/additive/growth.hpp"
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
  Runner(Problem& problem, bool smooth)
      : problem_(problem), judged_(std::min<Index>(problem.splits.count(), K(FOLDS, 999))) {
    const Splits& splits = problem.splits;
    const Index count = judged_.size() + (judged_.size() > 1);
    growths_.resize(count);
    // Passes over a small table are too short to share, so there each network has a thread.
    const bool apart = count > 1 && problem.rows.count() <= 2000 && problem.rows.columns() <= 200;
    for (Index i = 0; i < count && apart; ++i)
      teams_.push_back(std::make_unique<Team>(Execution{1, {}}));
    for_each([&](Index i) {
      const Parts parts = i < judged_.size() ? splits.training(i) : splits.all();
      growths_[i] = std::make_unique<Growth>(problem, apart ? *teams_[i] : problem.passes.team,
                                             parts, smooth);
      if (i < judged_.size()) judged_[i] = growths_[i]->judged(splits.testing(i));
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
        judged_[i] = growths_[i]->judged(problem_.splits.testing(i));
    });
    running_ = growths_.back()->size() > before;
    if (!running_) return;
    const double earlier = best_;
    record();
    idle_ = best_ < (1 - K(LEASTGAIN, 0.003) - K(NODEGAIN, 0) * (size() - before)) * earlier
                ? 0
                : idle_ + 1;
    weak_ = growths_.back()->evidence() < K(WEAK, 2) ? weak_ + 1 : 0;
    running_ = idle_ < (growths_.size() > 1 ? K(IDLEF, 6) : K(IDLE, 6)) && weak_ < K(WEAKR, 4);
    if (std::getenv("TRACE"))
      std::fprintf(stderr, "%p size %ld est %.5g held %.5g ev %.1f\n", (void*)this, size(),
                   stages_.back().estimate, stages_.back().loss, growths_.back()->evidence());
  }

  // Gives up after some rounds in a row in which the rival's loss is below this share of its own.
  void compare(const Runner& rival, double share, int rounds) {
    behind_ = rival.best() < share * best_ ? behind_ + 1 : 0;
    if (behind_ >= rounds) running_ = false;
  }

  Fit complete() {
    Path path{stages_, smallest_adequate(stages_)};
    Stage& stage = path.stages[path.chosen];
    Fitting fitting(problem_.passes, problem_.constraints, problem_.splits.all(), stage.network);

    fitting.refine(K(FINAL, 10), K(FINALSTEPS, 40));
    prune(fitting, problem_.scaling.varying.size());
    stage.network = fitting.network;
    return finish(problem_, std::move(path));
  }

 private:
  template <class Body>
  void for_each(const Body& body) {
    if (teams_.empty()) {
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
  std::vector<std::unique_ptr<Team>> teams_;
  std::vector<std::unique_ptr<Growth>> growths_;  // the last is the model's
  std::vector<Stage> judged_;                     // each split's latest
  std::vector<Stage> stages_;
  double best_ = kUnbounded;
  int idle_ = 0, weak_ = 0, behind_ = 0;
  bool running_ = true;
};

}  // namespace

Fit fit_additive(const Data& data, const Validation& validation, const Options& options,
                 Team& team) {
  const bool smooth = options.bounds == Bounds::automatic || options.bounds == Bounds::smooth;
  Problem problem(data, validation, options, smooth, team);
  Runner first(problem, smooth);
  const auto report = [&] { team.report(0.9 * first.size() / (options.max_nodes + 1.0)); };
  if (options.bounds != Bounds::automatic) {
    for (; first.running(); report()) first.advance();
    return first.complete();
  }

  // A true polynomial is found exactly only by clamped nodes on uncompressed columns.
  std::optional<Problem> uncompressed;
  if (problem.scaling.heavy_tails) uncompressed.emplace(data, validation, options, false, team);
  Runner polynomial(uncompressed ? *uncompressed : problem, false);
  for (; first.running() || polynomial.running(); report()) {
    if (first.running()) first.advance();
    if (polynomial.running()) polynomial.advance();
    polynomial.compare(first, K(POLYSHARE, 1), K(POLYR, 3));
    first.compare(polynomial, K(SMOOTHSHARE, 0.7), K(SMOOTHR, 4));
  }
  const bool plain = smallest_adequate({polynomial.chosen(), first.chosen()}) == 0;
  return (plain ? polynomial : first).complete();
}

}  // namespace fewfit::gmdh
