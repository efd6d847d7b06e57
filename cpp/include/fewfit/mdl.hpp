// Ranks variables by minimum description length (Kononenko 1995): the bits that a variable saves in
// a message that gives each row's class. Numbers are cut into intervals by recursive splitting
// (Fayyad and Irani 1993), and pay for their cut points.
#pragma once

#include <cstdint>
#include <vector>

#include "fewfit/common.hpp"

namespace fewfit {

// Input columns. NaN is a missing value; infinity is refused.
struct Inputs {
  MatrixView<double> x;
  // Optional: non-zero for each column whose values are names with no order.
  Span<std::uint8_t> nominal;

  bool is_nominal(Index column) const { return !nominal.empty() && nominal[column] != 0; }
};

constexpr Index kMaxClasses = 1024;

// Each row's class, from 0 to count − 1, and optionally its weight.
struct Labels {
  Span<std::int64_t> classes;
  Index count = 2;
  Span<double> weights = {};

  double weight(Index row) const { return weights.empty() ? 1.0 : weights[row]; }
};

}  // namespace fewfit

namespace fewfit::mdl {

struct Options {
  // The classes are consecutive ranges of a number. Each variable is then scored on the best of
  // these classes, these merged in twos, in fours, and so on.
  bool ordered_classes = false;
};

// For each column, the bits saved per row. At or below zero, it does not pay for itself. A weight
// counts as that many rows.
std::vector<double> scores(const Inputs& inputs, const Labels& labels, const Options& options = {},
                           const Execution& execution = {});

// For each column, the other column beside which it saves most, and the bits per row that it saves
// beyond what that partner saves alone. The partner is −1, and the score 0, if it saves none.
struct Pairs {
  std::vector<std::int64_t> partners;
  std::vector<double> scores;
};

// A few seconds.
constexpr double kPairWork = 4e9;

// Tries every pair if that takes at most `max_work` steps, of about one for each row of each pair.
// Otherwise it pairs every column with as many of the best `single_scores` as that allows.
Pairs pair_scores(const Inputs& inputs, const Labels& labels, Span<double> single_scores,
                  double max_work = kPairWork, const Execution& execution = {});

// The three steps of `scores`, for rows that come in blocks: make scales from a sample, add up the
// counts of all blocks, and score the total.

// Sorts a column's values into levels. The last level is for missing values.
struct Scale {
  bool nominal = false;
  // Ascending. Ordered: level i ends at points[i], inclusive. Nominal: level i is the value
  // points[i], and one more level takes all other values.
  std::vector<double> points;
  // How many different values the column was seen to have.
  Index distinct = 0;

  Index levels() const { return static_cast<Index>(points.size()) + 2; }
  Index missing_level() const { return levels() - 1; }
};

std::vector<Scale> make_scales(const Inputs& inputs, const Labels& labels,
                               const Execution& execution = {});

// The weight at each column, level and class, in that order.
std::vector<double> count(MatrixView<double> x, const Labels& labels,
                          const std::vector<Scale>& scales, const Execution& execution = {});

std::vector<double> score_counts(Span<double> counts, Index classes,
                                 const std::vector<Scale>& scales, const Options& options = {},
                                 const Execution& execution = {});

}  // namespace fewfit::mdl
