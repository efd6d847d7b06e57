// Finds a pendulum's period from its length, among other columns.
#include <cmath>
#include <cstdio>
#include <fewfit/equation.hpp>
#include <vector>

int main() {
  std::vector<double> x, period;
  for (int i = 0; i < 40; ++i) {
    const double length = 0.2 + 0.05 * i, mass = 1 + (7 * i) % 5;
    x.insert(x.end(), {length, mass});
    period.push_back(2.006 * std::sqrt(length) + 0.004 * std::sin(i * i));
  }
  const auto result = fewfit::equation::fit(fewfit::row_major(x.data(), 40, 2), period);
  const fewfit::equation::Equation& law = result.best();
  std::printf("period = %s, with a standard error of %.2g\n",
              fewfit::equation::text(law, {"length", "mass"}, 4).c_str(),
              std::sqrt(law.covariance[0]));

  const double far[] = {100, 3};
  const double predicted = fewfit::equation::predict(law, fewfit::row_major(far, 1, 2))[0];
  return law.size == 1 && std::abs(predicted - 20.06) < 0.05 ? 0 : 1;
}
