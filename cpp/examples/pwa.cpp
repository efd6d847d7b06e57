// Finds the two pieces of y = |x − 1|.
#include <cmath>
#include <cstdio>
#include <fewfit/pwa.hpp>
#include <vector>

int main() {
  std::vector<double> x, y;
  for (int i = 0; i < 200; ++i) {
    x.push_back(0.03 * i - 2);
    y.push_back(std::abs(x.back() - 1));
  }
  const auto model = fewfit::pwa::fit(fewfit::row_major(x.data(), 200, 1), y, {});
  for (fewfit::Index k = 0; k < model.modes(); ++k) {
    std::printf("y = %g·x + %g\n", model.equations[2 * k], model.equations[2 * k + 1]);
  }
  const double far = 11;
  const double predicted = fewfit::pwa::predict(model, fewfit::row_major(&far, 1, 1))[0];
  return model.modes() == 2 && std::abs(predicted - 10) < 1e-6 ? 0 : 1;
}
