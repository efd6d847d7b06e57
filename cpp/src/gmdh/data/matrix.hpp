// The caller's matrix in either precision, read in place.
#pragma once

#include <variant>

#include "fewfit/common.hpp"

namespace fewfit::gmdh {

struct Matrix {
  template <class T>
  Matrix(MatrixView<T> given) : view(given), rows(given.rows), cols(given.cols) {}

  double operator()(Index row, Index col) const {
    return std::visit([&](const auto& x) -> double { return x(row, col); }, view);
  }

  std::variant<MatrixView<double>, MatrixView<float>> view;
  Index rows, cols;
};

}  // namespace fewfit::gmdh
