// Small dense problems. Eigen's factorisations are slow to compile, so they are instantiated here,
// once, behind plain arrays. Matrices are column-major.
#pragma once

#include <vector>

#include "fewfit/common.hpp"

namespace fewfit {

// The shortest x that minimises ‖a·x − b‖, by a rank-revealing factorisation. Directions weaker
// than `tolerance` times the strongest count as absent.
std::vector<double> least_squares(MatrixView<double> a, const double* b, double tolerance = 1e-10);

struct Eigenpairs {
  std::vector<double> values;   // ascending
  std::vector<double> vectors;  // one a column
};

// Reads the lower triangle only.
Eigenpairs symmetric_eigen(const double* matrix, Index size);

}  // namespace fewfit
