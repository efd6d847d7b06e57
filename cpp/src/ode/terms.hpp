// The terms that a right-hand side is a sum of, and where they come from.
#pragma once

#include <string>
#include <vector>

#include "fewfit/formula.hpp"

namespace fewfit::ode {

// coefficient · shape(states and inputs; inner)
struct Term {
  Term(formula::Formula shape, std::vector<double> inner);

  formula::Formula shape;
  std::vector<double> inner;
  double coefficient = 0;
  // Equal for terms that differ only in their constants.
  std::string key;
  bool monomial = true;
  // What it costs to say which shape this is, in units of the deviance.
  double choice = 0;
};

// The terms of each equation.
using Structure = std::vector<std::vector<Term>>;

// Up to degree 3, or lower where the variables are many. The lowest degrees come first.
std::vector<Term> monomials(Index variables);

// Shapes that are common across the sciences, such as saturation, alone and times a variable. Those
// with inner constants come at several sizes that suit the variables' ranges.
std::vector<Term> common_shapes(MatrixView<double> points);

// The terms of an equation from the equation search, with its products of sums multiplied out.
std::vector<Term> terms_of(const formula::Formula& equation, const std::vector<double>& constants);

// For each column, its least and greatest value.
std::vector<formula::Interval> ranges_of(MatrixView<double> points);

}  // namespace fewfit::ode
