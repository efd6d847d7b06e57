// Formulas as flat lists of nodes: their values, derivatives and bounds.
//
// Arithmetic is IEEE double precision, so a result that is undefined is NaN, and 1/0 is infinite.
// A condition is 1 or 0, and a comparison with NaN is 0. Derivatives come from reverse-mode
// automatic differentiation.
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
  // One argument or more, taken from left to right. min and max pass NaN on.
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
  friend class RowEvaluator;
  std::shared_ptr<const Tape> tape_;
};

// The same for one row at a time, to within rounding. Only the constructor allocates. It holds its
// own working memory, so each thread needs its own.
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
