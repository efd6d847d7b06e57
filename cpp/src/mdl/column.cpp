#include "mdl/column.hpp"

#include <algorithm>
#include <cmath>

#include "mdl/counting.hpp"
#include "mdl/labels.hpp"
#include "support/aligned.hpp"
#include "support/decimals.hpp"
#include "support/sort.hpp"

namespace fewfit::mdl {
namespace {

constexpr Index kSampleRows = kMostSortedRows / 2;

// Small whole numbers, such as category codes, need no sort. Returns the largest, or else −1.
Index largest_code(const std::vector<double>& values) {
  const auto limit = static_cast<double>(values.size());
  double largest = 0;
  for (const double value : values) {
    if (std::isnan(value)) continue;
    if (!(value >= 0 && value <= limit) || static_cast<Index>(value) != value) return -1;
    largest = std::max(largest, value);
  }
  return static_cast<Index>(largest);
}

}  // namespace

Column::Column(const Labels& labels, const ClassSample& sample)
    : labels_(labels), sample_(sample), inverse_totals_(class_totals(labels)) {
  for (double& total : inverse_totals_) total = total > 0 ? 1 / total : 0;
}

void Column::read_sorted(const Inputs& inputs, Index column) {
  x_ = inputs.x;
  column_ = column;
  nominal_ = inputs.is_nominal(column);
  // Names and codes are each a level of their own, however rare.
  sampled_ = !sample_.rows.empty() && !nominal_;
  if (sampled_) read_sample();
  if (!sampled_ || largest_code(values_) >= 0) read_whole();
  if (const Index largest = largest_code(values_); largest >= 0) {
    tally_runs(largest);
  } else {
    sort_runs();
  }
}

void Column::read_sample() {
  values_.resize(sample_.rows.size());
  for (Index i = 0; i < values_.size(); ++i) values_[i] = x_(sample_.rows[i], column_) + 0.0;
}

void Column::read_whole() {
  sampled_ = false;
  values_.resize(x_.rows);
  read_values(x_, column_, 0, x_.rows, values_.data());
}

inline double Column::weight_at(Index i) const {
  if (!sampled_) return labels_.weight(i);
  const Index row = sample_.rows[i];
  return labels_.weight(row) * sample_.factors[labels_.classes[row]];
}

inline void Column::add_to_run(Run& run, Index i) const {
  const double weight = weight_at(i);
  const auto label = labels_.classes[sampled_ ? sample_.rows[i] : i];
  run.label = run.weight == 0 || run.label == label ? label : -1;
  run.weight += weight;
  run.class_share += weight * inverse_totals_[label];
}

void Column::tally_runs(Index largest) {
  runs_.assign(largest + 1, Run{});
  for (Index i = 0; i < runs_.size(); ++i) runs_[i].value = static_cast<double>(i);
  for (Index i = 0; i < values_.size(); ++i) {
    if (!std::isnan(values_[i])) add_to_run(runs_[static_cast<Index>(values_[i])], i);
  }
  const auto is_empty = [](const Run& run) { return run.weight == 0; };
  runs_.erase(std::remove_if(runs_.begin(), runs_.end(), is_empty), runs_.end());
}

void Column::sort_runs() {
  order_.clear();
  for (Index i = 0; i < values_.size(); ++i) {
    if (std::isfinite(values_[i]) && weight_at(i) > 0) order_.push_back(i);
  }
  sort_by_value(values_, order_, spare_);
  runs_.resize(order_.size());
  Index count = 0;
  const auto at = [&](Index rank) { return static_cast<Index>(order_[rank] & kRowMask); };
  for (Index rank = 0; rank < order_.size();) {
    Run run{values_[at(rank)], 0, 0, 0};
    for (; rank < order_.size() && values_[at(rank)] == run.value; ++rank)
      add_to_run(run, at(rank));
    runs_[count++] = run;
  }
  runs_.resize(count);
}

Scale Column::all_values() const {
  Scale scale{nominal_, {}, static_cast<Index>(runs_.size())};
  scale.points.reserve(runs_.size());
  for (Index i = nominal_ ? 0 : 1; i < scale.distinct; ++i) {
    scale.points.push_back(nominal_ ? runs_[i].value
                                    : midpoint(runs_[i - 1].value, runs_[i].value));
  }
  return scale;
}

Scale Column::even_scale(Index max_levels) const {
  if (runs_.size() <= max_levels) return all_values();
  Scale scale{nominal_, {}, static_cast<Index>(runs_.size())};
  if (nominal_) {
    auto commonest = runs_;
    std::stable_sort(commonest.begin(), commonest.end(),
                     [](const Run& a, const Run& b) { return a.weight > b.weight; });
    for (Index i = 0; i + 1 < max_levels; ++i) scale.points.push_back(commonest[i].value);
    std::sort(scale.points.begin(), scale.points.end());
    return scale;
  }
  // Each level takes an equal part of what is left, so that a very common value costs only one.
  double left = 0;
  for (const Run& run : runs_) left += run.weight;
  double held = 0;
  for (Index i = 1; i < scale.distinct && scale.points.size() + 1 < max_levels; ++i) {
    held += runs_[i - 1].weight;
    const auto levels_left = static_cast<double>(max_levels - scale.points.size());
    if ((held + runs_[i].weight / 2) * levels_left <= left) continue;
    scale.points.push_back(midpoint(runs_[i - 1].value, runs_[i].value));
    left -= held;
    held = 0;
  }
  return scale;
}

Scale Column::fine_scale() const {
  if (nominal_ || runs_.size() <= kFineLevels) return all_values();
  Scale scale{false, {}, static_cast<Index>(runs_.size())};
  const double quota = static_cast<double>(labels_.count) / kFineLevels;
  double held = 0;
  for (Index i = 1; i < scale.distinct; ++i) {
    held += runs_[i - 1].class_share;
    // The second test keeps a heavy value, such as a rare class's first row, out of a mixed level.
    if (held < quota && runs_[i].class_share < quota) continue;
    if (runs_[i].label >= 0 && runs_[i].label == runs_[i - 1].label) continue;
    scale.points.push_back(midpoint(runs_[i - 1].value, runs_[i].value));
    held = 0;
  }
  // Rows of one class have no boundary, and still need a cut to be scored by.
  if (scale.points.empty()) return even_scale(2);
  return scale;
}

double Column::shorten(double cut) const {
  const auto above = std::partition_point(runs_.begin(), runs_.end(),
                                          [&](const Run& run) { return run.value <= cut; });
  return short_number_between((above - 1)->value, above->value);
}

std::vector<double> Column::count(const Scale& scale) {
  std::vector<double> counts(cells_of(scale, labels_.count));
  if (sampled_) read_whole();
  levels_.resize(values_.size());
  add_counts(scale, values_, labels_, 0, levels_.data(), counts.data());
  return counts;
}

void for_each_column(Team& team, MatrixView<double> x, const Labels& labels,
                     const std::function<void(Index, Column&)>& body) {
  // Short columns go in batches, so that a small table starts no thread.
  const Index batch = divide_up(8192, x.rows);
  const ClassSample sample =
      x.rows > kMostSortedRows ? sample_of(labels, kSampleRows, 0) : ClassSample();
  std::vector<Column> columns(team.size(), Column(labels, sample));
  team.for_each(divide_up(x.cols, batch), [&](Index task, int worker) {
    const Index last = std::min(x.cols, (task + 1) * batch);
    for (Index j = task * batch; j < last; ++j) body(j, columns[worker]);
  });
}

}  // namespace fewfit::mdl
