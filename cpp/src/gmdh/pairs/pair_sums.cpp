#include "gmdh/pairs/pair_sums.hpp"

#include <algorithm>

#include "kernels/pairs.hpp"
#include "support/isa.hpp"

namespace fewfit::gmdh {
namespace {

using kernels::kColumnSums;
using kernels::kPairRows;
using kernels::kPairSums;

enum Total { kTotalWeight, kTotalTarget, kTotalSquare };
// The kernel's order of Σ p^a · q^b, by a − 1 and b − 1.
constexpr int kPairSumOf[3][3] = {{0, 2, 5}, {1, 3}, {4}};

}  // namespace

PairSums::PairSums(Passes& passes, const Network& network, const Tile& tile, const Parts& parts,
                   int worker)
    : tile_(tile),
      stride_(padded(tile.q.size()) + 8),
      p_start_(8),
      q_start_(p_start_ + kColumnSums * padded(tile.p.size())),
      pair_start_(q_start_ + kColumnSums * stride_),
      part_length_(pair_start_ + tile.p.size() * kPairSums * stride_) {
  const auto add_block = [&](const Block& block, int thread, double* sums) {
    for (Index start = 0; start < block.length; start += kPairRows) {
      (this->*(passes.precise ? &PairSums::add<double> : &PairSums::add<float>))(
          passes, network, block.slice(start, kPairRows), thread, sums);
    }
  };
  sums_.reserve(parts.size() * part_length_);
  for (const Index part : parts) {
    const std::vector<Block> blocks = passes.blocks({part});
    if (worker < 0) {
      const std::vector<double> sums = sum_blocks(blocks, part_length_, passes.team, add_block);
      sums_.insert(sums_.end(), sums.begin(), sums.end());
    } else {
      sums_.resize(sums_.size() + part_length_);
      for (const Block& block : blocks) add_block(block, worker, &sums_.back() + 1 - part_length_);
    }
  }
}

template <class T>
void PairSums::add(Passes& passes, const Network& network, const Block& block, int worker,
                   double* sums) const {
  const auto& math = in_precision<T>(active<kernels::PairKernels>());
  const Index scratch = kernels::pair_scratch_size(tile_.p.size());
  const Index stride = kPairRows + kMaxLanes;
  const Evaluated<T> at = passes.evaluate<T>(network, block, worker, 0,
                                             scratch + (tile_.p.size() + tile_.q.size()) * stride);
  T* next = at.spare + scratch;
  const auto gather = [&](Span<Source> sources) {
    const kernels::Columns<T> columns{next, sources.size(), stride};
    for (const Source source : sources) {
      copy_source(network, at, block, source, next);
      next += stride;
    }
    return columns;
  };
  const kernels::Columns<T> p = gather(tile_.p);
  const kernels::Columns<T> q = gather(tile_.q);
  T weight[4] = {}, residual[4] = {};
  for (Index row = 0; row < block.length; row += 4) {
    for (int i = 0; i < 4; ++i) {
      weight[i] += at.curvature[row + i];
      residual[i] += at.residual[row + i];
    }
  }
  sums[kTotalWeight] += weight[0] + weight[1] + weight[2] + weight[3];
  sums[kTotalTarget] += residual[0] + residual[1] + residual[2] + residual[3];
  sums[kTotalSquare] += at.loss;
  math.add_column_sums(p, at.curvature, at.residual, block.length, sums + p_start_,
                       padded(p.count));
  math.add_column_sums(q, at.curvature, at.residual, block.length, sums + q_start_, stride_);
  math.add_pair_sums(p, q, tile_.lead, at.curvature, at.residual, block.length, at.spare,
                     sums + pair_start_, stride_);
}

Index PairSums::offset(Index i, Index j, int a, int b) const {
  if (b == 0) return a == 0 ? Index{kTotalWeight} : p_start_ + (a - 1) * padded(tile_.p.size()) + i;
  if (a == 0) return q_start_ + (b - 1) * stride_ + j;
  return pair_start_ + (i * kPairSums + kPairSumOf[a - 1][b - 1]) * stride_ + j;
}

Index PairSums::target_offset(Index i, Index j, int a, int b) const {
  if (a > 0 && b > 0) return pair_start_ + (i * kPairSums + kPairSums - 1) * stride_ + j;
  // A column's sums with the target follow its four powers.
  if (a > 0) return offset(i, j, a + 4, 0);
  return b > 0 ? offset(i, j, 0, b + 4) : Index{kTotalTarget};
}

double& PairSums::sum(Index part, Index i, Index j, int a, int b) {
  return sums_[part * part_length_ + offset(i, j, a, b)];
}

std::vector<kernels::SumSource> PairSums::systems(Index i, Index j, Index terms) {
  std::vector<kernels::SumSource> sources;
  sources.reserve(kernels::system_length(terms));
  const auto add_source = [&](Index at, int b) {
    sources.push_back({&sums_[at], part_length_, b == 0});
  };
  for (Index row = 0; row < terms; ++row) {
    for (Index col = 0; col <= row; ++col) {
      const int b = kPowerOfQ[row] + kPowerOfQ[col];
      add_source(offset(i, j, kPowerOfP[row] + kPowerOfP[col], b), b);
    }
  }
  for (Index term = 0; term < terms; ++term) {
    add_source(target_offset(i, j, kPowerOfP[term], kPowerOfQ[term]), kPowerOfQ[term]);
  }
  add_source(kTotalSquare, 0);
  return sources;
}

}  // namespace fewfit::gmdh
