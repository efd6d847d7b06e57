#include "convert.hpp"
#include "fewfit/formula_fit.hpp"

namespace fewfit::bindings::for_formula_fit {
namespace {

py::tuple fit(const formula::Formula& form, const Array<double>& x, const Contiguous<double>& y,
              const Weights& weights, const std::vector<double>& start, bool relative, int loss,
              double quantile, std::uint64_t seed, const Execution& execution) {
  const formula::FitOptions options{start, relative, static_cast<Loss>(loss), quantile, seed};
  formula::Fit found = without_gil(
      [&] { return formula::fit(form, view(x), span(y), span(weights), options, execution); });
  return py::make_tuple(to_array(std::move(found.parameters)),
                        to_array(std::move(found.covariance), {form.parameters, form.parameters}),
                        found.loss, found.converged, found.confounded);
}

void define(py::module_& module) { module.def("fit", fit); }

const Submodule registration("formula_fit", define);

}  // namespace
}  // namespace fewfit::bindings::for_formula_fit
