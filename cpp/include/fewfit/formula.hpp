// Formulas as flat lists of nodes: their values, derivatives and bounds.
//
// An undefined value is NaN, and makes NaN of all arithmetic on it: x / 0, the logarithm of x ≤ 0,
// a negative power of 0, a fractional power of x < 0, and asin or acos beyond ±1. Overflow gives
// infinity. A condition is 1 or 0, and a comparison with NaN is 0. Derivatives come from
// reverse-mode automatic differentiation.
#pragma once

#include <memory>
#include <string_view>
#include <utility>
#include <vector>

#include "fewfit/common.hpp"

namespace fewfit::formula {

enum class Op {
  // No argument. A state of a dynamic model is one more input.
  number,
  input,
  parameter,
  // One argument or more, taken from left to right.
  add,
  multiply,
  min,
  max,
  all,
  any,
  // Two arguments.
  divide,
  power,
  less,
  less_equal,
  greater,
  greater_equal,
  equal,
  // One argument.
  abs,
  sqrt,
  exp,
  log,
  log10,
  sin,
  cos,
  tan,
  asin,
  acos,
  atan,
  sinh,
  cosh,
  tanh,
  asinh,
  erf,
  floor,
  soft,       // t / √(1 + t²/4)
  indicator,  // the argument itself
  negation,   // of a condition
  missing,    // whether the argument is NaN
  one_of,     // whether the argument is among Node::categories
  // Value, low, high.
  clamp,
  // Condition, result, condition, result, …, default. The first condition that holds decides.
  cases,
};

// As model files write it: "+", "<=", "and", "exp". op_named throws on an unknown name.
std::string_view name_of(Op op);
Op op_named(std::string_view name);

struct Node {
  Op op = Op::number;
  // Positions of earlier nodes.
  std::vector<Index> arguments;
  double value = 0;               // of a number
  Index index = 0;                // which input or parameter
  std::vector<Index> categories;  // of one_of
  // Whether a number is part of the formula's shape, as the 3/2 of a^(3/2), rather than fitted.
  bool exact = false;
};

struct Formula {
  Index inputs = 0;
  Index parameters = 0;
  std::vector<Node> nodes;
  // The positions of the nodes that are results.
  std::vector<Index> outputs;

  // These append a node, and return its position.
  Index append(Node node) {
    nodes.push_back(std::move(node));
    return static_cast<Index>(nodes.size()) - 1;
  }
  Index number(double value) { return append({Op::number, {}, value, 0, {}}); }
  Index exact(double value) { return append({Op::number, {}, value, 0, {}, true}); }
  Index input(Index index) { return append({Op::input, {}, 0, index, {}}); }
  Index parameter(Index index) { return append({Op::parameter, {}, 0, index, {}}); }
  Index call(Op op, std::vector<Index> arguments) {
    return append({op, std::move(arguments), 0, 0, {}});
  }
};

// Throws unless every index is in range and every node has the arguments that it needs.
void check(const Formula& formula);

enum class By { inputs, parameters };

struct Jacobian {
  std::vector<double> values;  // rows × outputs
  // rows × outputs × (inputs or parameters). NaN wherever the value is.
  std::vector<double> derivatives;
};

struct Tape;

// A checked formula, ready to run on tables. It never changes, so threads may share it, and copies
// are cheap. Results are row-major, and a row's result does not depend on the other rows.
class Evaluator {
 public:
  explicit Evaluator(const Formula& formula);

  Index inputs() const;
  Index parameters() const;
  Index outputs() const;

  // rows × outputs
  std::vector<double> values(MatrixView<double> x, Span<double> parameters = {},
                             const Execution& execution = {}) const;
  Jacobian jacobian(MatrixView<double> x, Span<double> parameters, By by,
                    const Execution& execution = {}) const;

 private:
  friend class BlockEvaluator;
  friend class RowEvaluator;
  std::shared_ptr<const Tape> tape_;
};

// The same on the calling thread, for a few rows at a time. Only the constructor allocates. It
// holds its own working memory, so each thread needs its own.
class BlockEvaluator {
 public:
  // The parameters are NaN until they are set.
  BlockEvaluator(const Evaluator& evaluator, Index max_rows);

  void set_parameters(const double* parameters) noexcept;
  // Unchecked: x has a column for each input, and 1 to max_rows rows.
  void evaluate(MatrixView<double> x) noexcept;
  // Finds the derivatives of one output, on the rows last evaluated.
  void differentiate(Index output) noexcept;

  // These point to a value for each row, which the next call may replace. Where an output is NaN,
  // its derivatives mean nothing.
  const double* output(Index output) const noexcept;
  const double* by_input(Index input) const noexcept;
  const double* by_parameter(Index parameter) const noexcept;

 private:
  double* column(Index position) const noexcept { return memory_.get() + position * stride_; }

  struct Release {
    void operator()(double* memory) const noexcept;
  };

  std::shared_ptr<const Tape> tape_;
  Index stride_;
  Index rows_ = 0;
  // A column for each slot's values, one for each slot's adjoints, and one of zeros.
  std::unique_ptr<double, Release> memory_;
};

// Likewise for one row, and quicker at that. Results agree with the others to within rounding.
class RowEvaluator {
 public:
  // The parameters are NaN until they are set.
  explicit RowEvaluator(const Evaluator& evaluator);

  void set_parameters(const double* parameters) noexcept;
  // `outputs` may overlap `inputs`.
  void evaluate(const double* inputs, double* outputs) noexcept;
  // Also fills outputs × inputs and outputs × parameters, row-major. Either may be null.
  void differentiate(const double* inputs, double* outputs, double* by_inputs,
                     double* by_parameters) noexcept;

 private:
  std::shared_ptr<const Tape> tape_;
  std::vector<double> slots_;
  std::vector<double> adjoints_;
};

struct Interval {
  double low = 0;
  double high = 0;
};

// For each output, an interval that holds its value wherever each input lies in its own interval,
// to within rounding (Moore 1966). It may be wider than the true range. Both ends are NaN unless
// the output is proved to be defined and finite on the whole box.
std::vector<Interval> bounds(const Formula& formula, Span<Interval> box,
                             Span<double> parameters = {});

}  // namespace fewfit::formula
