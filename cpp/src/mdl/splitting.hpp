// The supervised discretisation that MDL scores, rules and Bayesian networks share.
#pragma once

#include <vector>

#include "fewfit/mdl.hpp"

namespace fewfit::mdl {

struct Splitting {
  // Some of an ordered scale's points, ascending.
  std::vector<double> cuts;
  // The bits that the column saves with these cuts, after paying for them.
  double saving = 0;
};

// `counts` holds the weight at each level and class. The best first cut is made even if it does not
// pay, so that useless columns are still ranked among themselves.
Splitting split(const Scale& scale, const double* counts, Index classes);

}  // namespace fewfit::mdl
