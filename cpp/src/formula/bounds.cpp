// Interval arithmetic. An interval is either finite, or kUnknown.
#include <algorithm>
#include <cmath>
#include <limits>

#include "fewfit/formula.hpp"
#include "support/check.hpp"

namespace fewfit::formula {
namespace {

constexpr double kNan = std::numeric_limits<double>::quiet_NaN();
constexpr double kPi = 3.141592653589793;
constexpr Interval kUnknown{kNan, kNan}, kEither{0, 1};

bool known(Interval x) { return std::isfinite(x.low) && std::isfinite(x.high); }
bool holds_zero(Interval x) { return x.low <= 0 && x.high >= 0; }

Interval hull(std::initializer_list<double> values) {
  for (const double value : values) {
    if (!std::isfinite(value)) return kUnknown;
  }
  return {std::min(values), std::max(values)};
}

Interval truth(bool always, bool never) { return {always ? 1.0 : 0.0, never ? 0.0 : 1.0}; }

Interval magnitude(Interval x) {
  return hull({std::abs(x.low), std::abs(x.high), holds_zero(x) ? 0 : std::abs(x.low)});
}

// Whether x holds phase + k · period for some whole k.
bool reaches(Interval x, double phase, double period) {
  return std::ceil((x.low - phase) / period) <= std::floor((x.high - phase) / period);
}

Interval wave(Interval x, Interval ends, double crest) {
  return {reaches(x, crest + kPi, 2 * kPi) ? -1 : ends.low,
          reaches(x, crest, 2 * kPi) ? 1 : ends.high};
}

Interval power(Interval x, Interval y) {
  const bool whole = y.low == y.high && y.low == std::floor(y.low);
  if ((x.low < 0 && !whole) || (holds_zero(x) && y.low < 0)) return kUnknown;
  if (whole && std::fmod(y.low, 2) == 0) x = magnitude(x);
  return hull({std::pow(x.low, y.low), std::pow(x.low, y.high), std::pow(x.high, y.low),
               std::pow(x.high, y.high)});
}

// `same` says that both arguments are one node, which makes their product a square.
Interval binary(Op op, Interval a, Interval b, bool same = false) {
  if (!known(a) || !known(b)) return op >= Op::less ? kEither : kUnknown;
  switch (op) {
    case Op::add:
      return hull({a.low + b.low, a.high + b.high});
    case Op::multiply:
      if (same) return power(a, {2, 2});
      return hull({a.low * b.low, a.low * b.high, a.high * b.low, a.high * b.high});
    case Op::divide:
      if (holds_zero(b)) return kUnknown;
      return hull({a.low / b.low, a.low / b.high, a.high / b.low, a.high / b.high});
    case Op::power:
      return power(a, b);
    case Op::min:
    case Op::all:
      return {std::min(a.low, b.low), std::min(a.high, b.high)};
    case Op::max:
    case Op::any:
      return {std::max(a.low, b.low), std::max(a.high, b.high)};
    case Op::less:
      return truth(a.high < b.low, a.low >= b.high);
    case Op::less_equal:
      return truth(a.high <= b.low, a.low > b.high);
    case Op::greater:
      return binary(Op::less, b, a);
    case Op::greater_equal:
      return binary(Op::less_equal, b, a);
    default:
      return truth(a.low == b.high && a.high == b.low, a.high < b.low || a.low > b.high);
  }
}

Interval unary(Op op, Interval x) {
  if (!known(x)) return op >= Op::negation ? kEither : kUnknown;
  // The range of a monotone function. Outside its domain an end is NaN or infinite.
  const auto ends = [&x](double (*function)(double)) {
    return hull({function(x.low), function(x.high)});
  };
  switch (op) {
    case Op::abs:
      return magnitude(x);
    case Op::sqrt:
      return ends(std::sqrt);
    case Op::exp:
      return ends(std::exp);
    case Op::log:
      return ends(std::log);
    case Op::log10:
      return ends(std::log10);
    case Op::sin:
      return wave(x, ends(std::sin), kPi / 2);
    case Op::cos:
      return wave(x, ends(std::cos), 0);
    case Op::tan:
      return reaches(x, kPi / 2, kPi) ? kUnknown : ends(std::tan);
    case Op::asin:
      return ends(std::asin);
    case Op::acos:
      return ends(std::acos);
    case Op::atan:
      return ends(std::atan);
    case Op::sinh:
      return ends(std::sinh);
    case Op::cosh:
      x = magnitude(x);
      return ends(std::cosh);
    case Op::tanh:
      return ends(std::tanh);
    case Op::asinh:
      return ends(std::asinh);
    case Op::erf:
      return ends(std::erf);
    case Op::floor:
      return ends(std::floor);
    case Op::soft:
      return ends([](double t) { return t / std::hypot(1.0, t / 2); });
    case Op::negation:
      return binary(Op::equal, x, {0, 0});
    case Op::missing:
      return {0, 0};
    default:
      return x;
  }
}

Interval one_of(Interval x, const std::vector<Index>& categories) {
  if (!known(x)) return kEither;
  const bool met = std::any_of(categories.begin(), categories.end(), [&](Index category) {
    return category >= x.low && category <= x.high;
  });
  return truth(met && x.low == x.high, !met);
}

Interval cases(const std::vector<Index>& arguments, const std::vector<Interval>& found) {
  Interval result = found[arguments.back()];
  for (auto end = static_cast<Index>(arguments.size()) - 1; end > 0; end -= 2) {
    const Interval condition = found[arguments[end - 2]], branch = found[arguments[end - 1]];
    if (condition.low > 0) {
      result = branch;
    } else if (condition.low != 0 || condition.high != 0) {
      result = hull({result.low, result.high, branch.low, branch.high});
    }
  }
  return result;
}

Interval call(const Node& node, const std::vector<Interval>& found) {
  const std::vector<Index>& arguments = node.arguments;
  Interval result = found[arguments[0]];
  if (node.op == Op::cases) return cases(arguments, found);
  if (node.op == Op::one_of) return one_of(result, node.categories);
  if (node.op == Op::clamp) {
    return binary(Op::min, binary(Op::max, result, found[arguments[1]]), found[arguments[2]]);
  }
  if (node.op >= Op::abs) return unary(node.op, result);
  for (std::size_t k = 1; k < arguments.size(); ++k) {
    result = binary(node.op, result, found[arguments[k]], k == 1 && arguments[0] == arguments[1]);
  }
  return result;
}

}  // namespace

std::vector<Interval> bounds(const Formula& formula, Span<Interval> box, Span<double> parameters) {
  check(formula);
  require(box.size() == formula.inputs && parameters.size() == formula.parameters, "expected ",
          formula.inputs, " intervals and ", formula.parameters, " parameters, got ", box.size(),
          " and ", parameters.size());
  std::vector<Interval> found, result;
  for (const Node& node : formula.nodes) {
    found.push_back(node.op == Op::number      ? hull({node.value})
                    : node.op == Op::parameter ? hull({parameters[node.index]})
                    : node.op == Op::input     ? hull({box[node.index].low, box[node.index].high})
                                               : call(node, found));
  }
  for (const Index output : formula.outputs) result.push_back(found[output]);
  return result;
}

}  // namespace fewfit::formula
