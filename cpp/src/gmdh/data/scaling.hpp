// Brings each column and the target to a spread near 1, and sets gross outliers aside.
#pragma once

#include <vector>

#include "gmdh/data/blocks.hpp"

namespace fewfit::gmdh {

struct Scaling {
  // Each column's transform, with the range that holds all but its gross outliers.
  std::vector<Input> inputs;
  Input target;
  // The columns that are not constant.
  std::vector<Index> varying;
  // For each column, the data's rows in which it is a gross outlier.
  std::vector<std::vector<Index>> outliers;
  // Whether compressing would change, or has changed, any column.
  bool heavy_tails = false;
};

// Rewrites the rows in scaled values, with weights of mean 1. With `compress`, columns with heavy
// tails go through asinh.
Scaling standardise(const Rows& rows, Loss loss, bool compress, Team& team);

inline bool is_indicator(const Input& input) {
  return input.low == 0 && input.high == 1 && input.centre == 0;
}

}  // namespace fewfit::gmdh
