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
// likely to be taken (Bachem, Lucic and Krause 2018), so that small distant clusters are seen. A
// row's luck depends on its number alone; `first_row` is that of the first of `rows`.
Draw draw(const Rows& rows, const Group& summary, Index size, std::uint64_t seed, Index first_row);

std::unique_ptr<Rows> sample_of(const Rows& rows, const Group& summary, Index size,
                                std::uint64_t seed);

// A sample of more than half saves less than it costs.
inline bool is_worth_sampling(const Group& summary, Index size) { return 2 * size < summary.count; }

}  // namespace fewfit::cluster
