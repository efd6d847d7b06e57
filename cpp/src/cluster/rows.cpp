#include "cluster/rows.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <utility>

#include "kernels/gram.hpp"
#include "support/aligned.hpp"
#include "support/check.hpp"

namespace fewfit::cluster {
namespace {

// A part's values stay in the second-level cache from one kernel to the next.
constexpr Index kPartValues = Index{1} << 15;
// What handling a row costs beside its values.
constexpr Index kRowOverhead = 16;

Index part_rows(Index cost) {
  return divide_up(divide_up(kPartValues, cost + kRowOverhead), kernels::kTileRows) *
         kernels::kTileRows;
}

void require_squarable(double squares) {
  require(squares < 1e300, "the data holds a value that is not finite, or too large to square");
}

void check_shape(Index rows, Index cols) {
  constexpr Index kLimit = std::numeric_limits<Row>::max() - kernels::kTileRows;
  require(rows > 0 && cols > 0, "expected at least 1 row and 1 column, got ", rows, " by ", cols);
  require(rows <= kLimit, "at most ", kLimit, " rows can be clustered in memory, got ", rows);
}

}  // namespace

std::unique_ptr<Rows> Rows::view(const Data& x, Span<double> weights, Team& team) {
  Vector copied(weights.begin(), weights.end());
  return std::visit(
      [&](const auto& matrix) {
        if constexpr (std::is_same_v<decltype(matrix), const SparseView&>) {
          check_shape(matrix.starts.size() - 1, matrix.cols);
          require_weights(weights, matrix.starts.size() - 1);
          return sparse_rows(matrix, std::move(copied), team);
        } else {
          check_shape(matrix.rows, matrix.cols);
          require_weights(weights, matrix.rows);
          return dense_rows(matrix, std::move(copied), team);
        }
      },
      x);
}

Rows::Rows(Index size, Index cols, Vector weights, Team& team)
    : all_(first_numbers(size)), cols_(cols), weights_(std::move(weights)), team_(team) {}

void Rows::for_parts(Index size, Index cost, const std::function<void(Index, Index)>& body) const {
  const Index step = part_rows(cost);
  team_.for_each(divide_up(size, step), [&](Index task, int /*worker*/) {
    body(task * step, std::min(step, size - task * step));
  });
}

Vector Rows::sum_parts(RowIds ids, Index cost, Index length,
                       const std::function<void(RowIds, Index, double*)>& body) const {
  // Each part must be worth the clearing and adding of its sums.
  const Index step = std::max(part_rows(cost), 8 * length / (cost + kRowOverhead));
  return team_.sum(divide_up(ids.size(), step), length,
                   [&](Index task, int /*worker*/, double* sums) {
                     const Index first = task * step;
                     body({ids.data() + first, std::min(step, ids.size() - first)}, first, sums);
                   });
}

Group Rows::summary() const {
  Groups whole = {{Vector(cols_)}};
  Row first = 0;
  while (weight(first) == 0) ++first;
  copy_row(first, whole[0].mean.data());
  const Vector start = whole[0].mean;
  regroup(all(), nullptr, nullptr, whole);
  // From a far row, the scatter is the small difference of large sums.
  if (whole[0].weight * squared_distance(start, whole[0].mean.data()) > 1e3 * whole[0].scatter) {
    whole = groups_at(whole[0].mean, cols_);
    regroup(all(), nullptr, nullptr, whole);
  }
  require_squarable(whole[0].scatter);
  return whole[0];
}

void Rows::require_finite() const {
  const Vector squares = distances(all(), Vector(cols_));
  require_squarable(sum_over(size(), [&](Index row) { return squares[row]; }));
}

Vector Rows::project(RowIds ids, const Vector& origin, const Vector& direction) const {
  Vector out(ids.size());
  sum_parts(ids, width(), is_dense() ? 0 : cols_, [&](RowIds part, Index first, double* /*sums*/) {
    project(part, origin.data(), direction.data(), &out[first]);
  });
  return out;
}

Vector Rows::coordinates(const Vector& origin, const std::vector<Vector>& axes) const {
  Vector out(size() * axes.size());
  for_parts(size(), width(), [&](Index first, Index count) {
    Vector positions(count);
    for (Index a = 0; a < axes.size(); ++a) {
      project({&all_[first], count}, origin.data(), axes[a].data(), positions.data());
      for (Index i = 0; i < count; ++i) out[(first + i) * axes.size() + a] = positions[i];
    }
  });
  return out;
}

Vector Rows::distances(RowIds ids, const Vector& origin) const {
  Vector out(ids.size());
  sum_parts(ids, width(), is_dense() ? 0 : cols_, [&](RowIds part, Index first, double* /*sums*/) {
    distances(part, origin.data(), &out[first]);
  });
  return out;
}

Vector Rows::scatter_times(RowIds ids, const Vector& origin, const Vector& direction) const {
  return sum_parts(ids, width(), cols_, [&](RowIds part, Index /*first*/, double* sum) {
    add_scatter_times(part, origin.data(), direction.data(), sum);
  });
}

Vector Rows::scatter_matrix(RowIds ids, const Vector& origin) const {
  constexpr Index kBlock = 256;
  // Columns a power of two apart would compete for the same lines of the cache.
  constexpr Index kStride = kBlock + 8;
  const auto add_lower = active<kernels::GramKernels>().f64.add_lower;
  Vector matrix = sum_parts(ids, cols_ / 4, cols_ * cols_, [&](RowIds part, Index, double* sums) {
    AlignedVector<double> block(kStride * cols_);
    for (Index first = 0; first < part.size(); first += kBlock) {
      const Index count = std::min(kBlock, part.size() - first);
      transpose({part.data() + first, count}, origin.data(), block.data(), kStride);
      for (Index j = 0; j < cols_; ++j) {
        std::fill(&block[j * kStride + count], &block[j * kStride + padded(count)], 0.0);
      }
      for (Index i = 0; i < count && !weights_.empty(); ++i) {
        const double root = std::sqrt(weights_[part[first + i]]);
        for (Index j = 0; j < cols_; ++j) block[j * kStride + i] *= root;
      }
      add_lower({block.data(), cols_, kStride}, padded(count), sums, cols_);
    }
  });
  for (Index j = 0; j < cols_; ++j) {
    for (Index i = 0; i < j; ++i) matrix[i + j * cols_] = matrix[j + i * cols_];
  }
  return matrix;
}

std::vector<Label> Rows::separate(RowIds ids, const Vector& origin, const Vector& direction,
                                  Groups& groups) const {
  std::vector<Label> labels(ids.size());
  regroup(ids, labels.data(), nullptr, groups, [&](RowIds part, Index first) {
    Vector positions(part.size());
    project(part, origin.data(), direction.data(), positions.data());
    for (Index i = 0; i < part.size(); ++i) labels[first + i] = positions[i] > 0 ? 1 : 0;
  });
  return labels;
}

void Rows::regroup(RowIds ids, const Label* labels, const Label* from, Groups& groups) const {
  regroup(ids, labels, from, groups, [](RowIds /*part*/, Index /*first*/) {});
}

void Rows::regroup(RowIds ids, const Label* labels, const Label* from, Groups& groups,
                   const std::function<void(RowIds, Index)>& label) const {
  // After the sums of differences come each group's count, weight and squares.
  constexpr Index kTotals = 3;
  const Points origins = means(groups);
  const Index length = origins.size() + kTotals * groups.size();
  const Vector sums = sum_parts(ids, width(), length, [&](RowIds part, Index first, double* out) {
    label(part, first);
    Vector weights(part.size());
    Vector squares(part.size());
    const auto add = [&](const Label* targets, double sign) {
      for (Index i = 0; i < part.size(); ++i) weights[i] = sign * weight(part[i]);
      tally(part, targets, weights.data(), origins, out, squares.data());
      for (Index i = 0; i < part.size(); ++i) {
        double* totals = out + origins.size() + kTotals * targets[i];
        totals[0] += weights[i] != 0 ? sign : 0;
        totals[1] += weights[i];
        totals[2] += weights[i] * squares[i];
      }
    };
    add(labels != nullptr ? labels + first : std::vector<Label>(part.size()).data(), 1);
    if (from != nullptr) add(from + first, -1);
  });
  for (Index g = 0; g < groups.size(); ++g) {
    Group& group = groups[g];
    const Span<double> sum(&sums[g * cols_], cols_);
    const double* totals = &sums[origins.size() + kTotals * g];
    group.count += static_cast<Index>(totals[0]);
    group.weight += totals[1];
    if (group.count == 0 || group.weight <= 0) {
      group.weight = group.scatter = 0;
      continue;
    }
    const double share = 1 / group.weight;
    for (Index j = 0; j < cols_; ++j) group.mean[j] += sum[j] * share;
    // Written so that NaN stays, for summary() to see.
    group.scatter = std::max(group.scatter + totals[2] - dot(sum, sum.data()) * share, 0.0);
  }
}

}  // namespace fewfit::cluster
