// Algebra that gives equal equations one form, without changing their values.
#pragma once

#include "equation/prices.hpp"

namespace fewfit::equation {

// Removes what is 0 or 1, merges like terms and exponentials, multiplies out plain brackets and
// gives each bracket an anchor. Returns false if the result is not an equation of the form.
bool simplify(Sum& sum, const std::vector<Variable>& variables);

// Moves monomials into and out of brackets where that lowers the price: x·√(1 + y²/x²) becomes
// √(x² + y²).
void regroup(Sum& sum, const std::vector<Variable>& variables, const Prices& prices);

// Gives the first term of a homogeneous factor's argument a coefficient of ±1. `term` holds it.
void set_anchor(Term& term, Factor& factor);

}  // namespace fewfit::equation
