// Growing a tree by splitting one leaf at a time.
#pragma once

#include <array>
#include <functional>
#include <optional>
#include <vector>

#include "cluster/rows.hpp"

namespace fewfit::cluster {

// Rows with direction · (x − origin) > 0 are on side 1.
struct Plane {
  Vector origin;
  Vector direction;
};

struct Halves {
  Plane plane;
  Groups groups;
  // Empty where the rows are not in memory.
  std::array<std::vector<Row>, 2> ids;

  bool is_split() const { return !groups.empty() && groups[0].count > 0 && groups[1].count > 0; }
};

std::array<std::vector<Row>, 2> sides(const Rows& rows, RowIds ids, const Plane& plane);
Halves cut(const Rows& rows, RowIds ids, Plane plane);
// The plane halfway between two groups, with the second on side 1.
Plane plane_between(const Group& a, const Group& b);

// Boley's split: at the mean, across Options::component. No split if there is no direction.
Halves cut_at_mean(const Rows& rows, RowIds ids, const Group& group, Index component);
// The split across `direction` that leaves the least scatter, which can set a few far rows apart.
Halves cut_at_best(const Rows& rows, RowIds ids, const Group& group, Vector direction);
// Up to `steps` of 2-means from a split.
Halves two_means(const Rows& rows, RowIds ids, Halves halves, Index steps);

struct Node {
  Group group;
  std::vector<Row> ids;
  Index parent = -1;
  // The node of side 0, which that of side 1 follows; 0 in a leaf.
  Index child = 0;
  Plane plane = {};
};

// The root comes first, and children come after their parents.
using Tree = std::vector<Node>;
using Bisector = std::function<Halves(const Tree& tree, Index node)>;

Node root_of(const Rows& rows, const Group& summary);
// Splits until there are enough leaves, or none can be split. Only leaves keep their ids.
Tree grow(Node root, Index leaves, Leaf choice, const Bisector& bisect);
// The tree in which Ward's criterion joins the groups. A leaf's one id is its group's position.
Tree join_all(const Groups& groups, Team& team);
// From side 0 to side 1.
std::vector<Index> leaves_in_order(const Tree& tree);
Groups leaf_groups(const Tree& tree);
std::vector<Label> leaf_labels(const Rows& rows, const Tree& tree);

}  // namespace fewfit::cluster
