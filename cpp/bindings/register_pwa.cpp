#include "pwa_model.hpp"

namespace fewfit::bindings::for_pwa {
namespace {

py::tuple fit(const Array<double>& x, const Contiguous<double>& y, const Weights& weights,
              Index modes, Index max_modes, std::uint64_t seed, const Execution& execution) {
  return pwa_matrices(without_gil([&] {
    return pwa::fit(view(x), span(y), span(weights), {modes, max_modes, seed}, execution);
  }));
}

template <auto Apply>
auto apply(const Contiguous<double>& equations, const Contiguous<double>& scores,
           const Array<double>& x, const Execution& execution) {
  const pwa::Model model = pwa_model(equations, scores);
  return to_array(without_gil([&] { return Apply(model, view(x), execution); }));
}

void define(py::module_& module) {
  module.attr("MAX_MODES") = pwa::kMaxModes;
  module.def("fit", fit);
  module.def("predict", apply<pwa::predict>);
  module.def("predict_mode", apply<pwa::predict_mode>);
}

const Submodule registration("pwa", define);

}  // namespace
}  // namespace fewfit::bindings::for_pwa
