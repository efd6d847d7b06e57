#include "equation/canonical.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

namespace fewfit::equation {
namespace {

using Variables = std::vector<Variable>;

bool has_free_exponent(const Monomial& powers) {
  return std::any_of(powers.begin(), powers.end(), [](const Power& p) { return p.exponent.free; });
}

// Powers of powers must not pass for a simple exponent, as in x^(31/32).
void free_if_odd(Number& exponent) {
  exponent.free |= std::abs(std::remainder(12 * exponent.value, 1)) > 1e-9;
}

bool tidy_powers(Monomial& powers, const Variables& variables) {
  powers.erase(std::remove_if(powers.begin(), powers.end(),
                              [](const Power& power) { return power.exponent.is(0); }),
               powers.end());
  for (auto& [variable, exponent] : powers) {
    const Domain domain = variables[variable].domain;
    if (std::abs(exponent.value) > kMostExponent) return false;
    if (domain != Domain::positive && exponent.value <= 0) return false;
    if (domain == Domain::binary) exponent = {};
    if (domain == Domain::any_sign && !exponent.whole()) return false;
    free_if_odd(exponent);
  }
  return true;
}

double constant_value(const Factor& factor) {
  const double u = factor.argument.empty() ? 0 : factor.argument[0].coefficient.value;
  const double base = factor.part == Part::log     ? std::log(u)
                      : factor.part == Part::sin   ? std::sin(u)
                      : factor.part == Part::tanh  ? std::tanh(u)
                      : factor.part == Part::cosh  ? std::cosh(u)
                      : factor.part == Part::hinge ? std::max(0.0, u)
                                                   : u;
  return std::pow(base, factor.power.value);
}

// (c · m · f)ᵖ is cᵖ · mᵖ · fᵖ.
void unwrap(Term& term, Term inner, Number power) {
  scale(term, std::pow(inner.coefficient.value, power.value));
  term.powers = times(term.powers, inner.powers, power);
  for (Factor& factor : inner.factors) {
    factor.power = {factor.power.value * power.value, factor.power.free || power.free};
    term.factors.push_back(std::move(factor));
  }
}

// Leaves at most one exponential, with a power of 1 and no constant in its argument.
void merge_exponentials(Term& term, const Variables& variables) {
  Sum exponent;
  bool found = false;
  for (auto factor = term.factors.begin(); factor != term.factors.end();) {
    if (factor->part != Part::exp) {
      ++factor;
      continue;
    }
    for (Term& inner : factor->argument) {
      scale(inner, factor->power.value);
      if (inner.constant()) {
        scale(term, std::exp(inner.coefficient.value));
      } else {
        exponent.push_back(std::move(inner));
      }
    }
    factor = term.factors.erase(factor);
    found = true;
  }
  if (found && !exponent.empty() && simplify(exponent, variables)) {
    term.factors.push_back({Part::exp, {}, std::move(exponent), 0, {}});
  }
}

// The anchor is the constant, unless that is near 0, or else a term whose exponents are fixed.
void choose_anchor(Sum& argument) {
  double largest = 0;
  for (const Term& term : argument) {
    if (term.factors.empty()) largest = std::max(largest, std::abs(term.coefficient.value));
  }
  const auto rank = [&](const Term& term) {
    if (has_levels(term) || term.coefficient.value == 0) return 4;
    if (term.constant()) return std::abs(term.coefficient.value) > 0.05 * largest ? 0 : 2;
    return has_free_exponent(term.powers) ? 3 : 1;
  };
  const auto best =
      std::min_element(argument.begin(), argument.end(),
                       [&](const Term& a, const Term& b) { return rank(a) < rank(b); });
  std::rotate(argument.begin(), best, best + 1);
}

bool simplify(Term& term, const Variables& variables) {
  for (Index i = 0; i < term.factors.size();) {
    Factor& factor = term.factors[i];
    if (factor.part == Part::levels || factor.power.is(0)) {
      if (factor.part == Part::levels) {
        ++i;
      } else {
        term.factors.erase(term.factors.begin() + i);
      }
      continue;
    }
    if (!simplify(factor.argument, variables)) return false;
    const bool single = factor.argument.size() == 1;
    if (factor.part != Part::exp &&
        (factor.argument.empty() || (single && factor.argument[0].constant()))) {
      scale(term, constant_value(factor));
      term.factors.erase(term.factors.begin() + i);
    } else if (factor.part == Part::bracket && single) {
      Factor taken = std::move(factor);
      term.factors.erase(term.factors.begin() + i);
      unwrap(term, std::move(taken.argument[0]), taken.power);
    } else {
      if (factor.homogeneous()) {
        for (Index t = 1; t < factor.argument.size(); ++t) {
          Term& inner = factor.argument[t];
          inner.coefficient.free |=
              !has_levels(inner) && !(dimensionless(inner) && dimensionless(factor.argument[0]));
        }
        choose_anchor(factor.argument);
        set_anchor(term, factor);
      }
      if (std::abs(factor.power.value) > kMostExponent) return false;
      free_if_odd(factor.power);
      ++i;
    }
  }
  merge_exponentials(term, variables);
  absorb_coefficient(term);
  return std::isfinite(term.coefficient.value) && tidy_powers(term.powers, variables);
}

// Multiplying out must not add a constant, nor untie one.
bool expandable(const Term& term) {
  if (term.factors.size() != 1 || has_free_exponent(term.powers)) return false;
  const Factor& factor = term.factors[0];
  return factor.part == Part::bracket && factor.power.is(1) && !is_tied(factor);
}

void add_term(Sum& sum, Term term) {
  if (term.coefficient.is(0)) return;
  for (Term& other : sum) {
    if (other.factors.empty() && term.factors.empty() && same(other.powers, term.powers)) {
      other.coefficient = fitted(other.coefficient.value + term.coefficient.value);
      return;
    }
  }
  sum.push_back(std::move(term));
}

// Says whether the exponents that this leaves are allowed.
bool take_out(Term& term, Index factor, const Monomial& monomial, const Variables& variables) {
  Factor& bracket = term.factors[factor];
  move_out(monomial, term, bracket);
  if (!tidy_powers(term.powers, variables)) return false;
  return std::all_of(bracket.argument.begin(), bracket.argument.end(),
                     [&](Term& inner) { return tidy_powers(inner.powers, variables); });
}

// The monomials that are worth taking out of a bracket.
std::vector<Monomial> divisors(const Term& term, const Factor& bracket,
                               const Variables& variables) {
  std::vector<Monomial> found;
  const auto add = [&](const Monomial& monomial) {
    Monomial movable;
    for (const Power& power : monomial) {
      const bool signless = variables[power.variable].domain <= Domain::not_negative;
      if (!power.exponent.free && (signless || bracket.power.whole())) movable.push_back(power);
    }
    if (movable.empty()) return;
    found.push_back(movable);
    if (movable.size() == 1) return;
    for (const Power& power : movable) found.push_back({power});
  };
  for (const Term& inner : bracket.argument) add(inner.powers);
  if (!bracket.power.free) add(times({}, term.powers, {-1 / bracket.power.value}));
  return found;
}

bool is_movable(const Factor& factor) { return factor.part == Part::bracket && !is_tied(factor); }

void regroup(Term& term, const Variables& variables, const Prices& prices) {
  constexpr int kMostMoves = 6;
  for (Index i = 0; i < term.factors.size(); ++i) {
    if (!is_movable(term.factors[i])) continue;
    double lowest = prices.of(term);
    Term cheapest;
    const auto consider = [&](const Term& other) {
      if (const double price = prices.of(other); price < lowest - 1e-9) {
        lowest = price;
        cheapest = other;
      }
    };
    for (int move = 0; move < kMostMoves; ++move) {
      const double before = lowest;
      for (const Monomial& divisor : divisors(term, term.factors[i], variables)) {
        Term moved = term;
        if (!take_out(moved, i, divisor, variables)) continue;
        consider(moved);
        // What leaves one bracket may go into another, as above and below a fraction's line.
        for (Index j = 0; j < term.factors.size(); ++j) {
          const Factor& other = term.factors[j];
          if (j == i || !is_movable(other) || !other.power.whole() ||
              !term.factors[i].power.whole())
            continue;
          Term passed = moved;
          const double ratio = -term.factors[i].power.value / other.power.value;
          if (take_out(passed, j, times({}, divisor, {ratio}), variables)) consider(passed);
        }
      }
      if (lowest == before) break;
      term = cheapest;
    }
  }
}

void regroup_inside(Sum& sum, const Variables& variables, const Prices& prices) {
  for (Term& term : sum) {
    for (Factor& factor : term.factors) regroup_inside(factor.argument, variables, prices);
    regroup(term, variables, prices);
  }
}

}  // namespace

void set_anchor(Term& term, Factor& factor) {
  Term& anchor = factor.argument[0];
  const double size = std::abs(anchor.coefficient.value);
  if (size == 0 || has_levels(anchor)) return;
  if (size != 1 || anchor.coefficient.free) {
    for (Term& inner : factor.argument) {
      inner.coefficient = fitted(inner.coefficient.value / size);
      absorb_coefficient(inner);
    }
    term.coefficient = fitted(term.coefficient.value * std::pow(size, factor.power.value));
  }
  anchor.coefficient = {std::copysign(1.0, anchor.coefficient.value)};
}

bool simplify(Sum& sum, const Variables& variables) {
  Sum simple;
  simple.reserve(sum.size() + 1);
  for (Term& term : sum) {
    if (term.coefficient.is(0)) continue;
    if (!simplify(term, variables)) return false;
    if (!expandable(term)) {
      add_term(simple, std::move(term));
      continue;
    }
    const Term outside = term_of(term.coefficient, term.powers);
    for (Term& inner : term.factors[0].argument) {
      Term product = times(std::move(inner), outside);
      absorb_coefficient(product);
      if (!tidy_powers(product.powers, variables)) return false;
      add_term(simple, std::move(product));
    }
  }
  sum = std::move(simple);
  return true;
}

void regroup(Sum& sum, const Variables& variables, const Prices& prices) {
  Sum regrouped = sum;
  regroup_inside(regrouped, variables, prices);
  if (simplify(regrouped, variables)) sum = std::move(regrouped);
}

}  // namespace fewfit::equation
