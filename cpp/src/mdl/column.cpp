#include "mdl/column.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <limits>
#include <numeric>

#include "mdl/labels.hpp"
#include "support/aligned.hpp"
#include "support/check.hpp"
#include "support/decimals.hpp"
#include "support/sort.hpp"

namespace fewfit::mdl {
namespace {

constexpr Index kMaxCells = Index{1} << 27;

}  // namespace

void find_levels(const Scale& scale, Span<double> values, std::int32_t* levels) {
  // Several searches run side by side with no branches, as each step waits for a load.
  constexpr Index kSearches = 8;
  const double* points = scale.points.data();
  const auto size = static_cast<std::int32_t>(scale.points.size());
  for (Index first = 0; first < values.size(); first += kSearches) {
    std::array<double, kSearches> value{};
    std::array<Index, kSearches> below{};
    const Index count = std::min(kSearches, values.size() - first);
    for (Index i = 0; i < kSearches; ++i) value[i] = values[first + std::min(i, count - 1)];
    for (Index left = size + 1; left > 1; left -= left / 2) {
      const Index half = left / 2;
      for (Index i = 0; i < kSearches; ++i) {
        below[i] += half * static_cast<Index>(points[below[i] + half - 1] < value[i]);
      }
    }
    for (Index i = 0; i < count; ++i) {
      auto level = static_cast<std::int32_t>(below[i]);
      if (scale.nominal && level < size && points[level] != value[i]) level = size;
      levels[first + i] = std::isnan(value[i]) ? size + 1 : level;
    }
  }
}

Column::Column(const Labels& labels) : labels_(labels), inverse_totals_(class_totals(labels)) {
  for (double& total : inverse_totals_) total = total > 0 ? 1 / total : 0;
}

void Column::read(MatrixView<double> x, Index column) {
  values_.resize(x.rows);
  for (Index row = 0; row < x.rows; ++row) {
    // Adding zero turns −0 into 0.
    values_[row] = x(row, column) + 0.0;
    if (std::isinf(values_[row])) refuse("column ", column, " holds infinity in row ", row);
  }
}

void Column::read_sorted(const Inputs& inputs, Index column) {
  read(inputs.x, column);
  nominal_ = inputs.is_nominal(column);
  if (tally_runs()) return;
  sort_rows();
  find_runs();
}

inline void Column::add_to_run(Run& run, Index row) const {
  const double weight = labels_.weight(row);
  const auto label = labels_.classes[row];
  run.label = run.weight == 0 || run.label == label ? label : -1;
  run.weight += weight;
  run.class_share += weight * inverse_totals_[label];
}

// Small whole numbers, such as category codes, need no sort.
bool Column::tally_runs() {
  const auto limit = static_cast<double>(values_.size());
  double largest = 0;
  for (const double value : values_) {
    if (std::isnan(value)) continue;
    if (!(value >= 0 && value <= limit) || static_cast<Index>(value) != value) return false;
    largest = std::max(largest, value);
  }
  runs_.assign(static_cast<Index>(largest) + 1, Run{});
  for (Index i = 0; i < runs_.size(); ++i) runs_[i].value = static_cast<double>(i);
  for (Index row = 0; row < values_.size(); ++row) {
    if (!std::isnan(values_[row])) add_to_run(runs_[static_cast<Index>(values_[row])], row);
  }
  const auto is_empty = [](const Run& run) { return run.weight == 0; };
  runs_.erase(std::remove_if(runs_.begin(), runs_.end(), is_empty), runs_.end());
  return true;
}

void Column::sort_rows() {
  order_.clear();
  for (Index row = 0; row < values_.size(); ++row) {
    if (!std::isnan(values_[row]) && labels_.weight(row) > 0) order_.push_back(row);
  }
  sort_by_value(values_, order_, spare_);
}

void Column::find_runs() {
  runs_.resize(order_.size());
  Index count = 0;
  const auto row_at = [&](Index i) { return static_cast<Index>(order_[i] & kRowMask); };
  for (Index i = 0; i < order_.size();) {
    Run run{values_[row_at(i)], 0, 0, 0};
    for (; i < order_.size() && values_[row_at(i)] == run.value; ++i) add_to_run(run, row_at(i));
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
  require(scale.levels() * labels_.count <= kMaxCells, "a nominal column has ", scale.distinct,
          " values, too many to count against ", labels_.count, " classes");
  std::vector<double> counts(scale.levels() * labels_.count);
  levels_.resize(values_.size());
  find_levels(scale, values_, levels_.data());
  for (Index row = 0; row < levels_.size(); ++row) {
    counts[levels_[row] * labels_.count + labels_.classes[row]] += labels_.weight(row);
  }
  return counts;
}

void for_each_column(Team& team, MatrixView<double> x, const Labels& labels,
                     const std::function<void(Index, Column&)>& body) {
  // Short columns go in batches, so that a small table starts no thread.
  const Index batch = divide_up(8192, x.rows);
  std::vector<Column> columns(team.size(), Column(labels));
  team.for_each(divide_up(x.cols, batch), [&](Index task, int worker) {
    const Index last = std::min(x.cols, (task + 1) * batch);
    for (Index j = task * batch; j < last; ++j) body(j, columns[worker]);
  });
}

}  // namespace fewfit::mdl
