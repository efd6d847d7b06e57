// What is known of groups of rows without the rows: all that a pass over them returns.
#pragma once

#include <vector>

#include "fewfit/cluster.hpp"
#include "support/team.hpp"

namespace fewfit::cluster {

struct Group {
  std::vector<double> mean;
  Index count = 0;  // rows of positive weight
  double weight = 0;
  double scatter = 0;  // the weighted sum of squared distances to the mean
  // The scatter matrix, kept only where the rows cannot be read again at will.
  std::vector<double> matrix = {};

  void absorb(const Group& other);
};

using Groups = std::vector<Group>;

// Points are stored one after another.
using Points = std::vector<double>;

Points means(const Groups& groups);
// Empty groups, whose means serve as the origins of sums until rows join them.
Groups groups_at(const Points& points, Index cols);
double total_scatter(const Groups& groups);
// The weighted sum of squared distances from each group's rows to its centre.
double inertia(const Groups& groups, const Points& centers);
// The scatter that joining two groups adds: Ward's criterion.
double joining_cost(const Group& a, const Group& b);

// The group at `gone` joins that at `kept`, which is before it.
struct Join {
  Index kept;
  Index gone;
};

// The cheapest pair, again and again, `count` times.
std::vector<Join> cheapest_joins(Groups groups, Index count, Team& team);

}  // namespace fewfit::cluster
