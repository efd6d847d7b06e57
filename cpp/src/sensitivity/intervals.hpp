// The exact k-means of numbers on a line, whose groups are intervals.
#pragma once

#include <cstdint>
#include <vector>

#include "fewfit/common.hpp"
#include "support/team.hpp"

namespace fewfit::sensitivity {

class Line {
 public:
  // `values` must outlive this. Weights are optional.
  Line(Span<double> values, Span<double> weights);

  // Each value's group, numbered upward. There are fewer groups if fewer values differ.
  std::vector<std::int32_t> best_groups(Index groups, Team& team) const;

 private:
  // A cut is the position, among the distinct values, at which a group starts. A list of cuts runs
  // from 0 to the number of distinct values.
  using Cuts = std::vector<Index>;
  struct Layer;
  struct Totals {
    double weight;
    double sum;
  };

  double gain(Index first, Index last) const;
  double mean_bound(Index first, Index last, double side) const;
  Cuts cut_bounds(Index groups, bool upper) const;
  Cuts best_cuts(Index groups, Team& team) const;
  void fill(const Layer& before, Layer& layer, Index first, Index last, Index low,
            Index high) const;
  Index choose(const Layer& before, Layer& layer, Index cut, Index low, Index high) const;

  Span<double> values_;
  double center_ = 0;
  // Ascending, less the centre.
  std::vector<double> distinct_;
  // Of the distinct values before each cut.
  std::vector<Totals> totals_;
  // What rounding may have done to a difference of two totals.
  Totals rounding_ = {};
};

}  // namespace fewfit::sensitivity
