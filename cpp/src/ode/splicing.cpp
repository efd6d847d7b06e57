#include "ode/splicing.hpp"

#include <algorithm>
#include <cmath>

#include "fewfit/ode.hpp"

namespace fewfit::ode {

using formula::Formula;
using formula::Node;
using formula::Op;

Index splice(Formula& target, const Formula& source, Index node,
             const std::function<Index(Index)>& parameter) {
  std::vector<bool> needed(node + 1, false);
  needed[node] = true;
  for (Index i = node; i >= 0; --i) {
    for (const Index argument : source.nodes[i].arguments)
      needed[argument] = needed[argument] || needed[i];
  }
  std::vector<Index> places(node + 1);
  for (Index i = 0; i <= node; ++i) {
    if (!needed[i]) continue;
    Node copy = source.nodes[i];
    for (Index& argument : copy.arguments) argument = places[argument];
    places[i] = copy.op == Op::parameter ? parameter(copy.index) : target.append(std::move(copy));
  }
  return places[node];
}

Part part_of(const Formula& whole, Index node) {
  Part part{{whole.inputs, 0, {}, {}}, {}};
  std::vector<Index>& read = part.parameters;
  part.formula.outputs = {splice(part.formula, whole, node, [&](Index parameter) {
    const Index place = std::find(read.begin(), read.end(), parameter) - read.begin();
    if (place == read.size()) read.push_back(parameter);
    return part.formula.parameter(place);
  })};
  part.formula.parameters = read.size();
  return part;
}

Formula guarded(const Formula& rates) {
  formula::check(rates);
  Formula safe{rates.inputs, rates.parameters, {}, {}};
  std::vector<Index> places;
  for (Node node : rates.nodes) {
    const Node* exponent = node.op == Op::power ? &rates.nodes[node.arguments[1]] : nullptr;
    const bool is_fractional =
        exponent != nullptr &&
        (exponent->op != Op::number || exponent->value != std::round(exponent->value));
    for (Index& argument : node.arguments) argument = places[argument];
    if (node.op == Op::sqrt || is_fractional) {
      node.arguments[0] = safe.call(Op::max, {node.arguments[0], safe.exact(0)});
    }
    places.push_back(safe.append(std::move(node)));
  }
  for (const Index output : rates.outputs) safe.outputs.push_back(places[output]);
  return safe;
}

}  // namespace fewfit::ode
