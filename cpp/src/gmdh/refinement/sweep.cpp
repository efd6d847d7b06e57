#include "gmdh/refinement/sweep.hpp"

#include <algorithm>
#include <iterator>
#include <utility>

#include "kernels/gram.hpp"
#include "support/isa.hpp"

namespace fewfit::gmdh {

Sweep::Sweep(const double* matrix, Index stride, std::vector<double> vector)
    : size_(vector.size()), matrix_(size_ * size_), vector_(std::move(vector)), eliminated_(size_) {
  for (Index j = 0; j < size_; ++j) {
    std::copy(matrix + j * stride + j, matrix + j * stride + size_, &matrix_[j * size_ + j]);
  }
}

double Sweep::extra_sum_of_squares(const Group& group) const {
  if (group.size() == 1) {
    const Index i = group[0];
    const double pivot = matrix_[i * size_ + i];
    return !eliminated_[i] && pivot > 0 ? vector_[i] * vector_[i] / pivot : 0;
  }
  const Group left = remaining(group);
  const std::vector<double> solution = solve_part(matrix_, vector_, left);
  double total = 0;
  for (std::size_t i = 0; i < solution.size(); ++i) total += solution[i] * vector_[left[i]];
  return total;
}

Group Sweep::remaining(const Group& group) const {
  Group left;
  std::copy_if(group.begin(), group.end(), std::back_inserter(left),
               [&](Index i) { return !eliminated_[i]; });
  return left;
}

std::vector<double> Sweep::vector_without(const Group& group) const {
  const Group left = remaining(group);
  const std::vector<double> solution = solve_part(matrix_, vector_, left);
  std::vector<double> result = vector_;
  for (std::size_t k = 0; k < solution.size(); ++k) {
    for (Index i = 0; i < size_; ++i)
      result[i] -= eliminated_[i] ? 0 : solution[k] * at(i, left[k]);
  }
  for (const Index i : left) result[i] = 0;
  return result;
}

void Sweep::eliminate(const Group& group) {
  std::vector<double> column(size_);
  for (const Index k : group) {
    const double pivot = matrix_[k * size_ + k];
    const bool usable = !eliminated_[k] && pivot > 0;
    eliminated_[k] = true;
    if (usable) {
      for (Index i = 0; i < size_; ++i) column[i] = at(i, k);
      const double step = vector_[k] / pivot;
      for (Index j = 0; j < size_; ++j) {
        if (eliminated_[j]) continue;
        vector_[j] -= step * column[j];
        const double factor = column[j] / pivot;
        for (Index i = j; i < size_; ++i) matrix_[j * size_ + i] -= factor * column[i];
      }
    }
    vector_[k] = 0;
  }
}

std::vector<double> solve_part(const std::vector<double>& gram, const std::vector<double>& right,
                               const Group& kept) {
  const auto& kernel = active<kernels::GramKernels>();
  const Index size = kept.size();
  std::vector<double> factor(size * size), solution(size);
  for (Index j = 0; j < size; ++j) {
    solution[j] = right[kept[j]];
    for (Index i = j; i < size; ++i) factor[j * size + i] = gram[kept[j] * right.size() + kept[i]];
  }
  if (!kernel.cholesky(factor.data(), size)) return {};
  kernel.cholesky_solve(factor.data(), size, solution.data());
  return solution;
}

}  // namespace fewfit::gmdh
