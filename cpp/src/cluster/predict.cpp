#include <utility>

#include "cluster/partition.hpp"
#include "cluster/result.hpp"
#include "support/check.hpp"

namespace fewfit::cluster {
namespace {

void check(const Model& model, Index cols) {
  require(model.clusters > 0 && model.centers.size() == model.clusters * cols, "the model has ",
          model.centers.size(), " values for ", model.clusters, " centres, but the rows have ",
          cols, " columns");
  if (!model.descends) return;
  const Index splits = model.tree.size();
  for (Index at = 0; at < splits; ++at) {
    const Split& split = model.tree[at];
    const auto is_child = [&](Index c) {
      return c < 0 ? c >= -model.clusters : at < c && c < splits;
    };
    require(split.origin.size() == cols && split.direction.size() == cols && is_child(split.left) &&
                is_child(split.right),
            "split ", at, " does not fit the model");
  }
}

std::vector<Label> descend(const Rows& rows, const std::vector<Split>& tree) {
  std::vector<Label> labels(rows.size());
  if (tree.empty()) return labels;
  std::vector<std::vector<Row>> arrived(tree.size());
  arrived[0] = first_numbers(rows.size());
  for (Index at = 0; at < tree.size(); ++at) {
    const std::vector<Row> ids = std::move(arrived[at]);
    if (ids.empty()) continue;
    auto parted = sides(rows, ids, {tree[at].origin, tree[at].direction});
    for (const int side : {0, 1}) {
      const Index child = side == 0 ? tree[at].left : tree[at].right;
      if (child >= 0) {
        arrived[child] = std::move(parted[side]);
      } else {
        for (const Row row : parted[side]) labels[row] = -child - 1;
      }
    }
  }
  return labels;
}

}  // namespace

std::vector<Label> labels_by(const Model& model, const Rows& rows) {
  check(model, rows.cols());
  return model.descends ? descend(rows, model.tree) : nearest_labels(rows, model.centers);
}

std::vector<Label> predict(const Model& model, const Data& x, const Execution& execution) {
  Team team(execution);
  const auto rows = Rows::view(x, {}, team);
  rows->require_finite();
  return labels_by(model, *rows);
}

}  // namespace fewfit::cluster
