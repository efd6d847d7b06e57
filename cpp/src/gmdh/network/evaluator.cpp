#include <algorithm>
#include <cmath>
#include <utility>

#include "gmdh/network/network.hpp"

namespace fewfit::gmdh {

Evaluator::Evaluator(Network network)
    : network_(std::move(network)),
      free_(free_coefficients(network_)),
      values_(network_.inputs.size() + network_.nodes.size()),
      slopes_(values_.size()),
      adjoints_(values_.size()),
      by_place_(values_.size() * kPlaces) {
  check(network_, std::numeric_limits<Index>::max());
  for (const Input& input : network_.inputs) inverse_spreads_.push_back(1 / input.spread);
}

void Evaluator::set_coefficients(Span<double> values) {
  gmdh::set_coefficients(network_, free_, values);
}

double Evaluator::evaluate(const double* row) {
  double* __restrict values = values_.data();
  double* __restrict slopes = slopes_.data();
  const double* inverse_spreads = inverse_spreads_.data();
  double output = network_.bias;
  Index slot = 0;
  for (const Input& input : network_.inputs) {
    double x = row[input.column];
    slopes[slot] = 1;
    // A branch, which is foreseen, keeps the clamp out of a simulation's chain of dependent steps.
    if (__builtin_expect(!(x >= input.low && x <= input.high), 0)) {
      const double clamped = std::clamp(x, input.low, input.high);
      output += input.trend * ((std::exchange(x, clamped) - clamped) / input.spread);
      slopes[slot] = 0;
    }
    const double value = values[slot] = scaled(input, x, inverse_spreads[slot]);
    output += input.weight * value;
    ++slot;
  }
  for (const Node& node : network_.nodes) {
    const double t = unbounded(node, values[node.p], values[node.q]);
    double value = 0;
    if (node.smooth) {
      const double shrink = 1 / std::sqrt(1 + kSoftness * t * t);
      value = t * shrink;
      slopes[slot] = shrink * shrink * shrink;
    } else {
      value = std::clamp(t, node.low, node.high);
      slopes[slot] = value == t;
    }
    values[slot++] = value;
    output += node.weight * value;
  }
  return output;
}

void Evaluator::differentiate(double* by_column, double* by_coefficient) {
  const Index inputs = network_.inputs.size();
  const Index nodes = network_.nodes.size();
  const double* values = values_.data();
  const double* slopes = slopes_.data();
  double* __restrict adjoints = adjoints_.data();
  double* __restrict by_place = by_place_.data();
  for (Index slot = 0; slot < inputs; ++slot) adjoints[slot] = network_.inputs[slot].weight;
  for (Index k = 0; k < nodes; ++k) adjoints[inputs + k] = network_.nodes[k].weight;
  for (Index slot = inputs + nodes - 1; slot >= inputs; --slot) {
    const Node& node = network_.nodes[slot - inputs];
    const double adjoint = adjoints[slot] * slopes[slot];
    const double p = values[node.p];
    const double q = values[node.q];
    double* derivatives = by_place + slot * kPlaces;
    scaled_terms(adjoint, p, q, derivatives);
    derivatives[kWeight] = values[slot];
    double through_p = adjoint, through_q = adjoint;
    if (node.kink != Kink::none) {
      (takes_p(node.a, static_cast<double>(node.kink), p, q) ? through_q : through_p) = 0;
      kinked_terms(through_p, through_q, p, q, derivatives);
    }
    adjoints[node.p] += through_p * slope_by_p(node.a, p, q);
    adjoints[node.q] += through_q * slope_by_q(node.a, p, q);
  }
  for (Index slot = inputs - 1; slot >= 0; --slot) {
    by_place[slot * kPlaces + kWeight] = values[slot];
    if (by_column == nullptr) continue;
    const Input& input = network_.inputs[slot];
    const double inside =
        input.compressed ? adjoints[slot] / std::cosh(values[slot]) : adjoints[slot];
    by_column[input.column] += (slopes[slot] != 0 ? inside : input.trend) / input.spread;
  }
  if (by_coefficient == nullptr) return;
  by_coefficient[0] = 1;
  for (std::size_t i = 1; i < free_.size(); ++i) by_coefficient[i] = by_place[free_[i]];
}

}  // namespace fewfit::gmdh
