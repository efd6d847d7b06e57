#include "kernels/distances.hpp"

#include "kernels/simd.hpp"

namespace fewfit::kernels {
namespace {

constexpr int kWidth = kLanes<double>;
// Rows taken together, to share loads and to hide the latency of each one's sum.
constexpr int kBatch = 4;
// Listed rows are scattered, so the processor cannot foresee them.
constexpr int kPrefetchRows = 16;
constexpr int kPrefetchLines = 8;

template <class T>
FEWFIT_INLINE Vec<double> widen(const T* from) {
  Vec<T, kWidth * sizeof(T)> narrow;
  __builtin_memcpy(&narrow, from, sizeof narrow);
  return __builtin_convertvector(narrow, Vec<double>);
}

template <class T>
FEWFIT_INLINE const T* fetch(const RowList<T>& rows, Index i) {
  const T* ahead = rows.data + rows.ids[min(i + kPrefetchRows, rows.count - 1)] * rows.stride;
  constexpr Index kLine = 64 / sizeof(T);
  for (Index j = 0; j < min(rows.cols, kPrefetchLines * kLine); j += kLine)
    __builtin_prefetch(ahead + j);
  __builtin_prefetch(ahead + rows.cols - 1);
  return rows.data + rows.ids[min(i, rows.count - 1)] * rows.stride;
}

// Each row's differences from the origin, times `direction` or else times themselves. A short last
// batch repeats its last row, so equal rows always give equal results.
template <class T, bool kSquares>
FEWFIT_INLINE void inner(RowList<T> rows, const double* origin, const double* direction,
                         double* out) {
  for (Index i = 0; i < rows.count; i += kBatch) {
    const T* x[kBatch];
    FEWFIT_UNROLL for (int r = 0; r < kBatch; ++r) x[r] = fetch(rows, i + r);
    Vec<double> wide[kBatch] = {};
    Index j = 0;
    for (; j + kWidth <= rows.cols; j += kWidth) {
      FEWFIT_UNROLL for (int r = 0; r < kBatch; ++r) {
        const Vec<double> offset = widen(x[r] + j) - load(origin + j);
        wide[r] += offset * (kSquares ? offset : load(direction + j));
      }
    }
    double sums[kBatch];
    FEWFIT_UNROLL for (int r = 0; r < kBatch; ++r) sums[r] = total<double>(wide[r]);
    for (int left = 0; left < kWidth - 1 && j < rows.cols; ++left, ++j) {
      FEWFIT_UNROLL for (int r = 0; r < kBatch; ++r) {
        const double offset = x[r][j] - origin[j];
        sums[r] += offset * (kSquares ? offset : direction[j]);
      }
    }
    FEWFIT_UNROLL for (int r = 0; r < kBatch; ++r) out[min(i + r, rows.count - 1)] = sums[r];
  }
}

template <class T>
void project(RowList<T> rows, const double* origin, const double* direction, double* out) {
  inner<T, false>(rows, origin, direction, out);
}

template <class T>
void distances(RowList<T> rows, const double* origin, double* out) {
  inner<T, true>(rows, origin, origin, out);
}

template <class T>
void combine(RowList<T> rows, const double* origin, const double* factors, double* sum) {
  for (Index i = 0; i < rows.count; i += kBatch) {
    const T* x[kBatch];
    double factor[kBatch];
    FEWFIT_UNROLL for (int r = 0; r < kBatch; ++r) {
      x[r] = fetch(rows, i + r);
      factor[r] = i + r < rows.count ? factors[i + r] : 0;
    }
    Index j = 0;
    for (; j + kWidth <= rows.cols; j += kWidth) {
      Vec<double> part = {};
      FEWFIT_UNROLL for (int r = 0; r < kBatch; ++r) {
        part += factor[r] * (widen(x[r] + j) - load(origin + j));
      }
      store(sum + j, load(sum + j) + part);
    }
    for (int left = 0; left < kWidth - 1 && j < rows.cols; ++left, ++j) {
      double part = 0;
      FEWFIT_UNROLL for (int r = 0; r < kBatch; ++r) part += factor[r] * (x[r][j] - origin[j]);
      sum[j] += part;
    }
  }
}

template <class T>
void tally(RowList<T> rows, const std::int32_t* labels, const double* weights,
           const double* origins, double* sums, double* out) {
  for (Index i = 0; i < rows.count; ++i) {
    const T* x = fetch(rows, i);
    const double* origin = origins + labels[i] * rows.cols;
    double* sum = sums + labels[i] * rows.cols;
    const double weight = weights[i];
    Vec<double> wide = {};
    Index j = 0;
    for (; j + kWidth <= rows.cols; j += kWidth) {
      const Vec<double> offset = widen(x + j) - load(origin + j);
      store(sum + j, load(sum + j) + weight * offset);
      wide += offset * offset;
    }
    double square = total<double>(wide);
    for (int left = 0; left < kWidth - 1 && j < rows.cols; ++left, ++j) {
      const double offset = x[j] - origin[j];
      sum[j] += weight * offset;
      square += offset * offset;
    }
    out[i] = square;
  }
}

// Fills `length` rows, repeating the last of the list.
template <class T, class Out>
FEWFIT_INLINE void to_columns(RowList<T> rows, Index length, const double* origin, double scale,
                              Out* out, Index stride) {
  for (Index i = 0; i < length; i += kBatch) {
    const T* x[kBatch];
    FEWFIT_UNROLL for (int r = 0; r < kBatch; ++r) x[r] = fetch(rows, i + r);
    for (Index j = 0; j < rows.cols; ++j) {
      const Vec<double, kBatch * sizeof(double)> values = {x[0][j], x[1][j], x[2][j], x[3][j]};
      const auto result =
          __builtin_convertvector((values - origin[j]) * scale, Vec<Out, kBatch * sizeof(Out)>);
      __builtin_memcpy(out + j * stride + i, &result, sizeof result);
    }
  }
}

template <class T>
void transpose(RowList<T> rows, const double* origin, double* out, Index stride) {
  to_columns(rows, rows.count, origin, 1, out, stride);
}

template <class T>
void pack(RowList<T> rows, const double* origin, double scale, float* tile) {
  to_columns(rows, kTileRows, origin, scale, tile, kTileRows);
  for (Index i = 0; i < kTileRows; i += kLanes<float>) {
    Vec<float> squares = {};
    for (Index j = 0; j < rows.cols; ++j) {
      const Vec<float> values = load(tile + j * kTileRows + i);
      squares += values * values;
    }
    store(tile + rows.cols * kTileRows + i, squares);
  }
}

// Compares ‖c‖² − 2·x·c, in which a row's own length is left out.
void nearest(const float* tile, TileCenters centers, std::int32_t* labels, float* leads) {
  constexpr int kDepth = kRegisters == 32 ? 4 : 2;
  constexpr int kStep = kLanes<float>;
  using Floats = Vec<float>;
  using Labels = Vec<std::int32_t>;

  for (Index row = 0; row < kTileRows; row += kDepth * kStep) {
    Floats best[kDepth];
    Floats second[kDepth];
    Labels label[kDepth] = {};
    Labels center = {};
    FEWFIT_UNROLL for (int r = 0; r < kDepth; ++r) {
      best[r] = second[r] = broadcast(__builtin_inff());
    }
    for (Index first = 0; first < centers.count; first += kCenterGroup) {
      Floats scores[kCenterGroup][kDepth];
      FEWFIT_UNROLL for (int c = 0; c < kCenterGroup; ++c) {
        FEWFIT_UNROLL for (int r = 0; r < kDepth; ++r) {
          scores[c][r] = broadcast(centers.squares[first + c]);
        }
      }
      const float* group = centers.doubled + first * centers.cols;
      for (Index j = 0; j < centers.cols; ++j) {
        Floats x[kDepth];
        FEWFIT_UNROLL for (int r = 0; r < kDepth; ++r) {
          x[r] = load(tile + j * kTileRows + row + r * kStep);
        }
        FEWFIT_UNROLL for (int c = 0; c < kCenterGroup; ++c) {
          const float value = group[j * kCenterGroup + c];
          FEWFIT_UNROLL for (int r = 0; r < kDepth; ++r) scores[c][r] += x[r] * value;
        }
      }
      FEWFIT_UNROLL for (int c = 0; c < kCenterGroup; ++c) {
        FEWFIT_UNROLL for (int r = 0; r < kDepth; ++r) {
          const Floats score = scores[c][r];
          second[r] = min(second[r], max(best[r], score));
          label[r] = best[r] <= score ? label[r] : center;
          best[r] = min(score, best[r]);
        }
        center += 1;
      }
    }
    FEWFIT_UNROLL for (int r = 0; r < kDepth; ++r) {
      const Floats square = load(tile + centers.cols * kTileRows + row + r * kStep);
      // A centre at squared distance D has ‖c‖² ≤ 2‖x‖² + 2D, which bounds each score's error by
      // rounding · (5‖x‖² + 4D). The constant covers underflow; overflow fails the comparison.
      const Floats doubt = centers.rounding * (18 * square + 8 * second[r]) + 1e-30F;
      const auto certain = second[r] - best[r] > doubt;
      store(labels + row + r * kStep, certain ? label[r] : broadcast(-1));
      if (leads == nullptr) continue;
      const Floats lead = (second[r] + square - doubt) / (best[r] + square + doubt);
      store(leads + row + r * kStep, certain ? lead : Floats{});
    }
  }
}

void sparse_products(const double* values, const std::int32_t* columns, Index entries,
                     const double* centers, Index count, double* out) {
  constexpr int kDepth = kSparseCenterGroup / kWidth;
  for (Index first = 0; first < count; first += kSparseCenterGroup) {
    Vec<double> sums[kDepth] = {};
    for (Index e = 0; e < entries; ++e) {
      const double* group = centers + columns[e] * count + first;
      FEWFIT_UNROLL for (int d = 0; d < kDepth; ++d) sums[d] +=
          values[e] * load(group + d * kWidth);
    }
    FEWFIT_UNROLL for (int d = 0; d < kDepth; ++d) store(out + first + d * kWidth, sums[d]);
  }
}

template <class T>
constexpr RowPasses<T> kPasses = {project<T>, combine<T>,   distances<T>,
                                  tally<T>,   transpose<T>, pack<T>};

}  // namespace

const RowKernels RowKernels::FEWFIT_ISA = {kPasses<float>, kPasses<double>, kernels::nearest,
                                           kernels::sparse_products};

}  // namespace fewfit::kernels
