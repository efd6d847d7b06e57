// Gram matrices of regressors that may be collinear. They are column-major lower triangles.
#pragma once

#include <algorithm>
#include <utility>
#include <vector>

#include "kernels/gram.hpp"
#include "support/aligned.hpp"
#include "support/isa.hpp"

namespace fewfit::dynamics {

// The normal equations of rows that arrive one at a time. The residual is the last column.
class RowSums {
 public:
  static constexpr Index kRows = 256;
  static constexpr Index kStride = kRows + 8;

  RowSums(Index columns, double* sums)
      : columns_(columns), sums_(sums), block_(columns * kStride) {}

  void add(const double* derivatives, double residual, double scale) {
    double* row = room_for(1);
    for (Index j = 0; j + 1 < columns_; ++j) row[j * kStride] = derivatives[j] * scale;
    row[(columns_ - 1) * kStride] = residual * scale;
  }

  // Where the caller is to write so many rows, at most kRows, in columns kStride apart.
  double* room_for(Index rows) {
    if (count_ + rows > kRows) flush();
    return &block_[std::exchange(count_, count_ + rows)];
  }

  void flush() {
    for (Index j = 0; j < columns_; ++j) {
      std::fill(&block_[j * kStride + count_], &block_[j * kStride + padded(count_)], 0.0);
    }
    active<kernels::GramKernels>().f64.add_lower({block_.data(), columns_, kStride}, padded(count_),
                                                 sums_, columns_);
    count_ = 0;
  }

 private:
  Index columns_;
  Index count_ = 0;
  double* sums_;
  AlignedVector<double> block_;
};

// The first `count` columns become their Cholesky factor, and the rest what they leave unexplained.
// All is NaN if the matrix is not finite.
void eliminate(std::vector<double>& gram, Index size, Index count);

// Overwrites `values` with the solution of Lᵀ·x = values, for the first columns of the factor.
void solve_transposed(const std::vector<double>& factor, Index size, std::vector<double>& values);

// The least-squares weights of the other columns for the last. Its entry becomes what they leave.
std::vector<double> regress_last(std::vector<double>& gram, Index size);

// Of these columns, in this order.
std::vector<double> sub_gram(const double* gram, Index size, const std::vector<Index>& columns);

}  // namespace fewfit::dynamics
