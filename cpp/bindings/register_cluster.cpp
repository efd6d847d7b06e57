#include "cluster/blocks.hpp"
#include "convert.hpp"
#include "fewfit/cluster.hpp"

namespace fewfit::bindings::for_cluster {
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

using Doubles = Contiguous<double>;

std::vector<double> copied(const Doubles& array) {
  return {array.data(), array.data() + array.size()};
}

// The centres, and for a model that descends its tree: children, origins and directions.
using Planes = std::tuple<Contiguous<Index>, Doubles, Doubles>;
using Rule = std::pair<Doubles, std::optional<Planes>>;

Planes planes_of(const Model& model) {
  const Index cols = model.centers.size() / model.clusters;
  const Index splits = model.tree.size();
  std::vector<Index> children;
  std::vector<double> origins;
  std::vector<double> directions;
  for (const Split& split : model.tree) {
    children.insert(children.end(), {split.left, split.right});
    origins.insert(origins.end(), split.origin.begin(), split.origin.end());
    directions.insert(directions.end(), split.direction.begin(), split.direction.end());
  }
  return {to_array(std::move(children), {splits, 2}), to_array(std::move(origins), {splits, cols}),
          to_array(std::move(directions), {splits, cols})};
}

Doubles centers_of(const Model& model) {
  return to_array(model.centers,
                  {model.clusters, static_cast<Index>(model.centers.size()) / model.clusters});
}

Model model_of(const Rule& rule) {
  Model model = {rule.first.shape(0), copied(rule.first), {}, rule.second.has_value()};
  if (!rule.second) return model;
  const auto& [children, origins, directions] = *rule.second;
  for (Index at = 0; at < children.shape(0); ++at) {
    model.tree.push_back({children.at(at, 0),
                          children.at(at, 1),
                          {origins.data(at), origins.data(at) + origins.shape(1)},
                          {directions.data(at), directions.data(at) + directions.shape(1)}});
  }
  return model;
}

py::array_t<Label> labels_of(const Model& model, const Matrix& x, const Execution& execution) {
  return to_array(without_gil([&] { return predict(model, x.data, execution); }));
}

py::dict to_dict(Result result) {
  std::vector<double> explained(result.tree.size());
  for (Index at = 0; at < explained.size(); ++at) explained[at] = result.tree[at].explained;
  return py::dict("labels"_a = to_array(std::move(result.labels)), "centers"_a = centers_of(result),
                  "weights"_a = to_array(std::move(result.weights)), "inertia"_a = result.inertia,
                  "planes"_a = planes_of(result), "explained"_a = to_array(std::move(explained)));
}

Options make_options(Index clusters, Index max_clusters, bool refine, Index component, int leaf,
                     std::uint64_t seed) {
  return {clusters, max_clusters, refine, component, static_cast<Leaf>(leaf), seed};
}

using GroupState = std::tuple<Doubles, Index, double, double, Doubles>;

GroupState state_of(const Group& group) {
  return {to_array(group.mean), group.count, group.weight, group.scatter, to_array(group.matrix)};
}

Group group_of(const GroupState& state) {
  const auto& [mean, count, weight, scatter, matrix] = state;
  return {copied(mean), count, weight, scatter, copied(matrix)};
}

Group joined(Group group, const Group& other) {
  require(group.mean.size() == other.mean.size() && group.matrix.size() == other.matrix.size(),
          "groups of different shapes cannot be joined");
  group.absorb(other);
  return group;
}

py::dict fit_in_blocks(const Matrix& sample, const Weights& weights, const py::function& each_pass,
                       const Options& options, const Execution& execution) {
  const Pass pass = [&](const Model& model) {
    const py::gil_scoped_acquire acquired;
    const auto planes = model.descends ? std::optional(planes_of(model)) : std::nullopt;
    return each_pass(Rule(centers_of(model), planes)).cast<Groups>();
  };
  return to_dict(without_gil(
      [&] { return pddp_in_blocks(sample.data, span(weights), pass, options, execution); }));
}

void define_blocks(py::module_& module) {
  py::class_<Group>(module, "Group").def(py::pickle(&state_of, &group_of)).def("__add__", joined);
  module.def("summarise_block", [](const Rule& rule, const Matrix& x, const Weights& weights,
                                   const Execution& execution) {
    const Model model = model_of(rule);
    return without_gil([&] { return summarise_block(model, x.data, span(weights), execution); });
  });
  module.def("draw_from_block", [](const Matrix& x, const Weights& weights, const Doubles& mean,
                                   double weight, double scatter, Index size, std::uint64_t seed,
                                   const Execution& execution) {
    const Group summary = {copied(mean), 0, weight, scatter};
    Draw drawn = without_gil(
        [&] { return draw_from_block(x.data, span(weights), summary, size, seed, execution); });
    return py::make_tuple(to_array(std::move(drawn.ids)), to_array(std::move(drawn.weights)));
  });
  module.def("pddp_in_blocks", fit_in_blocks);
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
  py::class_<Model>(module, "Model")
      .def(py::init(&model_of))
      .def("predict",
           [](const Model& model, const py::array& x, const Execution& execution) {
             return labels_of(model, dense(x), execution);
           })
      .def("predict", labels_of);
  define_blocks(module);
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
}  // namespace fewfit::bindings::for_cluster
