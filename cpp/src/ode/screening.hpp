// Other right-hand sides for one equation, ranked on the trajectories of the present model.
//
// A term moves the trajectories along its sensitivity, and to first order those add up. So every
// subset of a library is scored by one linear regression, with the errors of the full fit.
#pragma once

#include <vector>

#include "ode/structure.hpp"

namespace fewfit::ode {

struct Proposal {
  std::vector<Term> terms;
  // The change that is expected in deviance and price together.
  double change = 0;
};

// `smoother` is that of `structure`, with no ties, and the monomials come first in `library`.
// Returns the best first.
std::vector<Proposal> propose(const Record& record, const Smoother& smoother,
                              const Structure& structure, Index equation, std::vector<Term> library,
                              Index max_terms, Team& team);

}  // namespace fewfit::ode
