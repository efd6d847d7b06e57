#include "ode/terms.hpp"

#include <algorithm>
#include <cmath>
#include <functional>

#include "ode/splicing.hpp"

namespace fewfit::ode {
namespace {

using formula::Formula;
using formula::Node;
using formula::Op;

constexpr Index kMostSummands = 16;

bool is_whole(const Node& node) {
  return node.op == Op::number && node.value == std::round(node.value);
}

// Rarer operations cost more.
double price_of(const Formula& shape, const Node& node) {
  switch (node.op) {
    case Op::number:
    case Op::parameter:
    case Op::add:
    case Op::multiply:
      return 0;
    case Op::input:
      return 1;
    case Op::divide:
      // Of two forms that say the same, y·x/(K + x) is the usual one, and not y − y·K/(K + x).
      return shape.nodes[node.arguments[0]].op == Op::number ? 5 : 3;
    case Op::power: {
      const Node& exponent = shape.nodes[node.arguments[1]];
      if (!is_whole(exponent)) return exponent.op == Op::number ? 5 : 8;
      return 1.5 * (std::abs(exponent.value) - 1) + (exponent.value < 0 ? 3.5 : 0);
    }
    case Op::sqrt:
    case Op::exp:
      return 4;
    // A wave of free frequency has many chances to fit.
    case Op::sin:
    case Op::cos:
      return (node.op == Op::sin ? 4 : 5) + (shape.parameters > 0 ? 12 : 0);
    case Op::log:
      return 5;
    default:
      return 7;
  }
}

Term monomial_of(const std::vector<int>& powers) {
  Formula shape{static_cast<Index>(powers.size()), 0, {}, {}};
  std::vector<Index> factors;
  for (Index j = 0; j < shape.inputs; ++j) {
    if (powers[j] == 0) continue;
    const Index base = shape.input(j);
    factors.push_back(powers[j] == 1 ? base
                                     : shape.call(Op::power, {base, shape.exact(powers[j])}));
  }
  shape.outputs = {factors.empty() ? shape.exact(1) : shape.call(Op::multiply, factors)};
  return {shape, {}};
}

// A node of a formula that is being written, with arithmetic.
struct Symbol {
  Formula* formula;
  Index node;

  Symbol call(Op op) const { return {formula, formula->call(op, {node})}; }
  Symbol call(Op op, Symbol other) const {
    return {formula, formula->call(op, {node, other.node})};
  }
  Symbol exact(double value) const { return {formula, formula->exact(value)}; }
  Symbol operator+(Symbol other) const { return call(Op::add, other); }
  Symbol operator*(Symbol other) const { return call(Op::multiply, other); }
  Symbol operator/(Symbol other) const { return call(Op::divide, other); }
  Symbol to(Symbol exponent) const { return call(Op::power, exponent); }
  Symbol constant(Index which) const { return {formula, formula->parameter(which)}; }
};

enum class Needs { nothing, both_signs, not_negative, positive };

struct Shape {
  Symbol (*of)(Symbol x);
  Needs needs;
  // 2: also times any variable; 1: so while the variables are few; 0: alone.
  int spreads;
  // Each row holds the inner constants. The first is in units of x's size to this power.
  std::vector<std::vector<double>> inner{{}};
  int unit = 0;
};

std::vector<Shape> shapes_of_one_variable() {
  using S = Symbol;
  return {
      {[](S x) { return x / (x.constant(0) + x); },
       Needs::not_negative,
       2,
       {{0.04}, {0.13}, {0.4}, {1.3}},
       1},
      {[](S x) { return x.to(x.exact(2)) / (x.constant(0).to(x.exact(2)) + x.to(x.exact(2))); },
       Needs::not_negative,
       1,
       {{0.1}, {0.25}, {0.6}},
       1},
      {[](S x) {
         return x.to(x.constant(1)) / (x.constant(0).to(x.constant(1)) + x.to(x.constant(1)));
       },
       Needs::not_negative,
       0,
       {{0.15, 4}, {0.3, 4}, {0.55, 4}},
       1},
      {[](S x) { return x.exact(1) / (x.constant(0) + x); },
       Needs::not_negative,
       1,
       {{0.1}, {0.5}},
       1},
      {[](S x) { return x.exact(1) / (x.exact(1) + (x / x.constant(0)).to(x.constant(1))); },
       Needs::not_negative,
       0,
       {{0.03, 2.5}, {0.1, 2.5}, {0.3, 2.5}, {0.5, 4}},
       1},
      {[](S x) { return (x.constant(0) * x).call(Op::exp); },
       Needs::nothing,
       1,
       {{-4}, {-1.5}, {1.5}, {4}},
       -1},
      {[](S x) { return (x.constant(0) * x).call(Op::tanh); },
       Needs::both_signs,
       0,
       {{1.5}, {4}, {12}},
       -1},
      {[](S x) { return (x.constant(0) * x).call(Op::sin); },
       Needs::nothing,
       0,
       {{1}, {2}, {3}, {5}},
       -1},
      {[](S x) { return x.to(x.constant(0)); }, Needs::not_negative, 0, {{0.7}, {1.5}}},
      {[](S x) { return x.call(Op::sin); }, Needs::nothing, 1},
      {[](S x) { return x.call(Op::cos); }, Needs::nothing, 1},
      {[](S x) { return x.call(Op::sqrt); }, Needs::not_negative, 2},
      {[](S x) { return x.call(Op::log); }, Needs::positive, 1},
      {[](S x) { return x.exact(1) / x; }, Needs::positive, 1},
      {[](S x) { return x.call(Op::abs); }, Needs::both_signs, 1},
      {[](S x) { return x.to(x.exact(4)); }, Needs::nothing, 0},
  };
}

bool suits(Needs needs, formula::Interval range) {
  // Noise takes a smoothed state a little past a true zero.
  const double margin = 0.05 * (range.high - range.low);
  if (needs == Needs::positive) return range.low > 0;
  if (needs == Needs::not_negative) return range.low > -margin;
  return needs == Needs::nothing || (range.low < -margin && range.high > margin);
}

Term written(Index variables, std::vector<double> inner,
             const std::function<Symbol(Formula&)>& write) {
  Formula shape{variables, static_cast<Index>(inner.size()), {}, {}};
  shape.outputs = {write(shape).node};
  return {shape, std::move(inner)};
}

// Flows and couplings that depend on a difference.
void add_differences(MatrixView<double> points, std::vector<Term>& terms) {
  for (Index a = 0; a < points.cols; ++a) {
    for (Index b = 0; b < points.cols; ++b) {
      std::vector<double> gaps(points.rows);
      for (Index i = 0; i < points.rows; ++i) gaps[i] = points(i, a) - points(i, b);
      const formula::Interval range = ranges_of(row_major(gaps.data(), points.rows, 1))[0];
      const auto add = [&](Symbol (*of)(Symbol)) {
        terms.push_back(written(points.cols, {}, [&](Formula& f) {
          const Symbol first{&f, f.input(a)};
          return of(first + first.exact(-1) * Symbol{&f, f.input(b)});
        }));
      };
      if (a != b && suits(Needs::not_negative, range))
        add([](Symbol x) { return x.call(Op::sqrt); });
      if (a < b) add([](Symbol x) { return x.call(Op::sin); });
    }
  }
}

// Each summand is a list of factors.
std::vector<std::vector<Index>> multiplied_out(const Formula& equation, Index position) {
  const Node& node = equation.nodes[position];
  if (node.op != Op::add && node.op != Op::multiply) return {{position}};
  std::vector<std::vector<Index>> sum(node.op == Op::add ? 0 : 1);
  for (const Index argument : node.arguments) {
    const auto part = multiplied_out(equation, argument);
    if (node.op == Op::add) {
      sum.insert(sum.end(), part.begin(), part.end());
      continue;
    }
    std::vector<std::vector<Index>> products;
    for (const auto& left : sum) {
      for (const auto& right : part) {
        products.push_back(left);
        products.back().insert(products.back().end(), right.begin(), right.end());
      }
    }
    sum = std::move(products);
  }
  return sum.size() > kMostSummands ? std::vector<std::vector<Index>>{{position}} : sum;
}

bool reads_input(const Formula& equation, Index position) {
  const Node& node = equation.nodes[position];
  return node.op == Op::input ||
         std::any_of(node.arguments.begin(), node.arguments.end(),
                     [&](Index argument) { return reads_input(equation, argument); });
}

std::string key_of(const Formula& shape, Index position) {
  const Node& node = shape.nodes[position];
  std::string key(formula::name_of(node.op));
  key += node.op == Op::number ? std::to_string(node.value) : std::to_string(node.index);
  for (const Index argument : node.arguments) key += "(" + key_of(shape, argument) + ")";
  return key;
}

}  // namespace

Term::Term(Formula given, std::vector<double> constants)
    : shape(std::move(given)), inner(std::move(constants)), key(key_of(shape, shape.outputs[0])) {
  std::vector<bool> named(shape.inputs, false);
  for (const Node& node : shape.nodes) {
    choice += price_of(shape, node);
    if (node.op == Op::input && !named[node.index]) choice += 2 * std::log(shape.inputs);
    if (node.op == Op::input) named[node.index] = true;
    const bool is_power = node.op == Op::power && is_whole(shape.nodes[node.arguments[1]]) &&
                          shape.nodes[node.arguments[1]].value > 0;
    monomial = monomial && (is_power || node.op == Op::input || node.op == Op::number ||
                            node.op == Op::multiply);
  }
  // There are many more shapes than monomials, and so more that fit by chance.
  if (!monomial) choice += 3;
  choice = std::max(choice, 2.0);
}

std::vector<Term> monomials(Index variables) {
  std::vector<Term> terms;
  std::vector<int> powers(variables, 0);
  const std::function<void(Index, int, bool)> extend = [&](Index from, int degree, bool mixed) {
    if (degree == 0) terms.push_back(monomial_of(powers));
    for (Index j = from; j < variables && degree > 0; ++j) {
      const int step = mixed ? 1 : degree;
      powers[j] += step;
      extend(j, degree - step, mixed);
      powers[j] -= step;
    }
  };
  for (int degree = 0; degree <= 3; ++degree)
    extend(0, degree, variables <= (degree == 3 ? 7 : 20));
  return terms;
}

std::vector<Term> common_shapes(MatrixView<double> points) {
  const Index count = points.cols;
  const std::vector<formula::Interval> ranges = ranges_of(points);
  std::vector<Term> terms;
  for (const Shape& shape : shapes_of_one_variable()) {
    const bool spreads = count <= std::vector<Index>{0, 3, 6}[shape.spreads];
    for (Index j = 0; j < count && (count <= 12 || shape.spreads == 2); ++j) {
      const auto [low, high] = ranges[j];
      if (!(high > low) || !suits(shape.needs, ranges[j])) continue;
      for (std::vector<double> inner : shape.inner) {
        if (!inner.empty()) inner[0] *= std::pow(std::max(-low, high), shape.unit);
        for (Index other = -1; other < (spreads ? count : 0); ++other) {
          // x times a saturation of x is only a line less that saturation.
          if (other == j && shape.unit == 1) continue;
          terms.push_back(written(count, inner, [&](Formula& f) {
            const Symbol alone = shape.of({&f, f.input(j)});
            return other < 0 ? alone : Symbol{&f, f.input(other)} * alone;
          }));
        }
      }
    }
  }
  if (count <= 12) add_differences(points, terms);
  return terms;
}

std::vector<Term> terms_of(const Formula& equation, const std::vector<double>& constants) {
  std::vector<Term> terms;
  for (const std::vector<Index>& factors : multiplied_out(equation, equation.outputs[0])) {
    std::vector<int> powers(equation.inputs, 0);
    std::vector<Index> others;
    for (const Index factor : factors) {
      const Node& node = equation.nodes[factor];
      const Node& base = node.op == Op::power ? equation.nodes[node.arguments[0]] : node;
      const Node* exponent = node.op == Op::power ? &equation.nodes[node.arguments[1]] : nullptr;
      if (base.op == Op::input && (exponent == nullptr || is_whole(*exponent))) {
        powers[base.index] += exponent == nullptr ? 1 : static_cast<int>(exponent->value);
      } else if (reads_input(equation, factor)) {
        others.push_back(factor);
      }
    }
    const Term plain = monomial_of(powers);
    if (others.empty()) {
      terms.push_back(plain);
      continue;
    }
    Formula whole = equation;
    others.insert(others.begin(), splice(whole, plain.shape, plain.shape.outputs[0], {}));
    Part part = part_of(whole, whole.call(Op::multiply, others));
    std::vector<double> inner;
    inner.reserve(part.parameters.size());
    for (const Index parameter : part.parameters) inner.push_back(constants[parameter]);
    terms.emplace_back(std::move(part.formula), inner);
  }
  return terms;
}

std::vector<formula::Interval> ranges_of(MatrixView<double> points) {
  std::vector<formula::Interval> ranges(points.cols, {INFINITY, -INFINITY});
  for (Index i = 0; i < points.rows; ++i) {
    for (Index j = 0; j < points.cols; ++j) {
      ranges[j] = {std::min(ranges[j].low, points(i, j)), std::max(ranges[j].high, points(i, j))};
    }
  }
  return ranges;
}

}  // namespace fewfit::ode
