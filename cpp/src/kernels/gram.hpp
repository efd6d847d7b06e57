// Inner products between columns: the cost of every normal equation and scatter matrix.
#pragma once

#include "fewfit/common.hpp"

namespace fewfit::kernels {

// Column j starts at data + j · stride. Its length is a multiple of kMaxLanes, padded with zeros.
// Blocks of about 1,000 rows stay in cache.
template <class T>
struct Columns {
  const T* data;
  Index count;
  Index stride;
};

template <class T>
struct Gram {
  // out[i + j · out_stride] += a_i · b_j.
  void (*add_products)(Columns<T> a, Columns<T> b, Index rows, double* out, Index out_stride);
  // The same for a with itself. Only the lower triangle (i ≥ j) is meaningful afterwards.
  void (*add_lower)(Columns<T> a, Index rows, double* out, Index out_stride);
};

struct GramKernels {
  Gram<float> f32;
  Gram<double> f64;
  // Replaces the lower triangle of a column-major matrix by its Cholesky factor. Returns false if
  // the matrix is not positive definite.
  bool (*cholesky)(double* matrix, Index size);
  // The same for the first `count` columns only. The rest becomes their Schur complement: the Gram
  // matrix of what those columns leave unexplained.
  bool (*partial_cholesky)(double* matrix, Index size, Index count);
  // Overwrites b with the solution of L·Lᵀ·x = b.
  void (*cholesky_solve)(const double* factor, Index size, double* b);
  // out += factors[k] · rows[k] for each k in turn. `size` is a multiple of kMaxLanes.
  void (*add_multiples)(const double* const* rows, const double* factors, Index count, Index size,
                        double* out);

  static const GramKernels baseline, avx2, avx512;
};

}  // namespace fewfit::kernels
