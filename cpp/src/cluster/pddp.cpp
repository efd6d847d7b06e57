// Fitting, on rows in memory.
#include <algorithm>
#include <utility>

#include "cluster/restarts.hpp"
#include "cluster/result.hpp"
#include "cluster/sample.hpp"
#include "cluster/search.hpp"
#include "fewfit/cluster.hpp"
#include "support/check.hpp"

namespace fewfit::cluster {
namespace {

// With fewer cells times clusters, starting a thread takes longer than it saves.
constexpr Index kWorkToShare = 150000;

// After a search on a sample, passes over all rows end when one gains less than this share.
constexpr double kTolerance = 1e-4;

// A sample that is enough to find this many clusters, or null if it takes all rows.
std::unique_ptr<Rows> sample_for(Index clusters, const Rows& rows, const Group& summary,
                                 std::uint64_t seed) {
  auto sample = sample_of(rows, summary, 6144 + 192 * clusters, seed);
  if (sample) sample->expect_many_searches(summary);
  return sample;
}

Result plain_pddp(const Rows& rows, const Group& summary, const Options& options) {
  const auto bisect = [&](const Tree& tree, Index node) {
    rows.team().report(std::log2(tree.size()) / std::log2(2 * options.clusters));
    return cut_at_mean(rows, tree[node].ids, tree[node].group, options.component);
  };
  const Tree tree = grow(root_of(rows, summary), options.clusters, options.leaf, bisect);
  Result result = tree_result(tree);
  result.labels = leaf_labels(rows, tree);
  return result;
}

Result refined_pddp(Rows& rows, const Group& summary, const Options& options) {
  rows.expect_many_searches(summary);
  Groups found;
  if (const auto sample = sample_for(options.clusters, rows, summary, options.seed)) {
    found = search(*sample, sample->summary(), options).groups();
  }
  // A sample may lack distinct rows that the whole has.
  const bool sampled = found.size() == options.clusters;
  if (!sampled) found = search(rows, summary, options).groups();
  rows.team().report(0.5);
  // The tree's order numbers the clusters, whatever path the search took to them.
  Points centers = means(leaf_groups(join_all(found, rows.team())));
  Partition partition(rows, centers);
  centers = partition.settle_from(std::move(centers), sampled ? kTolerance : 0, kMaxSteps);
  Result result = centroid_result(partition.groups(), std::move(centers), rows.team());
  result.labels = partition.labels();
  return result;
}

}  // namespace

Result pddp(const Data& x, Span<double> weights, const Options& options,
            const Execution& execution) {
  const auto* dense = std::get_if<MatrixView<double>>(&x);
  const bool is_small = dense != nullptr && options.clusters != kAuto &&
                        dense->rows * dense->cols < kWorkToShare / options.clusters;
  Team team(is_small ? Execution{1, execution.on_progress} : execution);
  const auto rows = Rows::view(x, weights, team);
  require(options.clusters >= 0 && options.max_clusters > 0,
          "clusters and max_clusters must be at least 1");
  require(options.component >= 0 && options.component <= rows->cols(),
          "component must be from 1 to ", rows->cols(), ", the number of columns, got ",
          options.component);
  const Group summary = rows->summary();
  Options settled = options;
  settled.clusters = std::min(options.clusters, summary.count);
  settled.max_clusters = std::min(options.max_clusters, summary.count);
  if (options.clusters == kAuto) {
    const auto sample = sample_for(settled.max_clusters, *rows, summary, options.seed);
    const Rows& seen = sample ? *sample : *rows;
    settled.clusters = count_clusters(seen, seen.summary(), settled);
  }
  return options.refine ? refined_pddp(*rows, summary, settled)
                        : plain_pddp(*rows, summary, settled);
}

Result kmeans(const Data& x, Span<double> weights, const KMeansOptions& options,
              const Execution& execution) {
  require(options.clusters > 0 && options.starts > 0, "clusters and starts must be at least 1");
  Team team(execution);
  const auto rows = Rows::view(x, weights, team);
  const Group summary = rows->summary();
  rows->expect_many_searches(summary);
  Random random(options.seed);
  Partition best(*rows, spread_seeds(*rows, options.clusters, random));
  best.converge();
  restart(best, summary, options.starts - 1, options.seed + 1);
  Result result = centroid_result(best.groups(), means(best.groups()), team);
  result.labels = best.labels();
  return result;
}

}  // namespace fewfit::cluster
