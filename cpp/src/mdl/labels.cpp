#include "mdl/labels.hpp"

#include <algorithm>
#include <limits>
#include <numeric>

#include "support/check.hpp"

namespace fewfit::mdl {

void require_labelled(const Inputs& inputs, const Labels& labels) {
  const Index rows = inputs.x.rows;
  require(rows > 0 && inputs.x.cols > 0, "the table needs at least 1 row and 1 column");
  require(rows <= std::numeric_limits<std::int32_t>::max(), "the table has ", rows,
          " rows; at most 2147483647 are supported");
  require(inputs.nominal.empty() || inputs.nominal.size() == inputs.x.cols, "expected ",
          inputs.x.cols, " nominal flags, got ", inputs.nominal.size());
  require(labels.classes.size() == rows, "expected ", rows, " classes, got ",
          labels.classes.size());
  require(labels.count >= 1 && labels.count <= kMaxClasses, "the target has ", labels.count,
          " classes; from 1 to ", kMaxClasses, " are supported");
  for (Index row = 0; row < rows; ++row) {
    require(labels.classes[row] >= 0 && labels.classes[row] < labels.count, "the class of row ",
            row, " is ", labels.classes[row], "; expected 0 to ", labels.count - 1);
  }
  require_weights(labels.weights, rows);
}

double total_weight(const Labels& labels) {
  if (labels.weights.empty()) return static_cast<double>(labels.classes.size());
  return std::accumulate(labels.weights.begin(), labels.weights.end(), 0.0);
}

std::vector<double> class_totals(const Labels& labels) {
  std::vector<double> totals(labels.count);
  for (Index row = 0; row < labels.classes.size(); ++row) {
    totals[labels.classes[row]] += labels.weight(row);
  }
  return totals;
}

ClassSample sample_of(const Labels& labels, Index size, std::uint64_t seed) {
  Random random(seed);
  ClassSample sample = sample_by_class(
      weighted_rows(labels.classes.size(), labels.weights), size, labels.count,
      [&](Index row) { return labels.classes[row]; }, random);
  std::sort(sample.rows.begin(), sample.rows.end());
  return sample;
}

}  // namespace fewfit::mdl
