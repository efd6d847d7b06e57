// The operations' names and arguments, and the check of a formula.
#include <algorithm>
#include <iterator>

#include "fewfit/formula.hpp"
#include "support/check.hpp"

namespace fewfit::formula {
namespace {

// In the order of Op.
constexpr std::string_view kNames[] = {
    "number", "input", "parameter", "+",    "*",       "min",    "max",   "and",
    "or",     "/",     "^",         "<",    "<=",      ">",      ">=",    "==",
    "abs",    "sqrt",  "exp",       "log",  "log10",   "sin",    "cos",   "tan",
    "asin",   "acos",  "atan",      "sinh", "cosh",    "tanh",   "asinh", "erf",
    "floor",  "soft",  "indicator", "not",  "missing", "one_of", "clamp", "cases"};
static_assert(std::size(kNames) == static_cast<std::size_t>(Op::cases) + 1);

// Keeps every slot's number within 32 bits.
constexpr Index kMaxSize = Index{1} << 26;

bool takes(Op op, Index arguments) {
  if (op <= Op::parameter) return arguments == 0;
  if (op <= Op::any) return arguments >= 1;
  if (op <= Op::equal) return arguments == 2;
  if (op <= Op::one_of) return arguments == 1;
  return op == Op::clamp ? arguments == 3 : arguments % 2 == 1;
}

bool below(Index index, Index count) { return index >= 0 && index < count; }

}  // namespace

std::string_view name_of(Op op) {
  require(op >= Op::number && op <= Op::cases, "unknown operation ", static_cast<int>(op));
  return kNames[static_cast<int>(op)];
}

Op op_named(std::string_view name) {
  const auto* found = std::find(std::begin(kNames), std::end(kNames), name);
  require(found != std::end(kNames), "unknown operation \"", name, "\"");
  return static_cast<Op>(found - std::begin(kNames));
}

void check(const Formula& formula) {
  require(below(formula.inputs, kMaxSize) && below(formula.parameters, kMaxSize),
          "a formula cannot have ", formula.inputs, " inputs and ", formula.parameters,
          " parameters");
  const auto count = static_cast<Index>(formula.nodes.size());
  Index size = count;
  for (Index i = 0; i < count; ++i) {
    const Node& node = formula.nodes[i];
    const std::string_view name = name_of(node.op);
    const auto arguments = static_cast<Index>(node.arguments.size());
    require(takes(node.op, arguments), "node ", i, ": ", name, " cannot take ", arguments,
            " arguments");
    for (const Index argument : node.arguments) {
      require(below(argument, i), "node ", i, " reads node ", argument,
              ", which does not come before it");
    }
    if (node.op == Op::input || node.op == Op::parameter) {
      const Index limit = node.op == Op::input ? formula.inputs : formula.parameters;
      require(below(node.index, limit), "node ", i, " reads ", name, " ", node.index, " of ",
              limit);
    }
    for (const Index category : node.categories) {
      require(below(category, kMaxSize), "node ", i, " tests for category ", category);
    }
    size += arguments + static_cast<Index>(node.categories.size());
  }
  require(size <= kMaxSize, "a formula may have ", kMaxSize, " nodes and arguments, not ", size);
  for (const Index output : formula.outputs) {
    require(below(output, count), "an output is node ", output, " of ", count);
  }
}

}  // namespace fewfit::formula
