// The additive network: each round adds the nodes that best explain what is left, and then adjusts
// all coefficients together.
#include <algorithm>
#include <cmath>
#include <numeric>
#include <optional>
#include <set>

#include "gmdh/additive/extend.hpp"
#include "gmdh/additive/screening.hpp"
#include "gmdh/path/path.hpp"
#include "gmdh/refinement/prune.hpp"

namespace fewfit::gmdh {
namespace {

// A round adds this share of the nodes that there are.
constexpr double kGrowth = 0.3;
// Evidence is in noise variances. Below the first level, triples are tried too.
constexpr double kStuckBelow = 20;
constexpr double kWeakBelow = 2;
// Growth ends after this many rounds in a row of each kind.
constexpr int kIdleRounds = 6;
constexpr int kWeakRounds = 4;
constexpr int kRoundsBehind = 3;
constexpr double kLeastGain = 0.003;
constexpr int kFinalRounds = 10;

using Stages = std::vector<Stage>;

class Growth {
 public:
  // Starts from the linear model, on the columns that earn their place.
  Growth(Problem& problem, const Parts& parts, bool smooth)
      : screening_(problem, smooth),
        fitting_(problem.passes, parts, constant_network(problem.passes, parts)) {
    problem.passes.precise = true;
    for (int round = 0; round < 30 && extend(fitting_, screening_.columns(fitting_), 0).columns > 0;
         ++round) {
      fitting_.refit_output();
    }
    prune(fitting_, problem.scaling.varying.size());
  }

  const Network& network() const { return fitting_.network; }
  Index size() const { return network().nodes.size(); }
  double evidence() const { return evidence_; }

  // Returns false if no node can be added.
  bool grow(Index most_nodes) {
    const Index before = size();
    if (before >= most_nodes || fitting_.loss < 1e-20 * fitting_.weight) return false;
    const bool stuck = evidence_ < kStuckBelow;
    const Index wanted =
        std::min(std::max<Index>(before * kGrowth, stuck ? 2 : 1), most_nodes - before);
    evidence_ =
        extend(fitting_, screening_.columns_and_nodes(fitting_, wanted, stuck), wanted).evidence;
    fitting_.refine(1);
    return size() > before;
  }

  // The held-out loss blended with the training loss, corrected for the coefficients fitted (by
  // generalised cross-validation, or Akaike's criterion). That steadies a small hold-out.
  double estimate(double held_out) const {
    const double freedom =
        (0.7 * free_coefficients(network()).size() + 2 * size()) / fitting_.weight;
    const double training = fitting_.loss / fitting_.weight;
    const double corrected = fitting_.passes->loss_kind == Loss::logistic
                                 ? training + freedom
                                 : training / std::pow(std::max(0.05, 1 - freedom), 2);
    return std::pow(held_out, 0.7) * std::pow(corrected, 0.3);
  }

 private:
  Screening screening_;
  Fitting fitting_;
  double evidence_ = kUnbounded;
};

double best_up_to(const Stages& stages, Index size) {
  double best = kUnbounded;
  for (const Stage& stage : stages) {
    if (stage.size <= size) best = std::min(best, stage.estimate);
  }
  return best;
}

// The paths of one kind of node, one for each split.
class Paths {
 public:
  // A path also ends when it stays behind the rival's on the same split.
  Paths(Problem& problem, bool smooth, const Paths* rival = nullptr)
      : problem_(problem), smooth_(smooth) {
    for (Index split = 0; split < problem.splits.count(); ++split) {
      paths_.push_back(grow(split, rival != nullptr ? rival->paths_[split] : Stages{}));
    }
    std::set<Index> sizes;
    for (const Stages& path : paths_) {
      for (const Stage& stage : path) sizes.insert(stage.size);
    }
    for (const Index size : sizes) pooled_.push_back(pooled(size));
    chosen_ = smallest_adequate(pooled_);
  }

  const Stage& chosen() const { return pooled_[chosen_]; }

  Fit complete() {
    Path path = paths_.size() == 1 ? Path{paths_[0], chosen_} : regrown();
    Stage& stage = path.stages[path.chosen];
    Fitting fitting(problem_.passes, problem_.splits.all(), stage.network);
    fitting.loosen();
    fitting.refine(kFinalRounds);
    prune(fitting, problem_.scaling.varying.size());
    stage.network = fitting.network;
    return finish(problem_, std::move(path));
  }

 private:
  Stages grow(Index split, const Stages& rival) const {
    const Parts training = problem_.splits.training(split);
    const Parts testing = problem_.splits.testing(split);
    const Index most_nodes = training == testing ? 0 : problem_.options.max_nodes;
    Growth growth(problem_, training, smooth_);
    Stages stages;
    int idle = 0, weak = 0, behind = 0;
    do {
      Stage stage = judge(problem_, growth.network(), training, testing);
      stage.estimate = growth.estimate(stage.loss);
      idle = stage.estimate < (1 - kLeastGain) * best_up_to(stages, stage.size) ? 0 : idle + 1;
      weak = growth.evidence() < kWeakBelow ? weak + 1 : 0;
      behind = stage.estimate > best_up_to(rival, stage.size) ? behind + 1 : 0;
      const double share = std::pow(stage.size / (most_nodes + 1.0), 2);
      if (rival.empty())
        problem_.passes.team.report(0.9 * (split + share) / problem_.splits.count());
      stages.push_back(std::move(stage));
    } while (idle < kIdleRounds && weak < kWeakRounds && behind < kRoundsBehind &&
             growth.grow(most_nodes));
    return stages;
  }

  // The held-out rows of every split, each at its last stage within this size.
  Stage pooled(Index size) const {
    Stage all;
    all.size = size;
    double weight = 0;
    for (const Stages& path : paths_) {
      const Stage& stage =
          *std::find_if(path.rbegin(), path.rend(), [&](const Stage& s) { return s.size <= size; });
      all.losses.insert(all.losses.end(), stage.losses.begin(), stage.losses.end());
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

  // With several splits no fold's network is the model. One is grown on all rows, through the
  // chosen size and a little beyond, and takes its scores from the folds.
  Path regrown() const {
    Growth growth(problem_, problem_.splits.all(), smooth_);
    Path path;
    for (const Index size : {chosen().size, std::min(2 * chosen().size + 2, pooled_.back().size)}) {
      path.chosen = std::max<Index>(0, path.stages.size() - 1);
      while (path.stages.empty() || growth.grow(size)) {
        path.stages.emplace_back(pooled(growth.size())).network = growth.network();
      }
    }
    return path;
  }

  Problem& problem_;
  bool smooth_;
  std::vector<Stages> paths_;
  Stages pooled_;
  Index chosen_ = 0;
};

}  // namespace

Fit fit_additive(const Data& data, const Validation& validation, const Options& options,
                 Team& team) {
  const bool smooth = options.bounds == Bounds::automatic || options.bounds == Bounds::smooth;
  Problem problem(data, validation, options, smooth, team);
  Paths paths(problem, smooth);
  if (options.bounds != Bounds::automatic) return paths.complete();

  // A true polynomial is found exactly only by clamped nodes on uncompressed columns.
  std::optional<Problem> uncompressed;
  if (problem.scaling.heavy_tails) uncompressed.emplace(data, validation, options, false, team);
  Paths polynomial(uncompressed ? *uncompressed : problem, false, &paths);
  return (smallest_adequate({polynomial.chosen(), paths.chosen()}) == 0 ? polynomial : paths)
      .complete();
}

}  // namespace fewfit::gmdh
