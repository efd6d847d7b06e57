#include "cluster/result.hpp"

#include <utility>

namespace fewfit::cluster {
namespace {

// `names` holds each leaf's cluster.
std::vector<Split> splits_of(const Tree& tree, std::vector<Index> names) {
  std::vector<Index> inner;
  for (Index node = 0; node < tree.size(); ++node) {
    names[node] = tree[node].child == 0 ? -names[node] - 1 : static_cast<Index>(inner.size());
    if (tree[node].child != 0) inner.push_back(node);
  }
  const double total = tree[0].group.scatter;
  std::vector<Split> splits;
  for (const Index node : inner) {
    const Index child = tree[node].child;
    const double removed = joining_cost(tree[child].group, tree[child + 1].group);
    splits.push_back({names[child], names[child + 1], tree[node].plane.origin,
                      tree[node].plane.direction, total > 0 ? removed / total : 0});
  }
  return splits;
}

Result result_of(const Groups& groups, Points centers, std::vector<Split> splits) {
  Result result;
  result.clusters = groups.size();
  result.inertia = inertia(groups, centers);
  result.centers = std::move(centers);
  result.tree = std::move(splits);
  for (const Group& group : groups) result.weights.push_back(group.weight);
  return result;
}

}  // namespace

Result centroid_result(const Groups& groups, Points centers, Team& team) {
  const Tree tree = join_all(groups, team);
  std::vector<Index> names(tree.size());
  for (const Index leaf : leaves_in_order(tree)) names[leaf] = tree[leaf].ids[0];
  return result_of(groups, std::move(centers), splits_of(tree, std::move(names)));
}

Result tree_result(const Tree& tree) {
  std::vector<Index> names(tree.size());
  Index cluster = 0;
  for (const Index leaf : leaves_in_order(tree)) names[leaf] = cluster++;
  const Groups groups = leaf_groups(tree);
  Result result = result_of(groups, means(groups), splits_of(tree, std::move(names)));
  result.descends = true;
  return result;
}

}  // namespace fewfit::cluster
