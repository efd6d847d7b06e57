// The sums over rows from which the normal equations of every pair of columns follow.
//
// Each sum carries the row's weight w; those with the target carry `residual`, which is w · y.
#pragma once

#include "kernels/gram.hpp"

namespace fewfit::kernels {

// Σp, Σp², Σp³, Σp⁴, Σy·p, Σy·p².
constexpr Index kColumnSums = 6;
// Σpq, Σp²q, Σpq², Σp²q², Σp³q, Σpq³, Σy·pq.
constexpr Index kPairSums = 7;
// Rows taken at a time, so that a panel of q and its powers stays in the first-level cache.
constexpr Index kPairRows = 128;

constexpr Index pair_scratch_size(Index p_count) {
  return (4 * (p_count + 2) + 3 * 16) * kPairRows;
}

template <class T>
struct PairMath {
  // out[sum · out_stride + j] += that sum for column j.
  void (*add_column_sums)(Columns<T> columns, const T* weights, const T* residual, Index rows,
                          double* out, Index out_stride);
  // out[(i · kPairSums + sum) · out_stride + j] += that sum for p_i and q_j, at least wherever
  // j > i − lead. out_stride is a multiple of kMaxLanes.
  void (*add_pair_sums)(Columns<T> p, Columns<T> q, Index lead, const T* weights, const T* residual,
                        Index rows, T* scratch, double* out, Index out_stride);
};

struct PairKernels {
  PairMath<float> f32;
  PairMath<double> f64;
  // Runs `rounds` rounds of multiply-adds on registers alone, and returns how many it made. Timing
  // it gives the limit against which add_pair_sums is judged.
  double (*spin_multiply_adds)(Index rounds);

  static const PairKernels baseline, avx2, avx512;
};

}  // namespace fewfit::kernels
