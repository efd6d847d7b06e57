// The project's k-means: rows in groups, and the moves that lower their scatter.
#pragma once

#include <functional>
#include <vector>

#include "cluster/divide.hpp"
#include "cluster/rows.hpp"
#include "support/random.hpp"

namespace fewfit::cluster {

// A bound on every loop that runs until nothing moves.
constexpr Index kMaxSteps = 300;

class Partition {
 public:
  // Each row joins its nearest centre.
  Partition(const Rows& rows, const Points& centers);
  // `near` holds a point near each group.
  Partition(const Rows& rows, std::vector<Label> labels, const Points& near);

  const Rows& rows() const { return *rows_; }
  Index size() const { return groups_.size(); }
  const Groups& groups() const { return groups_; }
  const std::vector<Label>& labels() const { return labels_; }
  double scatter() const { return total_scatter(groups_); }
  std::vector<std::vector<Row>> members() const;

  // Moves each row to the group whose centre is nearest. Only the rows that move are summed.
  void assign(const Points& centers);
  // Lloyd's steps, until one gains less than `tolerance` of the scatter. A group that empties is
  // replaced by half of the widest, or dropped if none can be split.
  void settle(double tolerance, Index max_steps);
  // The same, where the rows were just assigned to `centers`. Returns those last assigned to.
  Points settle_from(Points centers, double tolerance, Index max_steps);
  // Hartigan's moves of single rows, which allow for the shift of both means, until a sweep gains
  // less than `tolerance` of the scatter. Where none is left, no step of Lloyd's is left either.
  void move_singly(double tolerance);
  // Both, to a local optimum.
  void converge();
  // Becomes the local optimum from another start, if that has less scatter, and returns that
  // optimum's scatter.
  double keep_better(Partition start);

  // Side 1 becomes a new last group.
  void split(Index group, Halves halves);
  // Joins the cheapest pairs until `size` groups are left.
  void join_down_to(Index size);

 private:
  void recount();
  void refill();
  bool move_if_better(Row row, Points& centers, RowIds numbers);

  const Rows* rows_;
  std::vector<Label> labels_;
  Groups groups_;
  // The most scatter since the last full count, of which rounding leaves a trace.
  double peak_scatter_ = 0;
};

// The groups that the rows form round these centres.
using Assign = std::function<const Groups&(const Points& centers)>;

// Lloyd's algorithm, from the groups that `centers` gave, wherever the rows are. It returns the
// centres last assigned to, and stops short of a step that would leave a group empty.
Points lloyd(const Assign& assign, Points centers, const Groups& groups, double tolerance,
             Index max_steps);

std::vector<Label> nearest_labels(const Rows& rows, const Points& centers, float* leads = nullptr);

}  // namespace fewfit::cluster
