#include "cluster/groups.hpp"

#include <algorithm>
#include <limits>

#include "cluster/vectors.hpp"

namespace fewfit::cluster {

void Group::absorb(const Group& other) {
  if (other.count == 0) return;
  if (count == 0) {
    *this = other;
    return;
  }
  scatter += other.scatter + joining_cost(*this, other);
  const Index cols = mean.size();
  const double pull = weight / (weight + other.weight) * other.weight;
  for (Index at = 0; at < matrix.size(); ++at) {
    const Index i = at / cols;
    const Index j = at % cols;
    matrix[at] += other.matrix[at] + pull * (other.mean[i] - mean[i]) * (other.mean[j] - mean[j]);
  }
  count += other.count;
  weight += other.weight;
  const double share = other.weight / weight;
  for (Index j = 0; j < mean.size(); ++j) mean[j] += share * (other.mean[j] - mean[j]);
}

Points means(const Groups& groups) {
  Points points;
  points.reserve(groups.size() * groups.front().mean.size());
  for (const Group& group : groups)
    points.insert(points.end(), group.mean.begin(), group.mean.end());
  return points;
}

Groups groups_at(const Points& points, Index cols) {
  Groups groups;
  for (auto point = points.begin(); point != points.end(); point += cols) {
    groups.push_back({{point, point + cols}});
  }
  return groups;
}

double total_scatter(const Groups& groups) {
  double total = 0;
  for (const Group& group : groups) total += group.scatter;
  return total;
}

double inertia(const Groups& groups, const Points& centers) {
  double total = 0;
  const double* center = centers.data();
  for (const Group& group : groups) {
    total += group.scatter + group.weight * squared_distance(group.mean, center);
    center += group.mean.size();
  }
  return total;
}

double joining_cost(const Group& a, const Group& b) {
  if (a.count == 0 || b.count == 0) return 0;
  return a.weight / (a.weight + b.weight) * b.weight * squared_distance(a.mean, b.mean.data());
}

std::vector<Join> cheapest_joins(Groups groups, Index count, Team& team) {
  constexpr double kNever = std::numeric_limits<double>::infinity();
  const Index size = groups.size();
  // Each group's cheapest partner among the later ones.
  std::vector<Index> partner(size);
  std::vector<double> cost(size);
  std::vector<char> gone(size, 0);
  const auto consider = [&](Index a, Index b) {
    const double offer = joining_cost(groups[a], groups[b]);
    if (offer >= cost[a]) return;
    cost[a] = offer;
    partner[a] = b;
  };
  const auto find_partner = [&](Index a) {
    cost[a] = kNever;
    for (Index b = a + 1; b < size; ++b) {
      if (!gone[b]) consider(a, b);
    }
  };
  team.for_each(size, [&](Index a, int /*worker*/) { find_partner(a); });

  std::vector<Join> joins;
  while (joins.size() < count) {
    const Index kept = std::min_element(cost.begin(), cost.end()) - cost.begin();
    const Join join = joins.emplace_back(Join{kept, partner[kept]});
    groups[kept].absorb(groups[join.gone]);
    gone[join.gone] = 1;
    cost[join.gone] = kNever;
    // A join never brings a group nearer than the nearer of its parts, so other choices stand.
    for (Index a = 0; a < join.gone; ++a) {
      if (!gone[a] && (partner[a] == kept || partner[a] == join.gone)) find_partner(a);
    }
    team.poll();
  }
  return joins;
}

}  // namespace fewfit::cluster
