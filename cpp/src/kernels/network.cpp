#include "kernels/network.hpp"

#include "gmdh/node_math.hpp"
#include "kernels/vector_math.hpp"

namespace fewfit::kernels {
namespace {

using gmdh::kPlaces;
using gmdh::kTerms;
using gmdh::kWeight;

template <class T>
void convert(const double* from, T* to, Index rows) {
  for (Index row = 0; row < rows; row += kLanes<double>) store_narrow(to + row, load(from + row));
}

template <class T>
struct Coefficients {
  explicit Coefficients(const gmdh::Node& node) {
    for (int term = 0; term < kTerms; ++term) a[term] = broadcast(static_cast<T>(node.a[term]));
  }
  Vec<T> a[kTerms];
};

template <class T>
void forward(const Graph& graph, T* values, T* slopes, Index stride, Index rows, T* output) {
  const Vec<T> one = broadcast(T{1});
  for (Index row = 0; row < rows; row += kLanes<T>) store(output + row, broadcast<T>(graph.bias));
  for (Index i = 0; i < graph.input_count; ++i) {
    const T weight = graph.inputs[i].weight;
    if (weight == 0) continue;
    for (Index row = 0; row < rows; row += kLanes<T>) {
      store(output + row, load(output + row) + weight * load(values + i * stride + row));
    }
  }
  for (Index k = 0; k < graph.node_count; ++k) {
    const gmdh::Node& node = graph.nodes[k];
    const Coefficients<T> c(node);
    const T* p = values + node.p * stride;
    const T* q = values + node.q * stride;
    T* z = values + (graph.input_count + k) * stride;
    const Vec<T> low = broadcast<T>(node.low);
    const Vec<T> high = broadcast<T>(node.high);
    const T weight = node.weight;
    const bool smooth = node.smooth;
    for (Index row = 0; row < rows; row += kLanes<T>) {
      const Vec<T> t = gmdh::polynomial(c.a, load(p + row), load(q + row));
      Vec<T> value, slope;
      if (smooth) {
        const Vec<T> shrink = one / root<T>(one + T{gmdh::kSoftness} * t * t);
        value = t * shrink;
        slope = shrink * shrink * shrink;
      } else {
        value = max(low, min(t, high));
        slope = value == t ? one : Vec<T>{};
      }
      store(z + row, value);
      store(output + row, load(output + row) + weight * value);
      if (slopes != nullptr) store(slopes + k * stride + row, slope);
    }
  }
}

template <class T>
double respond(const T* output, const double* y, const double* weights, Index rows, bool logistic,
               T* curvature, T* pull) {
  Doubles loss = {};
  for (Index row = 0; row < rows; row += kLanes<double>) {
    const Doubles weight = load(weights + row);
    const Doubles target = load(y + row);
    // Padding and excluded rows may overflow, and must not reach the sums.
    const Doubles f = weight > 0 ? load_wide(output + row) : Doubles{};
    if (logistic) {
      const Doubles odds = exponential(max(min(f, -f), broadcast(-50.0)));
      const Doubles likelier = 1 / (1 + odds);
      const Doubles probability = f > 0 ? likelier : odds * likelier;
      loss += 2 * weight * (max(f, Doubles{}) - target * f + logarithm(1 + odds));
      // The floor keeps a confidently wrong row from asking for an endless step.
      store_narrow(curvature + row, weight * max(odds * likelier * likelier, broadcast(1e-5)));
      store_narrow(pull + row, weight * (target - probability));
    } else {
      loss += weight * (target - f) * (target - f);
      store_narrow(curvature + row, weight);
      store_narrow(pull + row, weight * (target - f));
    }
  }
  return total<double>(loss);
}

template <class T>
void multiply(const T* a, const T* b, Index rows, T* out) {
  for (Index row = 0; row < rows; row += kLanes<T>) store(out + row, load(a + row) * load(b + row));
}

template <class T>
void jacobian(const Graph& graph, const Index* free, Index count, const T* values, const T* slopes,
              const T* curvature, const T* pull, Index stride, Index rows, T* adjoints, T* out) {
  // The bias comes first, and its column is the scale of every row.
  const T* scale = out;
  for (Index row = 0; row < rows; row += kLanes<T>) {
    const Vec<T> value = root<T>(load(curvature + row));
    store(out + row, value);
    store(out + count * stride + row, value > 0 ? load(pull + row) / value : Vec<T>{});
  }
  for (Index k = 0; k < graph.node_count; ++k) {
    const T weight = graph.nodes[k].weight;
    for (Index row = 0; row < rows; row += kLanes<T>) {
      store(adjoints + k * stride + row, weight * load(scale + row));
    }
  }
  Index next = count - 1;
  for (Index slot = graph.input_count + graph.node_count - 1; slot >= 0; --slot) {
    T* columns[kPlaces] = {};
    for (; next > 0 && free[next] / kPlaces == slot; --next) {
      columns[free[next] % kPlaces] = out + next * stride;
    }
    if (columns[kWeight] != nullptr) multiply(scale, values + slot * stride, rows, columns[kWeight]);
    const Index k = slot - graph.input_count;
    if (k < 0) continue;

    const gmdh::Node& node = graph.nodes[k];
    const Coefficients<T> c(node);
    const T* ps = values + node.p * stride;
    const T* qs = values + node.q * stride;
    T* to_p = node.p < graph.input_count ? nullptr : adjoints + (node.p - graph.input_count) * stride;
    T* to_q = node.q < graph.input_count ? nullptr : adjoints + (node.q - graph.input_count) * stride;
    for (Index row = 0; row < rows; row += kLanes<T>) {
      const Vec<T> p = load(ps + row);
      const Vec<T> q = load(qs + row);
      const Vec<T> adjoint = load(adjoints + k * stride + row) * load(slopes + k * stride + row);
      Vec<T> terms[kTerms];
      gmdh::scaled_terms(adjoint, p, q, terms);
      FEWFIT_UNROLL for (int term = 0; term < kTerms; ++term) {
        if (columns[term] != nullptr) store(columns[term] + row, terms[term]);
      }
      if (to_p != nullptr) store(to_p + row, load(to_p + row) + adjoint * gmdh::slope_by_p(c.a, p, q));
      if (to_q != nullptr) store(to_q + row, load(to_q + row) + adjoint * gmdh::slope_by_q(c.a, p, q));
    }
  }
}

void scale_input(const gmdh::Input& given, double* column, Index rows, double* beyond) {
  const gmdh::Input input = given;
  const double inverse = 1 / input.spread;
  const auto scaled = [&](Doubles x) {
    const Doubles t = (x - input.centre) * inverse;
    return input.compressed ? inverse_sinh(t) : t;
  };
  Doubles excess = {};
  for (Index row = 0; row < rows; row += kLanes<double>) {
    const Doubles x = load(column + row);
    excess = max(excess, max(input.low - x, x - input.high));
  }
  const bool continues = beyond != nullptr && input.trend != 0 && total<double>(excess) > 0;
  for (Index row = 0; row < rows; row += kLanes<double>) {
    const Doubles x = load(column + row);
    const Doubles value = scaled(max(broadcast(input.low), min(x, broadcast(input.high))));
    store(column + row, value);
    if (continues) {
      const Doubles past = (x < input.low || x > input.high) ? scaled(x) - value : Doubles{};
      store(beyond + row, load(beyond + row) + input.trend * past);
    }
  }
}

void widen_range(const double* column, const double* weights, Index rows, double* range) {
  Doubles low = broadcast(range[0]);
  Doubles high = broadcast(range[1]);
  for (Index row = 0; row < rows; row += kLanes<double>) {
    const auto counts = load(weights + row) > 0;
    low = counts ? min(load(column + row), low) : low;
    high = counts ? max(load(column + row), high) : high;
  }
  for (int lane = 0; lane < kLanes<double>; ++lane) {
    range[0] = min(range[0], low[lane]);
    range[1] = max(range[1], high[lane]);
  }
}

template <class T>
constexpr NetworkMath<T> kMath = {convert<T>, forward<T>, respond<T>, jacobian<T>};

}  // namespace

const NetworkKernels NetworkKernels::FEWFIT_ISA = {kMath<float>, kMath<double>,
                                                   kernels::scale_input, kernels::widen_range};

}  // namespace fewfit::kernels
