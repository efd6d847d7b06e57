#include "kernels/network.hpp"

#include "kernels/network_passes.hpp"

namespace fewfit::kernels {
namespace {

template <class T>
void convert(const double* from, T* to, Index rows) {
  for (Index row = 0; row < rows; row += kLanes<double>) store_narrow(to + row, load(from + row));
}

template <class T>
void evaluate(const Graph& graph, T* values, T* slopes, Index stride, Index rows, T* output) {
  if (slopes == nullptr) return forward<T, false>(graph, values, nullptr, stride, rows, output);
  forward<T, true>(graph, values, slopes, stride, rows, output);
}

template <class T>
struct SumSink {
  double* out;
  Vec<T> sums[kPlaces] = {};

  FEWFIT_INLINE void take(int place, Index /*row*/, Vec<T> value) { sums[place] += value; }
  FEWFIT_INLINE void close(int first_place) {
    FEWFIT_UNROLL for (int place = first_place; place < kPlaces; ++place) out[place] +=
        total<T>(sums[place]);
  }
};

template <class T>
void jacobian(const Graph& graph, const Index* free, Index count, const T* values, const T* slopes,
              const T* curvature, const T* residual, Index stride, Index rows, T* adjoints,
              T* out) {
  // The bias comes first, and its column is the scale of every row.
  for (Index row = 0; row < rows; row += kLanes<T>) {
    const Vec<T> scale = root<T>(load(curvature + row));
    store(out + row, scale);
    store(out + count * stride + row, scale > 0 ? load(residual + row) / scale : Vec<T>{});
  }
  Index next = count - 1;
  backward<T>(graph, values, slopes, out, stride, rows, adjoints, nullptr,
              into_columns(free, next, out, stride));
}

template <class T>
void add_descent(const Graph& graph, const T* values, const T* slopes, const T* residual,
                 Index stride, Index rows, T* adjoints, double* out) {
  Vec<T> by_bias = {};
  for (Index row = 0; row < rows; row += kLanes<T>) by_bias += load(residual + row);
  out[0] += total<T>(by_bias);
  backward<T>(graph, values, slopes, residual, stride, rows, adjoints, nullptr,
              [&](Index slot) { return SumSink<T>{out + 1 + slot * kPlaces}; });
}

void scale_input(const gmdh::Input& given, double* column, Index rows, double* beyond) {
  const gmdh::Input input = given;
  const double inverse = 1 / input.spread;
  const bool continues = beyond != nullptr && input.trend != 0;
  for (Index row = 0; row < rows; row += kLanes<double>) {
    const Doubles x = load(column + row);
    const Doubles clamped = max(broadcast(input.low), min(x, broadcast(input.high)));
    store(column + row, scaled(input, clamped, inverse));
    if (continues)
      store(beyond + row, load(beyond + row) + input.trend * ((x - clamped) * inverse));
  }
}

void widen_range(const double* column, const double* weights, Index rows, double* range) {
  Doubles low = broadcast(range[0]);
  Doubles high = broadcast(range[1]);
  for (Index row = 0; row < rows; row += kLanes<double>) {
    const auto counts = load(weights + row) > 1e-3;
    low = counts ? min(load(column + row), low) : low;
    high = counts ? max(load(column + row), high) : high;
  }
  for (int lane = 0; lane < kLanes<double>; ++lane) {
    range[0] = min(range[0], low[lane]);
    range[1] = max(range[1], high[lane]);
  }
}

template <class T>
constexpr NetworkMath<T> kMath = {convert<T>, evaluate<T>, jacobian<T>, add_descent<T>};

}  // namespace

const NetworkKernels NetworkKernels::FEWFIT_ISA = {kMath<float>, kMath<double>,
                                                   kernels::scale_input, kernels::widen_range};

}  // namespace fewfit::kernels
