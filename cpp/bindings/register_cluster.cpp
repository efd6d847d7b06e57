#include "convert.hpp"
#include "fewfit/cluster.hpp"

namespace fewfit::bindings {
namespace {

using namespace fewfit::cluster;

// A matrix and the arrays that keep it alive.
struct Matrix {
  Data data;
  py::object owner;
};

Matrix dense(const py::array& values) {
  if (py::isinstance<py::array_t<float>>(values)) {
    const Array<float> array(values);
    return {view(array), array};
  }
  const Array<double> array(values);
  return {view(array), array};
}

Matrix sparse(const Contiguous<double>& values, const Contiguous<std::int32_t>& columns,
              const Contiguous<std::int64_t>& starts, Index cols) {
  return {SparseView{span(values), span(columns), span(starts), cols},
          py::make_tuple(values, columns, starts)};
}

using Weights = std::optional<Contiguous<double>>;

py::dict to_dict(Result result) {
  const Index cols = result.centers.size() / result.clusters;
  const Index splits = result.tree.size();
  std::vector<Index> children;
  std::vector<double> origins;
  std::vector<double> directions;
  std::vector<double> explained;
  for (const Split& split : result.tree) {
    children.insert(children.end(), {split.left, split.right});
    origins.insert(origins.end(), split.origin.begin(), split.origin.end());
    directions.insert(directions.end(), split.direction.begin(), split.direction.end());
    explained.push_back(split.explained);
  }
  return py::dict("labels"_a = to_array(std::move(result.labels)),
                  "centers"_a = to_array(std::move(result.centers), {result.clusters, cols}),
                  "weights"_a = to_array(std::move(result.weights)), "inertia"_a = result.inertia,
                  "children"_a = to_array(std::move(children), {splits, 2}),
                  "origins"_a = to_array(std::move(origins), {splits, cols}),
                  "directions"_a = to_array(std::move(directions), {splits, cols}),
                  "explained"_a = to_array(std::move(explained)));
}

Options make_options(Index clusters, Index max_clusters, bool refine, Index component, int leaf,
                     std::uint64_t seed) {
  return {clusters, max_clusters, refine, component, static_cast<Leaf>(leaf), seed};
}

py::array_t<Label> apply(const Model& model, const Matrix& x, const Execution& execution) {
  return to_array(without_gil([&] { return predict(model, x.data, execution); }));
}

py::array_t<Label> nearest(const Matrix& x, const Contiguous<double>& centers,
                           const Execution& execution) {
  const Span<double> values = span(centers);
  return apply({centers.shape(0), {values.begin(), values.end()}, {}, false}, x, execution);
}

py::array_t<Label> descend(const Matrix& x, const Contiguous<Index>& children,
                           const Contiguous<double>& origins, const Contiguous<double>& directions,
                           const Execution& execution) {
  const Index cols = origins.shape(1);
  require(directions.size() == origins.size(), "expected a direction for each origin");
  Model model = {children.shape(0) + 1, {}, {}, true};
  model.centers.resize(model.clusters * cols);
  for (Index at = 0; at + 1 < model.clusters; ++at) {
    model.tree.push_back({children.at(at, 0),
                          children.at(at, 1),
                          {origins.data(at), origins.data(at) + cols},
                          {directions.data(at), directions.data(at) + cols}});
  }
  return apply(model, x, execution);
}

void define(py::module_& module) {
  py::class_<Matrix>(module, "Matrix").def(py::init(&dense)).def(py::init(&sparse));
  py::class_<Options>(module, "Options")
      .def(py::init(&make_options), "clusters"_a, "max_clusters"_a, "refine"_a, "component"_a,
           "leaf"_a, "seed"_a);
  module.def("pddp", [](const Matrix& x, const Weights& weights, const Options& options,
                        const Execution& execution) {
    return to_dict(without_gil([&] { return pddp(x.data, span(weights), options, execution); }));
  });
  module.def("nearest", nearest);
  module.def("descend", descend);
  module.def("prune", [](const Array<double>& x, const Weights& weights,
                         const Array<double>& centers, const Execution& execution) {
    Pruning pruning =
        without_gil([&] { return prune(view(x), span(weights), view(centers), execution); });
    return py::make_tuple(to_array(std::move(pruning.order)),
                          to_array(std::move(pruning.agreement)));
  });
}

const Submodule registration("cluster", define);

}  // namespace
}  // namespace fewfit::bindings
