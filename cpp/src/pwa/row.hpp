// A checked model on one row, which is anything that has operator[].
#pragma once

#include "fewfit/pwa.hpp"

namespace fewfit::pwa {

template <class Row>
double affine(const double* coefficients, Index features, const Row& x) {
  double sum = coefficients[features];
  for (Index j = 0; j < features; ++j) sum += coefficients[j] * x[j];
  return sum;
}

template <class Row>
Index mode_of(const Model& model, const Row& x) {
  const Index width = model.features + 1, size = model.scores.size();
  if (size == width) return 0;
  Index best = 0;
  double top = affine(model.scores.data(), model.features, x);
  for (Index k = 1; k * width < size; ++k) {
    const double score = affine(&model.scores[k * width], model.features, x);
    best = score > top ? k : best;
    top = score > top ? score : top;
  }
  return best;
}

inline const double* equation_of(const Model& model, Index mode) {
  return &model.equations[mode * (model.features + 1)];
}

}  // namespace fewfit::pwa
