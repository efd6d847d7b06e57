#include "kernels/formula.hpp"

#include "kernels/vector_math.hpp"

namespace fewfit::kernels {
namespace {

using formula::Op;

// Everything below is written for V, which is `double` for one row and `Doubles` for a block.
FEWFIT_INLINE double exp(double x) { return __builtin_exp(x); }
FEWFIT_INLINE double log(double x) { return __builtin_log(x); }
FEWFIT_INLINE double sin(double x) { return __builtin_sin(x); }
FEWFIT_INLINE double cos(double x) { return __builtin_cos(x); }
FEWFIT_INLINE double tanh(double x) { return __builtin_tanh(x); }
FEWFIT_INLINE double pow(double x, double y) { return __builtin_pow(x, y); }
FEWFIT_INLINE double magnitude(double x) { return __builtin_fabs(x); }
FEWFIT_INLINE double square_root(double x) { return __builtin_sqrt(x); }
FEWFIT_INLINE Doubles square_root(Doubles x) { return root<double>(x); }

template <class Function>
FEWFIT_INLINE double each_lane(double x, Function function) {
  return function(x);
}

template <class Function>
FEWFIT_INLINE Doubles each_lane(Doubles x, Function function) {
  for (int lane = 0; lane < kLanes<double>; ++lane) x[lane] = function(x[lane]);
  return x;
}

constexpr double kLog10OfE = 0.4342944819032518;
constexpr double kSlopeOfErf = 1.1283791670955126;

// One instruction, on all the rows of its slots.
template <class V>
struct Operation {
  static constexpr Index kWidth = sizeof(V) == kVectorBytes ? kLanes<double> : 1;

  const Instruction& instruction;
  const Slots& slots;
  Index result;

  FEWFIT_INLINE Index rows() const { return kWidth == 1 ? 1 : slots.rows; }
  FEWFIT_INLINE Index start(Index slot) const { return kWidth == 1 ? slot : slot * slots.stride; }

  static FEWFIT_INLINE V read(const double* from) {
    V value;
    __builtin_memcpy(&value, from, sizeof value);
    return value;
  }
  static FEWFIT_INLINE void write(double* to, V value) {
    __builtin_memcpy(to, &value, sizeof value);
  }

  // Writes function(a, b, c) to the result.
  template <class Function>
  FEWFIT_INLINE void ternary(Index second, Index third, Function function) const {
    double* values = slots.values;
    const Index a = start(instruction.a), b = start(second), c = start(third), to = start(result);
    for (Index end = rows(), row = 0; row < end; row += kWidth) {
      const double* at = values + row;
      write(values + to + row, function(read(at + a), read(at + b), read(at + c)));
    }
  }
  template <class Function>
  FEWFIT_INLINE void binary(Function function) const {
    ternary(instruction.b, 0, [&](V a, V b, V) { return function(a, b); });
  }
  template <class Function>
  FEWFIT_INLINE void unary(Function function) const {
    ternary(0, 0, [&](V a, V, V) { return function(a); });
  }
  template <class Function>
  FEWFIT_INLINE void by_lane(Function function) const {
    unary([&](V a) { return each_lane(a, function); });
  }

  // Adds the result's adjoint times slope(a, b, result) to the adjoint of `argument`. A zero in
  // either outweighs a NaN in the other, as the branch not taken may be undefined.
  template <class Slope>
  FEWFIT_INLINE void pass_to(Index argument, Slope slope) const {
    const Index a = start(instruction.a), b = start(instruction.b), own = start(result);
    const Index to = start(argument);
    for (Index end = rows(), row = 0; row < end; row += kWidth) {
      const double* at = slots.values + row;
      double* adjoints = slots.adjoints + row;
      const V adjoint = read(adjoints + own);
      const V factor = slope(read(at + a), read(at + b), read(at + own));
      const V share = adjoint == 0 ? V{} : factor == 0 ? V{} : adjoint * factor;
      write(adjoints + to, read(adjoints + to) + share);
    }
  }
  // For a function of one argument: slope(a, result).
  template <class Slope>
  FEWFIT_INLINE void pass_on(Slope slope) const {
    pass_to(instruction.a, [&](V a, V, V value) { return slope(a, value); });
  }

  FEWFIT_INLINE void forward(const double* tables) const {
    const V zero{}, one = zero + 1, nan = zero + kNan;
    switch (instruction.op) {
      case Op::add:
        return binary([](V a, V b) { return a + b; });
      case Op::multiply:
        return binary([](V a, V b) { return a * b; });
      case Op::divide:
        return binary([=](V a, V b) { return b == 0 ? nan : a / b; });
      case Op::power:
        return binary(
            [=](V a, V b) { return a != a || b != b || (a == 0 && b < 0) ? nan : pow(a, b); });
      case Op::min:
        return binary([](V a, V b) { return a == a ? min(a, b) : a; });
      case Op::max:
        return binary([](V a, V b) { return a == a ? max(a, b) : a; });
      case Op::less:
        return binary([=](V a, V b) { return a < b ? one : zero; });
      case Op::less_equal:
        return binary([=](V a, V b) { return a <= b ? one : zero; });
      case Op::equal:
        return binary([=](V a, V b) { return a == b ? one : zero; });
      case Op::abs:
        return unary([](V a) { return magnitude(a); });
      case Op::sqrt:
        return unary([](V a) { return square_root(a); });
      case Op::exp:
        return unary([](V a) { return exp(a); });
      case Op::log:
        return unary([=](V a) { return a == 0 ? nan : log(a); });
      case Op::sin:
        return unary([](V a) { return sin(a); });
      case Op::cos:
        return unary([](V a) { return cos(a); });
      case Op::tanh:
        return unary([](V a) { return tanh(a); });
      case Op::log10:
        return by_lane([](double a) { return a == 0 ? kNan : __builtin_log10(a); });
      case Op::tan:
        return by_lane([](double a) { return __builtin_tan(a); });
      case Op::asin:
        return by_lane([](double a) { return __builtin_asin(a); });
      case Op::acos:
        return by_lane([](double a) { return __builtin_acos(a); });
      case Op::atan:
        return by_lane([](double a) { return __builtin_atan(a); });
      case Op::sinh:
        return by_lane([](double a) { return __builtin_sinh(a); });
      case Op::cosh:
        return by_lane([](double a) { return __builtin_cosh(a); });
      case Op::asinh:
        return by_lane([](double a) { return __builtin_asinh(a); });
      case Op::erf:
        return by_lane([](double a) { return __builtin_erf(a); });
      case Op::floor:
        return by_lane([](double a) { return __builtin_floor(a); });
      case Op::cases:
        return ternary(instruction.b, instruction.c, [](V a, V b, V c) { return a != 0 ? b : c; });
      case Op::one_of:
        return by_lane([table = tables + instruction.b, size = instruction.c](double a) {
          const bool listed = a >= 0 && a < size && a == static_cast<std::int32_t>(a);
          return listed ? table[static_cast<std::int32_t>(a)] : kNan;
        });
      default:
        return;
    }
  }

  FEWFIT_INLINE void backward() const {
    const V zero{}, one = zero + 1;
    const Index first = instruction.a, second = instruction.b;
    switch (instruction.op) {
      case Op::add:
        pass_to(first, [=](V, V, V) { return one; });
        return pass_to(second, [=](V, V, V) { return one; });
      case Op::multiply:
        pass_to(first, [](V, V b, V) { return b; });
        return pass_to(second, [](V a, V, V) { return a; });
      case Op::divide:
        pass_to(first, [](V, V b, V) { return 1 / b; });
        return pass_to(second, [](V, V b, V value) { return -value / b; });
      case Op::power:
        pass_to(first, [=](V a, V b, V value) {
          const V at_zero = b == 1 ? one : b > 1 || b == 0 ? zero : zero + kInfinity;
          return a == 0 ? at_zero : b * value / a;
        });
        return pass_to(second, [=](V a, V, V value) { return value == 0 ? zero : value * log(a); });
      case Op::min:
      case Op::max:
        pass_to(first, [=](V a, V, V value) { return value == a ? one : zero; });
        return pass_to(second, [=](V a, V, V value) { return value == a ? zero : one; });
      case Op::cases:
        pass_to(second, [=](V a, V, V) { return a != 0 ? one : zero; });
        return pass_to(instruction.c, [=](V a, V, V) { return a != 0 ? zero : one; });
      case Op::abs:
        return pass_on([=](V a, V) { return a > 0 ? one : a < 0 ? -one : zero; });
      case Op::sqrt:
        return pass_on([](V, V value) { return 0.5 / value; });
      case Op::exp:
        return pass_on([](V, V value) { return value; });
      case Op::log:
        return pass_on([](V a, V) { return 1 / a; });
      case Op::log10:
        return pass_on([](V a, V) { return kLog10OfE / a; });
      case Op::sin:
        return pass_on([](V a, V) { return cos(a); });
      case Op::cos:
        return pass_on([](V a, V) { return -sin(a); });
      case Op::tan:
        return pass_on([](V, V value) { return 1 + value * value; });
      case Op::asin:
        return pass_on([](V a, V) { return 1 / square_root((1 - a) * (1 + a)); });
      case Op::acos:
        return pass_on([](V a, V) { return -1 / square_root((1 - a) * (1 + a)); });
      case Op::atan:
        return pass_on([](V a, V) { return 1 / (1 + a * a); });
      case Op::sinh:
        return pass_on(
            [](V a, V) { return each_lane(a, [](double t) { return __builtin_cosh(t); }); });
      case Op::cosh:
        return pass_on([](V a, V value) { return value * tanh(a); });
      case Op::tanh:
        return pass_on([](V, V value) { return (1 - value) * (1 + value); });
      case Op::asinh:
        return pass_on([](V a, V) { return 1 / square_root(1 + a * a); });
      case Op::erf:
        return pass_on([](V a, V) { return kSlopeOfErf * exp(-a * a); });
      default:
        return;
    }
  }
};

template <class V>
void forward(const Instructions& instructions, const Slots& slots) {
  for (Index i = 0; i < instructions.count; ++i) {
    Operation<V>{instructions.list[i], slots, instructions.first_result + i}.forward(
        instructions.tables);
  }
}

template <class V>
void backward(const Instructions& instructions, const Slots& slots) {
  for (Index i = instructions.count; i-- > 0;) {
    const Index result = instructions.first_result + i;
    if (Operation<V>::kWidth == 1 && slots.adjoints[result] == 0) continue;
    Operation<V>{instructions.list[i], slots, result}.backward();
  }
}

}  // namespace

const FormulaKernels FormulaKernels::FEWFIT_ISA = {forward<Doubles>, forward<double>,
                                                   backward<Doubles>, backward<double>};

}  // namespace fewfit::kernels
