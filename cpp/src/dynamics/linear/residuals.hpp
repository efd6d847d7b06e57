// What a record's outputs and a model's errors say about the next thing to try.
#pragma once

#include "dynamics/linear/prediction_error.hpp"

namespace fewfit::dynamics::linear {

// The pole of a low-pass filter that keeps the band in which the output moves.
double smoothing_pole(const Record& record);

// The rows that hold as much as one independent error, after Bartlett.
double error_memory(PredictionError& errors, const Transfer& model);

// See OutputFit. It is a score test for adding products of the signals to the equation or to its
// output.
double nonlinearity(PredictionError& errors, const Transfer& model);

}  // namespace fewfit::dynamics::linear
