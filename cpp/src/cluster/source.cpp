#include "cluster/source.hpp"

#include <algorithm>
#include <utility>

#include "cluster/sample.hpp"
#include "cluster/search.hpp"
#include "support/check.hpp"

namespace fewfit::cluster {
namespace {

constexpr Index kSampleRows = 6144;
constexpr Index kSampleRowsPerCluster = 192;
// After a search on a sample, passes over all rows end when one gains less than this share.
constexpr double kTolerance = 1e-4;

Index sample_size(const Group& summary, Index clusters) {
  const Index size = kSampleRows + kSampleRowsPerCluster * clusters;
  return is_worth_sampling(summary, size) ? size : summary.count;
}

// `cluster_of` numbers the leaves.
std::vector<Split> splits_of(const Tree& tree, std::vector<Index> cluster_of) {
  std::vector<Index>& names = cluster_of;
  std::vector<Index> inner;
  for (Index node = 0; node < tree.size(); ++node) {
    names[node] = tree[node].child == 0 ? -cluster_of[node] - 1 : inner.size();
    if (tree[node].child != 0) inner.push_back(node);
  }
  std::vector<Split> splits;
  for (const Index node : inner) {
    const Index child = tree[node].child;
    const double removed = joining_cost(tree[child].group, tree[child + 1].group);
    splits.push_back({names[child], names[child + 1], tree[node].plane.origin,
                      tree[node].plane.direction, removed / tree[0].group.scatter});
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

Fit plain_fit(Source& source, Node root, const Options& options, Team& team) {
  Tree tree =
      grow(std::move(root), options.clusters, options.leaf, [&](const Tree& grown, Index node) {
        team.report(std::log2(grown.size()) / std::log2(2 * options.clusters));
        return source.bisect(grown, node, options.component);
      });
  std::vector<Index> cluster_of(tree.size());
  Index cluster = 0;
  for (const Index leaf : leaves_in_order(tree)) cluster_of[leaf] = cluster++;
  const Groups groups = leaf_groups(tree);
  Result result = result_of(groups, means(groups), splits_of(tree, std::move(cluster_of)));
  result.descends = true;
  return {std::move(result), std::move(tree)};
}

Partition search_sample(Source& source, const Group& summary, Index size, const Options& options) {
  const Rows& sample = source.sample(summary, size, options.seed);
  return search(sample, size < summary.count ? sample.summary() : summary, options);
}

Fit refined_fit(Source& source, const Group& summary, const Options& options, Team& team) {
  Index size = sample_size(summary, options.clusters);
  Groups found = search_sample(source, summary, size, options).groups();
  if (found.size() < options.clusters && size < summary.count && source.is_in_memory()) {
    size = summary.count;
    found = search_sample(source, summary, size, options).groups();
  }
  team.report(0.5);
  // The tree's order numbers the clusters, whatever path the search took to them.
  Points centers = means(leaf_groups(join_all(found)));
  const Groups* groups = &source.assign(centers);
  const auto assign = [&](const Points& next) -> const Groups& {
    return *(groups = &source.assign(next));
  };
  centers =
      lloyd(assign, std::move(centers), *groups, size < summary.count ? kTolerance : 0, kMaxSteps);
  return {centroid_result(*groups, std::move(centers)), {}};
}

void check(const Options& options, Index cols) {
  require(options.clusters >= 0, "the number of clusters must be at least 1, got ",
          options.clusters);
  require(options.max_clusters > 0, "max_clusters must be at least 1, got ", options.max_clusters);
  require(options.component >= 0 && options.component <= cols, "component must be from 1 to ", cols,
          ", the number of columns, got ", options.component);
}

}  // namespace

Result centroid_result(const Groups& groups, Points centers) {
  const Tree tree = join_all(groups);
  std::vector<Index> cluster_of(tree.size());
  for (const Index leaf : leaves_in_order(tree)) cluster_of[leaf] = tree[leaf].ids[0];
  return result_of(groups, std::move(centers), splits_of(tree, std::move(cluster_of)));
}

Fit fit(Source& source, Options options, Team& team) {
  Node root = source.root();
  check(options, root.group.mean.size());
  if (options.clusters == kAuto) {
    options.max_clusters = std::min(options.max_clusters, root.group.count);
    const Index size = sample_size(root.group, options.max_clusters);
    const Rows& sample = source.sample(root.group, size, options.seed);
    options.clusters = count_clusters(sample, sample.summary(), options);
  }
  options.clusters = std::min(options.clusters, root.group.count);
  if (!options.refine) return plain_fit(source, std::move(root), options, team);
  return refined_fit(source, root.group, options, team);
}

}  // namespace fewfit::cluster
