// Monomials that some values point to directly, where a climb might not reach them.
#pragma once

#include <vector>

#include "equation/context.hpp"

namespace fewfit::equation {

// The monomial whose size follows that of `values`, by least squares on logarithms. Its exponents
// are free where their variables allow it.
Monomial envelope_of(const double* values, const Context& context, Evaluator& evaluator);

// The products of two variables that, times `weight`, follow the residuals most closely. Two can
// matter together although neither does alone.
std::vector<Monomial> strongest_pairs(const double* weight, const double* residuals,
                                      const Context& context, Evaluator& evaluator);

}  // namespace fewfit::equation
