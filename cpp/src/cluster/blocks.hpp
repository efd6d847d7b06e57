// PDDP on rows that are never all in one place. The search runs on a sample, and passes over the
// blocks return groups, whose size does not grow with the rows.
#pragma once

#include <functional>

#include "cluster/sample.hpp"

namespace fewfit::cluster {

// One block's rows by the model's clusters; for a tree, with their scatter matrices.
// Group::absorb combines blocks. Here and below, rows of zero weight must have been left out.
Groups summarise_block(const Model& model, const Data& x, Span<double> weights,
                       const Execution& execution);

// One block's part of a sample of about `size` rows. `summary` may be an estimate.
Draw draw_from_block(const Data& x, Span<double> weights, const Group& summary, Index size,
                     std::uint64_t seed, const Execution& execution);

// summarise_block over all blocks.
using Pass = std::function<Groups(const Model& model)>;

// The result has no labels. Plain PDDP is exact, and takes a pass for each level of its tree.
Result pddp_in_blocks(const Data& sample, Span<double> weights, const Pass& pass, Options options,
                      const Execution& execution);

}  // namespace fewfit::cluster
