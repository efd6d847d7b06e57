// Grows the best equations of each price in turn, until more work brings nothing shorter.
#pragma once

#include <vector>

#include "equation/context.hpp"
#include "equation/pool.hpp"
#include "fewfit/equation.hpp"
#include "support/team.hpp"

namespace fewfit::equation {

// In the cycles that Evaluator::work estimates.
struct Budget {
  double most;
  // For precise data, `most` grows up to this many times.
  double boost;
  // Multiplies the work after the last improvement.
  double patience;
  // The progress to report at the start and at the end.
  double from, to;
};

// Starts from `seeds` if there are any, which may have been fitted to other rows.
Pool search(const Context& context, const std::vector<Model>& seeds, const Budget& budget,
            Team& team, Stats& stats);

// With what can be proved of it, and a higher price if that is not enough.
Candidate judged(Model model, const Context& context);

}  // namespace fewfit::equation
