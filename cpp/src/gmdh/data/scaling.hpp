// Brings each column and the target to a spread near 1, and sets gross outliers aside.
#pragma once

#include <vector>

#include "gmdh/data/blocks.hpp"
#include "objective/objective.hpp"

namespace fewfit::gmdh {

struct Scaling {
  // Each column's transform, with the range that holds all but its gross outliers.
  std::vector<Input> inputs;
  Input target;
  // From a network's output on the scaled rows to that on the user's: shift + factor · output.
  double output_shift = 0, output_factor = 1;
  // The columns that are not constant.
  std::vector<Index> varying;
  // For each column, the data's rows in which it is a gross outlier.
  std::vector<std::vector<Index>> outliers;
  // Whether compressing would change, or has changed, any column.
  bool heavy_tails = false;
};

// Rewrites the rows in scaled values, with weights of mean 1. With `compress`, columns with heavy
// tails go through asinh.
Scaling standardise(const Rows& rows, const Objective& objective, bool compress, Team& team);

// Reorders the values.
double median(std::vector<double>& values);

// The distance from the median beyond which values are gross outliers: at most `few`, set off by
// being `gap` times as far as all others. Infinite if there are none. Reorders the distances.
double outlier_limit(std::vector<double>& distances, Index few, double gap);

inline bool is_indicator(const Input& input) {
  return input.low == 0 && input.high == 1 && input.centre == 0;
}

}  // namespace fewfit::gmdh
