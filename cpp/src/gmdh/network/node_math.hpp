// A node's polynomial and its derivatives, for scalars and for the kernels' vectors alike.
#pragma once

namespace fewfit::gmdh {
// Unnamed, so that each instruction set keeps its own copy.
namespace {

// A smooth node is t / √(1 + kSoftness · t²), which levels off at ±2.
constexpr double kSoftness = 0.25;

template <class A, class V>
V polynomial(const A* a, V p, V q) {
  return a[0] + p * (a[1] + a[3] * q + a[4] * p) + q * (a[2] + a[5] * q);
}

template <class A, class V>
V slope_by_p(const A* a, V p, V q) {
  return a[1] + a[3] * q + (a[4] + a[4]) * p;
}

template <class A, class V>
V slope_by_q(const A* a, V p, V q) {
  return a[2] + a[3] * p + (a[5] + a[5]) * q;
}

// Whether a node with a kink takes its side in p. `side` is −1 for the lesser, or 1.
template <class A, class V>
auto takes_p(const A* a, V side, V p, V q) {
  return side * (a[0] + a[1] * p) > side * (a[2] * q);
}

template <class A, class V>
V kinked(const A* a, V side, V p, V q) {
  return takes_p(a, side, p, q) ? a[0] + a[1] * p : a[2] * q;
}

// The powers of p and q in each term.
constexpr int kPowerOfP[] = {0, 1, 0, 1, 2, 0};
constexpr int kPowerOfQ[] = {0, 0, 1, 1, 0, 2};

template <class V>
void scaled_terms(V scale, V p, V q, V* terms) {
  terms[0] = scale;
  terms[1] = scale * p;
  terms[2] = scale * q;
  terms[3] = terms[1] * q;
  terms[4] = terms[1] * p;
  terms[5] = terms[2] * q;
}

// The same for a node with a kink, where one of the two scales is 0.
template <class V>
void kinked_terms(V through_p, V through_q, V p, V q, V* terms) {
  terms[0] = through_p;
  terms[1] = through_p * p;
  terms[2] = through_q * q;
}

// Coefficients are numbered slot · kPlaces + place, where the places are a node's terms and then
// the slot's weight in the output. The bias is kBias.
constexpr int kWeight = 6;
constexpr int kPlaces = 7;
constexpr int kBias = -1;

}  // namespace
}  // namespace fewfit::gmdh
