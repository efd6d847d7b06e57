// Identifies y[t] = 0.9·y[t−1] + u[t−1] through a noisy sensor. One-step least squares is biased by
// that noise, and refinement on the simulated error removes the bias.
#include <cmath>
#include <cstdio>
#include <fewfit/dynamics.hpp>
#include <random>
#include <vector>

int main() {
  using namespace fewfit;
  constexpr Index kRows = 2000;
  std::mt19937 engine(0);
  const auto random = [&] { return static_cast<double>(engine()) / 2147483648.0 - 1; };
  std::vector<double> log, targets;  // each row of the log is y, u
  std::vector<Index> rows;
  double y = 0;
  for (Index t = 0; t < kRows; ++t) {
    const double measured = y + random(), u = random();
    log.insert(log.end(), {measured, u});
    y = 0.9 * y + u;
    if (t == 0) continue;
    rows.push_back(t);
    targets.push_back(measured);
  }
  const auto signals = row_major(log.data(), kRows, 2);

  const dynamics::Structure structure{1, 1, {{0, 1}, {1, 1}}, false, {}};
  const std::vector<double> terms = dynamics::regressors(structure, signals, rows);
  const pwa::Model arx = pwa::fit(row_major(terms.data(), kRows - 1, 2), targets, {}, {1});
  const std::vector<dynamics::Run> runs = {{1, kRows}};
  const std::vector<double> scales = {1};
  const dynamics::System system = dynamics::refine({structure, {arx}}, signals, runs, scales);

  const double pole = dynamics::linearize(system, signals).a[0];
  const std::vector<double> step(200, 1.0), rest = {0};
  const double gain =
      dynamics::simulate(system, row_major(step.data(), 200, 1), row_major(rest.data(), 1, 1))
          .back();
  std::printf("pole %g (least squares: %g), steady gain %g\n", pole, arx.equations[0], gain);
  return std::abs(pole - 0.9) < 0.01 && std::abs(gain - 10) < 0.5 ? 0 : 1;
}
