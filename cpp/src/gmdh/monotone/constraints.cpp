#include "gmdh/monotone/constraints.hpp"

#include <algorithm>
#include <cmath>

#include "support/decimals.hpp"

namespace fewfit::gmdh {

// A polynomial lies between its least and greatest Bernstein coefficients.
Range polynomial_range(const Node& node, const Range& p, const Range& q) {
  const auto coefficients = [](const Range& r) {
    return std::array<Range, 3>{
        {{r[0], r[0] * r[0]}, {(r[0] + r[1]) / 2, r[0] * r[1]}, {r[1], r[1] * r[1]}}};
  };
  const double* a = node.a;
  Range range = {kUnbounded, -kUnbounded};
  for (const auto& [u, u2] : coefficients(p)) {
    for (const auto& [v, v2] : coefficients(q)) {
      const double t = a[0] + a[1] * u + a[2] * v + a[3] * u * v + a[4] * u2 + a[5] * v2;
      range = {std::min(range[0], t), std::max(range[1], t)};
    }
  }
  return range;
}

namespace {

// It rises or falls with each input alone, so its ends are at corners.
Range kinked_range(const Node& node, const Range& p, const Range& q) {
  const auto [low, high] = std::minmax({unbounded(node, p[0], q[0]), unbounded(node, p[0], q[1]),
                                        unbounded(node, p[1], q[0]), unbounded(node, p[1], q[1])});
  return {low, high};
}

// Calls visit(inequality) from the first slot to the last. It may change that slot's coefficients.
template <class Visit>
void for_each_inequality(const Constraints& constraints, const Network& network,
                         const Visit& visit) {
  const std::vector<int> directions = constraints.slot_directions(network);
  std::vector<Range> ranges;
  for (Index slot = 0; slot < directions.size(); ++slot) {
    const Index first = slot * kPlaces;
    if (slot < network.inputs.size()) {
      ranges.push_back(constraints.ranges[network.inputs[slot].column]);
    } else {
      const Node& node = network.nodes[slot - network.inputs.size()];
      const double along_p = directions[node.p], along_q = directions[node.q];
      for (const double p : ranges[node.p]) {
        for (const double q : ranges[node.q]) {
          if (along_p != 0)
            visit({{first + 1, first + 3, first + 4}, {along_p, along_p * q, 2 * along_p * p}});
          if (along_q != 0)
            visit({{first + 2, first + 3, first + 5}, {along_q, along_q * p, 2 * along_q * q}});
        }
      }
      const Range t = (node.kink == Kink::none ? polynomial_range : kinked_range)(
          node, ranges[node.p], ranges[node.q]);
      ranges.push_back({bounded(node, t[0]), bounded(node, t[1])});
    }
    if (directions[slot] != 0) visit({{first + kWeight, kBias, kBias}, {1.0 * directions[slot]}});
  }
}

}  // namespace

double Inequality::value(Network& network) const {
  double sum = 0;
  for (std::size_t i = 0; i < numbers.size(); ++i)
    sum += factors[i] * coefficient(network, numbers[i]);
  return sum;
}

std::vector<int> Constraints::slot_directions(const Network& network) const {
  std::vector<int> of_slot;
  of_slot.reserve(network.inputs.size() + network.nodes.size());
  for (const Input& input : network.inputs)
    of_slot.push_back(on_nodes() ? direction(input.column) : 0);
  for (const Node& node : network.nodes)
    of_slot.push_back(of_slot[node.p] != 0 || of_slot[node.q] != 0);
  return of_slot;
}

std::vector<Inequality> Constraints::inequalities(const Network& network) const {
  std::vector<Inequality> all;
  if (on_nodes())
    for_each_inequality(*this, network, [&](const Inequality& one) { all.push_back(one); });
  return all;
}

void Constraints::enforce(Network& network, int decimals) const {
  if (!monotone()) return;
  const std::vector<bool> read = read_by_nodes(network);
  for (Index slot = 0; slot < network.inputs.size(); ++slot) {
    Input& input = network.inputs[slot];
    const int sign = direction(input.column);
    if (input.trend * sign < 0) input.trend = 0;
    if (input.weight * sign < 0 && (on_nodes() || !read[slot]))
      input.weight = is_required(input.column) ? sign * kAlmostZero : 0;
  }
  for_each_inequality(*this, network, [&](const Inequality& one) {
    const double value = one.value(network);
    if (value >= 0) return;
    double& raised = coefficient(network, one.numbers[0]);
    const double lift = one.factors[0] * (0.5 * std::pow(10, -decimals) - value);
    raised = one.numbers[0] % kPlaces == kWeight ? 0 : rounded(raised + lift, -decimals);
  });
}

}  // namespace fewfit::gmdh
