#include "equation/translate.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <optional>
#include <utility>

#include "support/decimals.hpp"

namespace fewfit::equation {
namespace {

using formula::Op;

class Translator {
 public:
  // With no `constants`, the formula is the scaled one.
  Translator(const Scaling& scaling, std::vector<double>* constants)
      : scaling_(scaling), constants_(constants) {}

  formula::Formula translate(const Sum& root, Index inputs) {
    formula_.inputs = inputs;
    formula_.outputs = {sum(root)};
    formula_.parameters = constants_ != nullptr ? constants_->size() : 0;
    return std::move(formula_);
  }

 private:
  Index number(Number number) {
    if (!number.free || constants_ == nullptr) return formula_.exact(number.value);
    constants_->push_back(number.value);
    return formula_.parameter(constants_->size() - 1);
  }

  Index joined(Op op, std::vector<Index> parts, double neutral) {
    if (parts.empty()) return formula_.exact(neutral);
    return parts.size() == 1 ? parts[0] : formula_.call(op, std::move(parts));
  }

  Index raised(Index base, Number power) {
    return power.is(1) ? base : formula_.call(Op::power, {base, number(power)});
  }

  Index has_level(Index input, Index level) {
    return formula_.append({Op::one_of, {formula_.input(input)}, 0, 0, {level}});
  }

  Index variable(int index) {
    if (constants_ == nullptr) return formula_.input(index);
    const Variable& own = scaling_.variables[index];
    if (own.kind == Variable::Kind::level) {
      return formula_.call(Op::indicator, {has_level(own.input, own.level)});
    }
    const Index input = formula_.input(own.input);
    if (own.kind == Variable::Kind::gap) {
      return formula_.call(Op::indicator, {formula_.call(Op::missing, {input})});
    }
    return own.origin == 0 ? input : formula_.call(Op::add, {input, formula_.exact(-own.origin)});
  }

  void add_powers(const Monomial& powers, std::vector<Index>& parts) {
    for (const auto& [index, exponent] : powers) parts.push_back(raised(variable(index), exponent));
  }

  // A level that was never seen gets the levels' mean.
  Index levels(const Factor& factor) {
    if (constants_ == nullptr) return formula_.input(scaling_.variables.size() + factor.category);
    const Category& category = scaling_.categories[factor.category];
    std::vector<Index> branches;
    double mean = 0;
    for (Index level = 0; level < category.levels; ++level) {
      if (category.shares[level] == 0) continue;
      branches.push_back(level == category.gap
                             ? formula_.call(Op::missing, {formula_.input(category.input)})
                             : has_level(category.input, level));
      branches.push_back(number(fitted(factor.levels[level])));
      mean += category.shares[level] * factor.levels[level];
    }
    const auto [low, high] = std::minmax_element(factor.levels.begin(), factor.levels.end());
    if (*high > *low) mean = rounded(mean, decimal_exponent(*high - *low) - 2);
    branches.push_back(formula_.number(mean));
    return formula_.call(Op::cases, std::move(branches));
  }

  Index base(const Factor& factor) {
    if (factor.part == Part::levels) return levels(factor);
    const Term& last = factor.argument.back();
    if (factor.part == Part::sin && last.constant() && last.coefficient.is(kPi / 2)) {
      return formula_.call(Op::cos, {sum({factor.argument.begin(), factor.argument.end() - 1})});
    }
    const Index argument = sum(factor.argument);
    switch (factor.part) {
      case Part::exp:
        return formula_.call(Op::exp, {argument});
      case Part::log:
        return formula_.call(Op::log, {argument});
      case Part::sin:
        return formula_.call(Op::sin, {argument});
      case Part::tanh:
        return formula_.call(Op::tanh, {argument});
      case Part::cosh:
        return formula_.call(Op::cosh, {argument});
      case Part::hinge:
        return formula_.call(Op::max, {formula_.exact(0), argument});
      default:
        return argument;
    }
  }

  Index term(const Term& term, const Monomial& common) {
    std::vector<Index> parts;
    if (!term.coefficient.is(1)) parts.push_back(number(term.coefficient));
    // A category's constant stands where a coefficient would.
    for (const Factor& factor : term.factors) {
      if (factor.part == Part::levels) parts.push_back(levels(factor));
    }
    add_powers(common.empty() ? term.powers : times(term.powers, common, {-1}), parts);
    for (const Factor& factor : term.factors) {
      if (factor.part != Part::levels) parts.push_back(raised(base(factor), factor.power));
    }
    return joined(Op::multiply, std::move(parts), 1);
  }

  // (x − origin) − c as x − c′, unless c would lose its digits in that.
  std::optional<Index> shifted_column(const Sum& terms) {
    if (constants_ == nullptr || terms.size() != 2) return {};
    const bool leads = is_column(terms[0]);
    const Term &column = terms[!leads], &constant = terms[leads];
    if (!is_column(column) || column.coefficient.free || !constant.constant() ||
        !constant.coefficient.free) {
      return {};
    }
    const Variable& own = scaling_.variables[column.powers[0].variable];
    if (own.origin == 0 || std::abs(own.origin) > 1e6 * own.unit) return {};
    Index input = formula_.input(own.input);
    if (!column.coefficient.is(1))
      input = formula_.call(Op::multiply, {number(column.coefficient), input});
    const Index shift =
        number(fitted(constant.coefficient.value - column.coefficient.value * own.origin));
    const bool adds = column.coefficient.value > 0;
    return formula_.call(Op::add, {adds ? input : shift, adds ? shift : input});
  }

  Index sum(const Sum& terms) {
    if (const std::optional<Index> folded = shifted_column(terms)) return *folded;
    const Monomial common = common_powers(terms);
    std::vector<Index> outside, inside;
    add_powers(common, outside);
    for (const Term& each : terms) inside.push_back(term(each, common));
    outside.push_back(joined(Op::add, std::move(inside), 0));
    return joined(Op::multiply, std::move(outside), 1);
  }

  const Scaling& scaling_;
  std::vector<double>* constants_;
  formula::Formula formula_;
};

}  // namespace

formula::Formula scaled_formula(const Sum& sum, const Scaling& scaling) {
  return Translator(scaling, nullptr)
      .translate(sum, scaling.variables.size() + scaling.categories.size());
}

formula::Formula table_formula(const Sum& sum, const Scaling& scaling, Index columns,
                               std::vector<double>& constants) {
  constants.clear();
  return Translator(scaling, &constants).translate(sum, columns);
}

}  // namespace fewfit::equation
