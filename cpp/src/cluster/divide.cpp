#include "cluster/divide.hpp"

#include <algorithm>
#include <map>
#include <queue>
#include <utility>

#include "cluster/axes.hpp"

namespace fewfit::cluster {
namespace {

std::vector<Label> signs(const Vector& positions, double threshold = 0) {
  std::vector<Label> labels(positions.size());
  for (Index i = 0; i < positions.size(); ++i) labels[i] = positions[i] > threshold ? 1 : 0;
  return labels;
}

std::array<std::vector<Row>, 2> deal(RowIds ids, const std::vector<Label>& labels) {
  const Index ones = std::count(labels.begin(), labels.end(), 1);
  // Each row is written to both sides, and one side keeps it: a branch would be mispredicted.
  std::vector<Row> left(ids.size() - ones + 1);
  std::vector<Row> right(ones + 1);
  Index on_right = 0;
  for (Index i = 0; i < ids.size(); ++i) {
    left[i - on_right] = right[on_right] = ids[i];
    on_right += labels[i];
  }
  left.pop_back();
  right.pop_back();
  return {std::move(left), std::move(right)};
}

// `groups` were summed about the plane's origin.
Halves halves_of(const Rows& rows, RowIds ids, Plane plane, const std::vector<Label>& labels,
                 Groups groups) {
  // A tight group far from the origin has lost its scatter to rounding.
  const auto is_far = [&](const Group& group) {
    return group.weight * squared_distance(group.mean, plane.origin.data()) > 1e6 * group.scatter;
  };
  if (is_far(groups[0]) || is_far(groups[1])) {
    groups = groups_at(means(groups), rows.cols());
    rows.regroup(ids, labels.data(), nullptr, groups);
  }
  return {std::move(plane), std::move(groups), deal(ids, labels)};
}

// Where rounding of the mean has left all rows on one side, the farthest is cut off instead.
Halves or_farthest(Halves halves, const Rows& rows, RowIds ids, const Group& group) {
  if (halves.is_split()) return halves;
  Vector squares = rows.distances(ids, group.mean);
  for (Index i = 0; i < ids.size(); ++i) squares[i] *= rows.weight(ids[i]) > 0 ? 1 : 0;
  Group farthest = {Vector(rows.cols())};
  rows.copy_row(ids[std::max_element(squares.begin(), squares.end()) - squares.begin()],
                farthest.mean.data());
  Plane plane = plane_between(group, farthest);
  orient(plane.direction);
  return cut(rows, ids, std::move(plane));
}

// Of the cuts between equal bins.
double best_threshold(const Rows& rows, RowIds ids, const Group& group, const Vector& positions) {
  constexpr Index kBins = 64;
  double low = 0;
  double high = 0;
  const auto position_of = [&](Index i) { return rows.weight(ids[i]) > 0 ? positions[i] : 0; };
  for (Index i = 0; i < ids.size(); ++i) {
    low = std::min(low, position_of(i));
    high = std::max(high, position_of(i));
  }
  const double density = kBins / (high - low);
  if (!std::isfinite(density)) return 0;
  double weights[kBins + 1] = {};
  double sums[kBins + 1] = {};
  for (Index i = 0; i < ids.size(); ++i) {
    const auto bin = static_cast<Index>((position_of(i) - low) * density);
    weights[bin] += rows.weight(ids[i]);
    sums[bin] += rows.weight(ids[i]) * positions[i];
  }
  double weight = 0;
  double sum = 0;
  double best_gain = 0;
  double best = 0;
  for (Index bin = 0; bin + 1 < kBins; ++bin) {
    weight += weights[bin];
    sum += sums[bin];
    const double rest = group.weight - weight;
    const double gain = rest > 1e-9 * group.weight ? sum / weight * sum / rest : 0;
    if (gain > best_gain) {
      best_gain = gain;
      best = low + static_cast<double>(bin + 1) / density;
    }
  }
  return best;
}

}  // namespace

std::array<std::vector<Row>, 2> sides(const Rows& rows, RowIds ids, const Plane& plane) {
  return deal(ids, signs(rows.project(ids, plane.origin, plane.direction)));
}

Halves cut(const Rows& rows, RowIds ids, Plane plane) {
  Groups groups(2, {plane.origin});
  const auto labels = rows.separate(ids, plane.origin, plane.direction, groups);
  return halves_of(rows, ids, std::move(plane), labels, std::move(groups));
}

Plane plane_between(const Group& a, const Group& b) {
  Plane plane = {a.mean, b.mean};
  for (Index j = 0; j < a.mean.size(); ++j) {
    plane.direction[j] -= a.mean[j];
    plane.origin[j] += plane.direction[j] / 2;
  }
  normalise(plane.direction);
  return plane;
}

Halves cut_at_mean(const Rows& rows, RowIds ids, const Group& group, Index component) {
  Vector direction = component_axis(rows, ids, group, component);
  if (direction.empty()) return {};
  return or_farthest(cut(rows, ids, {group.mean, std::move(direction)}), rows, ids, group);
}

Halves cut_at_best(const Rows& rows, RowIds ids, const Group& group, Vector direction) {
  if (direction.empty()) return {};
  const Vector positions = rows.project(ids, group.mean, direction);
  const double threshold = best_threshold(rows, ids, group, positions);
  Plane plane = {group.mean, std::move(direction)};
  for (Index j = 0; j < rows.cols(); ++j) plane.origin[j] += threshold * plane.direction[j];
  const auto labels = signs(positions, threshold);
  Groups groups(2, {plane.origin});
  rows.regroup(ids, labels.data(), nullptr, groups);
  return or_farthest(halves_of(rows, ids, std::move(plane), labels, std::move(groups)), rows, ids,
                     group);
}

Halves two_means(const Rows& rows, RowIds ids, Halves halves, Index steps) {
  for (; steps > 0 && halves.is_split(); --steps) {
    Halves next = cut(rows, ids, plane_between(halves.groups[0], halves.groups[1]));
    if (!next.is_split() || next.ids[0] == halves.ids[0]) break;
    halves = std::move(next);
  }
  return halves;
}

Node root_of(const Rows& rows, const Group& summary) {
  return {summary, {rows.all().begin(), rows.all().end()}};
}

Tree grow(Node root, Index leaves, Leaf choice, const Bisector& bisect) {
  Tree tree;
  tree.push_back(std::move(root));
  std::map<Index, Halves> tried;
  // Among equals the earlier node comes first.
  std::priority_queue<std::pair<double, Index>> waiting;
  const auto enqueue = [&](Index node) {
    const Group& group = tree[node].group;
    if (group.count < 2) return;
    double priority = choice == Leaf::size ? group.weight : group.scatter;
    if (choice == Leaf::gain) {
      const Halves& halves = tried[node] = bisect(tree, node);
      priority = halves.is_split() ? joining_cost(halves.groups[0], halves.groups[1]) : 0;
    }
    waiting.emplace(priority, -node);
  };
  enqueue(0);
  while (tree.size() < 2 * leaves - 1 && !waiting.empty()) {
    const Index node = -waiting.top().second;
    waiting.pop();
    Halves halves = choice == Leaf::gain ? std::move(tried[node]) : bisect(tree, node);
    if (!halves.is_split()) continue;
    tree[node].ids = std::vector<Row>();
    tree[node].child = tree.size();
    tree[node].plane = std::move(halves.plane);
    for (const int side : {0, 1}) {
      tree.push_back({std::move(halves.groups[side]), std::move(halves.ids[side]), node});
    }
    if (tree.size() == 2 * leaves - 1) break;
    enqueue(tree[node].child);
    enqueue(tree[node].child + 1);
  }
  return tree;
}

Tree join_all(const Groups& groups, Team& team) {
  const Index count = groups.size();
  // The subtree that each position holds. Its root is not yet in `tree`, which fills from the end.
  std::vector<Node> roots;
  roots.reserve(count);
  for (Row g = 0; g < count; ++g) roots.push_back({groups[g], {g}});
  Tree tree(2 * count - 1);
  Index child = tree.size();
  for (const auto& [kept, gone] : cheapest_joins(groups, count - 1, team)) {
    child -= 2;
    Node parent = {
        roots[kept].group, {}, -1, child, plane_between(roots[kept].group, roots[gone].group)};
    parent.group.absorb(roots[gone].group);
    const Index turned = orient(parent.plane.direction) ? 1 : 0;
    tree[child + turned] = std::exchange(roots[kept], std::move(parent));
    tree[child + 1 - turned] = std::move(roots[gone]);
  }
  tree[0] = std::move(roots[0]);
  return tree;
}

std::vector<Index> leaves_in_order(const Tree& tree) {
  std::vector<Index> leaves;
  for (std::vector<Index> open = {0}; !open.empty();) {
    const Index node = open.back();
    open.pop_back();
    if (tree[node].child == 0) {
      leaves.push_back(node);
    } else {
      open.insert(open.end(), {tree[node].child + 1, tree[node].child});
    }
  }
  return leaves;
}

Groups leaf_groups(const Tree& tree) {
  Groups groups;
  for (const Index leaf : leaves_in_order(tree)) groups.push_back(tree[leaf].group);
  return groups;
}

std::vector<Label> leaf_labels(const Rows& rows, const Tree& tree) {
  std::vector<Label> labels(rows.size());
  Label label = 0;
  for (const Index leaf : leaves_in_order(tree)) {
    for (const Row row : tree[leaf].ids) labels[row] = label;
    ++label;
  }
  return labels;
}

}  // namespace fewfit::cluster
