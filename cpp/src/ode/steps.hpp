// One classical Runge–Kutta step from every node of a path, with its exact derivatives. The steps
// do not depend on each other, so the rates are evaluated on many nodes at once.
#pragma once

#include <vector>

#include "ode/record.hpp"
#include "support/team.hpp"

namespace fewfit::ode {

inline constexpr Index kStages = 4;
// Nodes that are handled together, in cache.
inline constexpr Index kNodesInBlock = 128;

// Matrices are row-major, and there is one of each for every node.
struct Steps {
  Steps(const Record& record, const formula::Evaluator& rates,
        const std::vector<double>& parameters, const std::vector<double>& path, Team& team);

  Index states;
  Index parameters;
  bool finite = true;
  std::vector<double> defects;       // states: where the step ends, less the path's next node
  std::vector<double> by_state;      // states × states
  std::vector<double> by_parameter;  // states × parameters
  std::vector<double> points;        // kStages × (states + inputs): where the rates were read
  std::vector<double> by_rate;       // kStages × states × states: by the rates at those points
};

}  // namespace fewfit::ode
