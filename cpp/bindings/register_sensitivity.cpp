#include "convert.hpp"
#include "fewfit/sensitivity.hpp"

namespace fewfit::bindings::for_sensitivity {
namespace {

using namespace fewfit::sensitivity;

py::tuple to_tuple(Result result) {
  py::list groupings;
  for (Grouping& grouping : result.groupings) {
    const Index cols = grouping.profiles.size() / grouping.groups;
    groupings.append(py::make_tuple(to_array(std::move(grouping.labels)),
                                    to_array(std::move(grouping.profiles), {grouping.groups, cols}),
                                    grouping.s_c, grouping.s_cz, grouping.s_u_total));
  }
  return py::make_tuple(py::make_tuple(result.variance, result.s_l, result.s_z, result.s_lz),
                        groupings);
}

void define(py::module_& module) {
  module.def("cluster_inputs", [](const Array<double>& y, Index outputs, const Weights& weights,
                                  std::vector<Index> groups, bool total, Index starts,
                                  std::uint64_t seed, const Execution& execution) {
    const Options options = {std::move(groups), total ? Criterion::total : Criterion::main, starts,
                             seed};
    return to_tuple(without_gil(
        [&] { return cluster_inputs(view(y), outputs, span(weights), options, execution); }));
  });
  module.def("decompose", [](const Array<double>& y, Index outputs, const Weights& weights,
                             const Contiguous<Label>& labels, const Execution& execution) {
    return to_tuple(without_gil(
        [&] { return decompose(view(y), outputs, span(weights), span(labels), execution); }));
  });
}

const Submodule registration("sensitivity", define);

}  // namespace
}  // namespace fewfit::bindings::for_sensitivity
