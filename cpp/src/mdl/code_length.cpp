#include "mdl/code_length.hpp"

#include <cmath>

namespace fewfit::mdl {

// Stirling's series. std::lgamma is slower, and writes to a global.
double compute_log2_factorial(double count) {
  constexpr double kLog2E = 1.4426950408889634;
  constexpr double kHalfLogTwoPi = 0.9189385332046728;
  double z = count + 1;
  double shifted = 1;
  while (z < 16) shifted *= z++;
  const double inverse_square = 1 / (z * z);
  const double series =
      (1.0 / 12 - inverse_square * (1.0 / 360 - inverse_square * (1.0 / 1260))) / z;
  const double shift = shifted == 1 ? 0 : std::log(shifted);
  return ((z - 0.5) * std::log(z) - z + kHalfLogTwoPi + series - shift) * kLog2E;
}

const std::array<double, kTabledFactorials> kLog2Factorials = [] {
  std::array<double, kTabledFactorials> table{};
  for (Index n = 2; n < kTabledFactorials; ++n) table[n] = table[n - 1] + std::log2(n);
  return table;
}();

}  // namespace fewfit::mdl
