// Finds y = 3 + 2·x0·x1 − x2² among ten columns, then predicts a new row and its slope by x0.
#include <cmath>
#include <cstdio>
#include <fewfit/gmdh.hpp>
#include <random>
#include <vector>

int main() {
  constexpr fewfit::Index kRows = 1000, kColumns = 10;
  std::mt19937 engine(0);
  std::uniform_real_distribution<double> uniform(-1, 1);
  std::vector<double> x(kRows * kColumns), y(kRows);
  for (double& value : x) value = uniform(engine);
  for (fewfit::Index i = 0; i < kRows; ++i) {
    const double* row = &x[i * kColumns];
    y[i] = 3 + 2 * row[0] * row[1] - row[2] * row[2] + 0.01 * uniform(engine);
  }

  const fewfit::gmdh::Fit fit = fewfit::gmdh::fit(fewfit::row_major(x.data(), kRows, kColumns), y);
  const fewfit::gmdh::Network& network = fit.network();
  std::printf("%zu nodes on %zu columns\n", network.nodes.size(), network.inputs.size());

  const double row[kColumns] = {0.5, 0.4, 0.3};
  const double prediction = fewfit::gmdh::predict(network, fewfit::row_major(row, 1, kColumns))[0];
  fewfit::gmdh::Evaluator evaluator(network);
  double slopes[kColumns] = {};
  const double again = evaluator.evaluate(row);
  evaluator.differentiate(slopes, nullptr);
  std::printf("prediction %.3f, slope %.3f\n", prediction, slopes[0]);

  const bool right = std::abs(prediction - 3.31) < 0.01 && std::abs(again - prediction) < 1e-12 &&
                     std::abs(slopes[0] - 0.8) < 0.01 && network.inputs.size() == 3;
  return right ? 0 : 1;
}
