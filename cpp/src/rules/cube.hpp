// The search for one cube that holds many wanted rows, few unwanted ones, and is short to state.
#pragma once

#include <array>
#include <vector>

#include "rules/sides.hpp"

namespace fewfit::rules {

struct Cube {
  std::vector<Side> sides;
  Rows rows;
  // What it takes to state, in plain conditions.
  double length = 0;
};

// A cube is worth its wanted rows − penalty · its unwanted rows − tolerance · its length.
struct Goal {
  Rows wanted;
  Rows unwanted;
  double penalty = 1;
  double tolerance = 1;
};

// One thread's working space.
class CubeSearch {
 public:
  // With a `team`, each pass over the code is shared among its threads.
  CubeSearch(const Coding& coding, Index max_sides, Team* team);

  double worth(const Cube& cube, const Goal& goal) const;

  // Fixes, one by one, the bits that best fence wanted rows off from the others, then improves the
  // best cube met on the way. Returns its worth, which is −∞ if there is none.
  double find(const Goal& goal, Cube& cube);

  // Frees or moves the bits of one variable at a time while that adds worth, and returns the worth.
  // With `other_variables` it also tries another variable in the place of each, and one more.
  double improve(const Goal& goal, Cube& cube, bool other_variables);

 private:
  struct Fitted {
    Side side;
    // Not counting the rest of the cube's length.
    double worth;
    bool is_free;
  };

  void list_rows(const Goal& goal, const Rows& inside);
  void count_tiles(Index first, Index last);
  void count_variable(Index column);
  std::array<kernels::Choice, 2> choose(const Goal& goal);
  Index any_dividing_bit() const;
  Fitted best_side(Index column, const Goal& goal);
  double length_of(const Side& side) const;
  double length_of(const std::vector<Side>& sides) const;
  void intersect_sides_but(Index skipped, Index count, Rows& rows) const;

  const Coding& coding_;
  Index max_sides_;
  Team* team_;
  // Index 0 is for wanted rows, and 1 for unwanted ones.
  std::array<std::vector<kernels::RowWord>, 2> listed_;
  std::array<Index, 2> listed_size_{};
  std::array<double, 2> totals_{};
  std::array<AlignedVector<float>, 2> counts_;
  std::vector<Rows> side_rows_;
  Rows inside_, scratch_;
  std::vector<Side> path_;
};

}  // namespace fewfit::rules
