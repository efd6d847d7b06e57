// Elementary functions on whole vectors, to within a few units in the last place.
#pragma once

#include "kernels/simd.hpp"

namespace fewfit::kernels {
namespace {

using Doubles = Vec<double>;
using Bits = Vec<std::int64_t>;

constexpr double kLn2 = 0.6931471805599453;
// Adding this leaves a small whole number in the low bits of a double.
constexpr double kShifter = 0x1.8p52;

template <class T>
FEWFIT_INLINE Vec<T> root(Vec<T> x) {
  FEWFIT_UNROLL for (int lane = 0; lane < kLanes<T>; ++lane) {
    if constexpr (sizeof(T) == sizeof(float)) {
      x[lane] = __builtin_sqrtf(x[lane]);
    } else {
      x[lane] = __builtin_sqrt(x[lane]);
    }
  }
  return x;
}

// kLanes<double> values of either precision, as doubles.
template <class T>
FEWFIT_INLINE Doubles load_wide(const T* from) {
  Vec<T, kLanes<double> * sizeof(T)> values;
  __builtin_memcpy(&values, from, sizeof values);
  return __builtin_convertvector(values, Doubles);
}

template <class T>
FEWFIT_INLINE void store_narrow(T* to, Doubles wide) {
  const auto values = __builtin_convertvector(wide, Vec<T, kLanes<double> * sizeof(T)>);
  __builtin_memcpy(to, &values, sizeof values);
}

// For x from −700 to 700.
FEWFIT_INLINE Doubles exponential(Doubles x) {
  const Doubles shifted = x * (1 / kLn2) + kShifter;
  const Doubles rest = x - (shifted - kShifter) * kLn2;
  Doubles series = broadcast(1.0);
  FEWFIT_UNROLL for (int k = 12; k > 0; --k) series = 1 + series * (rest * (1.0 / k));
  return (Doubles)((Bits)series + ((Bits)shifted << 52));
}

// For positive, normal x. With x = m · 2^e and m near 1, log m = 2 · atanh((m − 1) / (m + 1)).
FEWFIT_INLINE Doubles logarithm(Doubles x) {
  const Bits exponent = ((Bits)x - (Bits)broadcast(0.7071067811865476)) >> 52;
  const Doubles m = (Doubles)((Bits)x - (exponent << 52));
  const Doubles s = (m - 1) / (m + 1);
  Doubles series = {};
  FEWFIT_UNROLL for (int k = 21; k > 0; k -= 2) series = series * (s * s) + 2.0 / k;
  return series * s + ((Doubles)(exponent + (Bits)broadcast(kShifter)) - kShifter) * kLn2;
}

FEWFIT_INLINE Doubles inverse_sinh(Doubles x) {
  const Doubles size = max(x, -x);
  const Doubles hypotenuse = size < 1e100 ? root<double>(1 + size * size) : size;
  const Doubles value = logarithm(size + hypotenuse);
  return x < 0 ? -value : value;
}

}  // namespace
}  // namespace fewfit::kernels
