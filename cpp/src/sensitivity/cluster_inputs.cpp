#include <algorithm>
#include <cmath>
#include <optional>
#include <utility>

#include "cluster/restarts.hpp"
#include "cluster/search.hpp"
#include "fewfit/sensitivity.hpp"
#include "sensitivity/intervals.hpp"
#include "support/check.hpp"

namespace fewfit::sensitivity {
namespace {

using cluster::Group;
using cluster::Groups;
using cluster::Partition;
using cluster::Points;
using cluster::Rows;

void check_outputs(Index cols, Index outputs) {
  require(outputs > 0 && cols % outputs == 0, "a row of ", cols, " values does not hold ", outputs,
          " outputs at each point");
}

// Each row's mean over the points, for each output.
Points main_effects(MatrixView<double> y, Index outputs) {
  Points effects(y.rows * outputs);
  const Index points = y.cols / outputs;
  for (Index row = 0; row < y.rows; ++row) {
    for (Index t = 0; t < outputs; ++t) {
      // From the first value, so that the mean of equal values is that value exactly.
      const double first = y(row, t);
      const double sum =
          cluster::sum_over(points, [&](Index z) { return y(row, z * outputs + t) - first; });
      effects[row * outputs + t] = first + sum / static_cast<double>(points);
    }
  }
  return effects;
}

// The runs, whole and as main effects. Scatters of whole rows are M times as large as those of the
// effects, for M points.
class Study {
 public:
  Study(MatrixView<double> y, Index outputs, Span<double> weights, Team& team)
      : outputs_(outputs), weights_(weights), runs_(Rows::view(y, weights, team)) {
    check_outputs(y.cols, outputs);
    all_runs_ = runs_->summary();
    points_ = y.cols / outputs;
    effect_values_ = main_effects(y, outputs);
    effects_ = Rows::view(row_major(effect_values_.data(), y.rows, outputs), weights, team);
    all_effects_ = points_ == 1 ? all_runs_ : effects_->summary();
    const Points grand = main_effects(row_major(all_runs_.mean.data(), 1, y.cols), outputs);
    between_points_ = all_runs_.weight * cluster::sum_over(y.cols, [&](Index j) {
                        return std::pow(all_runs_.mean[j] - grand[j % outputs], 2);
                      });
    total_ = all_runs_.scatter + between_points_;
    require(total_ > 0, "the output is the same in every run, so there is no variance to explain");
  }

  Result indices() const {
    const double s_l = main_share(all_effects_.scatter);
    return {total_ / all_runs_.weight / static_cast<double>(points_),
            s_l,
            between_points_ / total_,
            std::max(all_runs_.scatter / total_ - s_l, 0.0),
            {}};
  }

  std::vector<Label> best_labels(Index groups, const Options& options) {
    groups = std::min(groups, all_runs_.count);
    if (groups == 1) return std::vector<Label>(runs_->size());
    if (outputs_ == 1 && !line_) line_.emplace(effect_values_, weights_);
    std::vector<Label> main = line_ ? line_->best_groups(groups, runs_->team())
                                    : k_means(*effects_, all_effects_, groups, {}, options);
    if (options.criterion == Criterion::main || points_ == 1) return main;
    return k_means(*runs_, all_runs_, groups, std::move(main), options);
  }

  Grouping grouping(std::vector<Label> labels) const {
    const Partition partition = partition_of(*runs_, all_runs_, std::move(labels));
    const Index size = partition.size();
    const Points profiles = means(partition.groups());
    const Points effects = main_effects(row_major(profiles.data(), size, runs_->cols()), outputs_);
    double between_effects = 0;
    double between_profiles = 0;
    std::vector<std::pair<double, Index>> order;
    for (Index g = 0; g < size; ++g) {
      const Group& group = partition.groups()[g];
      const double* effect = &effects[g * outputs_];
      between_effects += group.weight * cluster::squared_distance(all_effects_.mean, effect);
      between_profiles +=
          group.weight * cluster::squared_distance(all_runs_.mean, group.mean.data());
      if (group.count > 0) order.emplace_back(std::accumulate(effect, effect + outputs_, 0.0), g);
    }
    std::sort(order.begin(), order.end());

    const double s_c = main_share(between_effects);
    Grouping result = {static_cast<Index>(order.size()),
                       partition.labels(),
                       {},
                       s_c,
                       std::max(between_profiles / total_ - s_c, 0.0),
                       partition.scatter() / total_};
    std::vector<Label> renamed(size);
    for (Label rank = 0; rank < order.size(); ++rank) {
      renamed[order[rank].second] = rank;
      const auto& profile = partition.groups()[order[rank].second].mean;
      result.profiles.insert(result.profiles.end(), profile.begin(), profile.end());
    }
    for (Label& label : result.labels) label = renamed[label];
    return result;
  }

 private:
  double main_share(double scatter) const {
    return scatter * static_cast<double>(points_) / total_;
  }

  static Partition partition_of(const Rows& rows, const Group& summary, std::vector<Label> labels) {
    const Index size = *std::max_element(labels.begin(), labels.end()) + 1;
    return {rows, std::move(labels), means(Groups(size, summary))};
  }

  static std::vector<Label> k_means(Rows& rows, const Group& summary, Index groups,
                                    std::vector<Label> start, const Options& options) {
    rows.expect_many_searches(summary);
    cluster::Options pddp;
    pddp.clusters = groups;
    pddp.seed = options.seed;
    Partition best = cluster::search(rows, summary, pddp);
    best.converge();
    if (!start.empty()) best.keep_better(partition_of(rows, summary, std::move(start)));
    cluster::restart(best, summary, options.starts, options.seed);
    return best.labels();
  }

  Index outputs_;
  Index points_ = 0;
  Span<double> weights_;
  std::unique_ptr<Rows> runs_;
  Group all_runs_;
  Points effect_values_;
  std::unique_ptr<Rows> effects_;
  Group all_effects_;
  double between_points_ = 0;
  double total_ = 0;
  std::optional<Line> line_;
};

}  // namespace

Result cluster_inputs(MatrixView<double> y, Index outputs, Span<double> weights,
                      const Options& options, const Execution& execution) {
  for (const Index groups : options.groups) {
    require(groups > 0, "the number of groups must be at least 1, got ", groups);
  }
  require(options.starts >= cluster::kQuickStarts, "starts must be at least −1, got ",
          options.starts);
  Team team(execution);
  Study study(y, outputs, weights, team);
  Result result = study.indices();
  for (const Index groups : options.groups) {
    team.report(static_cast<double>(result.groupings.size()) / options.groups.size());
    result.groupings.push_back(study.grouping(study.best_labels(groups, options)));
  }
  return result;
}

Result decompose(MatrixView<double> y, Index outputs, Span<double> weights, Span<Label> labels,
                 const Execution& execution) {
  require(labels.size() == y.rows, "expected ", y.rows, " labels, got ", labels.size());
  for (const Label label : labels) {
    require(label >= 0 && label < y.rows, "labels must be from 0 to ", y.rows - 1, ", got ", label);
  }
  Team team(execution);
  const Study study(y, outputs, weights, team);
  Result result = study.indices();
  result.groupings.push_back(study.grouping({labels.begin(), labels.end()}));
  return result;
}

std::vector<Label> assign(Span<double> profiles, Criterion criterion, MatrixView<double> y,
                          Index outputs, const Execution& execution) {
  require(y.cols > 0, "expected at least one run of each sample");
  check_outputs(y.cols, outputs);
  const Index groups = profiles.size() / y.cols;
  require(groups * y.cols == profiles.size(), "the profiles do not match rows of ", y.cols,
          " values");
  if (criterion == Criterion::total) {
    return cluster::predict({groups, {profiles.begin(), profiles.end()}, {}, false}, y, execution);
  }
  const Points effects = main_effects(y, outputs);
  return cluster::predict(
      {groups, main_effects(row_major(profiles.data(), groups, y.cols), outputs), {}, false},
      row_major(effects.data(), y.rows, outputs), execution);
}

}  // namespace fewfit::sensitivity
