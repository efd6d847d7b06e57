#include "support/decimals.hpp"

#include <algorithm>
#include <cmath>

namespace fewfit {

int decimal_exponent(double value) {
  return value == 0 ? 0 : static_cast<int>(std::floor(std::log10(std::abs(value))));
}

double rounded(double value, int exponent) {
  // Powers of ten are exact up to 1e22, and one division or product of exact numbers rounds right.
  const double power = std::pow(10.0, std::abs(exponent));
  const double result =
      exponent < 0 ? std::round(value * power) / power : std::round(value / power) * power;
  return std::isfinite(result) ? result + 0.0 : value;
}

double midpoint(double low, double high) {
  const double middle = low / 2 + high / 2;
  return low <= middle && middle < high ? middle : low;
}

double short_number_between(double low, double high) {
  const double middle = midpoint(low, high);
  const double reach = high / 4 - low / 4;
  if (std::abs(middle) <= reach) return 0;
  const int first = decimal_exponent(middle);
  for (int exponent = std::min(first, 22); exponent >= std::max(first - 15, -22); --exponent) {
    const double near = rounded(middle, exponent);
    if (std::abs(near - middle) <= reach && low <= near && near < high) return near;
  }
  return middle;
}

}  // namespace fewfit
