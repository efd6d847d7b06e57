// From groups and trees to the public result, less its labels, and from that to labels.
#pragma once

#include "cluster/divide.hpp"

namespace fewfit::cluster {

// For groups that gather round centres.
Result centroid_result(const Groups& groups, Points centers, Team& team);
// For a tree that rows descend. Its leaves are numbered in order.
Result tree_result(const Tree& tree);

std::vector<Label> labels_by(const Model& model, const Rows& rows);

}  // namespace fewfit::cluster
