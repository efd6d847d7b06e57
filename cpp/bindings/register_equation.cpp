#include <string>

#include "convert.hpp"
#include "fewfit/equation.hpp"

namespace fewfit::bindings::for_equation {
namespace {

using equation::Equation;
using equation::Options;
using equation::Result;

Options make_options(Index max_constants, double effort, int errors, const std::vector<bool>& has,
                     int loss, double quantile, std::vector<Index> levels,
                     std::vector<int> monotone, std::vector<Index> required, bool non_negative,
                     const std::optional<Contiguous<Index>>& groups, std::uint64_t seed) {
  require(has.size() == 8, "expected a flag for each of 8 functions");
  return {max_constants,
          effort,
          static_cast<equation::Errors>(errors),
          {has[0], has[1], has[2], has[3], has[4], has[5], has[6], has[7]},
          static_cast<Loss>(loss),
          quantile,
          std::move(levels),
          std::move(monotone),
          std::move(required),
          non_negative,
          {span(groups).begin(), span(groups).end()},
          seed};
}

Result fit(const Array<double>& x, const Contiguous<double>& y, const Weights& weights,
           const Options& options, const Execution& execution) {
  return without_gil(
      [&] { return equation::fit(view(x), span(y), span(weights), options, execution); });
}

void define(py::module_& module) {
  module.attr("MAX_CONSTANTS") = equation::kMaxConstants;
  module.attr("MAX_LEVELS") = equation::kMaxLevels;
  py::class_<Options>(module, "Options")
      .def(py::init(&make_options), "max_constants"_a, "effort"_a, "errors"_a, "functions"_a,
           "loss"_a, "quantile"_a, "levels"_a, "monotone"_a, "required"_a, "non_negative"_a,
           "groups"_a, "seed"_a);
  py::class_<Equation>(module, "Equation")
      .def_readonly("formula", &Equation::formula)
      .def_readonly("constants", &Equation::constants)
      .def_readonly("covariance", &Equation::covariance)
      .def_readonly("size", &Equation::size)
      .def_readonly("rows", &Equation::rows)
      .def_readonly("relative", &Equation::relative)
      .def_readonly("mean_loss", &Equation::mean_loss)
      .def_readonly("length", &Equation::length)
      .def_readonly("finite", &Equation::finite)
      .def("text", &equation::text, "names"_a = std::vector<std::string>(), "digits"_a = 6);
  py::class_<Result>(module, "Result")
      .def_readonly("path", &Result::path)
      .def_readonly("chosen", &Result::chosen)
      .def_readonly("rivals", &Result::rivals)
      .def_readonly("fills", &Result::fills)
      .def_readonly("slips", &Result::slips)
      .def_property_readonly("expanded",
                             [](const Result& result) { return result.stats.expanded; });
  module.def("fit", fit);
}

const Submodule registration("equation", define);

}  // namespace
}  // namespace fewfit::bindings::for_equation
