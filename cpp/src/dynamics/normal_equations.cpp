#include "dynamics/normal_equations.hpp"

#include <cmath>

namespace fewfit::dynamics {

void eliminate(std::vector<double>& gram, Index size, Index count) {
  const std::vector<double> original = gram;
  for (const double ridge : {1e-13, 1e-10, 1e-7, 1e-4, 0.1, 100.0}) {
    for (Index j = 0; j < count; ++j) {
      double& diagonal = gram[j * size + j];
      diagonal = diagonal > 0 ? diagonal * (1 + ridge) : 1;
    }
    if (active<kernels::GramKernels>().partial_cholesky(gram.data(), size, count)) return;
    gram = original;
  }
  std::fill(gram.begin(), gram.end(), NAN);
}

void solve_transposed(const std::vector<double>& factor, Index size, std::vector<double>& values) {
  const Index count = values.size();
  for (Index j = count - 1; j >= 0; --j) {
    for (Index i = j + 1; i < count; ++i) values[j] -= factor[j * size + i] * values[i];
    values[j] /= factor[j * size + j];
  }
}

std::vector<double> regress_last(std::vector<double>& gram, Index size) {
  eliminate(gram, size, size - 1);
  std::vector<double> weights(size - 1);
  for (Index j = 0; j + 1 < size; ++j) weights[j] = gram[j * size + size - 1];
  solve_transposed(gram, size, weights);
  return weights;
}

std::vector<double> sub_gram(const double* gram, Index size, const std::vector<Index>& columns) {
  std::vector<double> part;
  part.reserve(columns.size() * columns.size());
  for (const Index j : columns) {
    for (const Index i : columns) part.push_back(gram[std::min(i, j) * size + std::max(i, j)]);
  }
  return part;
}

}  // namespace fewfit::dynamics
