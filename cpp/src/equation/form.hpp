// The form that the search works in: a sum of terms, each of them
//
//   coefficient · ∏ variableᵉ · ∏ function(sum)ᵖ.
//
// Every term has its own coefficient, so a change of units never changes the structure.
#pragma once

#include <cmath>
#include <cstdint>
#include <vector>

#include "fewfit/common.hpp"

namespace fewfit::equation {

constexpr double kPi = 3.14159265358979323846;

// A free number is fitted, and counts as one of the equation's constants.
struct Number {
  double value = 1;
  bool free = false;

  bool is(double fixed) const { return !free && value == fixed; }
  bool whole() const { return !free && value == std::round(value); }
};

struct Power {
  int variable;
  Number exponent;
};

// In the order of the variables.
using Monomial = std::vector<Power>;

// `bracket` is the sum itself, and `hinge` is max(0, sum). `levels` has no argument: it is a
// constant for each level of a category.
enum class Part : std::uint8_t { bracket, exp, log, sin, tanh, cosh, hinge, levels };

struct Term;
using Sum = std::vector<Term>;

struct Factor {
  Part part = Part::bracket;
  Number power;
  Sum argument;
  int category = 0;
  std::vector<double> levels;

  // Whether a positive multiplier can be moved out of the argument. The argument's first term, its
  // anchor, then has a coefficient of ±1 and exponents that are never fitted.
  bool homogeneous() const { return part == Part::bracket || part == Part::hinge; }
};

struct Term {
  Number coefficient;
  Monomial powers;
  std::vector<Factor> factors;

  bool constant() const { return powers.empty() && factors.empty(); }
};

inline bool is_even(Number number) { return number.whole() && std::fmod(number.value, 2) == 0; }
inline bool is_constant(const Term& term) { return term.constant(); }
// A multiple of one variable.
inline bool is_column(const Term& term) {
  return term.factors.empty() && term.powers.size() == 1 && term.powers[0].exponent.is(1);
}
inline Number fitted(double value) { return {value, true}; }
Term term_of(Number coefficient, Monomial powers = {});
// part(argument)^power, as a term with a coefficient of 1.
Term function_of(Part part, Sum argument, Number power = {});

// a · bᵖ
Monomial times(const Monomial& a, const Monomial& b, Number power = {});
Term times(Term a, const Term& b);
double exponent_of(const Monomial& monomial, int variable);
// Whether they have the same fixed exponents.
bool same(const Monomial& a, const Monomial& b);
// The powers that every term of a sum has, and that are therefore written once.
Monomial common_powers(const Sum& sum);
// term · (Σ t)ᵖ as term · mᵖ · (Σ t/m)ᵖ.
void move_out(const Monomial& monomial, Term& term, Factor& bracket);
// Multiplies the coefficient, which is then fitted unless only its sign changed.
void scale(Term& term, double multiplier);
// Whether its value is the same in any units.
bool dimensionless(const Term& term);
bool has_levels(const Term& term);
// Whether a term of its argument other than the first has a fixed coefficient, as in exp(u) − 1.
bool is_tied(const Factor& factor);
// A term with levels has no coefficient beside them.
void absorb_coefficient(Term& term);

// The constants for the levels of one category count as one.
Index count_constants(const Sum& sum);
// Every number that is fitted.
Index count_parameters(const Sum& sum);
// The same for sums that differ only in their fitted numbers and their order.
std::uint64_t hash_of(const Sum& sum);
std::uint64_t hash_of(const Monomial& monomial);

// Where a term stands: sum[position], in the argument of `owner`, or at the top if that is null.
struct Place {
  Sum* sum;
  Index position;
  Factor* owner;

  Term& term() const { return (*sum)[position]; }
  bool anchor() const { return position == 0 && owner != nullptr && owner->homogeneous(); }
};

// Every term, each before those inside it. The evaluator numbers terms in this order.
std::vector<Place> places(Sum& sum);

template <class Visit>
void for_each_term(const Sum& sum, const Visit& visit) {
  for (const Term& term : sum) {
    visit(term);
    for (const Factor& factor : term.factors) for_each_term(factor.argument, visit);
  }
}

}  // namespace fewfit::equation
