#include "equation/proof.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

#include "equation/translate.hpp"

namespace fewfit::equation {
namespace {

using formula::Interval;
using Box = std::vector<Interval>;

constexpr int kMostBoxes = 200;

Box box_of(const Sum& sum, const Scaling& scaling, double margin) {
  Box box;
  for (const Variable& variable : scaling.variables) {
    const double low = variable.low, high = variable.high;
    const double more = variable.domain == Domain::binary ? 0 : margin * (high - low);
    const double least = variable.domain == Domain::any_sign ? low - more : low / (1 + 4 * margin);
    box.push_back({std::max(low - more, least), high + more});
  }
  // One interval serves all the constants of a category.
  box.resize(box.size() + scaling.categories.size(), {HUGE_VAL, -HUGE_VAL});
  for_each_term(sum, [&](const Term& term) {
    for (const Factor& factor : term.factors) {
      for (const double level : factor.levels) {
        Interval& range = box[scaling.variables.size() + factor.category];
        range = {std::min(range.low, level), std::max(range.high, level)};
      }
    }
  });
  for (Interval& range : box) range = range.low > range.high ? Interval{} : range;
  return box;
}

// Bounds are exact for a variable that is read once, so only the others are split.
template <class Holds>
bool holds_throughout(const Sum& sum, const Scaling& scaling, double margin, const Holds& holds) {
  const formula::Formula formula = scaled_formula(sum, scaling);
  std::vector<int> reads(scaling.variables.size());
  for_each_term(sum, [&](const Term& term) {
    for (const Power& power : term.powers) ++reads[power.variable];
  });
  std::vector<Index> repeated;
  for (Index j = 0; j < reads.size(); ++j) {
    if (reads[j] > 1) repeated.push_back(j);
  }
  std::vector<std::pair<Box, Index>> open = {{box_of(sum, scaling, margin), 0}};
  for (int count = 0; !open.empty(); ++count) {
    auto [box, depth] = std::move(open.back());
    open.pop_back();
    if (holds(formula::bounds(formula, box)[0])) continue;
    if (repeated.empty() || count >= kMostBoxes || depth > 5 * repeated.size()) return false;
    Interval& range = box[repeated[depth % repeated.size()]];
    const Interval whole = range;
    const double middle =
        whole.low > 0 ? std::sqrt(whole.low * whole.high) : (whole.low + whole.high) / 2;
    for (const Interval half : {Interval{whole.low, middle}, Interval{middle, whole.high}}) {
      range = half;
      open.emplace_back(box, depth + 1);
    }
  }
  return true;
}

bool has_restricted_domain(const Sum& sum) {
  bool restricted = false;
  for_each_term(sum, [&](const Term& term) {
    for (const Factor& factor : term.factors) {
      restricted |= factor.part == Part::log || factor.part == Part::exp ||
                    factor.part == Part::cosh || !factor.power.whole() || factor.power.value < 0;
    }
  });
  return restricted;
}

// The derivative of a factor by its argument. `step` is a variable from 0 to 1.
Term slope_of(const Factor& factor, int step) {
  const double power = factor.power.value;
  const auto of_argument = [&](Part part, double to) {
    return to == 0 ? Term{} : function_of(part, factor.argument, {to});
  };
  Term slope = times(term_of({power}), of_argument(factor.part, power - 1));
  switch (factor.part) {
    case Part::exp:
      return times(slope, of_argument(Part::exp, 1));
    case Part::log:
      return times(slope, of_argument(Part::bracket, -1));
    case Part::sin: {
      Term cosine = of_argument(Part::sin, 1);
      cosine.factors[0].argument.push_back(term_of({kPi / 2}));
      return times(slope, cosine);
    }
    case Part::tanh:
      return times(slope, of_argument(Part::cosh, -2));
    case Part::cosh:
      return times(times(term_of({power}), of_argument(Part::cosh, power)),
                   of_argument(Part::tanh, 1));
    case Part::hinge:
      return times(slope, term_of({}, {{step, {}}}));
    default:
      return slope;
  }
}

// ∂/∂x, times x if `by_log`, which has the same sign and keeps each monomial as it is.
Sum derivative(const Sum& sum, int variable, bool by_log, int step) {
  Sum result;
  for (const Term& term : sum) {
    if (const double exponent = exponent_of(term.powers, variable); exponent != 0) {
      const Monomial lowered = by_log ? Monomial{} : Monomial{{variable, {-1}}};
      result.push_back(times(term, term_of({exponent}, lowered)));
    }
    for (Index i = 0; i < term.factors.size(); ++i) {
      Sum inner = derivative(term.factors[i].argument, variable, by_log, step);
      if (inner.empty()) continue;
      Term others = term;
      others.factors.erase(others.factors.begin() + i);
      result.push_back(times(times(std::move(others), slope_of(term.factors[i], step)),
                             function_of(Part::bracket, std::move(inner))));
    }
  }
  return result;
}

bool not_negative(Interval range) { return range.low >= 0; }

}  // namespace

bool proved_finite(const Sum& sum, const Scaling& scaling, double margin) {
  return !has_restricted_domain(sum) || holds_throughout(sum, scaling, margin, [](Interval range) {
    return !std::isnan(range.low);
  });
}

bool proved_within(const Sum& sum, const Scaling& scaling, double limit) {
  return holds_throughout(sum, scaling, 0,
                          [&](Interval range) { return -limit < range.low && range.high < limit; });
}

bool proved_not_negative(const Sum& sum, const Scaling& scaling) {
  return holds_throughout(sum, scaling, 0, [&](Interval range) {
    return scaling.target_origin + scaling.target_unit * range.low >= 0;
  });
}

bool proved_monotone(const Sum& sum, const Scaling& scaling) {
  const int step = static_cast<int>(scaling.variables.size());
  for (int j = 0; j < step; ++j) {
    const Variable& variable = scaling.variables[j];
    if (variable.trend == 0) continue;
    Sum slope = derivative(sum, j, variable.domain <= Domain::not_negative, step);
    for (Term& term : slope) term.coefficient.value *= variable.trend;
    Scaling extended = scaling;
    extended.variables.emplace_back();
    extended.variables.back().domain = Domain::binary;
    extended.variables.back().high = 1;
    if (!holds_throughout(slope, extended, 0, not_negative)) return false;
  }
  return true;
}

}  // namespace fewfit::equation
