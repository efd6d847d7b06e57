// What every register_<method>.cpp shares: NumPy arrays to views and back, and registration.
#pragma once

#include <pybind11/numpy.h>
#include <pybind11/pybind11.h>
#include <pybind11/stl.h>

#include <optional>
#include <utility>
#include <vector>

#include "fewfit/common.hpp"
#include "support/check.hpp"

namespace fewfit::bindings {

namespace py = pybind11;
using pybind11::literals::operator""_a;  // NOLINT(misc-unused-using-decls)

constexpr int kReadable = int{py::array::forcecast} | int{py::detail::npy_api::NPY_ARRAY_ALIGNED_};

// Any memory order, viewed without a copy. NumPy copies only a misaligned array or another type.
template <class T>
using Array = py::array_t<T, kReadable>;
template <class T>
using Contiguous = py::array_t<T, py::array::c_style | kReadable>;
using Weights = std::optional<Contiguous<double>>;

template <class T>
MatrixView<T> view(const Array<T>& array) {
  require(array.ndim() == 2, "expected a matrix, got ", array.ndim(), " dimensions");
  constexpr Index kSize = sizeof(T);
  return {array.data(), array.shape(0), array.shape(1), array.strides(0) / kSize,
          array.strides(1) / kSize};
}

template <class T>
Span<T> span(const Contiguous<T>& array) {
  return {array.data(), array.size()};
}

template <class T>
Span<T> span(const std::optional<Contiguous<T>>& array) {
  return array ? span(*array) : Span<T>();
}

// Hands the values to NumPy without a copy: row-major in `shape`, or flat if there is none.
template <class T>
py::array_t<T> to_array(std::vector<T> values, std::vector<Index> shape = {}) {
  if (shape.empty()) shape = {static_cast<Index>(values.size())};
  auto* owned = new std::vector<T>(std::move(values));
  const py::capsule owner(owned, [](void* held) { delete static_cast<std::vector<T>*>(held); });
  return py::array_t<T>(shape, owned->data(), owner);
}

template <class Call>
auto without_gil(const Call& call) {
  const py::gil_scoped_release released;
  return call();
}

// A static Submodule adds fewfit._core.<name>, filled by `define`.
struct Submodule {
  Submodule(const char* name, void (*define)(py::module_&)) noexcept
      : name(name), define(define), next(first) {
    first = this;
  }

  const char* name;
  void (*define)(py::module_&);
  const Submodule* next;
  static inline const Submodule* first = nullptr;
};

}  // namespace fewfit::bindings
