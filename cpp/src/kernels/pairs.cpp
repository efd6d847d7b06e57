#include "kernels/pairs.hpp"

#include "kernels/vector_math.hpp"

namespace fewfit::kernels {
namespace {

// Columns p that share one pass over a panel of q: seven accumulators each.
constexpr int kGroup = kRegisters == 32 ? 3 : 1;

template <class T>
void add_column_sums(Columns<T> columns, const T* weights, const T* residual, Index rows,
                     double* out, Index out_stride) {
  for (Index j = 0; j < columns.count; ++j) {
    Vec<T> sums[kColumnSums] = {};
    for (Index row = 0; row < rows; row += kLanes<T>) {
      const Vec<T> p = load(columns.data + j * columns.stride + row);
      const Vec<T> square = p * p;
      const Vec<T> weighted_square = load(weights + row) * square;
      sums[0] += load(weights + row) * p;
      sums[1] += weighted_square;
      sums[2] += weighted_square * p;
      sums[3] += weighted_square * square;
      sums[4] += load(residual + row) * p;
      sums[5] += load(residual + row) * square;
    }
    for (int sum = 0; sum < kColumnSums; ++sum) out[sum * out_stride + j] += total<T>(sums[sum]);
  }
}

// w·p, w·p², w·p³ and w·y·p for each column, each kPairRows long.
template <class T>
void prepare_factors(Columns<T> p, const T* weights, const T* residual, Index rows, T* factors) {
  for (Index i = 0; i < p.count + kGroup - 1; ++i) {
    const T* column = p.data + min(i, p.count - 1) * p.stride;
    T* out = factors + 4 * i * kPairRows;
    for (Index row = 0; row < rows; row += kLanes<T>) {
      const Vec<T> value = load(column + row);
      const Vec<T> weighted = load(weights + row) * value;
      store(out + row, weighted);
      store(out + kPairRows + row, weighted * value);
      store(out + 2 * kPairRows + row, weighted * value * value);
      store(out + 3 * kPairRows + row, load(residual + row) * value);
    }
  }
}

// q, q² and q³ for a vector's width of columns, row by row.
template <class T>
void prepare_panel(Columns<T> q, Index first, Index rows, T* panel) {
  const T* columns[kLanes<T>];
  for (int lane = 0; lane < kLanes<T>; ++lane) {
    columns[lane] = q.data + min(first + lane, q.count - 1) * q.stride;
  }
  for (Index row = 0; row < rows; ++row, panel += 3 * kLanes<T>) {
    Vec<T> value;
    FEWFIT_UNROLL for (int lane = 0; lane < kLanes<T>; ++lane) value[lane] = columns[lane][row];
    store(panel, value);
    store(panel + kLanes<T>, value * value);
    store(panel + 2 * kLanes<T>, value * value * value);
  }
}

template <class T>
void add_group(const T* factors, Index members, const T* panel, Index rows, double* out,
               Index out_stride) {
  Vec<T> sums[kGroup][kPairSums] = {};
  for (Index row = 0; row < rows; ++row, panel += 3 * kLanes<T>) {
    const Vec<T> q = load(panel);
    const Vec<T> q2 = load(panel + kLanes<T>);
    const Vec<T> q3 = load(panel + 2 * kLanes<T>);
    FEWFIT_UNROLL for (int i = 0; i < kGroup; ++i) {
      const T* p = factors + 4 * i * kPairRows + row;
      sums[i][0] += p[0] * q;
      sums[i][1] += p[kPairRows] * q;
      sums[i][2] += p[0] * q2;
      sums[i][3] += p[kPairRows] * q2;
      sums[i][4] += p[2 * kPairRows] * q;
      sums[i][5] += p[0] * q3;
      sums[i][6] += p[3 * kPairRows] * q;
    }
  }
  FEWFIT_UNROLL for (int i = 0; i < kGroup; ++i) {
    if (i >= members) break;
    FEWFIT_UNROLL for (int sum = 0; sum < kPairSums; ++sum) {
      T lanes[kLanes<T>];
      store(lanes, sums[i][sum]);
      double* to = out + (i * kPairSums + sum) * out_stride;
      FEWFIT_UNROLL for (int lane = 0; lane < kLanes<T>; lane += kLanes<double>) {
        store(to + lane, load(to + lane) + load_wide(lanes + lane));
      }
    }
  }
}

template <class T>
void add_pair_sums(Columns<T> p, Columns<T> q, Index lead, const T* weights, const T* residual,
                   Index rows, T* scratch, double* out, Index out_stride) {
  T* panel = scratch;
  T* factors = scratch + 3 * kLanes<T> * kPairRows;
  for (Index start = 0; start < rows; start += kPairRows) {
    const Index length = min(kPairRows, rows - start);
    prepare_factors<T>({p.data + start, p.count, p.stride}, weights + start, residual + start,
                       length, factors);
    for (Index j = 0; j < q.count; j += kLanes<T>) {
      prepare_panel<T>({q.data + start, q.count, q.stride}, j, length, panel);
      const Index partners = min(p.count, min(j + kLanes<T>, q.count) - 1 + lead);
      for (Index i = 0; i < partners; i += kGroup) {
        add_group(factors + 4 * i * kPairRows, p.count - i, panel, length,
                  out + i * kPairSums * out_stride + j, out_stride);
      }
    }
  }
}

double spin_multiply_adds(Index rounds) {
  constexpr int kChains = 12;
  Doubles chains[kChains];
  for (int i = 0; i < kChains; ++i) chains[i] = broadcast<double>(i + 2);
  const Doubles factor = broadcast(1 - 1.0 / rounds);
  for (Index round = 0; round < rounds; ++round) {
    FEWFIT_UNROLL for (int i = 0; i < kChains; ++i) chains[i] = chains[i] * factor + factor;
  }
  for (int i = 1; i < kChains; ++i) chains[0] += chains[i];
  // The answer depends on the chains, so that the compiler must compute them.
  return total<double>(chains[0]) > 0 ? 1.0 * rounds * kChains * kLanes<double> : 0;
}

}  // namespace

const PairKernels PairKernels::FEWFIT_ISA = {{add_column_sums<float>, add_pair_sums<float>},
                                             {add_column_sums<double>, add_pair_sums<double>},
                                             kernels::spin_multiply_adds};

}  // namespace fewfit::kernels
