// Principal directions.
#pragma once

#include <vector>

#include "cluster/rows.hpp"
#include "support/random.hpp"

namespace fewfit::cluster {

// Above this, a scatter matrix costs more than the passes that it saves.
constexpr Index kMaxScatterColumns = 512;

// These give up to `count` directions, widest first, leaving out those with no variance.
std::vector<Vector> principal_axes(const Rows& rows, RowIds ids, const Group& group, Index count);
std::vector<Vector> principal_axes(const Vector& scatter_matrix, const Group& group, Index count);

// Wide directions, by a few steps toward the widest from a random start.
std::vector<Vector> rough_axes(const Rows& rows, RowIds ids, const Group& group, Index count,
                               Index steps, Random& random);
// Empty if there is none.
Vector rough_axis(const Rows& rows, RowIds ids, const Group& group, Index steps, Random& random);

// The direction of Options::component, or the last one if there are fewer. Empty if there is none.
Vector component_axis(const Rows& rows, RowIds ids, const Group& group, Index component);

}  // namespace fewfit::cluster
