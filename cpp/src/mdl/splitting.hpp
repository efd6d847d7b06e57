// The supervised discretisation that MDL scores, rules and Bayesian networks share.
#pragma once

#include <vector>

#include "fewfit/mdl.hpp"
#include "mdl/column.hpp"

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

// With the level of missing values, so that a level fits a byte.
constexpr Index kMaxSearchLevels = 256;

// The levels among which rules and networks look for conditions on column j, which `column` holds
// sorted. Even cuts let columns matter together that do not alone. MDL's cuts add the places where
// the class changes sharply, however few rows lie beyond.
Scale search_scale(Column& column, const Inputs& inputs, Index j, Index classes);

}  // namespace fewfit::mdl
