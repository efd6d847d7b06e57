// The rows that a search works on, copied into blocks of padded columns.
#pragma once

#include <vector>

#include "gmdh/data/validation.hpp"
#include "support/scratch.hpp"
#include "support/team.hpp"

namespace fewfit::gmdh {

// Rows of one part. The padding after them has weight 0.
struct Block {
  Index rows;
  Index length;  // with the padding
  Index stride;
  double* y;
  const Index* origins;  // each row's place in the data

  double* weights() const { return y + stride; }
  double* column(Index j) const { return y + (j + 2) * stride; }
  Block slice(Index start, Index most) const;
};

class Rows {
 public:
  // Column j is the data's columns[j]. Throws on a value that is not finite. The `spare`
  // columns that follow them are for the caller to fill.
  Rows(const Data& data, const std::vector<Index>& columns,
       const std::vector<std::vector<Index>>& parts, Team& team, Index spare = 0);

  // A copy with one part for each list of the other's parts, in as few blocks as may be.
  Rows(const Rows& other, const std::vector<Parts>& merged);

  Index columns() const { return columns_; }
  const std::vector<Block>& blocks() const { return blocks_; }
  std::vector<Block> blocks(const Parts& parts) const;
  Index count() const { return origins_.size(); }
  Index count(const Parts& parts) const;
  double weight(const Parts& parts) const;

 private:
  // Sets out blocks for parts of these sizes, in as many blocks as `block_count` says.
  void allocate(const std::vector<Index>& sizes, Index spare, Index (*block_count)(Index rows));

  Index columns_;
  std::vector<Index> origins_;
  Scratch<double> values_;
  std::vector<Block> blocks_;
  std::vector<Index> first_block_;  // of each part, and then the end
};

// Runs body(block, worker, sums) on each block, and totals the sums in a fixed order.
std::vector<double> sum_blocks(const std::vector<Block>& blocks, Index length, Team& team,
                               const std::function<void(const Block&, int, double*)>& body);

}  // namespace fewfit::gmdh
