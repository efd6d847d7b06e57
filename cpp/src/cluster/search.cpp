#include "cluster/search.hpp"

#include <algorithm>
#include <utility>

#include "cluster/axes.hpp"
#include "cluster/sample.hpp"

namespace fewfit::cluster {
namespace {

// The cascade makes this many times the clusters wanted, and joining does the rest: small or tight
// clusters show only deep in the tree.
constexpr Index kSurplus = 4;
// From here on the surplus is halved: such rows are mostly sparse, and their means cost more than
// they do.
constexpr Index kWideColumns = 10000;
// A round that gains less than this share is idle.
constexpr double kWorthwhileGain = 2e-3;
constexpr Index kMaxRounds = 30;

// K-means follows, and turns the split further, so a rough direction does as well as the exact one.
Halves quick_split(const Rows& rows, RowIds ids, const Group& group, Random& random) {
  return cut_at_best(rows, ids, group, rough_axis(rows, ids, group, 2, random));
}

Partition too_many_groups(const Rows& rows, const Group& summary, const Options& options,
                          Random& random) {
  const Index leaves = (rows.cols() < kWideColumns ? kSurplus : kSurplus / 2) * options.clusters;
  if (const auto few = sample_of(rows, summary, 512 + 12 * leaves, options.seed + 1)) {
    const Groups groups = leaf_groups(cascade(*few, few->summary(), leaves, options.leaf, random));
    if (groups.size() == leaves) return {rows, means(groups)};
  }
  return leaves_of(rows, cascade(rows, summary, leaves, options.leaf, random));
}

// Chance shuffles the order a little, so that a round does not repeat one that failed.
void split_widest(Partition& partition, Index count, Random& random) {
  const auto members = partition.members();
  std::vector<std::pair<double, Index>> order;
  for (const Group& group : partition.groups()) {
    order.emplace_back(-group.scatter * (1 - random.uniform() / 2), order.size());
  }
  std::sort(order.begin(), order.end());
  for (Index i = 0; i < std::min<Index>(count, order.size()); ++i) {
    const Index group = order[i].second;
    Halves halves =
        quick_split(partition.rows(), members[group], partition.groups()[group], random);
    if (halves.is_split()) partition.split(group, std::move(halves));
  }
}

void shrink(Partition& partition, Index clusters) {
  partition.settle(3e-3, 3);
  partition.join_down_to((partition.size() + clusters) / 2);
  partition.settle(0, 0);
  partition.join_down_to(clusters);
  partition.settle(1e-3, kMaxSteps);
}

Partition local_search(const Rows& rows, const Group& summary, const Options& options) {
  const auto bisect = [&](const Tree& tree, Index node) {
    const Node& leaf = tree[node];
    Halves halves = cut_at_mean(rows, leaf.ids, leaf.group, options.component);
    return two_means(rows, leaf.ids, std::move(halves), kMaxSteps);
  };
  return leaves_of(rows, grow(root_of(rows, summary), options.clusters, options.leaf, bisect));
}

}  // namespace

Tree cascade(const Rows& rows, const Group& summary, Index leaves, Leaf choice, Random& random) {
  return grow(root_of(rows, summary), leaves, choice, [&](const Tree& tree, Index node) {
    return quick_split(rows, tree[node].ids, tree[node].group, random);
  });
}

Partition leaves_of(const Rows& rows, const Tree& tree) {
  return {rows, leaf_labels(rows, tree), means(leaf_groups(tree))};
}

Partition search(const Rows& rows, const Group& summary, const Options& options) {
  const Index clusters = options.clusters;
  if (options.component != 1 || clusters == 1) return local_search(rows, summary, options);
  Random random(options.seed);
  Partition best = too_many_groups(rows, summary, options, random);
  shrink(best, clusters);
  if (best.size() < clusters) return best;
  // Among many clusters, good and bad luck even out.
  const Index patience = clusters <= 16 ? 3 : 2;
  for (Index round = 0, idle = 0; round < kMaxRounds && idle < patience; ++round) {
    Partition trial = best;
    if (idle == 0) {
      split_widest(trial, std::max<Index>(3, clusters / 3), random);
    } else {
      // Joins after splits mostly undo them. Joins first force the search away from its optimum.
      trial.join_down_to(clusters - std::min(std::max<Index>(2, clusters / 4), clusters / 2));
      trial.settle(3e-3, 2);
      split_widest(trial, clusters, random);
    }
    shrink(trial, clusters);
    const double gain = trial.size() == clusters ? 1 - trial.scatter() / best.scatter() : 0;
    idle += gain > kWorthwhileGain ? 0 : 1;
    if (gain > 0) best = std::move(trial);
  }
  return best;
}

}  // namespace fewfit::cluster
