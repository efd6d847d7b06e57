#include "fewfit/bayes.hpp"
#include "labelled.hpp"

namespace fewfit::bindings::for_bayes {
namespace {

using bayes::Feature;
using bayes::Model;

void define(py::module_& module) {
  py::class_<Feature>(module, "Feature")
      .def(py::init<std::vector<rules::Rule>, double>())
      .def_readonly("branches", &Feature::branches)
      .def_readonly("weight", &Feature::weight);
  py::class_<Model>(module, "Model")
      .def(py::init<std::vector<double>, std::vector<Feature>>())
      .def_readonly("class_counts", &Model::class_counts)
      .def_readonly("features", &Model::features)
      .def("log_prior", [](const Model& model) { return bayes::log_prior(model.class_counts); })
      .def("evidence",
           [](const Model& model, std::size_t feature) {
             return to_array(bayes::evidence(model.features.at(feature), model.class_counts));
           })
      .def("probabilities", [](const Model& model, const Array<double>& x,
                               const Execution& execution) {
        const auto rows = view(x);
        return to_array(without_gil([&] { return bayes::probabilities(model, rows, execution); }),
                        {rows.rows, static_cast<Index>(model.class_counts.size())});
      });

  module.def("fit", [](const Labelled& data, int kind, Index max_depth, Index max_features,
                       std::uint64_t seed, const Execution& execution) {
    require(kind >= 0 && kind <= 2, "unknown kind ", kind);
    return data.apply([&](const Inputs& inputs, const Labels& labels) {
      return bayes::fit(inputs, labels, {bayes::Kind(kind), max_depth, max_features, seed},
                        execution);
    });
  });
}

const Submodule registration("bayes", define);

}  // namespace
}  // namespace fewfit::bindings::for_bayes
