// A system's state, estimated from noisy outputs by an extended Kalman filter.
//
// A state is the rows of outputs that the system feeds back, oldest first.
#pragma once

#include <optional>
#include <vector>

#include "dynamics/covariance.hpp"
#include "dynamics/stepper.hpp"
#include "support/team.hpp"

namespace fewfit::dynamics {

struct Start {
  // Without their offsets.
  std::vector<double> outputs;
  std::vector<double> offsets;
};

// For one output.
struct Tuning {
  Variances variances;
  double offset = 0;
};

// One output's errors.
struct Errors {
  double count = 0;
  // Of one-step errors, each over the variance that the filter expected.
  double squares = 0;
  double log_variances = 0;
  // Of the rows that are run free, on which a run that overflows has an infinite error.
  double free_squares = 0;
};

// The variables are the outputs of the latest row, then of each earlier one, then the offsets.
class Filter {
 public:
  static bool suits(const Structure& structure);

  Filter(const System& system, Team& team);

  // The rows in a state, and those that a step needs before it.
  Index depth() const { return depth_; }
  Index reach() const { return reach_; }

  // Filters the rows from reach() up to `free_from`, and runs free over the rest. Adds to `errors`.
  // If `states` is given, it gets the state before each row.
  void run(MatrixView<double> signals, Index free_from, const std::vector<Tuning>& tunings,
           std::vector<Errors>& errors, double* states = nullptr);
  // At the end of the last run.
  std::optional<Start> last() const;

 private:
  void copy_state(const double* next_row, double* to) const;
  bool start(MatrixView<double> signals, Index row, const std::vector<Tuning>& tunings);
  void advance(const std::vector<Tuning>& tunings);
  void measure(Index output, double value, double sensor, Errors& errors);

  Index outputs_, width_, depth_, reach_, states_;
  Team& team_;
  Stepper stepper_;
  Covariance covariance_;
  std::vector<double> slopes_, by_value_, rows_, offsets_;
  double* now_ = nullptr;
  bool is_running_ = false;
};

// At the end of `y_init`. None if the system has no noise, or the rows are too few to filter.
std::optional<Start> estimate_start(const System& system, MatrixView<double> u,
                                    MatrixView<double> y_init, Team& team);

// The state before each row, or NaN where it is not known. Empty if the system has no noise.
std::vector<double> filtered_states(const System& system, MatrixView<double> signals, Team& team);

}  // namespace fewfit::dynamics
