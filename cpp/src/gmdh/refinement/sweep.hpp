// Picks groups of unknowns from a quadratic problem, one group at a time.
#pragma once

#include <algorithm>
#include <vector>

#include "fewfit/common.hpp"

namespace fewfit::gmdh {

using Group = std::vector<Index>;

// Holds a symmetric matrix M and a vector v, and eliminates groups from them. Given normal
// equations, a group's extra sum of squares is what adding it gains. Given their inverse and
// solution, it is what setting the group to zero loses, and v follows the solution.
class Sweep {
 public:
  // Reads the lower triangle.
  Sweep(const double* matrix, Index stride, std::vector<double> vector);

  // v_gᵀ · M_gg⁻¹ · v_g, over the members that are still there.
  double extra_sum_of_squares(const Group& group) const;
  // What the vector would be after eliminate(group).
  std::vector<double> vector_without(const Group& group) const;
  void eliminate(const Group& group);
  bool eliminated(Index i) const { return eliminated_[i]; }
  const std::vector<double>& vector() const { return vector_; }

 private:
  Group remaining(const Group& group) const;
  double at(Index i, Index j) const { return matrix_[std::min(i, j) * size_ + std::max(i, j)]; }

  Index size_;
  std::vector<double> matrix_;  // the lower triangle, by columns
  std::vector<double> vector_;
  std::vector<bool> eliminated_;
};

// The solution of the equations in `kept` alone, which ascend. Empty if there is none.
std::vector<double> solve_part(const std::vector<double>& gram, const std::vector<double>& right,
                               const Group& kept);

}  // namespace fewfit::gmdh
