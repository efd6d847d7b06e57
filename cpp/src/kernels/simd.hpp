// Vectors as wide as the instruction set that this source is being compiled for.
//
// Only kernel sources include this. They keep everything but their table in an unnamed namespace,
// and call no inline function or template from elsewhere (no Eigen, std::min or std::vector): the
// linker keeps one copy of such code, and could hand the AVX one to a baseline caller.
#pragma once

#include <cstddef>
#include <cstdint>

namespace fewfit::kernels {
namespace {

#if defined(__AVX512F__)
constexpr int kVectorBytes = 64;
#elif defined(__AVX2__)
constexpr int kVectorBytes = 32;
#else
constexpr int kVectorBytes = 16;
#endif

#if defined(__AVX512F__) || defined(__aarch64__)
constexpr int kRegisters = 32;
#else
constexpr int kRegisters = 16;
#endif

template <class T, int Bytes>
struct VectorOf {
  typedef T type __attribute__((vector_size(Bytes)));
};

template <class T, int Bytes = kVectorBytes>
using Vec = typename VectorOf<T, Bytes>::type;

template <class T>
constexpr int kLanes = kVectorBytes / sizeof(T);

#define FEWFIT_INLINE inline __attribute__((always_inline))
#define FEWFIT_UNROLL _Pragma("GCC unroll 32")

template <class T>
FEWFIT_INLINE Vec<T> load(const T* from) {
  Vec<T> value;
  __builtin_memcpy(&value, from, sizeof value);
  return value;
}

template <class T>
FEWFIT_INLINE void store(T* to, Vec<T> value) {
  __builtin_memcpy(to, &value, sizeof value);
}

template <class T>
FEWFIT_INLINE Vec<T> broadcast(T value) {
  return value - Vec<T>{};
}

// These serve scalars too.
template <class V>
FEWFIT_INLINE V min(V a, V b) {
  return a < b ? a : b;
}

template <class V>
FEWFIT_INLINE V max(V a, V b) {
  return a > b ? a : b;
}

// Keeps the compiler from fusing a product into a sum, so that every instruction set rounds alike
// and breaks ties alike.
template <class V>
FEWFIT_INLINE V rounded(V value) {
#if defined(__AVX2__)
  asm("" : "+v"(value));
#elif defined(__aarch64__)
  asm("" : "+w"(value));
#endif
  return value;
}

// The sum of all lanes, by halves.
template <class T, int Bytes = kVectorBytes>
FEWFIT_INLINE T total(Vec<T, Bytes> value) {
  if constexpr (Bytes == 2 * sizeof(T)) {
    return value[0] + value[1];
  } else {
    Vec<T, Bytes / 2> halves[2];
    __builtin_memcpy(halves, &value, sizeof value);
    return total<T, Bytes / 2>(halves[0] + halves[1]);
  }
}

}  // namespace
}  // namespace fewfit::kernels
