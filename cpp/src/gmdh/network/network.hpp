// Reading and editing a network's structure.
#pragma once

#include <algorithm>
#include <cmath>
#include <vector>

#include "fewfit/gmdh.hpp"
#include "gmdh/data/matrix.hpp"
#include "gmdh/network/node_math.hpp"
#include "kernels/network.hpp"

namespace fewfit::gmdh {

// An input's value at x, if there were no clamp.
inline double scaled(const Input& input, double x, double inverse_spread) {
  const double t = (x - input.centre) * inverse_spread;
  return input.compressed ? std::asinh(t) : t;
}

inline double scaled(const Input& input, double x) { return scaled(input, x, 1 / input.spread); }

// A node's value before its bound.
inline double unbounded(const Node& node, double p, double q) {
  return node.kink == Kink::none ? polynomial(node.a, p, q)
                                 : kinked(node.a, static_cast<double>(node.kink), p, q);
}

// A node's value where that is t.
inline double bounded(const Node& node, double t) {
  return node.smooth ? t / std::sqrt(1 + kSoftness * t * t) : std::clamp(t, node.low, node.high);
}

// A coefficient that changes nothing yet, but that refinement may adjust, unlike a zero.
constexpr double kAlmostZero = 1e-9;

// The output for some rows of x, on one thread.
std::vector<double> predict_rows(Network network, const Matrix& x, const std::vector<Index>& rows);

// What a new node may read: column c of the rows is c, and node k is ~k. Unlike a slot, a source
// keeps its number when the network gains an input.
using Source = Index;

Source source_of(const Network& network, Index slot);
// Adds the column as an input if the network lacks it.
Index slot_of(Network& network, Source source);
// The bounds that a node has while it is being fitted. They only prevent overflow.
constexpr double kLooseBound = 1e6;
Node& add_node(Network& network, Source p, Source q);

// The numbers of the coefficients that fitting adjusts, ascending.
std::vector<Index> free_coefficients(const Network& network);
// Of those, the bias and the weights.
std::vector<Index> output_coefficients(const Network& network);
double& coefficient(Network& network, Index number);
std::vector<double> get_coefficients(const Network& network, const std::vector<Index>& numbers);
void set_coefficients(Network& network, const std::vector<Index>& numbers, Span<double> values);

// The same function, without the inputs and nodes that do not reach the output.
Network compacted(Network network);
// Moves each node behind those it reads, and returns each slot's new number.
std::vector<Index> sort_nodes(Network& network);
// The longest chain of nodes that ends in each node.
std::vector<Index> depths(const Network& network);
// For each slot, whether a node reads it.
std::vector<bool> read_by_nodes(const Network& network);
void set_node_bounds(Network& network, double limit);

kernels::Graph graph_of(const Network& network);

}  // namespace fewfit::gmdh
