#include <sstream>

#include "fewfit/equation.hpp"
#include "support/check.hpp"

namespace fewfit::equation {
namespace {

using formula::Op;

class Printer {
 public:
  Printer(const Equation& equation, const std::vector<std::string>& names, int digits)
      : equation_(equation), names_(names), digits_(digits) {}

  std::string show(Index position) const {
    const formula::Node& node = equation_.formula.nodes[position];
    switch (node.op) {
      case Op::number:
        return number(node.value);
      case Op::parameter:
        return number(equation_.constants[node.index]);
      case Op::input:
        return names_.empty() ? "x" + std::to_string(node.index) : names_[node.index];
      case Op::add:
        return joined(node, " + ");
      case Op::multiply:
        return joined(node, "*");
      case Op::power:
        return joined(node, "^");
      case Op::indicator:
        return "[" + show(node.arguments[0]) + "]";
      case Op::one_of:
        return show(node.arguments[0]) + " == " + std::to_string(node.categories[0]);
      default:
        return std::string(formula::name_of(node.op)) + "(" + joined(node, ", ") + ")";
    }
  }

 private:
  std::string number(double value) const {
    std::ostringstream text;
    text.precision(digits_);
    text << value;
    return text.str();
  }

  std::string joined(const formula::Node& node, const std::string& separator) const {
    std::string text;
    for (const Index argument : node.arguments) {
      const Op inner = equation_.formula.nodes[argument].op;
      const bool bracketed = (inner == Op::add && node.op == Op::multiply) ||
                             (node.op == Op::power && (inner == Op::add || inner == Op::multiply));
      const std::string part = bracketed ? "(" + show(argument) + ")" : show(argument);
      const bool minus = node.op == Op::add && part[0] == '-';
      text += text.empty() ? part : minus ? " - " + part.substr(1) : separator + part;
    }
    return text;
  }

  const Equation& equation_;
  const std::vector<std::string>& names_;
  int digits_;
};

}  // namespace

std::string text(const Equation& equation, const std::vector<std::string>& names, int digits) {
  formula::check(equation.formula);
  require(equation.formula.outputs.size() == 1 &&
              equation.constants.size() == equation.formula.parameters,
          "an equation needs one output, and a constant for each parameter");
  require(names.empty() || names.size() == equation.formula.inputs, "expected ",
          equation.formula.inputs, " names, got ", names.size());
  return Printer(equation, names, digits).show(equation.formula.outputs[0]);
}

}  // namespace fewfit::equation
