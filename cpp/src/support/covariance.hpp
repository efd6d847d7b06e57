// The inverse of a Gram matrix that may be singular, whatever the units of its parameters.
#pragma once

#include <vector>

#include "fewfit/common.hpp"

namespace fewfit {

struct GramInverse {
  // size × size: the inverse within the directions that the matrix determines.
  std::vector<double> matrix;
  // The parameters that have a part in the other directions.
  std::vector<Index> confounded;

  // bᵀ · matrix · b: what a Gauss–Newton step along the descent b would gain.
  double gain(const std::vector<double>& b) const;
  // The matrix times `dispersion`, with NaN for the confounded parameters.
  std::vector<double> covariance(double dispersion) const;
};

// Reads the lower triangle. Once the diagonal is scaled to 1, an eigenvalue below `tolerance`
// counts as 0.
GramInverse invert_gram(const std::vector<double>& gram, Index size, double tolerance = 1e-13);

}  // namespace fewfit
