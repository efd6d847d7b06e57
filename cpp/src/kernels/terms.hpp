// Arithmetic on whole columns, from which the equation search builds its terms and derivatives.
#pragma once

#include "fewfit/common.hpp"

namespace fewfit::kernels {

// `rows` is a multiple of kMaxLanes. An output may be one of the inputs.
struct TermKernels {
  using Unary = void (*)(const double* u, Index rows, double* out);
  using WithSlope = void (*)(const double* u, Index rows, double* value, double* slope);

  // out = scale · ∏ columns
  void (*product)(double scale, const double* const* columns, Index count, Index rows, double* out);
  // out = Σ weights · columns
  void (*combine)(const double* weights, const double* const* columns, Index count, Index rows,
                  double* out);
  double (*dot)(const double* a, const double* b, Index rows);
  // out = scale · (a − b). Returns its sum of squares.
  double (*residual)(const double* a, const double* b, const double* scale, Index rows,
                     double* out);
  // Fills `count` pairs of columns, `rows` apart, with the cosine and sine of u, 2u, 3u, …
  void (*harmonics)(const double* u, Index count, Index rows, double* out);
  void (*range)(const double* u, Index rows, double* low, double* high);

  // exp gives no less than e⁻¹⁵⁰, so that products do not become subnormal, which is slow.
  Unary exp, log, sqrt, inverse;
  WithSlope sin, tanh, cosh, hinge;

  static const TermKernels baseline, avx2, avx512;
};

}  // namespace fewfit::kernels
