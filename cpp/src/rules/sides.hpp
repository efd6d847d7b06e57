// The best condition on one variable, and what it takes to state.
#pragma once

#include <array>
#include <limits>

#include "rules/coding.hpp"

namespace fewfit::rules {

constexpr double kWorst = -std::numeric_limits<double>::infinity();
// Differences in worth below this are rounding.
constexpr double kNegligible = 1e-4;

// The worth of each level of one variable, with that of missing values last.
struct LevelWorths {
  std::array<double, kMaxLevels> of;
  std::array<bool, kMaxLevels> is_empty;
};

struct Selection {
  Levels levels;
  double worth = kWorst;
};

// In plain conditions.
double side_length(const Variable& variable, const Levels& levels);

// The levels whose worth, less tolerance · their length, is greatest. `total` is that of them all.
Selection best_levels(const Variable& variable, const LevelWorths& worths, double total,
                      double tolerance);

}  // namespace fewfit::rules
