#include <algorithm>
#include <cmath>
#include <numeric>

#include "bayes/message.hpp"
#include "bayes/tree.hpp"
#include "fewfit/bayes.hpp"
#include "mdl/labels.hpp"
#include "support/check.hpp"

namespace fewfit::bayes {
namespace {

constexpr Index kMostPredictors = 200;
constexpr Index kRefusalsInARow = 8;
constexpr Index kSeedsForSingle = 6;
// About a tenth of a second.
constexpr double kPairWork = 2e8;
constexpr double kNegligibleBits = 1e-3;

// The columns, best first.
struct Ranking {
  std::vector<Index> columns;
  // Whether each matters mainly beside another column.
  std::vector<bool> needs_partner;
};

Ranking rank(const Inputs& inputs, const Labels& labels, bool pairs, const Execution& execution) {
  const auto alone = mdl::scores(inputs, labels, {}, execution);
  auto best = alone;
  if (pairs) {
    const auto paired = mdl::pair_scores(inputs, labels, alone, kPairWork, execution);
    for (Index j = 0; j < best.size(); ++j) {
      if (paired.partners[j] >= 0) best[j] = std::max(best[j], paired.scores[j]);
    }
  }
  Ranking ranking;
  auto& columns = ranking.columns;
  // A constant column scores exactly zero.
  for (Index j = 0; j < best.size(); ++j) {
    if (best[j] != 0) columns.push_back(j);
  }
  std::stable_sort(columns.begin(), columns.end(),
                   [&](Index a, Index b) { return best[a] > best[b] + 1e-12; });
  columns.resize(std::min<Index>(static_cast<Index>(columns.size()), kMostPredictors));
  for (const Index j : columns)
    ranking.needs_partner.push_back(best[j] > 4 * std::max(alone[j], 0.0));
  return ranking;
}

class Network {
 public:
  Network(const Message& message, bool weighted) : message_(message), weighted_(weighted) {
    add_up();
  }

  std::vector<Feature> features() const {
    std::vector<Feature> features;
    features.reserve(members_.size());
    for (const Member& member : members_) features.push_back(member.feature);
    return features;
  }

  // Keeps the tree if the whole description gets shorter, and says whether it did.
  bool offer(const Tree& tree) {
    Term term = message_.evidence_of(tree);
    // One weight for all that is there, and one for the newcomer.
    std::vector<double> weights = {1, weighted_ ? 0.0 : 1.0};
    const double length = weighted_ ? message_.fit_weights({&sum_, &term}, weights)
                                    : message_.length({&sum_, &term}, weights);
    if (length + tree.bits > length_ - kNegligibleBits) return false;
    for (Member& member : members_) member.feature.weight *= weights[0];
    members_.push_back({{tree.feature.branches, weights[1]}, std::move(term), tree.bits});
    add_up();
    return true;
  }

  // Drops the features that later ones have made needless, and the least useful beyond `most`.
  void prune(Index most) {
    for (fit_weights(); !members_.empty(); fit_weights()) {
      std::vector<double> savings;
      savings.reserve(members_.size());
      for (const Member& member : members_) {
        const double without = message_.length({&sum_, &member.term}, {1, -member.feature.weight});
        savings.push_back(without - length_ - member.bits);
      }
      const auto least = std::min_element(savings.begin(), savings.end());
      if (*least > kNegligibleBits && members_.size() <= most) return;
      members_.erase(members_.begin() + (least - savings.begin()));
    }
  }

 private:
  struct Member {
    Feature feature;
    Term term;
    double bits;
  };

  // All together, to two decimals.
  void fit_weights() {
    if (weighted_ && !members_.empty()) {
      std::vector<const Term*> terms;
      std::vector<double> weights;
      for (const Member& member : members_) {
        terms.push_back(&member.term);
        weights.push_back(member.feature.weight);
      }
      message_.fit_weights(terms, weights);
      for (Index k = 0; k < weights.size(); ++k) {
        members_[k].feature.weight = std::round(weights[k] * 100) / 100;
      }
    }
    add_up();
  }

  void add_up() {
    sum_ = message_.no_evidence();
    for (const Member& member : members_) {
      const auto weight = static_cast<float>(member.feature.weight);
      for (Index i = 0; i < sum_.size(); ++i) sum_[i] += weight * member.term[i];
    }
    length_ = message_.length({&sum_}, {1});
  }

  const Message& message_;
  bool weighted_;
  std::vector<Member> members_;
  Term sum_;
  double length_ = 0;
};

std::vector<Feature> best_single(const Ranking& ranking, const TreeGrower& grower,
                                 const Message& message, Index max_depth) {
  std::vector<Feature> best;
  double shortest = message.length({}, {});
  for (Index seed = 0; seed < ranking.columns.size() && seed < kSeedsForSingle; ++seed) {
    const Tree tree = grower.grow(seed, max_depth, ranking.needs_partner[seed]);
    const Term term = message.evidence_of(tree);
    const double length = message.length({&term}, {1}) + tree.bits;
    if (length < shortest - kNegligibleBits) shortest = length, best = {tree.feature};
  }
  return best;
}

}  // namespace

Model fit(const Inputs& inputs, const Labels& labels, const Options& options,
          const Execution& execution) {
  require(options.max_depth >= 1, "max_depth must be at least 1");
  require(options.max_features >= 0, "max_features must not be negative");
  const Index max_depth = options.kind == Kind::naive ? 1 : options.max_depth;
  const Ranking ranking = rank(inputs, labels, max_depth > 1, execution);
  Team team(execution);
  const TreeGrower grower(inputs, labels, ranking.columns, team);
  const Message message(labels, options.seed, team);
  Model model{mdl::class_totals(labels), {}};
  if (options.kind == Kind::single) {
    model.features = best_single(ranking, grower, message, max_depth);
    return model;
  }

  Network network(message, options.kind == Kind::multi);
  const auto seeds = static_cast<Index>(ranking.columns.size());
  for (const bool trees : {false, true}) {
    if (trees && max_depth == 1) break;
    for (Index seed = 0, refusals = 0; seed < seeds && refusals < kRefusalsInARow; ++seed) {
      const Tree tree =
          grower.grow(seed, trees ? max_depth : 1, trees && ranking.needs_partner[seed]);
      refusals = (tree.depth > 1) == trees && network.offer(tree) ? 0 : refusals + 1;
      team.report((static_cast<double>(trees) + static_cast<double>(seed) / seeds) / 2);
    }
    network.prune(2 * seeds);
  }
  if (options.max_features > 0) network.prune(options.max_features);
  model.features = network.features();
  return model;
}

}  // namespace fewfit::bayes
