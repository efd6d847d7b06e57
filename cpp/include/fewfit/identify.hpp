// A low-order linear model of a plant, from a record of its inputs and outputs, in one call.
//
// Each output gets one transfer function for each input, over a common denominator. The order, the
// dead times and a model of the noise are chosen by the Bayesian information criterion of the
// prediction errors, which feedback does not bias. The starts come from the iterations of
// Steiglitz and McBride (1965).
#pragma once

#include <optional>
#include <vector>

#include "fewfit/dynamics.hpp"

namespace fewfit::dynamics {

// How the inputs of a record were set.
enum class Loop {
  open,
  // They answer to the outputs, as a controller's do.
  closed,
  // They answer to nothing else, so the record may show only the controller.
  unexcited,
};

// An input is read from `first` steps ago, at `count` lags in a row.
struct LagRange {
  Index first = 1;
  Index count = 0;
};

constexpr Index kMaxOrder = 24;
constexpr Index kMaxSignals = 64;

struct IdentifyOptions {
  // The poles of each output, up to kMaxOrder. If not given, from 0 to 12.
  std::optional<Index> order;
  // None, or one for each input. A dead time that is not given may be up to an eighth of the
  // record, and 400 steps.
  std::vector<std::optional<LagRange>> input_lags;
  // If positive, `early` is fitted to this many first rows, so that the rest can test it.
  Index early_rows = 0;
};

// What is known of one output's equation.
struct OutputFit {
  // Each row is a change of the slopes by the terms, and the rows' outer products add up to the
  // slopes' covariance.
  std::vector<double> uncertainty;
  // The standard error of each input's first lag, in steps.
  std::vector<double> delay_errors;
  // The share of the prediction errors' variance that products of the signals would explain beyond
  // chance. It is 0 if they give no sign of a nonlinear plant.
  double nonlinearity = 0;
  bool is_unstable = false;
};

struct LinearPlant {
  // Its functions are affine, and its noise is estimated.
  System system;
  std::optional<System> early;
  std::vector<OutputFit> outputs;
  Loop loop = Loop::open;
};

// The first `outputs` columns of `signals` are the outputs. A row whose input is NaN separates two
// recordings. Throws if an input is a PI or PID law of the outputs and of nothing else, unless its
// lags are given: the record of a loop with a constant set point cannot identify the plant.
LinearPlant identify(MatrixView<double> signals, Index outputs, const IdentifyOptions& options = {},
                     const Execution& execution = {});

}  // namespace fewfit::dynamics
