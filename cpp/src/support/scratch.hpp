// Large working buffers. They are not cleared, so their pages are first touched by the threads
// that fill them.
#pragma once

#include <cstddef>
#include <memory>
#include <new>

#include "fewfit/common.hpp"

#ifdef __linux__
#include <sys/mman.h>
#endif

namespace fewfit {

template <class T>
class Scratch {
 public:
  Scratch() = default;
  explicit Scratch(Index count) {
    constexpr std::size_t kHugePage = std::size_t{1} << 21;
    const std::size_t bytes = count * sizeof(T);
    const std::align_val_t alignment{bytes >= 2 * kHugePage ? kHugePage : 64};
    data_ = {static_cast<T*>(::operator new(bytes, alignment)), Release{alignment}};
#ifdef __linux__
    // Faults on small pages cost more than filling them does.
    if (bytes >= 2 * kHugePage) madvise(data_.get(), bytes, MADV_HUGEPAGE);
#endif
  }

  T* data() const { return data_.get(); }

 private:
  struct Release {
    std::align_val_t alignment;
    void operator()(T* data) const { ::operator delete(data, alignment); }
  };

  std::unique_ptr<T, Release> data_{nullptr, Release{}};
};

}  // namespace fewfit
