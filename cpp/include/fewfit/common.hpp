// What every method's API is made of: views of the caller's data, and control of a running call.
// Bad arguments throw std::invalid_argument.
#pragma once

#include <cstddef>
#include <functional>
#include <stdexcept>
#include <vector>

namespace fewfit {

using Index = std::ptrdiff_t;

// A read-only view of contiguous values. Where an argument is optional, empty means "not given".
template <class T>
class Span {
 public:
  Span() = default;
  Span(const T* data, Index size) : data_(data), size_(size) {}
  template <class Allocator>
  Span(const std::vector<T, Allocator>& values) : data_(values.data()), size_(values.size()) {}

  const T* data() const { return data_; }
  Index size() const { return size_; }
  bool empty() const { return size_ == 0; }
  const T& operator[](Index i) const { return data_[i]; }
  const T* begin() const { return data_; }
  const T* end() const { return data_ + size_; }

 private:
  const T* data_ = nullptr;
  Index size_ = 0;
};

// A read-only view of a matrix in any memory order. Strides count elements.
template <class T>
struct MatrixView {
  const T* data = nullptr;
  Index rows = 0;
  Index cols = 0;
  Index row_stride = 0;
  Index col_stride = 0;

  const T& operator()(Index row, Index col) const {
    return data[row * row_stride + col * col_stride];
  }
};

template <class T>
MatrixView<T> row_major(const T* data, Index rows, Index cols) {
  return {data, rows, cols, cols, 1};
}

template <class T>
MatrixView<T> column_major(const T* data, Index rows, Index cols) {
  return {data, rows, cols, 1, rows};
}

// How a call runs. Results never depend on it.
struct Execution {
  // 0 uses every core. No thread outlives the call.
  int threads = 0;
  // Called on the calling thread, about 20 times a second, with the share of the work done.
  // Returning false ends the call with Cancelled.
  std::function<bool(double)> on_progress;
};

struct Cancelled : std::runtime_error {
  Cancelled() : std::runtime_error("cancelled") {}
};

// The kernels in use: "baseline" (SSE2 or NEON), "avx2" or "avx512". The environment variable
// FEWFIT_ISA names the widest that may be chosen.
const char* instruction_set();

}  // namespace fewfit
