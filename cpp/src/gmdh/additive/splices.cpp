#include "gmdh/additive/splices.hpp"

#include <algorithm>
#include <tuple>

#include "gmdh/additive/constants.hpp"
#include "kernels/gram.hpp"
#include "support/isa.hpp"

namespace fewfit::gmdh {
namespace {

// With e the output's derivative by a connection, s a source and r the residual, adding s to the
// connection gains about (Σ e·r·s)² over the scatter of s under the weights e².
enum Sum { kWithResidual, kWithSource, kWithSquare, kSums };

// Adds, for each of the sums, a connections × (sources + 1) matrix. The last source is the
// constant.
template <class T>
void add_sums(Passes& passes, const Network& network, const std::vector<Source>& sources,
              const Block& block, int worker, double* sums) {
  const Index nodes = network.nodes.size();
  const Index edges = 2 * nodes;
  const Index count = sources.size() + 1;
  std::vector<Index> constants = {kBias};
  for (Index k = 0; k < nodes; ++k) constants.push_back((network.inputs.size() + k) * kPlaces);
  const Evaluated<T> at =
      passes.evaluate<T>(network, block, worker, 2 * nodes + 2 + 2 * edges + 2 * count);
  const auto column = [&](Index j) { return at.spare + j * at.stride; };
  const Index residual = nodes + 1, times_residual = 2 * nodes + 2,
              squared = times_residual + edges;
  const Index values = squared + edges, squares = values + count;
  const auto& math = in_precision<T>(active<kernels::NetworkKernels>());
  math.jacobian(graph_of(network), constants.data(), constants.size(), at.values, at.slopes,
                at.curvature, at.residual, at.stride, block.length, column(nodes + 2), column(0));
  for (Index edge = 0; edge < edges; ++edge) {
    const Node& node = network.nodes[edge / 2];
    T a[kTerms];
    std::copy_n(node.a, kTerms, a);
    const T* __restrict p = at.values + node.p * at.stride;
    const T* __restrict q = at.values + node.q * at.stride;
    // The derivative by a0 is that by the node's t, except across a kink.
    const T side = static_cast<T>(node.kink);
    const T* __restrict adjoint = column((side == 0 ? 1 : nodes + 2) + edge / 2);
    const T* __restrict r = column(residual);
    T* __restrict with_residual = column(times_residual + edge);
    T* __restrict square = column(squared + edge);
    for (Index row = 0; row < block.length; ++row) {
      const T e = adjoint[row] *
                  (edge % 2 == 0 ? slope_by_p(a, p[row], q[row]) : slope_by_q(a, p[row], q[row]));
      with_residual[row] = e * r[row];
      square[row] = e * e;
    }
    for (Index row = 0; side != 0 && row < block.length; ++row) {
      if (takes_p(a, side, p[row], q[row]) != (edge % 2 == 0)) with_residual[row] = square[row] = 0;
    }
  }
  for (Index j = 0; j < count; ++j) {
    T* s = column(values + j);
    if (j + 1 == count) {
      std::fill_n(s, block.length, T{1});
    } else {
      copy_source(network, at, block, sources[j], s);
    }
    std::transform(s, s + block.length, column(squares + j), [](T value) { return value * value; });
  }
  const auto add_products = in_precision<T>(active<kernels::GramKernels>()).add_products;
  for (const auto& [sum, left, right] : {std::tuple{kWithResidual, times_residual, values},
                                         {kWithSource, squared, values},
                                         {kWithSquare, squared, squares}}) {
    add_products({column(left), edges, at.stride}, {column(right), count, at.stride}, block.length,
                 sums + sum * edges * count, edges);
  }
}

}  // namespace

std::vector<Splice> promising_splices(const Fitting& fitting, const std::vector<Source>& sources) {
  const Network& network = fitting.network;
  Passes& passes = *fitting.passes;
  const Index edges = 2 * network.nodes.size();
  const Index count = sources.size() + 1;
  if (edges == 0) return {};
  const std::vector<double> sums =
      sum_blocks(passes.blocks(fitting.parts), kSums * edges * count, passes.team,
                 [&](const Block& block, int worker, double* to) {
                   (passes.precise ? add_sums<double> : add_sums<float>)(passes, network, sources,
                                                                         block, worker, to);
                 });
  const Constraints& constraints = *fitting.constraints;
  const std::vector<int> directions = constraints.slot_directions(network);
  const auto is_directed = [&](Source source) {
    return (source < 0 ? directions[network.inputs.size() + ~source]
                       : constraints.on_nodes() * constraints.direction(source)) != 0;
  };
  const double noise = fitting.noise();
  std::vector<std::pair<double, Splice>> ranked;
  for (Index edge = 0; edge < edges; ++edge) {
    const auto sum = [&](Sum kind, Index j) { return sums[(kind * count + j) * edges + edge]; };
    const Index reader = edge / 2;
    const Node& node = network.nodes[reader];
    const double weight = sum(kWithSource, count - 1);
    const Index input = edge % 2 == 0 ? node.p : node.q;
    const bool falls =
        directions[input] < 0 || (node.kink != Kink::none && node.a[1 + edge % 2] < 0);
    std::pair<double, Splice> best{0, {}};
    for (Index j = 0; j + 1 < count; ++j) {
      const bool later = sources[j] < 0 && ~sources[j] >= reader;
      if (later || sources[j] == source_of(network, input)) continue;
      // A directed splice needs a reader whose slope has one sign.
      const bool has_sign = directions[input] != 0 || node.kink != Kink::none;
      if (!has_sign && is_directed(sources[j])) continue;
      const double mean = sum(kWithSource, j) / weight;
      const double covariance = sum(kWithResidual, j) - mean * sum(kWithResidual, count - 1);
      const double gain = covariance * covariance /
                          (sum(kWithSquare, j) - mean * mean * weight + 1e-3 * weight + noise);
      if (gain > best.first) best = {gain, {reader, edge % 2 == 0, sources[j], falls}};
    }
    if (best.first > 0) ranked.push_back(best);
  }
  std::stable_sort(ranked.begin(), ranked.end(),
                   [](const auto& a, const auto& b) { return a.first > b.first; });
  std::vector<Splice> splices;
  for (Index i = 0; i < std::min<Index>(ranked.size(), kAdditive.splices); ++i)
    splices.push_back(ranked[i].second);
  return splices;
}

}  // namespace fewfit::gmdh
