// Numbers of few digits, for formulas and rules that people read.
#pragma once

namespace fewfit {

// The power of ten of the first digit.
int decimal_exponent(double value);
// To a multiple of 10 to the `exponent`, exactly as that decimal would be read.
double rounded(double value, int exponent);

// Both are in [low, high). The second has few digits, and is near the first.
double midpoint(double low, double high);
double short_number_between(double low, double high);

}  // namespace fewfit
