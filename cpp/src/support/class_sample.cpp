#include "support/class_sample.hpp"

#include <algorithm>

namespace fewfit {

ClassSample sample_by_class(const std::vector<Index>& rows, Index size, Index classes,
                            const std::function<Index(Index)>& class_of, Random& random) {
  const Index count = rows.size();
  size = std::min(size, count);
  ClassSample sample{{}, std::vector<double>(classes, static_cast<double>(count) / size)};
  std::vector<bool> is_taken(count);
  std::vector<Index> taken(classes);
  for (const Index i : random.sample(count, size)) {
    is_taken[i] = true;
    sample.rows.push_back(rows[i]);
    ++taken[class_of(rows[i])];
  }
  const Index least = least_of_class(size, classes);
  if (*std::min_element(taken.begin(), taken.end()) >= least) return sample;

  std::vector<std::vector<Index>> others(classes);
  for (Index i = 0; i < count; ++i) {
    const Index label = class_of(rows[i]);
    if (taken[label] < least && !is_taken[i]) others[label].push_back(rows[i]);
  }
  for (Index label = 0; label < classes; ++label) {
    const Index left = others[label].size();
    const Index more = std::min(left, least - taken[label]);
    if (taken[label] >= least || taken[label] + more == 0) continue;
    for (const Index i : random.sample(left, more)) sample.rows.push_back(others[label][i]);
    sample.factors[label] = static_cast<double>(taken[label] + left) / (taken[label] + more);
  }
  return sample;
}

std::vector<Index> weighted_rows(Index count, Span<double> weights) {
  std::vector<Index> rows;
  rows.reserve(count);
  for (Index row = 0; row < count; ++row) {
    if (weights.empty() || weights[row] > 0) rows.push_back(row);
  }
  return rows;
}

}  // namespace fewfit
