// Simulates several runs of a system of networks at once, which a single run's chain of dependent
// steps does not allow.
#pragma once

#include <vector>

#include "dynamics/normal_equations.hpp"
#include "dynamics/schedule.hpp"
#include "fewfit/dynamics.hpp"
#include "kernels/lockstep.hpp"
#include "support/team.hpp"

namespace fewfit::dynamics {

struct Recorded {
  MatrixView<double> signals;
  // The outputs from which runs start.
  MatrixView<double> starts;
  Span<double> scales;
};

// One thread's working memory.
class Lockstep {
 public:
  static bool suits(const System& system);

  Lockstep(const System& system, const Recorded& record, Team& team);
  Lockstep(const Lockstep&) = delete;
  Lockstep& operator=(const Lockstep&) = delete;

  // The system's coefficients, plus these. Empty for none.
  void move_to(const std::vector<double>& changes);
  // Returns the squared residuals of at most kRunsInStep legs, the longest first. If `rows` is
  // given, it gets their derivatives.
  double run(Span<Leg> legs, RowSums* rows);

 private:
  struct Output {
    gmdh::Network network;
    std::vector<Index> free;
    std::vector<double> coefficients;
    std::vector<kernels::Tap> taps;
    AlignedVector<double> tile, by_tap;
    // Its coefficients' first column, and the outputs that they reach.
    Index first_column = 0;
    std::vector<bool> reaches;
    std::vector<std::vector<kernels::Feedback>> live_feedback;
    std::vector<kernels::FedOutput> fed;
  };

  void prepare_derivatives();
  void load_starts(Span<Leg> legs);
  void load_steps(Span<Leg> legs, Index done, Index steps);
  void add_derivatives(Index steps, bool is_first, RowSums& rows);
  double* derivatives(Index output, Index column);

  const kernels::LockstepKernels& kernel_ = active<kernels::LockstepKernels>();
  const Structure& structure_;
  Recorded record_;
  Team& team_;
  Index order_, depth_, width_;
  std::vector<Output> outputs_;
  std::vector<kernels::OutputTile> tiles_;
  // The signals of the order's steps, and then of a tile's.
  AlignedVector<double> window_;
  // For each output and coefficient: the derivatives of the steps fed back, and then of a tile's.
  AlignedVector<double> derivatives_, adjoints_;
  Index columns_ = 0, stride_;
};

}  // namespace fewfit::dynamics
