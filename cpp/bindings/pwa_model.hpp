// A piecewise-affine model crosses to Python as two matrices: its equations and its scores.
#pragma once

#include "convert.hpp"
#include "fewfit/pwa.hpp"

namespace fewfit::bindings {

inline pwa::Model pwa_model(const Contiguous<double>& equations, const Contiguous<double>& scores) {
  require(equations.ndim() == 2, "expected a row of coefficients for each mode");
  return {equations.shape(1) - 1,
          {equations.data(), equations.data() + equations.size()},
          {scores.data(), scores.data() + scores.size()}};
}

inline py::tuple pwa_matrices(const pwa::Model& model) {
  const std::vector<Index> shape{model.modes(), model.features + 1};
  return py::make_tuple(to_array(model.equations, shape), to_array(model.scores, shape));
}

}  // namespace fewfit::bindings
