#include "cluster/blocks.hpp"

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

}  // namespace

Groups summarise_block(const Model& model, const Data& x, Span<double> weights,
                       const Execution& execution) {
  Team team(execution);
  const auto rows = Rows::view(x, weights, team);
  const Partition partition(*rows, labels_by(model, *rows), model.centers);
  Groups groups = partition.groups();
  if (!model.descends) return groups;
  const auto members = partition.members();
  for (Index g = 0; g < groups.size(); ++g) {
    groups[g].matrix = rows->scatter_matrix(members[g], groups[g].mean);
  }
  return groups;
}

Draw draw_from_block(const Data& x, Span<double> weights, const Group& summary, Index size,
                     std::uint64_t seed, const Execution& execution) {
  Team team(execution);
  const auto rows = Rows::view(x, weights, team);
  require(summary.mean.size() == rows->cols(), "the summary does not match the block's columns");
  return draw(*rows, summary, size, seed);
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
