// A linear model's one-step prediction errors, and least squares on them.
//
// Each segment starts in an unknown state. That adds a transient to its errors, which is linear in
// the state and is projected out (Golub and Pereyra 1973, with Kaufman's derivative).
#pragma once

#include <vector>

#include "dynamics/linear/transfer.hpp"
#include "support/aligned.hpp"
#include "support/levenberg.hpp"
#include "support/team.hpp"

namespace fewfit::dynamics::linear {

// Mean squares of a standardised output below this are rounding.
constexpr double kExact = 1e-14;

// The coefficients that may change. The constant always may.
struct Free {
  bool poles = true;
  bool noise = true;
  bool numerators = true;
};

// A segment's signals, by its rows.
struct Prediction {
  // What the equation feeds back: the simulated output if the noise is at the output.
  Signal fed_back;
  Signal noise;
  // 0 where the output is missing or not predicted.
  Signal errors;
};

class PredictionError {
 public:
  PredictionError(const Record& record, Team& team) : record_(record), team_(team) {}

  const Record& record() const { return record_; }
  Team& team() const { return team_; }
  // The largest pole of a filter that does not grow much over a segment.
  double radius() const { return 1 + 2.0 / record_.segments[0].y.size(); }
  // The errors that the starting states leave.
  Index degrees_of_freedom(const Transfer& model) const;

  // The mean square error. Infinite if the predictor is unstable.
  double loss(const Transfer& model);
  Prediction predict(const Transfer& model, const Segment& segment);

  // Levenberg–Marquardt steps. Returns the loss.
  double descend(Transfer& model, int steps, double tolerance);
  // One Gauss–Newton step, which is exact where the errors are linear in what is free. Returns the
  // loss that it expects.
  double step(Transfer& model, Free free);
  // The loss that such a step expects if the input's numerator were replaced by one of each delay
  // from `first` on, and each count up to `most`: (most + 1) values for each delay. Only
  // numerators within the record's reach have a finite one.
  std::vector<double> scan(const Transfer& model, Index input, Index first, Index last, Index most);
  // Models one standard deviation away, along axes on which their errors are uncorrelated, if the
  // prediction errors last for `memory` steps.
  std::vector<Transfer> neighbours(const Transfer& model, double memory);

 private:
  // The lags of the poles, of each numerator, of c and of d are each mixed by their own lattice.
  struct Basis {
    Basis(const Transfer& model, Free free);
    Transfer moved(Transfer model, const std::vector<double>& changes) const;

    std::vector<Index> counts;
    std::vector<Lattice> lattices;
    Index size = 1;
  };

  NormalEquations linearise(const Transfer& model, Basis& basis);
  // The transients, then the derivatives of the prediction, then the errors, with `spare` more.
  Index fill_columns(const Transfer& model, const Segment& segment, Basis& basis, Index spare);
  Index fill_transients(const Transfer& model, const Segment& segment, Index spare);
  Prediction corrected(const Transfer& model, const Segment& segment, Index spare);
  void set_column(Index j, const Segment& segment, const double* by_row);
  double* column(Index j) { return &columns_[j * stride_]; }
  std::vector<double> gram(Index count, Index rows);

  const Record& record_;
  Team& team_;
  AlignedVector<double> columns_;
  Index stride_ = 0;
  // The transients before missing rows were cleared, if the segment has any.
  std::vector<Signal> transients_;
};

}  // namespace fewfit::dynamics::linear
