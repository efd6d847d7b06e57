#include "dynamics/linear/polynomial.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

namespace fewfit::dynamics::linear {
namespace {

constexpr double kDiedAway = 1e-12;

Polynomial with_poles_scaled(Polynomial denominator, double factor) {
  double power = 1;
  for (double& coefficient : denominator) {
    coefficient *= power;
    power *= factor;
  }
  return denominator;
}

// The latest values stay in registers, which halves the time of a step.
template <int Order>
void divide_short(double* values, Index from, Index to, const double* denominator) {
  double past[Order];
  for (int k = 0; k < Order; ++k) past[k] = from > k ? values[from - 1 - k] : 0;
  for (Index t = from; t < to; ++t) {
    double value = values[t];
    for (int k = Order - 1; k >= 0; --k) value -= denominator[k + 1] * past[k];
    for (int k = Order - 1; k > 0; --k) past[k] = past[k - 1];
    values[t] = past[0] = value;
  }
}

void divide_rows(double* values, Index from, Index to, const Polynomial& denominator) {
  constexpr decltype(&divide_short<1>) kShort[] = {divide_short<1>, divide_short<2>,
                                                   divide_short<3>, divide_short<4>,
                                                   divide_short<5>, divide_short<6>};
  const Index order = degree(denominator);
  if (order == 0) return;
  if (order <= 6) return kShort[order - 1](values, from, to, denominator.data());
  for (Index t = from; t < to; ++t) {
    double value = values[t];
    for (Index k = std::min(order, t); k > 0; --k) value -= denominator[k] * values[t - k];
    values[t] = value;
  }
}

}  // namespace

Polynomial product(const Polynomial& a, const Polynomial& b) {
  Polynomial result = a;
  result.resize(a.size() + b.size() - 1, 0.0);
  multiply(result, b);
  return result;
}

Polynomial without_integrator(Polynomial p) {
  std::partial_sum(p.begin(), p.end(), p.begin());
  p.pop_back();
  return p;
}

// The Schur–Cohn recursion.
bool has_poles_within(const Polynomial& denominator, double radius) {
  const Polynomial scaled = with_poles_scaled(denominator, 1 / radius);
  std::vector<long double> p(scaled.begin(), scaled.end());
  for (Index n = degree(denominator); n > 0; --n) {
    const long double reflection = p[n] / p[0];
    if (!(std::abs(reflection) < 1)) return false;
    for (Index i = 0, j = n; i <= j; ++i, --j) {
      const long double low = p[i], high = p[j];
      p[i] = low - reflection * high;
      p[j] = high - reflection * low;
    }
  }
  return true;
}

Polynomial with_poles_within(Polynomial denominator, double radius) {
  for (double share = 1e-5; !has_poles_within(denominator, radius); share *= 1.5) {
    if (share >= 1) {
      std::fill(denominator.begin() + 1, denominator.end(), 0.0);
      break;
    }
    denominator = with_poles_scaled(denominator, 1 - share);
  }
  return denominator;
}

void multiply(Signal& signal, const Polynomial& numerator) {
  if (numerator == Polynomial{1}) return;
  const Index length = signal.size();
  Signal result(length, 0.0);
  for (Index k = 0; k <= degree(numerator); ++k) {
    const double weight = numerator[k];
    if (weight == 0) continue;
    for (Index t = k; t < length; ++t) result[t] += weight * signal[t - k];
  }
  signal.swap(result);
}

void divide(Signal& signal, const Polynomial& denominator) {
  divide_rows(signal.data(), 0, signal.size(), denominator);
}

Signal impulse_response(const Polynomial& denominator, Index length) {
  const Index chunk = 32 + 2 * degree(denominator);
  Signal response{1};
  double peak = 1;
  for (Index from = 1; from < length; from += chunk) {
    const Index to = std::min(length, from + chunk);
    response.resize(to, 0.0);
    divide_rows(response.data(), from, to, denominator);
    double recent = 0;
    for (Index t = from; t < to; ++t) recent = std::max(recent, std::abs(response[t]));
    peak = std::max(peak, recent);
    if (recent < kDiedAway * peak) break;
  }
  return response;
}

void Lattice::run(Signal signal, Index count, Index settled,
                  const std::function<void(Index, const double*)>& take) {
  if (count == 0) return;
  take(0, signal.data());
  if (count == 1) return;
  const Index length = signal.size();
  // Moving the start of the backward errors back by one delays them by a step.
  Signal store(count, 0.0);
  store.insert(store.end(), signal.begin(), signal.end());
  double* __restrict forward = signal.data();
  for (Index k = 1; k < count; ++k) {
    double* __restrict backward = store.data() + count - k;
    if (static_cast<Index>(reflections_.size()) < k) {
      double shared = 0, total = 0;
      for (Index t = settled; t < length; ++t) {
        shared += forward[t] * backward[t];
        total += forward[t] * forward[t] + backward[t] * backward[t];
      }
      reflections_.push_back(std::isnormal(total) ? 2 * shared / total : 0);
    }
    const double reflection = reflections_[k - 1];
    for (Index t = 0; t < length; ++t) {
      const double ahead = forward[t];
      forward[t] -= reflection * backward[t];
      backward[t] -= reflection * ahead;
    }
    take(k, backward);
  }
}

Polynomial Lattice::on_lags(const double* weights, Index count) const {
  Polynomial result(count, 0.0);
  Signal impulse(count, 0.0);
  if (count > 0) impulse[0] = 1;
  Lattice(*this).run(impulse, count, 0, [&](Index k, const double* mixture) {
    for (Index lag = 0; lag <= k; ++lag) result[lag] += weights[k] * mixture[lag];
  });
  return result;
}

}  // namespace fewfit::dynamics::linear
