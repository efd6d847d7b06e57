#include "bayes/tree.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "mdl/code_length.hpp"
#include "mdl/labels.hpp"
#include "mdl/splitting.hpp"
#include "support/aligned.hpp"

namespace fewfit::bayes {
namespace {

using rules::Condition;

// The conditions that divide a column, and for each level of its scale the one that it meets.
struct Fork {
  std::vector<Condition> conditions;
  std::vector<Index> condition_of_level;
};

Fork fork_of(Index column, const mdl::Scale& scale, const std::vector<double>& cuts) {
  Fork fork;
  const auto add = [&](Condition::Test test, std::vector<double> values) -> Condition& {
    Condition& condition = fork.conditions.emplace_back();
    condition.column = column;
    condition.test = test;
    condition.values = std::move(values);
    return condition;
  };
  const auto assign_level = [&] {
    fork.condition_of_level.push_back(static_cast<Index>(fork.conditions.size()) - 1);
  };
  if (scale.nominal) {
    for (const double name : scale.points) add(Condition::Test::one_of, {name}), assign_level();
    add(Condition::Test::none_of, scale.points);
  } else {
    add(Condition::Test::within, {});
    for (const double point : scale.points) {
      assign_level();
      if (!std::binary_search(cuts.begin(), cuts.end(), point)) continue;
      fork.conditions.back().high = point;
      add(Condition::Test::within, {}).low = point;
    }
  }
  assign_level();
  add(Condition::Test::one_of, {}).or_missing = true;
  assign_level();
  return fork;
}

// Every value of a column that has few, or else the middle cut.
std::vector<double> even_cuts(const mdl::Scale& scale) {
  if (scale.points.size() <= 4) return scale.points;
  return {scale.points[scale.points.size() / 2]};
}

// Good columns are far from equally rare among all, so half the plain code for naming them predicts
// better. A table that is as wide as it is long needs the whole.
double price_of_structure(const Inputs& inputs, const Labels& labels) {
  return std::min(1.0, 0.5 + 0.5 * static_cast<double>(inputs.x.cols) / mdl::total_weight(labels));
}

}  // namespace

TreeGrower::TreeGrower(const Inputs& inputs, const Labels& labels,
                       const std::vector<Index>& columns, Team& team)
    : labels_(labels),
      team_(team),
      naming_bits_(std::log2(inputs.x.cols)),
      price_(price_of_structure(inputs, labels)),
      predictors_(columns.size()) {
  MatrixView<double> chosen = inputs.x;
  chosen.cols = static_cast<Index>(columns.size());
  mdl::for_each_column(team, chosen, labels, [&](Index i, mdl::Column& column) {
    column.read_sorted(inputs, columns[i]);
    mdl::Scale scale = mdl::search_scale(column, inputs, columns[i], labels.count);
    if (!scale.nominal) {
      for (double& point : scale.points) point = column.shorten(point);
    }
    column.count(scale);
    const auto& levels = column.levels();
    predictors_[i] = {columns[i], std::move(scale), {levels.begin(), levels.end()}};
  });
}

Tree TreeGrower::grow(Index seed, Index max_depth, bool evenly) const {
  Tree tree;
  tree.branch_of_row.resize(labels_.classes.size());
  RowList rows;
  for (std::int32_t row = 0; row < labels_.classes.size(); ++row) {
    if (labels_.weight(row) > 0) rows.push_back(row);
  }
  const Predictor& root = predictors_[seed];
  const auto cuts = evenly ? even_cuts(root.scale)
                           : mdl::split(root.scale, count(root, rows).data(), labels_.count).cuts;
  branch(root, cuts, rows, {}, max_depth, tree);
  tree.bits *= price_;
  tree.feature.branches.push_back({{}, std::vector<double>(labels_.count)});
  return tree;
}

std::vector<double> TreeGrower::count(const Predictor& predictor, const RowList& rows) const {
  std::vector<double> counts(predictor.scale.levels() * labels_.count);
  for (const Index row : rows) {
    counts[predictor.levels[row] * labels_.count + labels_.classes[row]] += labels_.weight(row);
  }
  return counts;
}

void TreeGrower::branch(const Predictor& predictor, const std::vector<double>& cuts,
                        const RowList& rows, const Conditions& path, Index max_depth,
                        Tree& tree) const {
  const Fork fork = fork_of(predictor.column, predictor.scale, cuts);
  tree.bits += naming_bits_;
  if (!predictor.scale.nominal && !cuts.empty()) {
    tree.bits += static_cast<double>(cuts.size()) * std::log2(predictor.scale.points.size());
  }
  std::vector<RowList> parts(fork.conditions.size());
  for (const auto row : rows) parts[fork.condition_of_level[predictor.levels[row]]].push_back(row);
  for (Index i = 0; i < parts.size(); ++i) {
    if (parts[i].empty()) continue;
    Conditions longer = path;
    longer.push_back(fork.conditions[i]);
    extend(parts[i], longer, max_depth, tree);
  }
}

void TreeGrower::extend(const RowList& rows, const Conditions& path, Index max_depth,
                        Tree& tree) const {
  std::vector<double> counts(labels_.count);
  for (const Index row : rows) counts[labels_.classes[row]] += labels_.weight(row);
  const bool is_mixed = std::count(counts.begin(), counts.end(), 0.0) + 1 < labels_.count;
  if (path.size() < max_depth && is_mixed) {
    const auto size = static_cast<Index>(predictors_.size());
    std::vector<mdl::Splitting> options(size);
    const Index batch = divide_up(16384, static_cast<Index>(rows.size()));
    team_.for_each(divide_up(size, batch), [&](Index task, int /*worker*/) {
      for (Index i = task * batch; i < std::min(size, (task + 1) * batch); ++i) {
        const Predictor& predictor = predictors_[i];
        const auto reads_it = [&](const Condition& c) { return c.column == predictor.column; };
        if (std::any_of(path.begin(), path.end(), reads_it)) continue;
        options[i] = mdl::split(predictor.scale, count(predictor, rows).data(), labels_.count);
      }
    });
    const auto best = std::max_element(options.begin(), options.end(),
                                       [](auto& a, auto& b) { return a.saving < b.saving - 1e-9; });
    if (best->saving > price_ * naming_bits_ + 1e-9) {
      branch(predictors_[best - options.begin()], best->cuts, rows, path, max_depth, tree);
      return;
    }
  }
  for (const Index row : rows) {
    tree.branch_of_row[row] = static_cast<std::int32_t>(tree.feature.branches.size());
  }
  tree.feature.branches.push_back({path, counts});
  tree.depth = std::max(tree.depth, static_cast<Index>(path.size()));
}

}  // namespace fewfit::bayes
