#include "gmdh/data/blocks.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <utility>

#include "support/aligned.hpp"
#include "support/check.hpp"

namespace fewfit::gmdh {
namespace {

// A block's Jacobian should stay in the second-level cache.
constexpr Index kBlockRows = 768;

Index fewest_blocks(Index rows) { return divide_up(rows, kBlockRows); }

Index shared_blocks(Index rows) {
  // Even, so that two threads share them equally.
  return rows <= 128 ? Index(rows > 0) : 2 * divide_up(rows, 2 * kBlockRows);
}

template <class T>
void fill(const Block& block, const Data& data, MatrixView<T> x,
          const std::vector<Index>& columns) {
  for (Index row = 0; row < block.length; ++row) {
    const bool real = row < block.rows;
    block.y[row] = real ? data.y[block.origins[row]] : 0;
    block.weights()[row] = real && !data.weights.empty() ? data.weights[block.origins[row]] : real;
  }
  // A cache line of rows at a time serves both memory orders.
  constexpr Index kLine = 8;
  double zero_if_finite[kLine] = {};
  for (Index first = 0; first < block.length && !columns.empty(); first += kLine) {
    const T* from[kLine];
    for (Index i = 0; i < kLine; ++i) {
      from[i] = &x(block.origins[std::min(first + i, block.rows - 1)], 0);
    }
    for (std::size_t j = 0; j < columns.size(); ++j) {
      double* to = block.column(j) + first;
      const Index offset = columns[j] * x.col_stride;
      for (Index i = 0; i < kLine; ++i) {
        to[i] = from[i][offset];
        zero_if_finite[i] += 0 * to[i];
      }
    }
  }
  if (std::accumulate(zero_if_finite, zero_if_finite + kLine, 0.0) == 0) return;
  for (Index row = 0; row < block.rows; ++row) {
    for (const Index j : columns) {
      require(std::isfinite(x(block.origins[row], j)), "column ", j, " is not finite in row ",
              block.origins[row]);
    }
  }
}

}  // namespace

Block Block::slice(Index start, Index most) const {
  return {std::min(most, rows - start), std::min(most, length - start), stride, y + start,
          origins + start};
}

Rows::Rows(const Data& data, const std::vector<Index>& columns,
           const std::vector<std::vector<Index>>& parts, Team& team, Index spare)
    : columns_(columns.size()) {
  std::vector<Index> sizes;
  for (const auto& part : parts) {
    origins_.insert(origins_.end(), part.begin(), part.end());
    sizes.push_back(part.size());
  }
  allocate(sizes, spare, shared_blocks);
  team.for_each(blocks_.size(), [&](Index b, int /*worker*/) {
    std::visit([&](auto x) { fill(blocks_[b], data, x, columns); }, data.x.view);
  });
}

Rows::Rows(const Rows& other, const std::vector<Parts>& merged) : columns_(other.columns_) {
  std::vector<Index> sizes;
  std::vector<Block> sources;
  for (const Parts& parts : merged) {
    sizes.push_back(other.count(parts));
    for (const Block& block : other.blocks(parts)) {
      sources.push_back(block);
      origins_.insert(origins_.end(), block.origins, block.origins + block.rows);
    }
  }
  allocate(sizes, 0, fewest_blocks);
  // The target and the weights come before the columns.
  std::vector<double> column;
  for (Index j = 0; j < columns_ + 2; ++j) {
    column.clear();
    for (const Block& from : sources)
      column.insert(column.end(), from.y + j * from.stride, from.y + j * from.stride + from.rows);
    const double* next = column.data();
    for (const Block& to : blocks_) {
      double* end = std::copy_n(std::exchange(next, next + to.rows), to.rows, to.y + j * to.stride);
      std::fill_n(end, to.length - to.rows, 0.0);
    }
  }
}

void Rows::allocate(const std::vector<Index>& sizes, Index spare,
                    Index (*block_count)(Index rows)) {
  Index size = 0;
  for (const Index part : sizes) {
    first_block_.push_back(blocks_.size());
    const Index count = block_count(part);
    for (Index b = 0; b < count; ++b) {
      const Index rows = (b + 1) * part / count - b * part / count;
      // An odd number of cache lines keeps the columns out of each other's cache sets.
      blocks_.push_back({rows, padded(rows), padded(rows) + 8, nullptr, nullptr});
      size += (columns_ + spare + 2) * blocks_.back().stride;
    }
  }
  first_block_.push_back(blocks_.size());
  values_ = Scratch<double>(size);
  double* values = values_.data();
  const Index* origins = origins_.data();
  for (Block& block : blocks_) {
    block.y = std::exchange(values, values + (columns_ + spare + 2) * block.stride);
    block.origins = std::exchange(origins, origins + block.rows);
  }
}

std::vector<Block> Rows::blocks(const Parts& parts) const {
  std::vector<Block> chosen;
  for (const Index part : parts) {
    chosen.insert(chosen.end(), blocks_.begin() + first_block_[part],
                  blocks_.begin() + first_block_[part + 1]);
  }
  return chosen;
}

Index Rows::count(const Parts& parts) const {
  Index total = 0;
  for (const Block& block : blocks(parts)) total += block.rows;
  return total;
}

double Rows::weight(const Parts& parts) const {
  double total = 0;
  for (const Block& block : blocks(parts)) {
    total += std::reduce(block.weights(), block.weights() + block.rows);
  }
  return total;
}

std::vector<double> sum_blocks(const std::vector<Block>& blocks, Index length, Team& team,
                               const std::function<void(const Block&, int, double*)>& body) {
  // Each task clears and adds a whole set of sums, so it takes several blocks.
  constexpr Index kBlocksPerTask = 4;
  const Index count = blocks.size();
  const Index tasks = std::min(count, 2 * divide_up(count, 2 * kBlocksPerTask));
  return team.sum(tasks, length, [&](Index task, int worker, double* sums) {
    for (Index b = task * count / tasks; b < (task + 1) * count / tasks; ++b) {
      body(blocks[b], worker, sums);
    }
  });
}

}  // namespace fewfit::gmdh
