// PDDP's view of the data: a few passes over all rows, whose results do not grow with them. The
// search itself runs on a sample, so it is the same wherever the rows are.
#pragma once

#include <memory>

#include "cluster/divide.hpp"
#include "cluster/rows.hpp"

namespace fewfit::cluster {

class Source {
 public:
  virtual ~Source() = default;

  // All rows as one group, with their ids if they are in memory.
  virtual Node root() = 0;
  // The rows that `draw` takes, ready for many searches. They last until the next sample.
  virtual const Rows& sample(const Group& summary, Index size, std::uint64_t seed) = 0;
  // The groups that all rows form round these centres.
  virtual const Groups& assign(const Points& centers) = 0;
  // Boley's split of a leaf.
  virtual Halves bisect(const Tree& tree, Index node, Index component) = 0;
  virtual bool is_in_memory() const = 0;
};

// The result, without labels, for groups that gather round centres.
Result centroid_result(const Groups& groups, Points centers);

struct Fit {
  Result result;  // without labels
  Tree tree;      // of plain PDDP only
};

Fit fit(Source& source, Options options, Team& team);

}  // namespace fewfit::cluster
