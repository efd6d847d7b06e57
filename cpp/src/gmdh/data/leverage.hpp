// The few rows that alone decide some direction of a linear fit, such as those of a rare category.
// A Gram matrix from a sample that misses them would ask for an endless step in that direction.
#pragma once

#include <vector>

#include "gmdh/data/blocks.hpp"
#include "support/aligned.hpp"

namespace fewfit::gmdh {

class LeveragePoints {
 public:
  // Copies such rows out of each of the `parts`, judging by these scaled columns.
  LeveragePoints(const Rows& rows, const std::vector<Index>& columns, Index parts, Team& team);
  LeveragePoints(const LeveragePoints&) = delete;
  LeveragePoints& operator=(const LeveragePoints&) = delete;

  std::vector<Block> blocks(const Parts& parts) const;

 private:
  std::vector<AlignedVector<double>> values_;
  std::vector<Block> blocks_;  // by part
};

}  // namespace fewfit::gmdh
