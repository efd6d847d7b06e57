// Dynamic models in which each output is a function of earlier outputs and of present and earlier
// inputs (NARX). identify.hpp finds a linear one in one call. To make another, fit pwa::fit or
// gmdh::fit to `regressors`, `refine` it, and `estimate_noise`.
//
// `signals` is a matrix with a row for each time step, whose columns are the outputs and then the
// inputs. NaN marks a gap. Returned matrices are row-major.
#pragma once

#include <variant>
#include <vector>

#include "fewfit/common.hpp"
#include "fewfit/formula.hpp"
#include "fewfit/gmdh.hpp"
#include "fewfit/pwa.hpp"

namespace fewfit::dynamics {

constexpr Index kMaxLag = 2000;

// A signal's value `lag` steps ago or, if `change`, that less its value one step before.
struct Term {
  Index signal = 0;
  Index lag = 1;
  bool change = false;
};

// Where an output saturates.
struct Limits {
  double low = -gmdh::kUnbounded;
  double high = gmdh::kUnbounded;
};

struct Structure {
  Index outputs = 1;
  Index inputs = 0;
  std::vector<Term> terms;
  // Whether the functions give y[t] − y[t−1], in place of y[t].
  bool increments = false;
  std::vector<Limits> limits;  // none, or one for each output

  Index signals() const { return outputs + inputs; }
  // How many earlier rows a step reads.
  Index order() const;
};

// A formula of one output, with its constants as parameters.
struct FittedFormula {
  formula::Evaluator evaluator;
  std::vector<double> constants;
};

// A function's columns are the terms. A pwa::Model with one mode is a linear (ARX) model.
using Function = std::variant<pwa::Model, gmdh::Network, FittedFormula>;

struct Variances {
  double sensor = 0;   // of a measurement; positive
  double process = 0;  // of what a step adds to the output itself
};

// What an output's Kalman filter assumes. A model's own errors are not white, so the filter that
// predicts a step best need not start a long run best.
struct Noise {
  Variances predicting;
  Variances starting;
  // The variance of a constant by which a new record may differ from the model.
  double offset = 0;
};

struct System {
  Structure structure;
  std::vector<Function> functions;  // one for each output
  // One for each output. With none, the state is the last outputs as they were measured.
  std::vector<Noise> noise = {};
};

void check(const Structure& structure);
void check(const System& system);

// The terms at each of `rows`, none of which may be below the order.
std::vector<double> regressors(const Structure& structure, MatrixView<double> signals,
                               Span<Index> rows);

// The outputs for each row of u: first `y_init` itself, and then the model fed its own outputs.
// Before the first row, every signal is taken to have rested at its first value. If the system has
// its noise, the state and each output's offset are estimated from all of `y_init`, in which
// all but the last rows may have gaps.
std::vector<double> simulate(const System& system, MatrixView<double> u, MatrixView<double> y_init,
                             const Execution& execution = {});

// Each row's outputs, from those measured at least `steps` rows before. The first order() rows are
// the measured ones. The model's own value stands in for an output that is missing. If the system
// has its noise, the measurements are filtered first.
std::vector<double> predict(const System& system, MatrixView<double> signals, Index steps = 1,
                            const Execution& execution = {});

// By the errors of an extended Kalman filter, and of the free runs that it starts. None if the
// system feeds back more than 64 values, or an output is always 0.
std::vector<Noise> estimate_noise(const System& system, MatrixView<double> signals,
                                  const Execution& execution = {});

// A simulation of the rows from `first` up to `last`, started from the rows before it. Outputs may
// be missing inside a run; they then count for nothing.
struct Run {
  Index first = 0;
  Index last = 0;
};

// The mean over runs, rows and outputs of (error / scale)², with one scale an output. Infinite if
// a run overflows. If `filtered` is given, it has the signals' shape, and the runs start from its
// rows in place of measured ones that are too noisy to show the state.
double run_error(const System& system, MatrixView<double> signals, Span<Run> runs,
                 Span<double> scales, const Execution& execution = {},
                 MatrixView<double> filtered = {});

struct RefineOptions {
  int steps = 10;
  // Stops after a step that lowers the error by less than this share.
  double tolerance = 1e-3;
  // The cost of changing a coefficient inside a node by 1, as a share of the error.
  double caution = 0;
  // As for run_error.
  MatrixView<double> filtered = {};
  // Of the first step. Lags that are nearly collinear need less, to move before the tolerance ends
  // it.
  double damping = 1e-6;
  // If not 0, the rows in which a system of networks forgets its start. A run several times as long
  // is then refined in parts that each run in for so many rows, which is faster.
  Index memory = 0;
};

// Lowers run_error by Levenberg–Marquardt steps on all coefficients, with exact derivatives through
// the feedback. A piecewise-affine model keeps its regions.
System refine(System system, MatrixView<double> signals, Span<Run> runs, Span<double> scales,
              const RefineOptions& options = {}, const Execution& execution = {});

// Copies of a refined system, each moved by `step` standard deviations along one of the axes on
// which its coefficients' errors are uncorrelated, if the runs' errors are. None if they overflow.
std::vector<System> neighbours(const System& system, MatrixView<double> signals, Span<Run> runs,
                               Span<double> scales, double step, const Execution& execution = {});

// x[t+1] = a·x[t] + b·u[t] and y[t] = c·x[t] + d·u[t]. The state holds each signal's earlier
// values, latest first, as far back as the model reads them.
struct StateSpace {
  std::vector<Term> states;
  std::vector<double> a, b, c, d;
  // The terms, from the state followed by the inputs.
  std::vector<double> terms;
};

// `slopes` has each function's derivatives by the terms, one row an output.
StateSpace state_space(const Structure& structure, MatrixView<double> slopes);

// For small deviations from the last of `signals`' rows, which must be more than the order.
// Limits are ignored.
StateSpace linearize(const System& system, MatrixView<double> signals);

}  // namespace fewfit::dynamics
