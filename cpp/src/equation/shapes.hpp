// The named shapes of one monomial: those that are common across the sciences.
#pragma once

#include <vector>

#include "equation/context.hpp"

namespace fewfit::equation {

// How an atom h enters at a term t.
struct Uses {
  // As t · (1 + c·h), or as a new term c·h of a sum.
  bool added = false;
  // As t · h.
  bool multiplied = false;
  // As t · hᵖ, with p fitted from 0. Its gain is that of ln h.
  bool raised = false;
};

// One shape, at each of its starting values.
struct Shape {
  Uses uses;
  std::vector<Term> starts;
};

// Where a monomial's values lie.
struct Spread {
  Spread(const double* values, const double* residuals, Rows rows, const Evaluator& evaluator);

  double low, high;
  // At 5, 25, 50, 75 and 95%.
  double quantiles[5];
  // The median magnitude.
  double size;
  // Where the residuals are lowest and highest.
  double dip, peak;

  double width() const { return quantiles[4] - quantiles[0]; }
};

// Shapes with a centre, such as peaks, are offered only if `centred`.
std::vector<Shape> shapes_of(const Monomial& monomial, const Spread& spread, bool centred,
                             const Vocabulary& vocabulary);

}  // namespace fewfit::equation
