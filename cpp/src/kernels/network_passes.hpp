// The forward and backward passes through a GMDH network, for the kernels that run one.
#pragma once

#include <type_traits>

#include "gmdh/network/node_math.hpp"
#include "kernels/network.hpp"
#include "kernels/vector_math.hpp"

#ifdef __AVX2__
#include <immintrin.h>
#endif

namespace fewfit::kernels {
namespace {

using gmdh::kPlaces;
using gmdh::kTerms;
using gmdh::kWeight;

// For x of at least 1. The processor's estimate, corrected to the type's last digits or so, is
// faster than a root and a division.
template <class T>
FEWFIT_INLINE Vec<T> inverse_root(Vec<T> x) {
#ifdef __AVX2__
  if constexpr (sizeof(T) == sizeof(float)) {
#ifdef __AVX512F__
    const Vec<T> estimate = _mm512_maskz_rsqrt14_ps(0xffff, x);
#else
    const Vec<T> estimate = _mm256_rsqrt_ps(x);
#endif
    return estimate * (1.5F - (0.5F * x) * (estimate * estimate));
  }
#endif
#ifdef __AVX512F__
  if constexpr (sizeof(T) == sizeof(double)) {
    const Vec<T> estimate = _mm512_maskz_rsqrt14_pd(0xff, x);
    const Vec<T> error = 1 - (x * estimate) * estimate;
    return estimate + (estimate * error) * (0.5 + error * (0.375 + error * 0.3125));
  }
#endif
  return 1 / root<T>(x);
}

template <class T>
struct Coefficients {
  explicit Coefficients(const gmdh::Node& node) : side(broadcast(static_cast<T>(node.kink))) {
    for (int term = 0; term < kTerms; ++term) a[term] = broadcast(static_cast<T>(node.a[term]));
  }
  Vec<T> a[kTerms], side;
};

// Calls body(has_kink) with a constant, so that the loops of ordinary nodes do not test for one.
template <class Body>
FEWFIT_INLINE void by_kink(const gmdh::Node& node, const Body& body) {
  node.kink == gmdh::Kink::none ? body(std::false_type{}) : body(std::true_type{});
}

template <class T, bool KeepsSlopes>
FEWFIT_INLINE void forward(const Graph& graph, T* values, T* slopes, Index stride, Index rows,
                           T* output) {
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
    by_kink(node, [&](auto has_kink) {
      for (Index row = 0; row < rows; row += kLanes<T>) {
        const Vec<T> t = has_kink ? gmdh::kinked(c.a, c.side, load(p + row), load(q + row))
                                  : gmdh::polynomial(c.a, load(p + row), load(q + row));
        Vec<T> value, slope;
        if (smooth) {
          const Vec<T> shrink = inverse_root<T>(one + T{gmdh::kSoftness} * t * t);
          value = t * shrink;
          slope = shrink * shrink * shrink;
        } else {
          value = max(low, min(t, high));
          slope = value == t ? one : Vec<T>{};
        }
        store(z + row, value);
        store(output + row, load(output + row) + weight * value);
        if constexpr (KeepsSlopes) store(slopes + k * stride + row, slope);
      }
    });
  }
}

// Carries `seed`, a factor on each row's output, back through the network. For each slot from the
// last, it asks visit(slot) for a sink, which gets each vector of rows' derivatives by place.
// `adjoints` gets a column for each node, and `by_input`, if not null, one for each input.
template <class T, class Visit>
FEWFIT_INLINE void backward(const Graph& graph, const T* values, const T* slopes, const T* seed,
                            Index stride, Index rows, T* adjoints, T* by_input,
                            const Visit& visit) {
  for (Index i = 0; i < graph.input_count && by_input != nullptr; ++i) {
    const T weight = graph.inputs[i].weight;
    for (Index row = 0; row < rows; row += kLanes<T>) {
      store(by_input + i * stride + row, weight * load(seed + row));
    }
  }
  for (Index k = 0; k < graph.node_count; ++k) {
    const T weight = graph.nodes[k].weight;
    for (Index row = 0; row < rows; row += kLanes<T>) {
      store(adjoints + k * stride + row, weight * load(seed + row));
    }
  }
  const auto adjoint_of = [&](Index slot) {
    if (slot >= graph.input_count) return adjoints + (slot - graph.input_count) * stride;
    return by_input == nullptr ? nullptr : by_input + slot * stride;
  };
  for (Index slot = graph.input_count + graph.node_count - 1; slot >= graph.input_count; --slot) {
    const Index k = slot - graph.input_count;
    const gmdh::Node& node = graph.nodes[k];
    const Coefficients<T> c(node);
    const T* ps = values + node.p * stride;
    const T* qs = values + node.q * stride;
    T* to_p = adjoint_of(node.p);
    T* to_q = adjoint_of(node.q);
    by_kink(node, [&](auto has_kink) {
      auto sink = visit(slot);
      for (Index row = 0; row < rows; row += kLanes<T>) {
        const Vec<T> p = load(ps + row);
        const Vec<T> q = load(qs + row);
        const Vec<T> adjoint = load(adjoints + k * stride + row) * load(slopes + k * stride + row);
        Vec<T> terms[kTerms];
        gmdh::scaled_terms(adjoint, p, q, terms);
        Vec<T> through_p = adjoint, through_q = adjoint;
        if (has_kink) {
          through_p = gmdh::takes_p(c.a, c.side, p, q) ? adjoint : Vec<T>{};
          through_q -= through_p;
          gmdh::kinked_terms(through_p, through_q, p, q, terms);
        }
        FEWFIT_UNROLL for (int term = 0; term < kTerms; ++term) sink.take(term, row, terms[term]);
        sink.take(kWeight, row, load(seed + row) * load(values + slot * stride + row));
        if (to_p != nullptr)
          store(to_p + row, load(to_p + row) + through_p * gmdh::slope_by_p(c.a, p, q));
        if (to_q != nullptr)
          store(to_q + row, load(to_q + row) + through_q * gmdh::slope_by_q(c.a, p, q));
      }
      sink.close(0);
    });
  }
  for (Index slot = graph.input_count - 1; slot >= 0; --slot) {
    auto sink = visit(slot);
    for (Index row = 0; row < rows; row += kLanes<T>) {
      sink.take(kWeight, row, load(seed + row) * load(values + slot * stride + row));
    }
    sink.close(kWeight);
  }
}

template <class T>
struct ColumnSink {
  T* columns[kPlaces] = {};

  FEWFIT_INLINE void take(int place, Index row, Vec<T> value) {
    if (columns[place] != nullptr) store(columns[place] + row, value);
  }
  void close(int /*first_place*/) {}
};

// For `backward`: writes the derivative by free[i] to column i of `out`, for each i but the bias's
// 0.
template <class T>
FEWFIT_INLINE auto into_columns(const Index* free, Index& next, T* out, Index stride) {
  return [=, &next](Index slot) {
    ColumnSink<T> sink;
    for (; next > 0 && free[next] / kPlaces == slot; --next) {
      sink.columns[free[next] % kPlaces] = out + next * stride;
    }
    return sink;
  };
}

// An input's value where its column, already clamped, is x.
FEWFIT_INLINE Doubles scaled(const gmdh::Input& input, Doubles x, double inverse_spread) {
  const Doubles t = (x - input.centre) * inverse_spread;
  return input.compressed ? inverse_sinh(t) : t;
}

}  // namespace
}  // namespace fewfit::kernels
