// The least and greatest values of a table: the cost of checking rows against a training range.
#pragma once

#include "fewfit/common.hpp"

namespace fewfit::kernels {

struct ExtremeKernels {
  template <class T>
  struct Of {
    // Takes values[run · stride + i] of each run into low[i] and high[i], for i below `length`.
    // A NaN goes to gap[i] instead.
    void (*fold)(const T* values, Index length, Index stride, Index runs, T* low, T* high, T* gap);
  };
  Of<float> f32;
  Of<double> f64;

  static const ExtremeKernels baseline, avx2, avx512;
};

}  // namespace fewfit::kernels
