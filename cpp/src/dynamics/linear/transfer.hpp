// One output's linear model, and the record that it is fitted to.
#pragma once

#include <vector>

#include "dynamics/linear/polynomial.hpp"
#include "fewfit/identify.hpp"

namespace fewfit::dynamics::linear {

struct Numerator {
  Index delay = 1;
  Polynomial weights;  // none if the input has no effect

  Index count() const { return weights.size(); }
};

// a·y = Σ b·u + constant + noise, in which white errors e make the noise (c/d)·e. With
// `noise_at_output` it is a·(c/d)·e, which is the model of Box and Jenkins, and output error if c
// and d are 1. Without, it is ARX, ARMAX or a mixture, and the plant may be unstable.
struct Transfer {
  Polynomial a{1};
  std::vector<Numerator> b;
  double constant = 0;
  Polynomial c{1};
  Polynomial d{1};
  bool noise_at_output = true;
  // Whether 1 − q is a factor of `a`, and stays one.
  bool integrates = false;

  // The errors are d over this, applied to a·y − Σ b·u − constant.
  Polynomial error_denominator() const { return noise_at_output ? product(a, c) : c; }
  Index plant_parameters() const;
  Index longest_lag() const;
};

// Standardised signals without a gap in the inputs. The first rows only start the rest.
struct Segment {
  // Where an output is missing, it is interpolated.
  Signal y;
  std::vector<Index> missing;
  std::vector<Signal> u;
};

struct Record {
  // The longest comes first.
  std::vector<Segment> segments;
  // The rows of each that come before its first prediction.
  Index reach = 0;
  // The outputs that are predicted.
  Index count = 0;

  Index inputs() const { return segments[0].u.size(); }
};

// Each signal's mean and standard deviation. That of a constant is 1.
struct Scaling {
  std::vector<double> centres, spreads;

  explicit Scaling(MatrixView<double> signals);
};

// With at most about `most_rows` predictions, from the parts in which the output moves most.
Record record_of(MatrixView<double> signals, Index outputs, Index output, const Scaling& scaling,
                 Index reach, Index most_rows);

}  // namespace fewfit::dynamics::linear
