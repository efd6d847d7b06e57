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
      adjoints_(values_.size()) {
  check(network_, std::numeric_limits<Index>::max());
}

void Evaluator::set_coefficients(Span<double> values) {
  gmdh::set_coefficients(network_, free_, values);
}

double Evaluator::evaluate(const double* row) {
  double output = network_.bias;
  Index slot = 0;
  for (const Input& input : network_.inputs) {
    const double x = row[input.column];
    const double clamped = std::clamp(x, input.low, input.high);
    values_[slot] = scaled(input, clamped);
    slopes_[slot] = clamped == x;
    if (clamped != x) output += input.trend * ((x - clamped) / input.spread);
    output += input.weight * values_[slot++];
  }
  for (const Node& node : network_.nodes) {
    const double t = unbounded(node, values_[node.p], values_[node.q]);
    if (node.smooth) {
      const double shrink = 1 / std::sqrt(1 + kSoftness * t * t);
      values_[slot] = t * shrink;
      slopes_[slot] = shrink * shrink * shrink;
    } else {
      values_[slot] = std::clamp(t, node.low, node.high);
      slopes_[slot] = values_[slot] == t;
    }
    output += node.weight * values_[slot++];
  }
  return output;
}

void Evaluator::differentiate(double* by_column, double* by_coefficient) {
  const Index inputs = network_.inputs.size();
  const Index slots = values_.size();
  for (Index slot = 0; slot < slots; ++slot) {
    adjoints_[slot] =
        slot < inputs ? network_.inputs[slot].weight : network_.nodes[slot - inputs].weight;
  }
  Index next = Index(free_.size()) - 1;
  for (Index slot = slots - 1; slot >= 0; --slot) {
    double derivatives[kPlaces] = {};
    derivatives[kWeight] = values_[slot];
    if (slot >= inputs) {
      const Node& node = network_.nodes[slot - inputs];
      const double adjoint = adjoints_[slot] * slopes_[slot];
      const double p = values_[node.p];
      const double q = values_[node.q];
      scaled_terms(adjoint, p, q, derivatives);
      double through_p = adjoint, through_q = adjoint;
      if (node.kink != Kink::none) {
        (takes_p(node.a, static_cast<double>(node.kink), p, q) ? through_q : through_p) = 0;
        kinked_terms(through_p, through_q, p, q, derivatives);
      }
      adjoints_[node.p] += through_p * slope_by_p(node.a, p, q);
      adjoints_[node.q] += through_q * slope_by_q(node.a, p, q);
    } else if (by_column != nullptr) {
      const Input& input = network_.inputs[slot];
      const double inside = adjoints_[slot] / (input.compressed ? std::cosh(values_[slot]) : 1);
      by_column[input.column] += (slopes_[slot] != 0 ? inside : input.trend) / input.spread;
    }
    for (; by_coefficient != nullptr && next > 0 && free_[next] >= slot * kPlaces; --next) {
      by_coefficient[next] = derivatives[free_[next] - slot * kPlaces];
    }
  }
  if (by_coefficient != nullptr) by_coefficient[0] = 1;
}

}  // namespace fewfit::gmdh
