// The passes over rows that fit a piecewise-affine model.
#pragma once

#include "kernels/gram.hpp"

namespace fewfit::kernels {

// A block of rows under a model. Every array but `weights` has a column for each mode.
struct ModeBlock {
  Index modes;
  Index rows;  // a multiple of kMaxLanes
  Index stride;
  const double* weights;
  // In: the scores. Out: their softmax, which is each mode's share of a row by its place alone.
  double* prior;
  // In: what each mode's error costs. Out: the shares once that is taken off the scores.
  double* posterior;
};

struct ModeKernels {
  // Column k of `out` is x · (row k of `coefficients`).
  void (*combine)(Columns<double> x, Index rows, const double* coefficients, Index count,
                  double* out, Index out_stride);
  // Replaces each residual r by scale · r². Returns the weighted sum of r² in each row's own mode,
  // and writes that mode to `modes`.
  double (*square)(const ModeBlock& block, double scale, double* modes);
  // Fills in the shares. Returns −Σ weight · log Σ prior · exp(−cost).
  double (*share)(const ModeBlock& block);

  static const ModeKernels baseline, avx2, avx512;
};

}  // namespace fewfit::kernels
