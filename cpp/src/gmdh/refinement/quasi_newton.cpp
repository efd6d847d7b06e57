#include "gmdh/refinement/quasi_newton.hpp"

#include <algorithm>
#include <numeric>
#include <utility>

#include "kernels/gram.hpp"
#include "support/isa.hpp"

namespace fewfit::gmdh {
namespace {

using Vector = std::vector<double>;

double dot(const Vector& u, const Vector& v) {
  return std::transform_reduce(u.begin(), u.end(), v.begin(), 0.0);
}

Vector plus(Vector u, double factor, const Vector& v) {
  for (std::size_t i = 0; i < u.size(); ++i) u[i] += factor * v[i];
  return u;
}

Vector solved(Vector values, const Vector& factor) {
  active<kernels::GramKernels>().cholesky_solve(factor.data(), values.size(), values.data());
  return values;
}

// A step, the fall in the descent over it, that fall solved by the factor, and step · change.
struct Secant {
  Vector step, change, solved_change;
  double curvature;
};

// The two-loop recursion. Solving is linear, so the first loop carries the solved descent along.
Vector direction_of(Vector descent, Vector direction, const std::vector<Secant>& secants) {
  if (secants.empty()) return direction;
  Vector shares(secants.size());
  for (Index i = Index(secants.size()) - 1; i >= 0; --i) {
    shares[i] = dot(secants[i].step, descent) / secants[i].curvature;
    descent = plus(std::move(descent), -shares[i], secants[i].change);
    direction = plus(std::move(direction), -shares[i], secants[i].solved_change);
  }
  const Secant& last = secants.back();
  const double scale = last.curvature / dot(last.change, last.solved_change);
  for (double& value : direction) value *= scale;
  for (std::size_t i = 0; i < secants.size(); ++i) {
    const double share = shares[i] - dot(secants[i].change, direction) / secants[i].curvature;
    direction = plus(std::move(direction), share, secants[i].step);
  }
  return direction;
}

}  // namespace

Probe quasi_newton(const std::function<Probe(const Vector&)>& probe, const Vector& factor,
                   Probe now, int steps, double tolerance) {
  std::vector<Secant> secants;
  Vector newton_step = solved(now.descent, factor);
  for (int probes = 0; probes < steps;) {
    const Vector direction = direction_of(now.descent, newton_step, secants);
    const double slope = 2 * dot(direction, now.descent);
    if (!(slope > tolerance * now.objective)) break;
    double length = 1;
    Probe next = probe(plus(now.point, length, direction));
    for (++probes; !(next.objective < now.objective - 1e-4 * length * slope); ++probes) {
      if (length < 1e-5) return now;
      // The minimum of the parabola through what is known, within reason.
      const double excess = next.objective - now.objective + length * slope;
      length *= std::min(0.5, std::max(0.1, length * slope / (2 * excess)));
      next = probe(plus(now.point, length, direction));
    }
    const Vector earlier_step = std::exchange(newton_step, solved(next.descent, factor));
    Secant secant{plus(next.point, -1, now.point), plus(now.descent, -1, next.descent),
                  plus(earlier_step, -1, newton_step), 0};
    secant.curvature = dot(secant.step, secant.change);
    if (secant.curvature > 0) secants.push_back(std::move(secant));
    now = std::move(next);
  }
  return now;
}

}  // namespace fewfit::gmdh
