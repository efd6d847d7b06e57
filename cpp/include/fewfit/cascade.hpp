// A filter, a static curve and a second filter in a row (a Wiener–Hammerstein model). The two
// signals between them are never measured.
#pragma once

#include <vector>

#include "fewfit/dynamics.hpp"

namespace fewfit::dynamics {

// Each stage has one input and one output, in levels. The curve is a network of its present input.
struct Cascade {
  System front, curve, back;
  // The range of the filtered input in training.
  double low = 0, high = 0;
};

void check(const Cascade& cascade);

// Where the filtered input settles while the input stays at `u`.
double settled_level(const Cascade& cascade, double u);
// The filtered input that keeps the output at `y`, if one in range does.
double resting_level(const Cascade& cascade, double u, double y);

// The second filter's input for each row of `u`, where the filtered input begins as `start`.
std::vector<double> curved(const Cascade& cascade, MatrixView<double> u, Span<double> start,
                           const Execution& execution = {});

// As for a System. If the second filter has its noise, the first starts from the values that best
// explain `y_init`, and otherwise at rest.
std::vector<double> simulate(const Cascade& cascade, MatrixView<double> u,
                             MatrixView<double> y_init, const Execution& execution = {});

}  // namespace fewfit::dynamics
