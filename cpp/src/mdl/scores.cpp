#include <algorithm>
#include <cmath>
#include <numeric>
#include <utility>

#include "fewfit/mdl.hpp"
#include "mdl/column.hpp"
#include "mdl/counting.hpp"
#include "mdl/labels.hpp"
#include "mdl/splitting.hpp"
#include "support/check.hpp"
#include "support/team.hpp"

namespace fewfit::mdl {
namespace {

constexpr Index kSlabValues = Index{1} << 17;
constexpr Index kLeastSlabRows = 4096;
// Bounds the memory for counts.
constexpr Index kColumnsAtOnce = 32;

std::vector<double> merge_classes_in_twos(const std::vector<double>& counts, Index classes) {
  const Index levels = static_cast<Index>(counts.size()) / classes;
  const Index merged_classes = (classes + 1) / 2;
  std::vector<double> merged(levels * merged_classes);
  for (Index level = 0; level < levels; ++level) {
    for (Index c = 0; c < classes; ++c) {
      merged[level * merged_classes + c / 2] += counts[level * classes + c];
    }
  }
  return merged;
}

double score(const Scale& scale, std::vector<double> counts, Index classes,
             const Options& options) {
  const double rows = std::accumulate(counts.begin(), counts.end(), 0.0);
  double saving = split(scale, counts.data(), classes).saving;
  int resolutions = 1;
  for (; options.ordered_classes && classes > 2; classes = (classes + 1) / 2, ++resolutions) {
    counts = merge_classes_in_twos(counts, classes);
    saving = std::max(saving, split(scale, counts.data(), (classes + 1) / 2).saving);
  }
  // A constant column saves nothing, whatever rounding says, and has no resolution to pay for.
  return std::abs(saving) < 1e-9 ? 0 : (saving - std::log2(resolutions)) / rows;
}

// Where each column's counts start, and where the last one's end.
std::vector<Index> count_offsets(const std::vector<Scale>& scales, Index classes) {
  std::vector<Index> offsets{0};
  for (const Scale& scale : scales) offsets.push_back(offsets.back() + cells_of(scale, classes));
  return offsets;
}

// Calls body(j, scale, column) with the scale on which each column is scored.
void for_each_scale(const Inputs& inputs, const Labels& labels, Team& team,
                    const std::function<void(Index, Scale, Column&)>& body) {
  require_labelled(inputs, labels);
  for_each_column(team, inputs.x, labels, [&](Index j, Column& column) {
    column.read_sorted(inputs, j);
    body(j, column.fine_scale(), column);
  });
}

// Of the columns from `first` on. Each slab of rows stays in cache until all have been counted.
std::vector<double> count_columns(MatrixView<double> x, Index first, const Labels& labels,
                                  const std::vector<Scale>& scales, Team& team) {
  const Index columns = scales.size();
  const Index slab = std::min(x.rows, std::max(kLeastSlabRows, kSlabValues / columns));
  const auto offsets = count_offsets(scales, labels.count);
  std::vector<double> counts(offsets.back());
  std::vector<double> values(team.size() * slab);
  std::vector<std::int32_t> levels(values.size());
  for (Index row = 0; row < x.rows; row += slab) {
    const Index rows = std::min(slab, x.rows - row);
    team.for_each(columns, [&](Index j, int worker) {
      double* own = &values[worker * slab];
      read_values(x, first + j, row, rows, own);
      add_counts(scales[j], {own, rows}, labels, row, &levels[worker * slab], &counts[offsets[j]]);
    });
  }
  return counts;
}

}  // namespace

std::vector<double> scores(const Inputs& inputs, const Labels& labels, const Options& options,
                           const Execution& execution) {
  Team team(execution);
  std::vector<double> result;
  if (inputs.x.rows <= kMostSortedRows) {
    result.resize(inputs.x.cols);
    for_each_scale(inputs, labels, team, [&](Index j, const Scale& scale, Column& column) {
      result[j] = score(scale, column.count(scale), labels.count, options);
    });
    return result;
  }
  const std::vector<Scale> scales = make_scales(inputs, labels, execution);
  for (Index first = 0; first < inputs.x.cols; first += kColumnsAtOnce) {
    const std::vector<Scale> some(scales.begin() + first,
                                  scales.begin() + std::min(first + kColumnsAtOnce, inputs.x.cols));
    const auto counts = count_columns(inputs.x, first, labels, some, team);
    const auto found = score_counts(counts, labels.count, some, options, execution);
    result.insert(result.end(), found.begin(), found.end());
  }
  return result;
}

std::vector<Scale> make_scales(const Inputs& inputs, const Labels& labels,
                               const Execution& execution) {
  Team team(execution);
  std::vector<Scale> scales(inputs.x.cols);
  for_each_scale(inputs, labels, team,
                 [&](Index j, Scale scale, Column& /*column*/) { scales[j] = std::move(scale); });
  return scales;
}

std::vector<double> count(MatrixView<double> x, const Labels& labels,
                          const std::vector<Scale>& scales, const Execution& execution) {
  require_labelled({x, {}}, labels);
  require(scales.size() == x.cols, "expected ", x.cols, " scales, got ", scales.size());
  Team team(execution);
  return count_columns(x, 0, labels, scales, team);
}

std::vector<double> score_counts(Span<double> counts, Index classes,
                                 const std::vector<Scale>& scales, const Options& options,
                                 const Execution& execution) {
  require(classes >= 1 && classes <= kMaxClasses, "expected 1 to ", kMaxClasses, " classes");
  const auto offsets = count_offsets(scales, classes);
  require(counts.size() == offsets.back(), "expected ", offsets.back(), " counts, got ",
          counts.size());
  require_weights(counts, counts.size());
  std::vector<double> result(scales.size());
  Team(execution).for_each(static_cast<Index>(scales.size()), [&](Index j, int /*worker*/) {
    result[j] = score(scales[j], {counts.begin() + offsets[j], counts.begin() + offsets[j + 1]},
                      classes, options);
  });
  return result;
}

}  // namespace fewfit::mdl
