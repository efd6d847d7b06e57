#include <pybind11/functional.h>

#include <algorithm>

#include "convert.hpp"
#include "fewfit/gmdh.hpp"

namespace fewfit::bindings {
namespace {

using gmdh::Network;
using Rows = Contiguous<Index>;

// Python sees an input or a node as a tuple of its fields, in the order of the struct.
using InputFields = std::tuple<Index, double, double, bool, double, double, double, double>;
using NodeFields =
    std::tuple<Index, Index, std::array<double, gmdh::kTerms>, bool, double, double, double>;

Network make_network(const std::vector<InputFields>& inputs, const std::vector<NodeFields>& nodes,
                     double bias) {
  Network network;
  network.bias = bias;
  for (const auto& [column, centre, spread, compressed, low, high, weight, trend] : inputs) {
    network.inputs.push_back({column, centre, spread, compressed, low, high, weight, trend});
  }
  for (const auto& [p, q, a, smooth, low, high, weight] : nodes) {
    network.nodes.push_back(
        {p, q, {a[0], a[1], a[2], a[3], a[4], a[5]}, smooth, low, high, weight});
  }
  return network;
}

py::tuple fields_of(const Network& network) {
  py::list inputs, nodes;
  for (const auto& [column, centre, spread, compressed, low, high, weight, trend] :
       network.inputs) {
    inputs.append(py::make_tuple(column, centre, spread, compressed, low, high, weight, trend));
  }
  for (const auto& [p, q, a, smooth, low, high, weight] : network.nodes) {
    nodes.append(py::make_tuple(p, q, py::make_tuple(a[0], a[1], a[2], a[3], a[4], a[5]), smooth,
                                low, high, weight));
  }
  return py::make_tuple(inputs, nodes, network.bias);
}

gmdh::Loss loss_of(bool logistic) { return logistic ? gmdh::Loss::logistic : gmdh::Loss::squared; }

py::tuple fit(const Array<double>& x, const Contiguous<double>& y, const Weights& weights,
              bool logistic, int method, int terms, int bounds, Index beam_width, Index max_layers,
              Index max_nodes, const std::vector<std::array<double, gmdh::kMeasures>>& criteria,
              const std::vector<std::pair<Rows, Rows>>& splits, Index folds, double holdout,
              bool refine, std::uint64_t seed, const Execution& execution) {
  gmdh::Options options{gmdh::Method(method),
                        loss_of(logistic),
                        gmdh::NodeForm(terms),
                        gmdh::Bounds(bounds),
                        beam_width,
                        max_layers,
                        max_nodes,
                        {},
                        {},
                        folds,
                        holdout,
                        refine,
                        seed};
  for (const auto& given : criteria)
    std::copy(given.begin(), given.end(), options.criteria.emplace_back().weights);
  for (const auto& [train, test] : splits) {
    options.splits.push_back(
        {{span(train).begin(), span(train).end()}, {span(test).begin(), span(test).end()}});
  }
  const MatrixView<double> matrix = view(x);
  gmdh::Fit found =
      without_gil([&] { return gmdh::fit(matrix, span(y), span(weights), options, execution); });
  py::list path;
  for (gmdh::Step& step : found.path) {
    path.append(py::make_tuple(step.network, step.size, step.score,
                               to_array(std::move(step.error_quantiles))));
  }
  return py::make_tuple(path, found.chosen);
}

py::array_t<double> predict(const Network& network, const Array<double>& x,
                            const Execution& execution) {
  const MatrixView<double> matrix = view(x);
  return to_array(without_gil([&] { return gmdh::predict(network, matrix, execution); }));
}

py::array_t<double> block_sums(const Network& network, bool logistic, bool linearise,
                               const Array<double>& x, const Contiguous<double>& y,
                               const Weights& weights, const Execution& execution) {
  const MatrixView<double> matrix = view(x);
  return to_array(without_gil([&] {
    return gmdh::block_sums(network, loss_of(logistic), linearise, matrix, span(y), span(weights),
                            execution);
  }));
}

void define(py::module_& module) {
  module.attr("MAX_NODES") = gmdh::kMaxNodes;
  module.attr("SEARCH_ROWS") = gmdh::kSearchRows;
  py::class_<Network>(module, "Network")
      .def(py::init(&make_network), "inputs"_a, "nodes"_a, "bias"_a)
      .def("fields", fields_of)
      .def("check", gmdh::check, "columns"_a)
      .def("predict", predict, "x"_a, "execution"_a)
      .def("block_sums", block_sums, "logistic"_a, "linearise"_a, "x"_a, "y"_a, "weights"_a,
           "execution"_a)
      .def("polish", gmdh::polish, "total"_a)
      .def(py::pickle(&fields_of, [](const py::tuple& fields) {
        return make_network(fields[0].cast<std::vector<InputFields>>(),
                            fields[1].cast<std::vector<NodeFields>>(), fields[2].cast<double>());
      }));
  module.def("column_ranges", [](const Array<double>& x, const Rows& columns) {
    return to_array(gmdh::column_ranges(view(x), span(columns)), {columns.size(), 2});
  });
  module.def("fit", fit, "x"_a, "y"_a, "weights"_a, "logistic"_a, "method"_a, "terms"_a, "bounds"_a,
             "beam_width"_a, "max_layers"_a, "max_nodes"_a, "criteria"_a, "splits"_a, "folds"_a,
             "holdout"_a, "refine"_a, "seed"_a, "execution"_a);
}

const Submodule registration("gmdh", define);

}  // namespace
}  // namespace fewfit::bindings
