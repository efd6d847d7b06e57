#include "gmdh/data/leverage.hpp"

#include <algorithm>
#include <functional>
#include <iterator>
#include <numeric>
#include <utility>

#include "kernels/gram.hpp"
#include "support/isa.hpp"

namespace fewfit::gmdh {
namespace {

constexpr double kLeastLeverage = 0.015;
constexpr Index kMostPoints = 256;
// With more columns each is judged alone.
constexpr Index kMostJointColumns = 64;

// The Cholesky factor of the columns' Gram matrix, with a ridge. Empty if there is none.
std::vector<double> gram_factor(const Rows& rows, Team& team) {
  const auto& kernel = active<kernels::GramKernels>();
  const Index size = rows.columns();
  if (size > kMostJointColumns) return {};
  std::vector<double> gram = sum_blocks(
      rows.blocks(), size * size, team, [&](const Block& block, int /*worker*/, double* sums) {
        kernel.f64.add_lower({block.column(0), size, block.stride}, block.length, sums, size);
      });
  for (Index j = 0; j < size; ++j) gram[j * size + j] += 1;
  return kernel.cholesky(gram.data(), size) ? gram : std::vector<double>{};
}

// Each row's squared length once the columns are orthonormal.
void add_joint_leverages(const Block& block, const std::vector<double>& factor, Index size,
                         double* leverages) {
  constexpr Index kRows = kMaxLanes;
  std::vector<float> turned(size * kRows);
  for (Index first = 0; first < block.length; first += kRows) {
    for (Index j = 0; j < size; ++j) {
      float values[kRows];
      std::copy_n(block.column(j) + first, kRows, values);
      for (Index k = 0; k < j; ++k) {
        const float share = factor[k * size + j];
        for (Index i = 0; i < kRows; ++i) values[i] -= share * turned[k * kRows + i];
      }
      const float inverse = 1 / factor[j * size + j];
      for (Index i = 0; i < kRows; ++i) {
        const float value = turned[j * kRows + i] = values[i] * inverse;
        leverages[first + i] += value * value;
      }
    }
  }
}

// By block and row.
std::vector<std::vector<double>> leverages_of(const Rows& rows, const std::vector<Index>& columns,
                                              Team& team) {
  const std::vector<Block>& blocks = rows.blocks();
  const std::vector<double> factor = gram_factor(rows, team);
  std::vector<double> squares;
  if (factor.empty()) {
    squares = sum_blocks(
        blocks, rows.columns(), team, [&](const Block& block, int /*worker*/, double* sums) {
          for (const Index j : columns)
            sums[j] += std::transform_reduce(block.column(j), block.column(j) + block.rows,
                                             block.column(j), 0.0);
        });
  }
  std::vector<std::vector<double>> leverages(blocks.size());
  team.for_each(blocks.size(), [&](Index b, int /*worker*/) {
    std::vector<double>& own = leverages[b];
    own.resize(blocks[b].length);
    if (!factor.empty()) return add_joint_leverages(blocks[b], factor, rows.columns(), own.data());
    for (const Index j : columns) {
      const double* values = blocks[b].column(j);
      const double inverse = 1 / (squares[j] + 1);
      for (Index row = 0; row < blocks[b].rows; ++row)
        own[row] = std::max(own[row], values[row] * values[row] * inverse);
    }
  });
  return leverages;
}

}  // namespace

LeveragePoints::LeveragePoints(const Rows& rows, const std::vector<Index>& columns, Index parts,
                               Team& team)
    : values_(parts), blocks_(parts) {
  if (columns.empty()) return;
  const std::vector<std::vector<double>> leverages = leverages_of(rows, columns, team);
  double least =
      std::max(kLeastLeverage, 4.0 * std::min(rows.columns(), kMostJointColumns) / rows.count());
  std::vector<double> large;
  for (const std::vector<double>& some : leverages)
    std::copy_if(some.begin(), some.end(), std::back_inserter(large),
                 [&](double h) { return h > least; });
  if (large.size() > kMostPoints) {
    std::nth_element(large.begin(), large.begin() + kMostPoints, large.end(), std::greater<>());
    least = large[kMostPoints];
  }
  auto of_block = leverages.begin();
  for (Index part = 0; part < parts; ++part) {
    std::vector<std::pair<Block, Index>> points;
    for (const Block& block : rows.blocks({part})) {
      for (Index row = 0; row < block.rows; ++row) {
        if ((*of_block)[row] > least) points.emplace_back(block, row);
      }
      ++of_block;
    }
    const Index count = points.size(), length = padded(count);
    values_[part].resize((rows.columns() + 2) * length);
    blocks_[part] = {count, length, length, values_[part].data(), nullptr};
    // The target and the weights come before the columns.
    for (Index j = 0; j < rows.columns() + 2; ++j) {
      for (Index i = 0; i < count; ++i) {
        const auto& [block, row] = points[i];
        values_[part][j * length + i] = block.y[j * block.stride + row];
      }
    }
  }
}

std::vector<Block> LeveragePoints::blocks(const Parts& parts) const {
  std::vector<Block> chosen;
  for (const Index part : parts) {
    if (blocks_[part].rows > 0) chosen.push_back(blocks_[part]);
  }
  return chosen;
}

}  // namespace fewfit::gmdh
