// Finds dx/dt = 0.8·x − 0.008·x² in one run of logistic growth, and simulates another.
#include <cmath>
#include <cstdio>
#include <fewfit/ode.hpp>
#include <vector>

double logistic(double start, double t) {
  return 100 / (1 + (100 / start - 1) * std::exp(-0.8 * t));
}

int main() {
  std::vector<double> times, x;
  for (int i = 0; i < 60; ++i) {
    times.push_back(0.2 * i + 0.05 * std::sin(i));
    x.push_back(logistic(2, times.back()) + 0.5 * std::sin(i * i));
  }
  const fewfit::ode::Fit fit =
      fewfit::ode::identify({{times, fewfit::row_major(x.data(), 60, 1), {}}});
  for (const double constant : fit.system.parameters) std::printf("%g\n", constant);

  const std::vector<double> later{0, 3};
  const std::vector<double> start{20};
  const double end = fewfit::ode::simulate(fit.system, later, start).states[1];
  return fit.system.parameters.size() == 2 && std::abs(end - logistic(20, 3)) < 0.5 ? 0 : 1;
}
