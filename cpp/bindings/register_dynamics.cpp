#include "fewfit/cascade.hpp"
#include "fewfit/dynamics.hpp"
#include "fewfit/identify.hpp"
#include "pwa_model.hpp"

namespace fewfit::bindings::for_dynamics {
namespace {

using dynamics::Cascade;
using dynamics::Structure;
using dynamics::System;
using Signals = Array<double>;
using Filtered = std::optional<Signals>;
using Numbers = Contiguous<double>;
using Variances = std::vector<std::array<double, 5>>;

Structure make_structure(Index outputs, Index inputs,
                         const std::vector<std::tuple<Index, Index, bool>>& terms, bool increments,
                         const std::vector<std::pair<double, double>>& limits) {
  Structure structure{outputs, inputs, {}, increments, {}};
  for (const auto& [low, high] : limits) structure.limits.push_back({low, high});
  for (const auto& [signal, lag, change] : terms) structure.terms.push_back({signal, lag, change});
  dynamics::check(structure);
  return structure;
}

// A function is a gmdh.Network, a piecewise-affine model's two matrices, or a list of a formula's
// evaluator and its constants.
System make_system(const Structure& structure, const py::list& functions, const Variances& noise) {
  System system{structure, {}};
  for (const auto& v : noise) system.noise.push_back({{v[0], v[1]}, {v[2], v[3]}, v[4]});
  for (const py::handle function : functions) {
    if (py::isinstance<py::tuple>(function)) {
      const auto [equations, scores] = function.cast<std::pair<Numbers, Numbers>>();
      system.functions.emplace_back(pwa_model(equations, scores));
    } else if (py::isinstance<py::list>(function)) {
      const auto parts = function.cast<py::list>();
      const auto constants = parts[1].cast<Numbers>();
      system.functions.emplace_back(
          dynamics::FittedFormula{parts[0].cast<formula::Evaluator>(),
                                  {constants.data(), constants.data() + constants.size()}});
    } else {
      system.functions.emplace_back(function.cast<gmdh::Network>());
    }
  }
  dynamics::check(system);
  return system;
}

py::list functions_of(const System& system) {
  py::list functions;
  for (const dynamics::Function& function : system.functions) {
    if (const auto* modes = std::get_if<pwa::Model>(&function)) {
      functions.append(pwa_matrices(*modes));
    } else if (const auto* fitted = std::get_if<dynamics::FittedFormula>(&function)) {
      functions.append(py::list(py::make_tuple(fitted->evaluator, to_array(fitted->constants))));
    } else {
      functions.append(py::cast(std::get<gmdh::Network>(function)));
    }
  }
  return functions;
}

Variances variances_of(const std::vector<dynamics::Noise>& noise) {
  Variances variances;
  for (const auto& [predicting, starting, offset] : noise) {
    variances.push_back(
        {predicting.sensor, predicting.process, starting.sensor, starting.process, offset});
  }
  return variances;
}

std::vector<dynamics::Run> runs_of(const Array<Index>& array) {
  const MatrixView<Index> ends = view(array);
  require(ends.cols == 2, "a run has a first and a last row");
  std::vector<dynamics::Run> runs(ends.rows);
  for (Index i = 0; i < ends.rows; ++i) runs[i] = {ends(i, 0), ends(i, 1)};
  return runs;
}

py::tuple matrices(const Structure& structure, const dynamics::StateSpace& space) {
  const Index states = space.states.size(), terms = structure.terms.size();
  py::list labels;
  for (const auto& state : space.states) labels.append(py::make_tuple(state.signal, state.lag));
  return py::make_tuple(to_array(space.a, {states, states}),
                        to_array(space.b, {states, structure.inputs}),
                        to_array(space.c, {structure.outputs, states}),
                        to_array(space.d, {structure.outputs, structure.inputs}),
                        to_array(space.terms, {terms, states + structure.inputs}), labels);
}

py::array_t<double> regressors(const Structure& structure, const Signals& signals,
                               const Contiguous<Index>& rows) {
  return to_array(dynamics::regressors(structure, view(signals), span(rows)),
                  {rows.size(), static_cast<Index>(structure.terms.size())});
}

template <class Plant>
py::array_t<double> simulate(const Plant& plant, const Signals& u, const Signals& y_init,
                             const Execution& execution) {
  return to_array(
      without_gil([&] { return dynamics::simulate(plant, view(u), view(y_init), execution); }),
      {u.shape(0), y_init.shape(1)});
}

py::array_t<double> curved(const Cascade& cascade, const Signals& u, double start,
                           const Execution& execution) {
  return to_array(
      without_gil([&] { return dynamics::curved(cascade, view(u), {&start, 1}, execution); }),
      {u.shape(0), 1});
}

py::array_t<double> predict(const System& system, const Signals& signals, Index steps,
                            const Execution& execution) {
  return to_array(
      without_gil([&] { return dynamics::predict(system, view(signals), steps, execution); }),
      {signals.shape(0), system.structure.outputs});
}

MatrixView<double> view_if(const Filtered& filtered) {
  return filtered ? view(*filtered) : MatrixView<double>();
}

double run_error(const System& system, const Signals& signals, const Array<Index>& runs,
                 const Numbers& scales, const Execution& execution, const Filtered& filtered) {
  return without_gil([&] {
    return dynamics::run_error(system, view(signals), runs_of(runs), span(scales), execution,
                               view_if(filtered));
  });
}

System refine(const System& system, const Signals& signals, const Array<Index>& runs,
              const Numbers& scales, int steps, double tolerance, double caution,
              const Execution& execution, const Filtered& filtered, double damping, Index memory) {
  return without_gil([&] {
    return dynamics::refine(system, view(signals), runs_of(runs), span(scales),
                            {steps, tolerance, caution, view_if(filtered), damping, memory},
                            execution);
  });
}

std::vector<System> neighbours(const System& system, const Signals& signals,
                               const Array<Index>& runs, const Numbers& scales, double step,
                               const Execution& execution) {
  return without_gil([&] {
    return dynamics::neighbours(system, view(signals), runs_of(runs), span(scales), step,
                                execution);
  });
}

Variances estimate_noise(const System& system, const Signals& signals, const Execution& execution) {
  return variances_of(
      without_gil([&] { return dynamics::estimate_noise(system, view(signals), execution); }));
}

// A negative order or first lag leaves it to the search.
py::dict identify(const Signals& signals, Index outputs, Index order,
                  const std::vector<std::pair<Index, Index>>& input_lags, Index early_rows,
                  const Execution& execution) {
  dynamics::IdentifyOptions options;
  if (order >= 0) options.order = order;
  for (const auto& [first, count] : input_lags) {
    options.input_lags.emplace_back();
    if (first >= 0) options.input_lags.back() = {first, count};
  }
  options.early_rows = early_rows;
  const dynamics::LinearPlant plant =
      without_gil([&] { return dynamics::identify(view(signals), outputs, options, execution); });
  py::list terms, fits;
  for (const auto& term : plant.system.structure.terms)
    terms.append(py::make_tuple(term.signal, term.lag));
  for (const dynamics::OutputFit& fit : plant.outputs) {
    const Index count = terms.size(), axes = fit.uncertainty.size() / count;
    fits.append(py::make_tuple(to_array(fit.uncertainty, {axes, count}), to_array(fit.delay_errors),
                               fit.nonlinearity, fit.is_unstable));
  }
  return py::dict("terms"_a = terms, "system"_a = plant.system, "early"_a = plant.early,
                  "outputs"_a = fits, "loop"_a = static_cast<int>(plant.loop));
}

void define(py::module_& module) {
  module.attr("MAX_LAG") = dynamics::kMaxLag;
  module.attr("MAX_ORDER") = dynamics::kMaxOrder;
  module.attr("MAX_SIGNALS") = dynamics::kMaxSignals;
  module.def("identify", identify);
  py::class_<Structure>(module, "Structure")
      .def(py::init(&make_structure))
      .def("regressors", regressors)
      .def("state_space", [](const Structure& structure, const Array<double>& slopes) {
        return matrices(structure, dynamics::state_space(structure, view(slopes)));
      });
  py::class_<System>(module, "System")
      .def(py::init(&make_system), "structure"_a, "functions"_a, "noise"_a = Variances())
      .def("noise", [](const System& system) { return variances_of(system.noise); })
      .def("estimate_noise", estimate_noise)
      .def("neighbours", neighbours)
      .def("functions", functions_of)
      .def("simulate", simulate<System>)
      .def("predict", predict)
      .def("run_error", run_error, "signals"_a, "runs"_a, "scales"_a, "execution"_a,
           "filtered"_a = py::none())
      .def("refine", refine, "signals"_a, "runs"_a, "scales"_a, "steps"_a, "tolerance"_a,
           "caution"_a, "execution"_a, "filtered"_a = py::none(),
           "damping"_a = dynamics::RefineOptions{}.damping, "memory"_a = 0)
      .def("linearize", [](const System& system, const Signals& signals) {
        return matrices(system.structure, dynamics::linearize(system, view(signals)));
      });
  py::class_<Cascade>(module, "Cascade")
      .def(py::init([](System front, System curve, System back, double low, double high) {
        Cascade cascade{std::move(front), std::move(curve), std::move(back), low, high};
        dynamics::check(cascade);
        return cascade;
      }))
      .def("settled_level", dynamics::settled_level)
      .def("resting_level", dynamics::resting_level)
      .def("curved", curved)
      .def("simulate", simulate<Cascade>);
}

const Submodule registration("dynamics", define);

}  // namespace
}  // namespace fewfit::bindings::for_dynamics
