// An ordered list of cubes, and the search for the list with the least errors plus length.
#pragma once

#include <limits>
#include <vector>

#include "rules/cube.hpp"

namespace fewfit::rules {

struct Entry {
  Cube cube;
  Index label = 0;
};

struct RuleList {
  std::vector<Entry> entries;
  Index default_label = 0;

  double length() const;
  Index sides() const;
  // Fills in the rows of its cubes.
  void find_rows(const Coding& coding);
  // The rows that it classifies rightly.
  Rows right(const Coding& coding) const;
};

// Walks down a list, and tells at each place which rows a rule there could set right or wrong.
class Walk {
 public:
  Walk(const Coding& coding, const RuleList& list, Rows rows);

  // The goal of a rule for `label` that comes before the list's original entry `next`.
  void aim(Index label, Index next, Goal& goal) const;
  // Moves past a rule.
  void pass(const Cube& cube) { leave_out(reached_, cube.rows); }
  const Rows& reached() const { return reached_; }

 private:
  const Coding& coding_;
  Rows reached_;
  // For each entry and the default, the rows that are right if the list starts there.
  std::vector<Word> right_from_;
};

class ListSearch {
 public:
  ListSearch(const Coding& coding, Rows training, Index max_rules, Index max_sides, Team* team);

  void start_from(const RuleList& list);
  // Starts anew with nearly pure cubes, which cover the classes other than `default_label`.
  void cover_classes(Index default_label, double tolerance);

  // Grows, moves, drops and adds cubes while that lowers errors + tolerance · length.
  void settle(double tolerance);

  const RuleList& list() const { return list_; }

 private:
  bool revise(bool other_variables);
  void add_rules();
  void choose_default();
  void drop_weakest();

  const Coding& coding_;
  Rows training_;
  Index max_rules_;
  Index most_built_;
  CubeSearch cubes_;
  Goal goal_;
  RuleList list_;
  double settled_at_ = std::numeric_limits<double>::infinity();
};

}  // namespace fewfit::rules
