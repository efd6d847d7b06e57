// The search for the very least scatter, for which many local optima are compared.
#pragma once

#include <cstdint>

#include "cluster/partition.hpp"
#include "support/random.hpp"

namespace fewfit::cluster {

// k-means++: rows drawn in proportion to their squared distance from those drawn before.
Points spread_seeds(const Rows& rows, Index count, Random& random);

// As many starts as are quick, ending early if they keep finding the same optimum.
constexpr Index kQuickStarts = -1;

// Replaces a local optimum by any better one that starts from k-means++ seeds reach. On many wide
// rows they run in the leading principal components, and only their winner is refined in full.
void restart(Partition& best, const Group& summary, Index starts, std::uint64_t seed);

}  // namespace fewfit::cluster
