#include <string>
#include <tuple>

#include "convert.hpp"
#include "fewfit/formula.hpp"

namespace fewfit::bindings::for_formula {
namespace {

using formula::Evaluator;
using formula::Formula;

// The fields of a node, in order.
using NodeFields =
    std::tuple<std::string, std::vector<Index>, double, Index, std::vector<Index>, bool>;

Formula make_formula(Index inputs, Index parameters, const std::vector<NodeFields>& nodes,
                     std::vector<Index> outputs) {
  Formula made{inputs, parameters, {}, std::move(outputs)};
  for (const auto& [op, arguments, value, index, categories, exact] : nodes) {
    made.append({formula::op_named(op), arguments, value, index, categories, exact});
  }
  formula::check(made);
  return made;
}

std::vector<NodeFields> nodes_of(const Formula& source) {
  std::vector<NodeFields> nodes;
  nodes.reserve(source.nodes.size());
  for (const auto& [op, arguments, value, index, categories, exact] : source.nodes) {
    nodes.emplace_back(formula::name_of(op), arguments, value, index, categories, exact);
  }
  return nodes;
}

py::array values(const Evaluator& evaluator, const Array<double>& x,
                 const Contiguous<double>& parameters, const Execution& execution) {
  const MatrixView<double> rows = view(x);
  return to_array(without_gil([&] { return evaluator.values(rows, span(parameters), execution); }),
                  {rows.rows, evaluator.outputs()});
}

py::tuple jacobian(const Evaluator& evaluator, const Array<double>& x,
                   const Contiguous<double>& parameters, bool by_inputs,
                   const Execution& execution) {
  const MatrixView<double> rows = view(x);
  const formula::By by = by_inputs ? formula::By::inputs : formula::By::parameters;
  auto found =
      without_gil([&] { return evaluator.jacobian(rows, span(parameters), by, execution); });
  const Index count = by_inputs ? evaluator.inputs() : evaluator.parameters();
  return py::make_tuple(
      to_array(std::move(found.values), {rows.rows, evaluator.outputs()}),
      to_array(std::move(found.derivatives), {rows.rows, evaluator.outputs(), count}));
}

py::array bounds(const Formula& source, const Array<double>& box,
                 const Contiguous<double>& parameters) {
  const MatrixView<double> ends = view(box);
  require(ends.cols == 2, "expected a low and a high end for each input, got ", ends.cols);
  std::vector<formula::Interval> intervals(ends.rows);
  for (Index j = 0; j < ends.rows; ++j) intervals[j] = {ends(j, 0), ends(j, 1)};
  std::vector<double> result;
  for (const auto& [low, high] : formula::bounds(source, intervals, span(parameters))) {
    result.insert(result.end(), {low, high});
  }
  return to_array(std::move(result), {static_cast<Index>(source.outputs.size()), 2});
}

void define(py::module_& module) {
  py::class_<Formula>(module, "Formula")
      .def(py::init(&make_formula))
      .def_readonly("inputs", &Formula::inputs)
      .def_readonly("parameters", &Formula::parameters)
      .def_readonly("outputs", &Formula::outputs)
      .def_property_readonly("nodes", nodes_of)
      .def("bounds", bounds);
  py::class_<Evaluator>(module, "Evaluator")
      .def(py::init<const Formula&>())
      .def("values", values)
      .def("jacobian", jacobian);
}

const Submodule registration("formula", define);

}  // namespace
}  // namespace fewfit::bindings::for_formula
