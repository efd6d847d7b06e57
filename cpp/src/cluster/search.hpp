// The search for a partition of little scatter, on rows in memory.
#pragma once

#include "cluster/partition.hpp"

namespace fewfit::cluster {

// The divisive cascade: a tree of splits across a wide direction, each the best 2-means cut along
// it.
Tree cascade(const Rows& rows, const Group& summary, Index leaves, Leaf choice, Random& random);

// The leaves of a tree whose rows are in memory.
Partition leaves_of(const Rows& rows, const Tree& tree);

// Options::clusters groups, by the cascade and then k-means over all of them. With the first
// component, rounds follow that split the widest groups and join the cheapest pairs.
Partition search(const Rows& rows, const Group& summary, const Options& options);

// How many groups are separated by gaps in the density, up to Options::max_clusters.
Index count_clusters(const Rows& rows, const Group& summary, const Options& options);

}  // namespace fewfit::cluster
