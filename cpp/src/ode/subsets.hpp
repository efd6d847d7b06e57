// Best-subset regression on a Gram matrix, where columns come in priced groups.
#pragma once

#include <vector>

#include "fewfit/common.hpp"
#include "support/team.hpp"

namespace fewfit::ode {

// A term's column, then its derivatives by the logarithms of its inner constants.
struct Group {
  Index first = 0;
  Index columns = 1;
  double price = 0;
  // No subset holds two groups of one kind.
  Index kind = 0;
};

struct Subset {
  std::vector<Index> groups;         // ascending
  std::vector<double> coefficients;  // of their columns
  double cost = 0;                   // the residual sum of squares, and the prices
};

struct SubsetProblem {
  // Symmetric, with the target as its last column.
  std::vector<double> gram;
  Index width = 0;
  // The square below which a column is only rounding.
  std::vector<double> least;
  std::vector<Group> groups;

  Subset solve(std::vector<Index> chosen) const;
};

// A beam at each size grows by the best additions and shrinks by every removal, until none of the
// beams changes. Only the first `usable` groups are added. Returns what the beams hold, best first.
std::vector<Subset> best_subsets(const SubsetProblem& problem, Index usable,
                                 const std::vector<std::vector<Index>>& seeds, Index max_size,
                                 Team& team);

}  // namespace fewfit::ode
