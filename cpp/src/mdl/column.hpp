// One column at a time: sorting it, choosing its levels, and counting the classes at each.
#pragma once

#include <cstdint>
#include <functional>
#include <vector>

#include "fewfit/mdl.hpp"
#include "support/class_sample.hpp"
#include "support/team.hpp"

namespace fewfit::mdl {

// Numbers with up to this many different values are scored on every possible cut.
constexpr Index kFineLevels = 1024;
// The levels of a longer column of numbers are chosen on a sample. All its rows are still counted.
constexpr Index kMostSortedRows = Index{1} << 17;

// Working space for one thread, which holds the column that it last read.
class Column {
 public:
  // `sample` has no rows unless the table is long.
  Column(const Labels& labels, const ClassSample& sample);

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

  void read_sample();
  void read_whole();
  void sort_runs();
  void tally_runs(Index largest);
  // These take a position in values_.
  double weight_at(Index i) const;
  void add_to_run(Run& run, Index i) const;
  Scale all_values() const;

  Labels labels_;
  const ClassSample& sample_;
  std::vector<double> inverse_totals_;
  MatrixView<double> x_;
  Index column_ = 0;
  bool nominal_ = false;
  // Whether values_ holds only the sample's rows.
  bool sampled_ = false;
  std::vector<double> values_;
  std::vector<std::uint64_t> order_, spare_;
  std::vector<Run> runs_;
  std::vector<std::int32_t> levels_;
};

// Calls body(j, column) for each column j of x, with the calling thread's working space.
void for_each_column(Team& team, MatrixView<double> x, const Labels& labels,
                     const std::function<void(Index, Column&)>& body);

}  // namespace fewfit::mdl
