#include "equation/lattice.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

namespace fewfit::equation {
namespace {

constexpr double kMostLatticeExponent = 5;
constexpr int kMostSteps = 12;

}  // namespace

Monomial whole_exponents(Monomial monomial) {
  for (Power& power : monomial) power.exponent = {std::round(power.exponent.value)};
  return times({}, monomial);
}

bool on_lattice(const Monomial& monomial, const Context& context) {
  return std::all_of(monomial.begin(), monomial.end(), [&](const Power& power) {
    const double exponent = power.exponent.value;
    const Domain domain = context.variables()[power.variable].domain;
    if (exponent < 0 && (domain != Domain::positive || !context.vocabulary.ratios)) return false;
    return std::abs(exponent) <= (domain == Domain::binary ? 1 : kMostLatticeExponent);
  });
}

Gains net_of(Gains gains, double price) {
  for (double& gain : gains) gain = gain * (1 - Tuning::kGainShrinkage * price) - price;
  return gains;
}

void Lattice::visit(const std::vector<Monomial>& monomials) {
  const Index first = points.size();
  for (const Monomial& monomial : monomials) {
    if (!on_lattice(monomial, context_) || !seen_.insert(hash_of(monomial)).second) continue;
    evaluator_.monomial(monomial, context_.sample, weight_, screen_.next());
    points.push_back({monomial, {}});
  }
  const std::vector<Gains> gains = screen_.take();
  for (Index i = 0; i < gains.size(); ++i) {
    Point& point = points[first + i];
    point.scores =
        net_of(gains[i], context_.prices.of(point.monomial) + context_.prices.constant());
    best = std::max({best, point.scores[0], point.scores[1]});
  }
  evaluator_.work += 400.0 * monomials.size();
}

void Lattice::climb(int stage) {
  const auto lower = [&](const Point& a, const Point& b) {
    return std::pair(!a.expanded, a.scores[stage]) < std::pair(!b.expanded, b.scores[stage]);
  };
  double record = -HUGE_VAL;
  for (const Point& point : points) {
    if (point.expanded) record = std::max(record, point.scores[stage]);
  }
  for (int idle = 0, step = 0; step < kMostSteps; ++step) {
    Point& from = *std::max_element(points.begin(), points.end(), lower);
    idle = from.scores[stage] > record ? 0 : idle + 1;
    if (from.expanded || idle > Tuning::kClimbPatience) return;
    record = std::max(record, from.scores[stage]);
    from.expanded = true;
    std::vector<Monomial> near;
    for (const double power : {-1.0, 2.0, 0.5}) {
      near.push_back(whole_exponents(times({}, from.monomial, {power})));
    }
    for (int j = 0; j < context_.variables().size(); ++j) {
      for (const double exponent : {1.0, -1.0}) {
        near.push_back(times(from.monomial, {{j, {exponent}}}));
      }
    }
    visit(near);
  }
}

}  // namespace fewfit::equation
