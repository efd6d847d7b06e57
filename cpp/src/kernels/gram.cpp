#include "kernels/gram.hpp"

#include "kernels/simd.hpp"

namespace fewfit::kernels {
namespace {

// A tile's accumulators and one row of its operands fill the registers.
constexpr int kTileA = 4;
constexpr int kTileB = kRegisters == 32 ? 6 : 3;

template <class T>
void add_tile(Columns<T> a, Index a_first, Columns<T> b, Index b_first, Index rows, double* out,
              Index out_stride) {
  // A tile that overhangs the edge repeats the last column and discards the result.
  const T* a_columns[kTileA];
  const T* b_columns[kTileB];
  for (int i = 0; i < kTileA; ++i) a_columns[i] = a.data + min(a_first + i, a.count - 1) * a.stride;
  for (int j = 0; j < kTileB; ++j) b_columns[j] = b.data + min(b_first + j, b.count - 1) * b.stride;

  Vec<T> sums[kTileA][kTileB] = {};
  for (Index row = 0; row < rows; row += kLanes<T>) {
    Vec<T> b_values[kTileB];
    FEWFIT_UNROLL for (int j = 0; j < kTileB; ++j) b_values[j] = load(b_columns[j] + row);
    FEWFIT_UNROLL for (int i = 0; i < kTileA; ++i) {
      const Vec<T> a_value = load(a_columns[i] + row);
      FEWFIT_UNROLL for (int j = 0; j < kTileB; ++j) sums[i][j] += a_value * b_values[j];
    }
  }
  FEWFIT_UNROLL for (int j = 0; j < kTileB; ++j) {
    FEWFIT_UNROLL for (int i = 0; i < kTileA; ++i) {
      if (a_first + i < a.count && b_first + j < b.count) {
        out[a_first + i + (b_first + j) * out_stride] += total<T>(sums[i][j]);
      }
    }
  }
}

// A panel of b stays in the second-level cache while all of a passes it.
constexpr Index kPanelColumns = 8 * kTileB;

template <class T>
void add_products(Columns<T> a, Columns<T> b, Index rows, double* out, Index out_stride) {
  for (Index first = 0; first < b.count; first += kPanelColumns) {
    for (Index i = 0; i < a.count; i += kTileA) {
      for (Index j = first; j < min(first + kPanelColumns, b.count); j += kTileB)
        add_tile(a, i, b, j, rows, out, out_stride);
    }
  }
}

template <class T>
void add_lower(Columns<T> a, Index rows, double* out, Index out_stride) {
  for (Index first = 0; first < a.count; first += kPanelColumns) {
    for (Index i = first; i < a.count; i += kTileA) {
      const Index end = min(first + kPanelColumns, min(i + kTileA, a.count));
      for (Index j = first; j < end; j += kTileB) add_tile(a, i, a, j, rows, out, out_stride);
    }
  }
}

// Takes the `done` finished columns out of `Width` columns from column `first` on, in the rows from
// `first` down.
template <int Width>
void eliminate(double* matrix, Index size, Index first, Index done_from, Index done) {
  constexpr int kDepth = 2;
  constexpr Index kStrip = kDepth * kLanes<double>;
  // The strips end at the last row, so the first may reach above the diagonal.
  Index row = size - (size - first + kStrip - 1) / kStrip * kStrip;
  for (Index above = first; row < 0 && above < row + kStrip; ++above) {
    double sums[Width] = {};
    for (Index k = done_from; k < done; ++k) {
      const double* column = matrix + k * size;
      FEWFIT_UNROLL for (int j = 0; j < Width; ++j) sums[j] += column[above] * column[first + j];
    }
    FEWFIT_UNROLL for (int j = 0; j < Width; ++j) matrix[(first + j) * size + above] -= sums[j];
  }
  for (row += row < 0 ? kStrip : 0; row < size; row += kStrip) {
    Vec<double> sums[Width][kDepth] = {};
    for (Index k = done_from; k < done; ++k) {
      const double* column = matrix + k * size;
      FEWFIT_UNROLL for (int d = 0; d < kDepth; ++d) {
        const Vec<double> values = load(column + row + d * kLanes<double>);
        FEWFIT_UNROLL for (int j = 0; j < Width; ++j) sums[j][d] += values * column[first + j];
      }
    }
    FEWFIT_UNROLL for (int j = 0; j < Width; ++j) {
      FEWFIT_UNROLL for (int d = 0; d < kDepth; ++d) {
        double* target = matrix + (first + j) * size + row + d * kLanes<double>;
        store(target, load(target) - sums[j][d]);
      }
    }
  }
}

// Left-looking, a panel of columns at a time. It may overwrite entries above the diagonal.
bool partial_cholesky(double* matrix, Index size, Index count) {
  constexpr int kPanel = 4;
  for (Index first = 0; first < size; first += kPanel) {
    const bool whole = first + kPanel <= size;
    if (whole) eliminate<kPanel>(matrix, size, first, 0, min(first, count));
    for (Index j = first; j < min(first + kPanel, size); ++j) {
      if (!whole || first < count) eliminate<1>(matrix, size, j, whole ? first : 0, min(j, count));
      if (j >= count) continue;
      double* column = matrix + j * size;
      if (!(column[j] > 0)) return false;
      const double scale = 1 / __builtin_sqrt(column[j]);
      for (Index row = j; row < size; ++row) column[row] *= scale;
    }
  }
  return true;
}

bool cholesky(double* matrix, Index size) { return partial_cholesky(matrix, size, size); }

void cholesky_solve(const double* factor, Index size, double* b) {
  // Several columns at a time, so that one pass over b serves them all.
  constexpr int kWidth = 4;
  const Index whole = size / kWidth * kWidth;
  const auto at = [&](Index row, Index j) { return factor + j * size + row; };
  for (Index first = 0; first < size; first += kWidth) {
    const Index end = min(first + kWidth, size);
    for (Index j = first; j < end; ++j) {
      b[j] /= *at(j, j);
      for (Index row = j + 1; row < end; ++row) b[row] -= b[j] * *at(row, j);
    }
    if (first == whole) break;
    const double known[kWidth] = {b[first], b[first + 1], b[first + 2], b[first + 3]};
    Index row = end;
    for (; row + kLanes<double> <= size; row += kLanes<double>) {
      Vec<double> rest = load(b + row);
      FEWFIT_UNROLL for (int j = 0; j < kWidth; ++j) rest -= known[j] * load(at(row, first + j));
      store(b + row, rest);
    }
    for (; row < size; ++row) {
      FEWFIT_UNROLL for (int j = 0; j < kWidth; ++j) b[row] -= known[j] * *at(row, first + j);
    }
  }
  for (Index first = whole; first >= 0; first -= kWidth) {
    const Index end = min(first + kWidth, size);
    Vec<double> sums[kWidth] = {};
    Index row = end;
    for (; row + kLanes<double> <= size; row += kLanes<double>) {
      FEWFIT_UNROLL for (int j = 0; j < kWidth; ++j) sums[j] +=
          load(b + row) * load(at(row, first + j));
    }
    for (Index j = end - 1; j >= first; --j) {
      double known = total<double>(sums[j - first]);
      for (Index i = row; i < size; ++i) known += *at(i, j) * b[i];
      for (Index i = j + 1; i < end; ++i) known += *at(i, j) * b[i];
      b[j] = (b[j] - known) / *at(j, j);
    }
  }
}

void add_multiples(const double* const* rows, const double* factors, Index count, Index size,
                   double* out) {
  constexpr int kWidth = 16, kVectors = kWidth / kLanes<double>;
  for (Index first = 0; first < size; first += kWidth) {
    Vec<double> sums[kVectors];
    __builtin_memcpy(sums, out + first, sizeof sums);
    for (Index k = 0; k < count; ++k) {
      FEWFIT_UNROLL for (int v = 0; v < kVectors; ++v) {
        sums[v] += rounded(factors[k] * load(rows[k] + first + v * kLanes<double>));
      }
    }
    __builtin_memcpy(out + first, sums, sizeof sums);
  }
}

}  // namespace

const GramKernels GramKernels::FEWFIT_ISA = {{add_products<float>, add_lower<float>},
                                             {add_products<double>, add_lower<double>},
                                             kernels::cholesky,
                                             kernels::partial_cholesky,
                                             kernels::cholesky_solve,
                                             kernels::add_multiples};

}  // namespace fewfit::kernels
