// The public calls, on rows in memory.
#include <optional>
#include <utility>

#include "cluster/axes.hpp"
#include "cluster/sample.hpp"
#include "cluster/search.hpp"
#include "cluster/source.hpp"
#include "fewfit/cluster.hpp"
#include "support/check.hpp"

namespace fewfit::cluster {
namespace {

class InMemory final : public Source {
 public:
  explicit InMemory(Rows& rows) : rows_(rows), summary_(rows.summary()) {}

  Node root() override { return {summary_, {rows_.all().begin(), rows_.all().end()}}; }

  const Rows& sample(const Group& summary, Index size, std::uint64_t seed) override {
    Rows* rows = &rows_;
    if (size < summary.count) {
      sample_ = sample_of(rows_, summary, size, seed);
      rows = sample_.get();
    }
    rows->expect_many_searches(summary);
    return *rows;
  }

  const Groups& assign(const Points& centers) override {
    if (partition_) {
      partition_->assign(centers);
      return partition_->groups();
    }
    rows_.expect_many_searches(summary_);
    return partition_.emplace(rows_, centers).groups();
  }

  Halves bisect(const Tree& tree, Index node, Index component) override {
    const Node& leaf = tree[node];
    return cut_at_mean(rows_, leaf.ids, leaf.group,
                       component_axis(rows_, leaf.ids, leaf.group, component));
  }

  bool is_in_memory() const override { return true; }

  std::vector<Label> labels(const Tree& tree) const {
    return partition_ ? partition_->labels() : leaf_labels(rows_, tree);
  }

 private:
  Rows& rows_;
  Group summary_;
  std::unique_ptr<Rows> sample_;
  std::optional<Partition> partition_;
};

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

Result pddp(const Data& x, Span<double> weights, const Options& options,
            const Execution& execution) {
  Team team(execution);
  const auto rows = Rows::view(x, weights, team);
  InMemory source(*rows);
  Fit fitted = fit(source, options, team);
  fitted.result.labels = source.labels(fitted.tree);
  return std::move(fitted.result);
}

Result kmeans(const Data& x, Span<double> weights, const KMeansOptions& options,
              const Execution& execution) {
  require(options.clusters > 0 && options.starts > 0, "clusters and starts must be at least 1");
  Team team(execution);
  const auto rows = Rows::view(x, weights, team);
  rows->expect_many_searches(rows->summary());
  Random random(options.seed);
  std::optional<Partition> best;
  for (Index start = 0; start < options.starts; ++start) {
    team.report(static_cast<double>(start) / static_cast<double>(options.starts));
    Partition partition(*rows, spread_seeds(*rows, options.clusters, random));
    partition.converge();
    if (!best || partition.scatter() < best->scatter()) best = std::move(partition);
  }
  Result result = centroid_result(best->groups(), means(best->groups()));
  result.labels = best->labels();
  return result;
}

std::vector<Label> predict(const Model& model, const Data& x, const Execution& execution) {
  Team team(execution);
  const auto rows = Rows::view(x, {}, team);
  check(model, rows->cols());
  rows->require_finite();
  return model.descends ? descend(*rows, model.tree) : nearest_labels(*rows, model.centers);
}

}  // namespace fewfit::cluster
