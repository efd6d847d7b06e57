// Free runs of a system of networks, kRunsInStep at a time, with one run in each lane.
//
// A tile is some steps of those runs. Its column has kRunsInStep rows for each step, and column j
// of a block starts j · kTileStride after the first.
#pragma once

#include "kernels/network.hpp"

namespace fewfit::kernels {

constexpr Index kRunsInStep = 16, kTileSteps = 16;
constexpr Index kTileStride = kTileSteps * kRunsInStep + 8;
// Derivatives are carried for this many coefficients at once.
constexpr Index kCarriedTogether = 4;

// A value at this offset from the present step's, less the one at `before` unless that is 0.
struct Tap {
  Index at, before;
};

// One output's network, and what it leaves in a tile.
struct OutputTile {
  Graph graph;
  const Tap* taps;  // one for each input, into the signals
  double low, high, inverse_scale;
  // A column for each slot. An input's slope is 0 beyond its range.
  double *values, *slopes;
  // One column each: 1 within the limits and else 0; the inverse scale where the output is measured
  // and else 0; and the residual on that scale.
  double *is_free, *weights, *residuals;
};

// What one lag of one output adds to another's derivatives.
struct Feedback {
  const double* slopes;
  Tap tap;  // from the other's derivatives at the same step
};

// The feedback into the derivatives that start at `first`.
struct FedOutput {
  Index first;
  const Feedback* feedback;
  Index count;
};

struct LockstepKernels {
  // `now` has a column of lanes for each signal, step after step, and the earlier steps before it.
  // Its measured outputs are replaced by the simulated ones. Returns the sum of squared residuals.
  double (*advance)(const OutputTile* tiles, Index outputs, Index signals, bool increments,
                    double* now, Index steps);
  // Writes the output's derivatives by the `count` ascending coefficients in `free` to the columns
  // of `out`, and those by its inputs' taps to `by_tap`. `adjoints` is room for a column a node.
  void (*differentiate)(const OutputTile& tile, const Index* free, Index count, Index steps,
                        double* adjoints, double* by_tap, double* out, Index out_stride);
  // Adds the feedback, step by step, to `count` columns: a multiple of kCarriedTogether.
  void (*carry)(const FedOutput* fed, Index outputs, double* derivatives, Index count, Index stride,
                Index steps);
  // Copies `count` columns times the weights. Where a weight is 0, so is even an overflowed row.
  void (*weigh)(const double* weights, const double* from, Index from_stride, Index count,
                Index steps, double* to, Index to_stride);

  static const LockstepKernels baseline, avx2, avx512;
};

}  // namespace fewfit::kernels
