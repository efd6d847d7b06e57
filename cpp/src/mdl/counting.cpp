#include "mdl/counting.hpp"

#include <algorithm>
#include <array>
#include <cmath>

#include "support/check.hpp"

namespace fewfit::mdl {
namespace {

constexpr Index kMaxCells = Index{1} << 27;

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

}  // namespace

Index cells_of(const Scale& scale, Index classes) {
  require(scale.levels() * classes <= kMaxCells, "a nominal column has ", scale.distinct,
          " values, too many to count against ", classes, " classes");
  return scale.levels() * classes;
}

void read_values(MatrixView<double> x, Index column, Index first, Index count, double* values) {
  for (Index i = 0; i < count; ++i) {
    // Adding zero turns −0 into 0.
    values[i] = x(first + i, column) + 0.0;
    if (std::isinf(values[i])) refuse("column ", column, " holds infinity in row ", first + i);
  }
}

void add_counts(const Scale& scale, Span<double> values, const Labels& labels, Index first,
                std::int32_t* levels, double* counts) {
  find_levels(scale, values, levels);
  for (Index i = 0; i < values.size(); ++i) {
    counts[levels[i] * labels.count + labels.classes[first + i]] += labels.weight(first + i);
  }
}

}  // namespace fewfit::mdl
