#include "support/covariance.hpp"

#include <cmath>

#include "support/linalg.hpp"

namespace fewfit {

double GramInverse::gain(const std::vector<double>& b) const {
  const Index size = b.size();
  double sum = 0;
  for (Index i = 0; i < size; ++i) {
    for (Index j = 0; j < size; ++j) sum += b[i] * matrix[i * size + j] * b[j];
  }
  return sum;
}

std::vector<double> GramInverse::covariance(double dispersion) const {
  const Index size = std::lround(std::sqrt(matrix.size()));
  std::vector<double> result = matrix;
  for (double& value : result) value *= dispersion;
  for (const Index i : confounded) {
    for (Index j = 0; j < size; ++j) result[i * size + j] = result[j * size + i] = NAN;
  }
  return result;
}

GramInverse invert_gram(const std::vector<double>& gram, Index size, double tolerance) {
  GramInverse inverse{std::vector<double>(size * size, 0.0), {}};
  if (size == 0) return inverse;
  std::vector<double> unit(size), scaled(size * size, 0.0), undetermined(size, 0.0);
  for (Index i = 0; i < size; ++i) {
    unit[i] = std::isnormal(gram[i * size + i]) ? 1 / std::sqrt(gram[i * size + i]) : 0;
    for (Index j = 0; j <= i; ++j) {
      const double value = gram[j * size + i] * unit[i] * unit[j];
      scaled[j * size + i] = std::isfinite(value) ? value : 0;
    }
  }
  const Eigenpairs pairs = symmetric_eigen(scaled.data(), size);
  for (Index k = 0; k < size; ++k) {
    const double* vector = &pairs.vectors[k * size];
    for (Index i = 0; i < size; ++i) {
      if (pairs.values[k] < tolerance) {
        undetermined[i] += vector[i] * vector[i];
        continue;
      }
      for (Index j = 0; j < size; ++j) {
        inverse.matrix[i * size + j] += vector[i] * unit[i] * vector[j] * unit[j] / pairs.values[k];
      }
    }
  }
  for (Index i = 0; i < size; ++i) {
    if (undetermined[i] > 1e-8) inverse.confounded.push_back(i);
  }
  return inverse;
}

}  // namespace fewfit
