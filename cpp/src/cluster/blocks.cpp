#include "cluster/blocks.hpp"

#include <algorithm>
#include <map>
#include <utility>

#include "cluster/axes.hpp"
#include "cluster/partition.hpp"
#include "cluster/result.hpp"
#include "support/check.hpp"

namespace fewfit::cluster {
namespace {

// Passes are dear, so they end once moving the centres would gain less than this share.
constexpr double kTolerance = 1e-3;
constexpr Index kSlabValues = Index{1} << 15;
// Enough that a slab is worth the joining of its groups.
constexpr Index kRowsPerCluster = 256;

// Splits all leaves of a growing tree in one pass, and hands the splits out as they are asked for.
class LevelBisector {
 public:
  LevelBisector(const Pass& pass, Index component) : pass_(pass), component_(component) {}

  Halves operator()(const Tree& tree, Index node) {
    if (ready_.count(node) == 0) split_leaves(tree);
    return std::exchange(ready_[node], {});
  }

 private:
  void split_leaves(Tree tree) {
    for (const Index leaf : leaves_in_order(tree)) {
      if (!ready_.try_emplace(leaf).second) continue;
      const Group group = tree[leaf].group;
      const auto axes = principal_axes(group.matrix, group, component_);
      if (axes.empty()) continue;
      tree[leaf].plane = ready_[leaf].plane = {group.mean, axes.back()};
      tree[leaf].child = tree.size();
      tree.insert(tree.end(), 2, {{group.mean}, {}, leaf});
    }
    Groups groups = pass_(tree_result(tree));
    Index position = 0;
    for (const Index leaf : leaves_in_order(tree)) {
      Group& group = groups.at(position++);
      if (ready_.count(leaf) == 0) ready_[tree[leaf].parent].groups.push_back(std::move(group));
    }
  }

  const Pass& pass_;
  Index component_;
  std::map<Index, Halves> ready_;
};

Result plain_in_blocks(const Pass& pass, const Options& options, Index cols) {
  require(cols <= kMaxScatterColumns && options.component != kAuto,
          "plain PDDP on blocks takes a fixed component and at most ", kMaxScatterColumns,
          " columns; refined PDDP has no such limits");
  Node root = {pass({1, Points(cols), {}, true}).at(0), {}};
  LevelBisector bisect(pass, options.component);
  return tree_result(grow(std::move(root), options.clusters, options.leaf, std::ref(bisect)));
}

using Visit = std::function<void(const Rows& rows, Index first)>;

// Slabs stay in cache, and share one buffer: on a Dask worker, fresh pages cost more than the sums.
template <class T>
void for_slabs(MatrixView<T> x, Span<double> weights, Index least_rows, Team& team,
               const Visit& visit) {
  require(x.rows > 0 && x.cols > 0, "a block needs at least 1 row and 1 column");
  require_weights(weights, x.rows);
  const Index step = std::min(x.rows, std::max(least_rows, kSlabValues / x.cols));
  std::vector<T> buffer(step * x.cols);
  for (Index first = 0; first < x.rows; first += step) {
    const Index count = std::min(step, x.rows - first);
    for (Index j = 0; j < x.cols; ++j) {
      for (Index i = 0; i < count; ++i) buffer[i * x.cols + j] = x(first + i, j);
    }
    const auto own = weights.empty() ? weights : Span<double>(&weights[first], count);
    visit(*Rows::view(row_major(buffer.data(), count, x.cols), own, team), first);
  }
}

void for_slabs(const SparseView& x, Span<double> weights, Index /*least_rows*/, Team& team,
               const Visit& visit) {
  visit(*Rows::view(x, weights, team), 0);
}

void for_slabs(const Data& x, Span<double> weights, Index least_rows, Team& team,
               const Visit& visit) {
  std::visit([&](const auto& matrix) { for_slabs(matrix, weights, least_rows, team, visit); }, x);
}

Groups summarise(const Model& model, const Rows& rows) {
  const Partition partition(rows, labels_by(model, rows), model.centers);
  Groups groups = partition.groups();
  if (!model.descends) return groups;
  const auto members = partition.members();
  for (Index g = 0; g < groups.size(); ++g) {
    groups[g].matrix = rows.scatter_matrix(members[g], groups[g].mean);
  }
  return groups;
}

}  // namespace

Groups summarise_block(const Model& model, const Data& x, Span<double> weights,
                       const Execution& execution) {
  Team team(execution);
  Groups total;
  for_slabs(x, weights, kRowsPerCluster * model.clusters, team, [&](const Rows& rows, Index first) {
    Groups groups = summarise(model, rows);
    if (first == 0) total.swap(groups);
    for (Index g = 0; g < groups.size(); ++g) total[g].absorb(groups[g]);
  });
  return total;
}

Draw draw_from_block(const Data& x, Span<double> weights, const Group& summary, Index size,
                     std::uint64_t seed, const Execution& execution) {
  Team team(execution);
  Draw total;
  for_slabs(x, weights, kRowsPerCluster, team, [&](const Rows& rows, Index first) {
    require(summary.mean.size() == rows.cols(), "the summary does not match the block's columns");
    const Draw drawn = draw(rows, summary, size, seed + first);
    for (const Row row : drawn.ids) total.ids.push_back(first + row);
    total.weights.insert(total.weights.end(), drawn.weights.begin(), drawn.weights.end());
  });
  return total;
}

Result pddp_in_blocks(const Data& sample, Span<double> weights, const Pass& pass, Options options,
                      const Execution& execution) {
  const Result found = pddp(sample, weights, options, execution);
  if (options.clusters == kAuto) options.clusters = found.clusters;
  if (!options.refine) return plain_in_blocks(pass, options, found.centers.size() / found.clusters);
  Groups groups;
  const auto assign = [&](const Points& centers) -> const Groups& {
    return groups = pass({found.clusters, centers, {}, false});
  };
  Points centers = found.centers;
  assign(centers);
  if (inertia(groups, centers) > (1 + kTolerance) * total_scatter(groups)) {
    centers = lloyd(assign, centers, groups, kTolerance, kMaxSteps);
  }
  Team team(execution);
  return centroid_result(groups, std::move(centers), team);
}

}  // namespace fewfit::cluster
