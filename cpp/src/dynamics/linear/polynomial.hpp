// Polynomials in the one-step delay q, lowest power first, and the filters that they make.
#pragma once

#include <functional>
#include <vector>

#include "fewfit/common.hpp"

namespace fewfit::dynamics::linear {

using Polynomial = std::vector<double>;
using Signal = std::vector<double>;

inline Index degree(const Polynomial& p) { return static_cast<Index>(p.size()) - 1; }
Polynomial product(const Polynomial& a, const Polynomial& b);
// p / (1 − q), less any remainder.
Polynomial without_integrator(Polynomial p);

// The rest take denominators that begin with 1.
bool has_poles_within(const Polynomial& denominator, double radius);
// With every pole drawn in by the same factor, as little as brings them all within the radius.
Polynomial with_poles_within(Polynomial denominator, double radius);

// These work in place, from rest.
void multiply(Signal& signal, const Polynomial& numerator);
void divide(Signal& signal, const Polynomial& denominator);
// Ends once it has died away.
Signal impulse_response(const Polynomial& denominator, Index length);

// A signal at lags 0, 1, 2, … is nearly collinear if it is smooth. The backward errors of Burg's
// lattice span the same lags and are nearly orthogonal, so their normal equations stay accurate.
class Lattice {
 public:
  // Calls take(k, values) for k below `count`, where values[t] mixes the signal's lags 0 to k. The
  // first call fits the lattice to the rows from `settled` on.
  void run(Signal signal, Index count, Index settled,
           const std::function<void(Index, const double*)>& take);
  // The weights on the lags that these weights on the mixtures amount to.
  Polynomial on_lags(const double* weights, Index count) const;

 private:
  std::vector<double> reflections_;
};

}  // namespace fewfit::dynamics::linear
