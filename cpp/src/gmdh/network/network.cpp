#include "gmdh/network/network.hpp"

#include <algorithm>
#include <cmath>
#include <functional>
#include <numeric>

#include "support/check.hpp"

namespace fewfit::gmdh {
namespace {

template <class AnyNetwork>
auto& coefficient_in(AnyNetwork& network, Index number) {
  if (number == kBias) return network.bias;
  const Index slot = number / kPlaces;
  const Index inputs = network.inputs.size();
  if (slot < inputs) return network.inputs[slot].weight;
  auto& node = network.nodes[slot - inputs];
  return number % kPlaces == kWeight ? node.weight : node.a[number % kPlaces];
}

bool uses(const Node& node, const int* powers) {
  for (int term = 1; term < kTerms; ++term) {
    if (powers[term] > 0 && node.a[term] != 0) return true;
  }
  return false;
}

// A node that needs only one of its slots reads that one twice, with all its terms on p.
void drop_idle_slot(Node& node) {
  if (!uses(node, kPowerOfP)) {
    node.p = node.q;
  } else if (!uses(node, kPowerOfQ)) {
    node.q = node.p;
  }
  if (node.p != node.q || node.kink != Kink::none) return;
  node.a[1] += node.a[2];
  node.a[4] += node.a[3] + node.a[5];
  node.a[2] = node.a[3] = node.a[5] = 0;
}

}  // namespace

Source source_of(const Network& network, Index slot) {
  const Index inputs = network.inputs.size();
  return slot < inputs ? network.inputs[slot].column : ~(slot - inputs);
}

Index slot_of(Network& network, Source source) {
  const Index inputs = network.inputs.size();
  if (source < 0) return inputs + ~source;
  for (Index slot = 0; slot < inputs; ++slot) {
    if (network.inputs[slot].column == source) return slot;
  }
  network.inputs.emplace_back().column = source;
  for (Node& node : network.nodes) {
    node.p += node.p >= inputs;
    node.q += node.q >= inputs;
  }
  return inputs;
}

Node& add_node(Network& network, Source p, Source q) {
  // Both inputs must exist before either slot is final.
  slot_of(network, q);
  Node node;
  node.low = -kLooseBound;
  node.high = kLooseBound;
  node.p = slot_of(network, p);
  node.q = slot_of(network, q);
  return network.nodes.emplace_back(node);
}

std::vector<Index> free_coefficients(const Network& network) {
  std::vector<Index> numbers = {kBias};
  Index first = 0;
  for (const Input& input : network.inputs) {
    if (input.weight != 0) numbers.push_back(first + kWeight);
    first += kPlaces;
  }
  for (const Node& node : network.nodes) {
    for (int term = 0; term < kTerms; ++term) {
      if (node.a[term] != 0) numbers.push_back(first + term);
    }
    if (node.weight != 0) numbers.push_back(first + kWeight);
    first += kPlaces;
  }
  return numbers;
}

std::vector<Index> output_coefficients(const Network& network) {
  std::vector<Index> numbers;
  for (const Index number : free_coefficients(network)) {
    if (number == kBias || number % kPlaces == kWeight) numbers.push_back(number);
  }
  return numbers;
}

double& coefficient(Network& network, Index number) { return coefficient_in(network, number); }

std::vector<double> get_coefficients(const Network& network, const std::vector<Index>& numbers) {
  std::vector<double> values;
  values.reserve(numbers.size());
  for (const Index number : numbers) values.push_back(coefficient_in(network, number));
  return values;
}

void set_coefficients(Network& network, const std::vector<Index>& numbers, Span<double> values) {
  require(values.size() == numbers.size(), "expected ", numbers.size(), " coefficients, got ",
          values.size());
  for (Index i = 0; i < values.size(); ++i) coefficient(network, numbers[i]) = values[i];
}

std::vector<double> coefficients(const Network& network) {
  return get_coefficients(network, free_coefficients(network));
}

Network compacted(Network network) {
  const Index inputs = network.inputs.size();
  std::vector<bool> needed(inputs + network.nodes.size());
  for (Index slot = Index(needed.size()) - 1; slot >= inputs; --slot) {
    Node& node = network.nodes[slot - inputs];
    if (!needed[slot] && node.weight == 0) continue;
    drop_idle_slot(node);
    needed[slot] = needed[node.p] = needed[node.q] = true;
  }
  Network kept;
  kept.bias = network.bias;
  std::vector<Index> renumbered(needed.size());
  for (Index slot = 0; slot < needed.size(); ++slot) {
    renumbered[slot] = kept.inputs.size() + kept.nodes.size();
    if (slot < inputs) {
      const Input& input = network.inputs[slot];
      if (needed[slot] || input.weight != 0 || input.trend != 0) kept.inputs.push_back(input);
    } else if (needed[slot]) {
      Node& node = kept.nodes.emplace_back(network.nodes[slot - inputs]);
      node.p = renumbered[node.p];
      node.q = renumbered[node.q];
    }
  }
  return kept;
}

std::vector<Index> sort_nodes(Network& network) {
  const Index inputs = network.inputs.size();
  std::vector<Index> moved_to(inputs + network.nodes.size(), -1);
  std::iota(moved_to.begin(), moved_to.begin() + inputs, Index{0});
  std::vector<Node> sorted;
  const std::function<Index(Index)> place = [&](Index slot) {
    if (moved_to[slot] >= 0) return moved_to[slot];
    Node node = network.nodes[slot - inputs];
    node.p = place(node.p);
    node.q = place(node.q);
    sorted.push_back(node);
    return moved_to[slot] = inputs + sorted.size() - 1;
  };
  for (Index slot = inputs; slot < moved_to.size(); ++slot) place(slot);
  network.nodes = std::move(sorted);
  return moved_to;
}

std::vector<Index> depths(const Network& network) {
  std::vector<Index> depth(network.inputs.size(), 0);
  for (const Node& node : network.nodes) {
    depth.push_back(1 + std::max(depth[node.p], depth[node.q]));
  }
  return {depth.begin() + network.inputs.size(), depth.end()};
}

std::vector<bool> read_by_nodes(const Network& network) {
  std::vector<bool> read(network.inputs.size() + network.nodes.size());
  for (const Node& node : network.nodes) read[node.p] = read[node.q] = true;
  return read;
}

void set_node_bounds(Network& network, double limit) {
  for (Node& node : network.nodes) {
    node.low = -limit;
    node.high = limit;
  }
}

kernels::Graph graph_of(const Network& network) {
  return {network.inputs.data(), Index(network.inputs.size()), network.nodes.data(),
          Index(network.nodes.size()), network.bias};
}

void check(const Network& network, Index columns) {
  const auto is_range = [](double low, double high) {
    return low <= high && low < kUnbounded && high > -kUnbounded;
  };
  require(std::isfinite(network.bias), "the network's bias is not finite");
  Index slot = 0;
  for (const Input& input : network.inputs) {
    require(input.column >= 0 && input.column < columns, "the network reads column ", input.column,
            ", but there are ", columns, " columns");
    require(std::isfinite(input.centre + input.weight + input.trend) &&
                std::isnormal(input.spread) && is_range(input.low, input.high),
            "input ", slot, " of the network has a number that is not valid");
    ++slot;
  }
  for (const Node& node : network.nodes) {
    require(node.p >= 0 && node.p < slot && node.q >= 0 && node.q < slot, "the node in slot ", slot,
            " reads slots ", node.p, " and ", node.q, ", but may read only earlier ones");
    require(
        std::isfinite(polynomial(node.a, 1.0, 1.0) + node.weight) && is_range(node.low, node.high),
        "the node in slot ", slot, " has a number that is not valid");
    require(node.kink == Kink::none || ((node.kink == Kink::lesser || node.kink == Kink::greater) &&
                                        node.a[3] == 0 && node.a[4] == 0 && node.a[5] == 0),
            "the node in slot ", slot, " has a kink that is not valid");
    ++slot;
  }
}

}  // namespace fewfit::gmdh
