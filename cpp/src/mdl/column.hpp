// One column at a time: sorting it, choosing its levels, and counting the classes at each.
#pragma once

#include <cstdint>
#include <functional>
#include <vector>

#include "fewfit/mdl.hpp"
#include "support/team.hpp"

namespace fewfit::mdl {

// Numbers with up to this many different values are scored on every possible cut.
constexpr Index kFineLevels = 1024;

// Writes the level of each value.
void find_levels(const Scale& scale, Span<double> values, std::int32_t* levels);

// Working space for one thread, which holds the column that it last read.
class Column {
 public:
  explicit Column(const Labels& labels);

  void read(MatrixView<double> x, Index column);
  // Reads the column and sorts it, which the functions that make a scale need.
  void read_sorted(const Inputs& inputs, Index column);

  // Levels of about equal weight, or the commonest names. It does not look at the classes.
  Scale even_scale(Index max_levels) const;
  // The levels on which MDL is computed. Where there are too many values to keep all apart, cuts
  // fall between classes, and a rare class gets as many as a common one. Names are all kept.
  Scale fine_scale() const;
  // The shortest number that divides the values as `cut` does.
  double shorten(double cut) const;

  // The weight at each level and class.
  std::vector<double> count(const Scale& scale);
  // Each row's level on the scale that was last counted.
  const std::vector<std::int32_t>& levels() const { return levels_; }

 private:
  // The rows that share a value.
  struct Run {
    double value;
    double weight;
    // Their share of their classes' weights.
    double class_share;
    // −1 if they are of several classes.
    std::int64_t label;
  };

  void sort_rows();
  void find_runs();
  bool tally_runs();
  void add_to_run(Run& run, Index row) const;
  Scale all_values() const;

  Labels labels_;
  std::vector<double> inverse_totals_;
  bool nominal_ = false;
  std::vector<double> values_;
  std::vector<std::uint64_t> order_, spare_;
  std::vector<Run> runs_;
  std::vector<std::int32_t> levels_;
};

// Calls body(j, column) for each column j of x, with the calling thread's working space.
void for_each_column(Team& team, MatrixView<double> x, const Labels& labels,
                     const std::function<void(Index, Column&)>& body);

}  // namespace fewfit::mdl
