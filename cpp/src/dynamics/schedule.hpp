// Shares free runs out among threads and lanes, in a way that does not depend on the machine.
#pragma once

#include <vector>

#include "fewfit/dynamics.hpp"

namespace fewfit::dynamics {

// A run, or a later part of one that guesses its own start and runs in.
struct Leg {
  // It starts from the outputs before row `start`, and is compared from row `compared` on.
  Index start, first, compared, last;

  Index steps() const { return last - first; }
};

struct Task {
  // In lockstep the longest come first, and otherwise each is a whole run.
  std::vector<Leg> legs;
  bool in_lockstep = false;
};

// `memory` is that of RefineOptions.
std::vector<Task> schedule(Span<Run> runs, bool suits_lockstep, Index memory);

}  // namespace fewfit::dynamics
