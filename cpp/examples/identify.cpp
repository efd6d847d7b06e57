// Identifies a lag with a dead time, y[t] = 0.9·y[t−1] + u[t−5], through a noisy sensor, in one
// call.
#include <cmath>
#include <cstdio>
#include <fewfit/identify.hpp>
#include <random>
#include <vector>

int main() {
  using namespace fewfit;
  constexpr Index kRows = 2000;
  std::mt19937 engine(0);
  const auto random = [&] { return static_cast<double>(engine()) / 2147483648.0 - 1; };
  std::vector<double> log;  // each row is y, u
  double y = 0;
  for (Index t = 0; t < kRows; ++t) {
    if (t >= 5) y = 0.9 * y + log[2 * (t - 5) + 1];
    log.insert(log.end(), {y + 0.3 * random(), random()});
  }
  const auto signals = row_major(log.data(), kRows, 2);

  const dynamics::LinearPlant plant = dynamics::identify(signals, 1);
  const std::vector<dynamics::Term>& terms = plant.system.structure.terms;
  const double pole = dynamics::linearize(plant.system, signals).a[0];
  std::printf("%zu terms, pole %g, input lag %td\n", terms.size(), pole, terms.back().lag);
  return terms.size() == 2 && std::abs(pole - 0.9) < 0.01 && terms.back().lag == 5 ? 0 : 1;
}
