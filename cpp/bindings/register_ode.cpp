#include <tuple>

#include "convert.hpp"
#include "fewfit/ode.hpp"

namespace fewfit::bindings::for_ode {
namespace {

// Times, states and inputs.
using Runs = std::vector<std::tuple<Contiguous<double>, Array<double>, Array<double>>>;

std::vector<ode::Run> views(const Runs& runs) {
  std::vector<ode::Run> result;
  result.reserve(runs.size());
  for (const auto& [times, states, inputs] : runs)
    result.push_back({span(times), view(states), view(inputs)});
  return result;
}

std::vector<ode::Hold> holds_of(const std::vector<bool>& held) {
  std::vector<ode::Hold> holds;
  holds.reserve(held.size());
  for (const bool is_held : held)
    holds.push_back(is_held ? ode::Hold::previous : ode::Hold::linear);
  return holds;
}

py::dict fields_of(ode::Fit fit) {
  const Index size = fit.system.parameters.size();
  const Index states = fit.system.rates.outputs.size();
  const Index runs = fit.starts.size() / states;
  std::vector<Index> outliers;
  for (const auto& [run, row, state] : fit.outliers)
    outliers.insert(outliers.end(), {run, row, state});
  std::vector<double> low, high;
  for (const formula::Interval& range : fit.ranges) {
    low.push_back(range.low);
    high.push_back(range.high);
  }
  py::list rivals;
  for (const ode::System& rival : fit.rivals)
    rivals.append(py::make_tuple(rival.rates, rival.parameters));
  return py::dict("rivals"_a = rivals, "low"_a = to_array(low), "high"_a = to_array(high),
                  "rates"_a = fit.system.rates, "values"_a = to_array(fit.system.parameters),
                  "covariance"_a = to_array(fit.covariance, {size, size}),
                  "confounded"_a = fit.confounded, "converged"_a = fit.converged,
                  "starts"_a = to_array(fit.starts, {runs, states}),
                  "noise"_a = to_array(fit.noise), "disturbance"_a = to_array(fit.disturbance),
                  "outliers"_a = to_array(outliers, {static_cast<Index>(fit.outliers.size()), 3}));
}

py::dict identify(const Runs& runs, const std::vector<bool>& held, int order, Index max_terms,
                  double effort, std::uint64_t seed, const Execution& execution) {
  const std::vector<ode::Run> viewed = views(runs);
  const ode::Options options{order, max_terms, effort, holds_of(held), seed};
  return fields_of(without_gil([&] { return ode::identify(viewed, options, execution); }));
}

py::dict fit(const Runs& runs, const std::vector<bool>& held, const formula::Formula& rates,
             const std::vector<double>& start, std::uint64_t seed, const Execution& execution) {
  const std::vector<ode::Run> viewed = views(runs);
  return fields_of(without_gil(
      [&] { return ode::fit({rates, start, holds_of(held)}, viewed, seed, execution); }));
}

py::tuple simulate(const formula::Formula& rates, const std::vector<bool>& held,
                   const Contiguous<double>& times, const Contiguous<double>& start,
                   const Array<double>& inputs, double tolerance, const std::vector<double>& floors,
                   const Execution& execution) {
  ode::Trajectory run = without_gil([&] {
    return ode::simulate({rates, {}, holds_of(held)}, span(times), span(start), view(inputs),
                         {tolerance, floors}, execution);
  });
  return py::make_tuple(to_array(std::move(run.states), {times.size(), start.size()}), run.ended_at,
                        run.stiff_at);
}

void define(py::module_& module) {
  module.attr("MAX_STATES") = ode::kMaxStates;
  module.attr("MAX_INPUTS") = ode::kMaxInputs;
  module.def("identify", identify);
  module.def("fit", fit);
  module.def("simulate", simulate);
  module.def("guarded", ode::guarded);
}

const Submodule registration("ode", define);

}  // namespace
}  // namespace fewfit::bindings::for_ode
