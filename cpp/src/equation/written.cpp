#include "equation/written.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

#include "equation/canonical.hpp"

namespace fewfit::equation {
namespace {

void negate(Term& term) {
  for (Factor& factor : term.factors) {
    if (factor.part != Part::levels) continue;
    for (double& level : factor.levels) level = -level;
    return;
  }
  term.coefficient.value = -term.coefficient.value;
}

void negate(Sum& sum) {
  for (Term& term : sum) negate(term);
}

// Simpler terms come first, but a negative one never does if it can be helped.
void order(Sum& sum) {
  const auto key = [](const Term& term) {
    return std::pair(term.factors.size() - has_levels(term),
                     term.powers.empty() ? -1 : term.powers[0].variable);
  };
  std::stable_sort(sum.begin(), sum.end(),
                   [&](const Term& a, const Term& b) { return key(a) < key(b); });
  const auto positive = std::find_if(sum.begin(), sum.end(),
                                     [](const Term& term) { return term.coefficient.value > 0; });
  if (positive != sum.end()) std::rotate(sum.begin(), positive, positive + 1);
}

void add_constant(Sum& sum, double value) {
  const auto constant = std::find_if(sum.begin(), sum.end(), is_constant);
  if (constant != sum.end()) {
    constant->coefficient.value += value;
    constant->coefficient.free |= value != 0;
  } else if (value != 0) {
    sum.push_back(term_of(fitted(value)));
  }
}

class Writer {
 public:
  explicit Writer(const Scaling& scaling) : scaling_(scaling) {}

  void write(Sum& sum, double unit) const {
    for (Term& term : sum) {
      double multiplier = unit;
      for (const auto& [variable, exponent] : term.powers) {
        multiplier *= std::pow(scaling_.variables[variable].unit, -exponent.value);
      }
      // Whatever has units has a fitted coefficient, until a bracket takes it as its anchor.
      if (!term.powers.empty() || unit != 1)
        term.coefficient = fitted(term.coefficient.value * multiplier);
      for (Factor& factor : term.factors) write(term, factor);
      absorb_coefficient(term);
    }
    split_logarithms(sum);
  }

 private:
  void write(Term& term, Factor& factor) const {
    if (factor.part == Part::levels) return;
    const bool tied = is_tied(factor);
    if (factor.part == Part::bracket) choose_sign(term, factor);
    if (factor.part == Part::log) turn_ratio(term, factor);
    write(factor.argument, 1);
    Sum& argument = factor.argument;
    if (factor.homogeneous() && !tied) {
      clear_fraction(term, factor);
      order(argument);
      // A shifted column reads best as x − x₀, and anything else as 1 + ….
      auto anchor = std::find_if(argument.begin(), argument.end(), is_constant);
      const auto column = std::find_if(argument.begin(), argument.end(), is_column);
      if (anchor != argument.end() && column != argument.end() && argument.size() == 2)
        anchor = column;
      if (anchor != argument.end()) std::rotate(argument.begin(), anchor, anchor + 1);
      set_anchor(term, factor);
      if (factor.part == Part::bracket && is_even(factor.power) &&
          argument[0].coefficient.value < 0) {
        negate(argument);
      }
    }
    order(argument);
    if (factor.part == Part::sin || factor.part == Part::tanh || factor.part == Part::cosh) {
      write_odd_or_even(term, factor);
    }
  }

  // 1 / (1 + c/x + …) as x / (x + c + …), and what all terms share goes before the bracket.
  static void clear_fraction(Term& term, Factor& bracket) {
    if (bracket.part != Part::bracket || !bracket.power.whole()) return;
    const Sum& sum = bracket.argument;
    move_out(common_powers(sum), term, bracket);
    const auto divides = [](const Term& inner) {
      return std::any_of(inner.powers.begin(), inner.powers.end(),
                         [](const Power& power) { return power.exponent.value < 0; });
    };
    const auto is_whole = [](const Term& inner) {
      return inner.factors.empty() &&
             std::all_of(inner.powers.begin(), inner.powers.end(),
                         [](const Power& power) { return power.exponent.whole(); });
    };
    if (bracket.power.value > 0 || std::count_if(sum.begin(), sum.end(), divides) != 1 ||
        !std::all_of(sum.begin(), sum.end(), is_whole)) {
      return;
    }
    // A copy, as the term itself changes.
    const Monomial fraction = std::find_if(sum.begin(), sum.end(), divides)->powers;
    if (fraction.size() == 1) move_out(fraction, term, bracket);
  }

  // −ln(a/b) as ln(b/a), and the same below the line.
  static void turn_ratio(Term& term, Factor& log) {
    Term& ratio = log.argument[0];
    if (term.coefficient.value > 0 || !(log.power.is(1) || log.power.is(-1)) ||
        log.argument.size() > 1 || !ratio.factors.empty() || ratio.powers.empty()) {
      return;
    }
    if (ratio.powers.size() == 1 && (log.power.is(1) || ratio.powers[0].exponent.value > 0)) return;
    ratio.coefficient.value = 1 / ratio.coefficient.value;
    ratio.powers = times({}, ratio.powers, {-1});
    negate(term);
  }

  // A minus sign before a difference goes into it, as does one that all of its terms have.
  static void choose_sign(Term& term, Factor& bracket) {
    if (!bracket.power.whole() || is_even(bracket.power)) return;
    const Index negative =
        std::count_if(bracket.argument.begin(), bracket.argument.end(),
                      [](const Term& inner) { return inner.coefficient.value < 0; });
    if (negative == bracket.argument.size() || (negative > 0 && term.coefficient.value < 0)) {
      negate(bracket.argument);
      negate(term);
    }
  }

  // A positive rate, and then the phase, within half a turn.
  static void write_odd_or_even(Term& term, Factor& factor) {
    Sum& angle = factor.argument;
    std::stable_partition(angle.begin(), angle.end(),
                          [](const Term& inner) { return !inner.constant(); });
    const bool free_sign = factor.power.whole();
    const auto change_sign = [&] {
      if (factor.part != Part::cosh && !is_even(factor.power)) negate(term);
    };
    if (angle[0].coefficient.value < 0 && (free_sign || factor.part == Part::cosh)) {
      negate(angle);
      change_sign();
    }
    if (factor.part != Part::sin || !angle.back().constant()) return;
    Number& phase = angle.back().coefficient;
    const double period = free_sign ? kPi : 2 * kPi;
    const double turns = std::ceil(phase.value / period - 0.5 - 1e-9);
    phase.value -= turns * period;
    if (free_sign && std::fmod(turns, 2) != 0) change_sign();
    if (!phase.free) phase.value = std::round(phase.value / (kPi / 2)) * (kPi / 2);
    if (phase.is(0)) angle.pop_back();
  }

  // b·ln(c·x) as a + b·ln x, where c would be a strange number. The logarithm of a ratio stays.
  static void split_logarithms(Sum& sum) {
    for (Index i = 0, size = sum.size(); i < size; ++i) {
      if (sum[i].factors.size() != 1 || !sum[i].coefficient.free || !sum[i].powers.empty())
        continue;
      Factor& factor = sum[i].factors[0];
      if (factor.part != Part::log || !factor.power.is(1) || factor.argument.size() != 1) continue;
      Term& inner = factor.argument[0];
      if (inner.powers.size() != 1 || !inner.factors.empty() || !inner.powers[0].exponent.whole() ||
          inner.coefficient.value <= 0) {
        continue;
      }
      const double offset = sum[i].coefficient.value * std::log(inner.coefficient.value);
      sum[i].coefficient.value *= inner.powers[0].exponent.value;
      inner.coefficient = inner.powers[0].exponent = {};
      add_constant(sum, offset);
    }
  }

  const Scaling& scaling_;
};

}  // namespace

bool writable(const Sum& sum, const Scaling& scaling) {
  constexpr double kMostLogarithm = 680;
  bool fits = true;
  for_each_term(sum, [&](const Term& term) {
    double rising = 0, falling = 0;
    for (const auto& [variable, exponent] : term.powers) {
      const double logarithm = exponent.value * std::log(scaling.variables[variable].unit);
      (logarithm > 0 ? rising : falling) += std::abs(logarithm);
    }
    const double target = std::log(std::abs(scaling.target_unit));
    fits &= term.powers.empty() ||
            std::max({rising, falling, std::abs(target - rising + falling)}) < kMostLogarithm;
  });
  return fits;
}

Sum written(Sum sum, const Scaling& scaling) {
  Writer(scaling).write(sum, scaling.target_unit);
  add_constant(sum, scaling.target_origin);
  order(sum);
  return sum;
}

}  // namespace fewfit::equation
