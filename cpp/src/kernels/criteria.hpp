// Fits and scores many small least-squares candidates at once, one a vector lane, from their sums.
#pragma once

#include "fewfit/gmdh.hpp"

namespace fewfit::kernels {

// A candidate of `size` terms has these sums, in this order: the lower triangle of its Gram matrix
// row by row, each term's product with the target, and the target's own square. Term 0 is the
// constant, so the first sum is the total weight.
constexpr Index system_length(Index size) { return size * (size + 1) / 2 + size + 1; }
constexpr Index criteria_scratch_size(Index size) {
  return 8 * (4 * system_length(size) + 5 * size);
}

// One of those sums, for candidate i in part c: data[c · part_stride + i], or without the i where
// all candidates share it. Data is readable up to a multiple of 8 candidates.
struct SumSource {
  const double* data;
  Index part_stride;
  bool shared;
};

enum Role : unsigned char { kUnused, kTrain, kTest };

struct Scoring {
  Index parts;
  Index splits;
  const Role* roles;  // splits × parts
  // With one split the coefficients are fitted on its training parts, with several on all parts.
  // PRESS counts as the training error, which is its lower bound, and cost is left out.
  gmdh::Criterion first, second;
  // A term is left out if the share of it that earlier terms do not explain is below this.
  double tolerance;
};

struct CriteriaKernels {
  // Writes rows of out_stride values: the two criteria, then the `size` coefficients. `scratch` is
  // aligned to a cache line.
  void (*score)(const SumSource* sums, Index size, Index count, const Scoring& scoring,
                double* scratch, double* out, Index out_stride);

  static const CriteriaKernels baseline, avx2, avx512;
};

}  // namespace fewfit::kernels
