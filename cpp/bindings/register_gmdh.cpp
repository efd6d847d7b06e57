#include <pybind11/functional.h>

#include <algorithm>

#include "convert.hpp"
#include "fewfit/gmdh.hpp"

namespace fewfit::bindings::for_gmdh {
namespace {

using gmdh::Network;
using Rows = Contiguous<Index>;

// Python sees an input or a node as a tuple of its fields, in the order of the struct.
using InputFields = std::tuple<Index, double, double, bool, double, double, double, double>;
using NodeFields =
    std::tuple<Index, Index, std::array<double, gmdh::kTerms>, bool, double, double, double, int>;

Network make_network(const std::vector<InputFields>& inputs, const std::vector<NodeFields>& nodes,
                     double bias) {
  Network network;
  network.bias = bias;
  for (const auto& [column, centre, spread, compressed, low, high, weight, trend] : inputs) {
    network.inputs.push_back({column, centre, spread, compressed, low, high, weight, trend});
  }
  for (const auto& [p, q, a, smooth, low, high, weight, kink] : nodes) {
    network.nodes.push_back({p,
                             q,
                             {a[0], a[1], a[2], a[3], a[4], a[5]},
                             smooth,
                             low,
                             high,
                             weight,
                             static_cast<gmdh::Kink>(kink)});
  }
  return network;
}

py::tuple fields_of(const Network& network) {
  py::list inputs, nodes;
  for (const auto& [column, centre, spread, compressed, low, high, weight, trend] :
       network.inputs) {
    inputs.append(py::make_tuple(column, centre, spread, compressed, low, high, weight, trend));
  }
  for (const auto& [p, q, a, smooth, low, high, weight, kink] : network.nodes) {
    nodes.append(py::make_tuple(p, q, py::make_tuple(a[0], a[1], a[2], a[3], a[4], a[5]), smooth,
                                low, high, weight, static_cast<int>(kink)));
  }
  return py::make_tuple(inputs, nodes, network.bias);
}

// Single precision is read in place, and anything else as double.
template <class Call>
auto with_matrix(const py::object& x, const Call& call) {
  if (py::isinstance<py::array_t<float>>(x)) return call(view(x.cast<Array<float>>()));
  return call(view(x.cast<Array<double>>()));
}

using LossFields = std::tuple<int, double, double>;

py::tuple fit(const py::object& x, const Contiguous<double>& y, const Weights& weights, int loss,
              double quantile, int method, int terms, int bounds, Index beam_width,
              Index max_layers, Index max_nodes,
              const std::vector<std::array<double, gmdh::kMeasures>>& criteria,
              const std::vector<std::pair<Rows, Rows>>& splits, Index folds, double holdout,
              bool refine, std::uint64_t seed, const std::vector<int>& monotone,
              const std::vector<Index>& required, Index search_rows, const Weights& stands_for,
              const Execution& execution) {
  gmdh::Options options{gmdh::Method(method),
                        Loss(loss),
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
                        seed,
                        quantile,
                        monotone,
                        required,
                        search_rows};
  for (const auto& given : criteria)
    std::copy(given.begin(), given.end(), options.criteria.emplace_back().weights);
  for (const auto& [train, test] : splits) {
    options.splits.push_back(
        {{span(train).begin(), span(train).end()}, {span(test).begin(), span(test).end()}});
  }
  gmdh::Fit found = with_matrix(x, [&](auto matrix) {
    return without_gil(
        [&] { return gmdh::fit(matrix, span(y), span(weights), options, execution); });
  });
  if (stands_for) gmdh::correct_for_sampling(found, span(y), span(stands_for));
  py::list path;
  for (gmdh::Step& step : found.path) {
    path.append(py::make_tuple(step.network, step.size, step.score,
                               to_array(std::move(step.error_quantiles))));
  }
  std::vector<Index> outliers;
  for (const auto& [row, column] : found.outliers) outliers.insert(outliers.end(), {row, column});
  return py::make_tuple(path, found.chosen,
                        to_array(std::move(outliers), {Index(found.outliers.size()), 2}),
                        found.loss.scale);
}

py::array_t<double> predict(const Network& network, const py::object& x,
                            const Execution& execution) {
  return to_array(with_matrix(x, [&](auto matrix) {
    return without_gil([&] { return gmdh::predict(network, matrix, execution); });
  }));
}

py::array_t<double> block_sums(const Network& network, const LossFields& loss, bool linearise,
                               const Array<double>& x, const Contiguous<double>& y,
                               const Weights& weights, const Execution& execution) {
  const MatrixView<double> matrix = view(x);
  const gmdh::FittedLoss fitted(Loss(std::get<0>(loss)), std::get<1>(loss), std::get<2>(loss));
  return to_array(without_gil([&] {
    return gmdh::block_sums(network, fitted, linearise, matrix, span(y), span(weights), execution);
  }));
}

py::array_t<Index> wild_targets(const Array<double>& x, const Contiguous<double>& y,
                                const Weights& weights, const Execution& execution) {
  const MatrixView<double> matrix = view(x);
  return to_array(
      without_gil([&] { return gmdh::wild_targets(matrix, span(y), span(weights), execution); }));
}

void define(py::module_& module) {
  module.attr("MAX_NODES") = gmdh::kMaxNodes;
  module.attr("SEARCH_ROWS") = gmdh::kSearchRows;
  py::class_<Network>(module, "Network")
      .def(py::init(&make_network), "inputs"_a, "nodes"_a, "bias"_a)
      .def("fields", fields_of)
      .def("check", gmdh::check, "columns"_a)
      .def("predict", predict, "x"_a, "execution"_a)
      .def("block_sums", block_sums, "loss"_a, "linearise"_a, "x"_a, "y"_a, "weights"_a,
           "execution"_a)
      .def("polish", gmdh::polish, "total"_a)
      .def(py::pickle(&fields_of, [](const py::tuple& fields) {
        return make_network(fields[0].cast<std::vector<InputFields>>(),
                            fields[1].cast<std::vector<NodeFields>>(), fields[2].cast<double>());
      }));
  module.def("column_ranges", [](const py::object& x, const Rows& columns) {
    const auto ranges = [&](auto matrix) { return gmdh::column_ranges(matrix, span(columns)); };
    return to_array(with_matrix(x, ranges), {columns.size(), 2});
  });
  module.def("wild_targets", wild_targets, "x"_a, "y"_a, "weights"_a, "execution"_a);
  module.def("fit", fit, "x"_a, "y"_a, "weights"_a, "loss"_a, "quantile"_a, "method"_a, "terms"_a,
             "bounds"_a, "beam_width"_a, "max_layers"_a, "max_nodes"_a, "criteria"_a, "splits"_a,
             "folds"_a, "holdout"_a, "refine"_a, "seed"_a, "monotone"_a, "required"_a,
             "search_rows"_a, "stands_for"_a, "execution"_a);
}

const Submodule registration("gmdh", define);

}  // namespace
}  // namespace fewfit::bindings::for_gmdh
