// Ordinary differential equations dx/dt = f(x, u), found from measured runs and simulated.
//
// Constants and states are fitted together by multiple shooting (Bock and Plitt 1984), with a node
// at every sample. Where the equations explain the data, the pieces join into one simulated
// trajectory for each run. Where they do not, the pieces may part by a fitted amount, the
// disturbance, so that a poor model still converges and has honest standard errors.
//
// In all rates, a fractional power of a negative number counts as 0: an empty tank stays empty.
#pragma once

#include <cstdint>
#include <vector>

#include "fewfit/common.hpp"
#include "fewfit/formula.hpp"

namespace fewfit::ode {

inline constexpr Index kMaxStates = 20;
inline constexpr Index kMaxInputs = 20;

struct Run {
  Span<double> times;         // rising, at any spacing
  MatrixView<double> states;  // times × measured states, with NaN for a gap
  MatrixView<double> inputs;  // times × inputs; may have no columns
};

// What an input does between two of its samples.
enum class Hold { linear, previous };

// A system of second order has as states the measured coordinates, and then their rates.
struct System {
  // Reads the states and then the inputs, and has an output for each state.
  formula::Formula rates;
  std::vector<double> parameters;
  std::vector<Hold> holds;  // one for each input
};

struct Outlier {
  Index run, row, state;
};

struct Fit {
  System system;
  // parameters × parameters, with NaN for the confounded ones, which the data cannot tell apart.
  std::vector<double> covariance;
  std::vector<Index> confounded;
  bool converged = false;
  std::vector<double> starts;             // runs × states, at each run's first time
  std::vector<formula::Interval> ranges;  // that the fitted trajectories cover, by state
  // For each measured state: the standard deviation of its measurements, and that of the random
  // change over one unit of time which the equations leave unexplained (of its rate, in a system of
  // second order). The second is 0 where simulated trajectories fit the data.
  std::vector<double> noise, disturbance;
  // Measurements so far from the trajectory that they were fitted as gaps.
  std::vector<Outlier> outliers;
  // From `identify`: other equations that it fitted, and that the data cannot tell from these.
  std::vector<System> rivals;
};

struct Options {
  // 1 or 2. With 0, second order is tried where first order leaves a disturbance.
  int order = 0;
  // In each equation.
  Index max_terms = 8;
  // Scales the work of the equation search. 0 leaves only the library of common terms.
  double effort = 1;
  // One for each input, or none for Hold::linear throughout.
  std::vector<Hold> holds;
  std::uint64_t seed = 0;
};

// Finds the equations. Terms come from the equation search on the smoothed states, and from a
// library of monomials and common shapes. They are chosen by description length.
Fit identify(const std::vector<Run>& runs, const Options& options = {},
             const Execution& execution = {});

// Fits the parameters of given rates, which have an output for each measured state, or twice as
// many. Parameters that are NaN, or all if there are none, get starting values from the data.
Fit fit(const System& start, const std::vector<Run>& runs, std::uint64_t seed = 0,
        const Execution& execution = {});

struct SimulationOptions {
  // Each step's error in a state is held below tolerance · (its size + its floor).
  double tolerance = 1e-8;
  // One for each state, or none for a millionth of the largest starting state.
  std::vector<double> floors;
};

struct Trajectory {
  std::vector<double> states;  // times × states; NaN after the run has ended
  // The time at which the run diverged, became undefined or stopped making progress, or else NaN.
  double ended_at = 0;
  // The time from which the system was too stiff for explicit steps, or else NaN.
  double stiff_at = 0;
};

// Starts from `start` at the first time. Steps are Dormand and Prince's (1980) of order 5, and,
// once the system proves stiff, Shampine and Reichelt's (1997) Rosenbrock steps of order 2.
Trajectory simulate(const System& system, Span<double> times, Span<double> start,
                    MatrixView<double> inputs = {}, const SimulationOptions& options = {},
                    const Execution& execution = {});

// The rates as they are computed: with max(·, 0) under each root and fractional power.
formula::Formula guarded(const formula::Formula& rates);

}  // namespace fewfit::ode
