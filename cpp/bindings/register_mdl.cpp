#include "labelled.hpp"

namespace fewfit::bindings::for_mdl {
namespace {

void define(py::module_& module) {
  py::class_<Labelled>(module, "Labelled")
      .def(py::init<Array<double>, Contiguous<std::uint8_t>, Contiguous<std::int64_t>, Index,
                    Weights>(),
           "x"_a, "nominal"_a, "classes"_a, "class_count"_a, "weights"_a);

  py::class_<mdl::Scale>(module, "Scale")
      .def(py::init<bool, std::vector<double>, Index>(), "nominal"_a, "points"_a, "distinct"_a)
      .def("__reduce__", [](const py::object& self) {
        const auto& scale = self.cast<const mdl::Scale&>();
        return py::make_tuple(py::type::of(self),
                              py::make_tuple(scale.nominal, scale.points, scale.distinct));
      });

  module.def("scores", [](const Labelled& data, bool ordered, const Execution& execution) {
    return to_array(data.apply([&](const Inputs& inputs, const Labels& labels) {
      return mdl::scores(inputs, labels, {ordered}, execution);
    }));
  });
  module.def("pair_scores", [](const Labelled& data, const Contiguous<double>& single_scores,
                               const Execution& execution) {
    const auto singles = span(single_scores);
    auto pairs = data.apply([&](const Inputs& inputs, const Labels& labels) {
      return mdl::pair_scores(inputs, labels, singles, mdl::kPairWork, execution);
    });
    return py::make_tuple(to_array(std::move(pairs.partners)), to_array(std::move(pairs.scores)));
  });
  module.def("make_scales", [](const Labelled& data, const Execution& execution) {
    return data.apply([&](const Inputs& inputs, const Labels& labels) {
      return mdl::make_scales(inputs, labels, execution);
    });
  });
  module.def("count", [](const Labelled& data, const std::vector<mdl::Scale>& scales,
                         const Execution& execution) {
    return to_array(data.apply([&](const Inputs& inputs, const Labels& labels) {
      return mdl::count(inputs.x, labels, scales, execution);
    }));
  });
  module.def("score_counts",
             [](const Contiguous<double>& counts, Index classes,
                const std::vector<mdl::Scale>& scales, bool ordered, const Execution& execution) {
               const auto values = span(counts);
               return to_array(without_gil([&] {
                 return mdl::score_counts(values, classes, scales, {ordered}, execution);
               }));
             });
}

const Submodule registration("mdl", define);

}  // namespace
}  // namespace fewfit::bindings::for_mdl
