#include "fewfit/rules.hpp"
#include "labelled.hpp"

namespace fewfit::bindings::for_rules {
namespace {

using rules::Condition;
using rules::Rule;

// Rules converted once, so that predicting a single row is quick.
struct Matcher {
  std::vector<Rule> rules;
};

void define(py::module_& module) {
  py::class_<Condition>(module, "Condition")
      .def(py::init([](Index column, int test, double low, double high, std::vector<double> values,
                       bool or_missing) {
        require(test >= 0 && test <= 2, "unknown test ", test);
        return Condition{column, Condition::Test(test), low, high, std::move(values), or_missing};
      }))
      .def("fields", [](const Condition& c) {
        return py::make_tuple(c.column, int(c.test), c.low, c.high, c.values, c.or_missing);
      });
  py::class_<Rule>(module, "Rule")
      .def(py::init<std::vector<Condition>, std::vector<double>>())
      .def_readonly("conditions", &Rule::conditions)
      .def_readonly("counts", &Rule::counts);
  py::class_<Matcher>(module, "Matcher")
      .def(py::init<std::vector<Rule>>())
      .def("first_match", [](const Matcher& matcher, const Array<double>& x,
                             const Execution& execution) {
        const auto rows = view(x);
        return to_array(without_gil([&] { return first_match(matcher.rules, rows, execution); }));
      });

  module.def("fit", [](const Labelled& data, Index max_rules, Index max_conditions,
                       std::optional<double> tolerance, std::uint64_t seed,
                       const Execution& execution) {
    auto model = data.apply([&](const Inputs& inputs, const Labels& labels) {
      return rules::fit(inputs, labels, {max_rules, max_conditions, tolerance, seed}, execution);
    });
    py::list path;
    for (const auto& t : model.path) {
      path.append(
          py::make_tuple(t.tolerance, t.rules, t.conditions, t.training_error, t.validation_error));
    }
    return py::make_tuple(model.rules, to_array(std::move(model.relevance)), model.tolerance, path);
  });
}

const Submodule registration("rules", define);

}  // namespace
}  // namespace fewfit::bindings::for_rules
