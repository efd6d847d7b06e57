// Smooth states and derivatives, which know nothing of any equation.
#pragma once

#include <vector>

#include "ode/shooting.hpp"

namespace fewfit::ode {

// A row for each sample: the states and inputs, and the highest derivative of each measured state.
struct Slopes {
  Index rows = 0;
  std::vector<double> points;               // rows × (states + inputs)
  std::vector<std::vector<double>> slopes;  // by measured state
  std::vector<double> weights;

  MatrixView<double> x() const { return row_major(points.data(), rows, points.size() / rows); }
};

struct Splines {
  // For a system of this order whose highest derivatives are all disturbance. No parameters.
  Estimate estimate;
  Slopes slopes;
};

// Smoothing splines, as fits of x'' = 0 or x''' = 0 under a disturbance (Wahba 1978), which sets
// their stiffness by maximum likelihood.
// Marks the gaps in `record` that are long beside the time in which the states change.
Splines fit_splines(Record& record, int order, Team& team);

// For a call into another method from one of the team's tasks, which ends when the team's call
// does.
inline Execution polling(Team& team) {
  return {1, [&team](double /*share*/) {
            team.poll();
            return true;
          }};
}

// The rates of `order` blocks of states, each the rate of the one before it, with the outputs for
// the last block yet to be added.
formula::Formula chain_of_rates(Index measured, int order, Index inputs);

}  // namespace fewfit::ode
