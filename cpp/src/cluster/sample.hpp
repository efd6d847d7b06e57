// Weighted samples that stand for all rows.
#pragma once

#include <cstdint>
#include <memory>
#include <vector>

#include "cluster/rows.hpp"

namespace fewfit::cluster {

struct Draw {
  std::vector<Row> ids;
  Vector weights;
};

// About `size` of the rows that `summary` sums up, weighted to stand for all. Far rows are the more
// likely to be taken (Bachem, Lucic and Krause 2018), so that small distant clusters are seen.
Draw draw(const Rows& rows, const Group& summary, Index size, std::uint64_t seed);

// Null if that would be half of the rows or more, which saves less than it costs.
std::unique_ptr<Rows> sample_of(const Rows& rows, const Group& summary, Index size,
                                std::uint64_t seed);

}  // namespace fewfit::cluster
