// Buffers that the kernels can read a whole vector at a time.
#pragma once

#include <cstddef>
#include <new>
#include <vector>

#include "fewfit/common.hpp"

namespace fewfit {

template <class T>
struct CacheLineAllocator {
  using value_type = T;
  static constexpr std::align_val_t kAlignment{64};

  CacheLineAllocator() = default;
  template <class U>
  CacheLineAllocator(const CacheLineAllocator<U>& /*other*/) {}

  T* allocate(std::size_t count) {
    return static_cast<T*>(::operator new(count * sizeof(T), kAlignment));
  }
  void deallocate(T* data, std::size_t /*count*/) { ::operator delete(data, kAlignment); }
  bool operator==(const CacheLineAllocator& /*other*/) const { return true; }
  bool operator!=(const CacheLineAllocator& /*other*/) const { return false; }
};

template <class T>
using AlignedVector = std::vector<T, CacheLineAllocator<T>>;

// The most elements in one vector on any instruction set: 16 floats.
constexpr Index kMaxLanes = 16;

constexpr Index divide_up(Index count, Index size) { return (count + size - 1) / size; }
// The length at which kernels need no loop for a remainder.
constexpr Index padded(Index count) { return divide_up(count, kMaxLanes) * kMaxLanes; }

}  // namespace fewfit
