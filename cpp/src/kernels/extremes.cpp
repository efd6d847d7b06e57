#include "kernels/extremes.hpp"

#include "kernels/simd.hpp"

namespace fewfit::kernels {
namespace {

// So many runs are read side by side, and share each load and store of the results.
constexpr Index kRunsAtOnce = 8;

// V is a vector of T, or T itself.
template <class V, class T>
FEWFIT_INLINE void fold_at(const T* values, Index stride, Index runs, T* low, T* high, T* gap) {
  V least, most, missing, value;
  __builtin_memcpy(&least, low, sizeof(V));
  __builtin_memcpy(&most, high, sizeof(V));
  __builtin_memcpy(&missing, gap, sizeof(V));
  for (Index run = 0; run < runs; ++run) {
    __builtin_memcpy(&value, values + run * stride, sizeof(V));
    least = min(value, least);
    most = max(value, most);
    missing = value == value ? missing : value;  // NOLINT(misc-redundant-expression)
  }
  __builtin_memcpy(low, &least, sizeof(V));
  __builtin_memcpy(high, &most, sizeof(V));
  __builtin_memcpy(gap, &missing, sizeof(V));
}

template <class T>
void fold(const T* values, Index length, Index stride, Index runs, T* low, T* high, T* gap) {
  for (Index first = 0; first < runs; first += kRunsAtOnce) {
    const T* from = values + first * stride;
    const Index count = min(kRunsAtOnce, runs - first);
    Index i = 0;
    for (; i + kLanes<T> <= length; i += kLanes<T>) {
      fold_at<Vec<T>>(from + i, stride, count, low + i, high + i, gap + i);
    }
    for (; i < length; ++i) fold_at<T>(from + i, stride, count, low + i, high + i, gap + i);
  }
}

}  // namespace

const ExtremeKernels ExtremeKernels::FEWFIT_ISA = {{fold<float>}, {fold<double>}};

}  // namespace fewfit::kernels
