#include "convert.hpp"
#include "table/summaries.hpp"

namespace fewfit::bindings::for_table {
namespace {

// Letting go of the GIL would take longer than a pass over a few rows.
template <class Call>
auto on_values(const py::array& x, const Call& call) {
  const auto run = [&](const auto& array) {
    const auto values = view(array);
    return x.size() < 4096 ? call(values) : without_gil([&] { return call(values); });
  };
  if (py::isinstance<py::array_t<float>>(x)) return run(x.cast<Array<float>>());
  return run(x.cast<Array<double>>());
}

void define(py::module_& module) {
  module.def("all_finite", [](const py::array& x) {
    return on_values(x, [](auto values) { return table::all_finite(values); });
  });
  module.def("extremes", [](const py::array& x) {
    std::vector<double> ends = on_values(x, [](auto values) { return table::extremes(values); });
    return to_array(std::move(ends), {2, x.shape(1)});
  });
  module.def("strays",
             [](const py::array& x, const Contiguous<double>& low, const Contiguous<double>& high) {
               const Span<double> least = span(low), most = span(high);
               py::list found;
               for (const auto& own :
                    on_values(x, [&](auto all) { return table::strays(all, least, most); })) {
                 found.append(py::make_tuple(own.column, own.beyond, own.gaps));
               }
               return found;
             });
  module.def("row_codes", [](const py::array& x) {
    return to_array(on_values(x, [](auto values) { return table::row_codes(values); }));
  });
}

const Submodule registration("table", define);

}  // namespace
}  // namespace fewfit::bindings::for_table
