#include "equation/form.hpp"

#include <algorithm>
#include <utility>

namespace fewfit::equation {
namespace {

std::uint64_t mixed(std::uint64_t seed, std::uint64_t value) {
  std::uint64_t x = (seed ^ value) * 0x9e3779b97f4a7c15 + 0x632be59bd9b4e019;
  x = (x ^ (x >> 31)) * 0xbf58476d1ce4e5b9;
  return x ^ (x >> 29);
}

std::uint64_t hash_of(Number number) {
  return number.free ? 1 : 2 * static_cast<std::uint64_t>(std::llround(number.value * 60));
}

void add_places(Sum& sum, Factor* owner, std::vector<Place>& found) {
  for (Index i = 0; i < sum.size(); ++i) {
    found.push_back({&sum, i, owner});
    for (Factor& factor : sum[i].factors) add_places(factor.argument, &factor, found);
  }
}

Index count_free(const Sum& sum, bool each_level) {
  Index count = 0;
  for_each_term(sum, [&](const Term& term) {
    count += term.coefficient.free;
    for (const Power& power : term.powers) count += power.exponent.free;
    for (const Factor& factor : term.factors) {
      count += factor.power.free;
      count += each_level ? factor.levels.size() : factor.part == Part::levels;
    }
  });
  return count;
}

}  // namespace

Term term_of(Number coefficient, Monomial powers) { return {coefficient, std::move(powers), {}}; }

Term function_of(Part part, Sum argument, Number power) {
  Term term;
  term.factors.push_back({part, power, std::move(argument), 0, {}});
  return term;
}

Monomial times(const Monomial& a, const Monomial& b, Number power) {
  Monomial product;
  product.reserve(a.size() + b.size());
  auto next = a.begin();
  for (const Power& part : b) {
    while (next != a.end() && next->variable < part.variable) product.push_back(*next++);
    Number exponent = {part.exponent.value * power.value, part.exponent.free || power.free};
    if (next != a.end() && next->variable == part.variable) {
      exponent = {exponent.value + next->exponent.value, exponent.free || next->exponent.free};
      ++next;
    }
    // Thirds do not add up exactly.
    const double twelfths = std::round(exponent.value * 12) / 12;
    if (!exponent.free && std::abs(twelfths - exponent.value) < 1e-9) exponent.value = twelfths;
    if (!exponent.is(0)) product.push_back({part.variable, exponent});
  }
  product.insert(product.end(), next, a.end());
  return product;
}

Term times(Term a, const Term& b) {
  a.coefficient = {a.coefficient.value * b.coefficient.value,
                   a.coefficient.free || b.coefficient.free};
  a.powers = times(a.powers, b.powers);
  a.factors.insert(a.factors.end(), b.factors.begin(), b.factors.end());
  return a;
}

double exponent_of(const Monomial& monomial, int variable) {
  for (const Power& power : monomial) {
    if (power.variable == variable) return power.exponent.value;
  }
  return 0;
}

bool same(const Monomial& a, const Monomial& b) {
  return std::equal(a.begin(), a.end(), b.begin(), b.end(), [](const Power& p, const Power& q) {
    return p.variable == q.variable && !p.exponent.free && q.exponent.is(p.exponent.value);
  });
}

Monomial common_powers(const Sum& sum) {
  Monomial common;
  if (sum.size() < 2) return common;
  for (const Power& power : sum[0].powers) {
    const auto has_it = [&](const Term& term) {
      return std::any_of(term.powers.begin(), term.powers.end(), [&](const Power& other) {
        return other.variable == power.variable && other.exponent.is(power.exponent.value);
      });
    };
    if (std::all_of(sum.begin(), sum.end(), has_it)) common.push_back(power);
  }
  return common;
}

void move_out(const Monomial& monomial, Term& term, Factor& bracket) {
  for (Term& inner : bracket.argument) inner.powers = times(inner.powers, monomial, {-1});
  term.powers = times(term.powers, monomial, bracket.power);
}

void scale(Term& term, double multiplier) {
  term.coefficient.value *= multiplier;
  if (std::abs(multiplier) != 1) term.coefficient.free = true;
}

bool dimensionless(const Term& term) {
  return term.powers.empty() &&
         std::all_of(term.factors.begin(), term.factors.end(), [](const Factor& factor) {
           return factor.homogeneous() ? dimensionless(factor.argument[0])
                                       : factor.part != Part::levels;
         });
}

bool has_levels(const Term& term) {
  return std::any_of(term.factors.begin(), term.factors.end(),
                     [](const Factor& factor) { return factor.part == Part::levels; });
}

void absorb_coefficient(Term& term) {
  for (Factor& factor : term.factors) {
    if (factor.part != Part::levels) continue;
    for (double& level : factor.levels) {
      level = std::pow(level, factor.power.value) * term.coefficient.value;
    }
    factor.power = term.coefficient = {};
  }
}

bool is_tied(const Factor& factor) {
  return std::any_of(factor.argument.begin() + 1, factor.argument.end(),
                     [](const Term& term) { return !term.coefficient.free && !has_levels(term); });
}

Index count_constants(const Sum& sum) { return count_free(sum, false); }

Index count_parameters(const Sum& sum) { return count_free(sum, true); }

std::uint64_t hash_of(const Monomial& monomial) {
  std::uint64_t hash = 0;
  for (const Power& power : monomial) {
    hash = mixed(mixed(hash, power.variable), hash_of(power.exponent));
  }
  return hash;
}

std::uint64_t hash_of(const Sum& sum) {
  std::uint64_t hash = 0;
  for (const Term& term : sum) {
    std::uint64_t factors = 0;
    for (const Factor& factor : term.factors) {
      const auto kind = mixed(static_cast<int>(factor.part), Index{factor.category} << 8);
      factors += mixed(mixed(kind, hash_of(factor.power)), hash_of(factor.argument));
    }
    hash += mixed(mixed(hash_of(term.powers), hash_of(term.coefficient)), factors);
  }
  return hash;
}

std::vector<Place> places(Sum& sum) {
  std::vector<Place> found;
  found.reserve(16);
  add_places(sum, nullptr, found);
  return found;
}

}  // namespace fewfit::equation
