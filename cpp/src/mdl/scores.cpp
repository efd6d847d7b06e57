#include <algorithm>
#include <cmath>
#include <numeric>

#include "fewfit/mdl.hpp"
#include "mdl/column.hpp"
#include "mdl/labels.hpp"
#include "mdl/splitting.hpp"
#include "support/check.hpp"
#include "support/team.hpp"

namespace fewfit::mdl {
namespace {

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
  for (const Scale& scale : scales) offsets.push_back(offsets.back() + scale.levels() * classes);
  return offsets;
}

}  // namespace

std::vector<double> scores(const Inputs& inputs, const Labels& labels, const Options& options,
                           const Execution& execution) {
  require_labelled(inputs, labels);
  Team team(execution);
  std::vector<double> result(inputs.x.cols);
  for_each_column(team, inputs.x, labels, [&](Index j, Column& column) {
    column.read_sorted(inputs, j);
    const Scale scale = column.fine_scale();
    result[j] = score(scale, column.count(scale), labels.count, options);
  });
  return result;
}

std::vector<Scale> make_scales(const Inputs& inputs, const Labels& labels,
                               const Execution& execution) {
  require_labelled(inputs, labels);
  Team team(execution);
  std::vector<Scale> scales(inputs.x.cols);
  for_each_column(team, inputs.x, labels, [&](Index j, Column& column) {
    column.read_sorted(inputs, j);
    scales[j] = column.fine_scale();
  });
  return scales;
}

std::vector<double> count(MatrixView<double> x, const Labels& labels,
                          const std::vector<Scale>& scales, const Execution& execution) {
  require_labelled({x, {}}, labels);
  require(scales.size() == x.cols, "expected ", x.cols, " scales, got ", scales.size());
  Team team(execution);
  const auto offsets = count_offsets(scales, labels.count);
  std::vector<double> counts(offsets.back());
  for_each_column(team, x, labels, [&](Index j, Column& column) {
    column.read(x, j);
    const auto own = column.count(scales[j]);
    std::copy(own.begin(), own.end(), counts.begin() + offsets[j]);
  });
  return counts;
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
