// Improves a model's equations and borders in turn.
//
// Borders are softened: a row is shared between modes by the softmax of their scores, corrected by
// how well each explains it. Equations are fitted to those shares, and the scores take a Newton
// step toward them. A ridge on the scores keeps the borders soft at first, and fades.
#pragma once

#include "pwa/least_squares.hpp"
#include "support/levenberg.hpp"
#include "support/team.hpp"

namespace fewfit::pwa {

// Errors below this share of the target's variance are rounding.
constexpr double kLeastVariance = 1e-14;

// A model in standard units, with what it does on the rows.
struct Candidate {
  Model model;
  double variance = 1;  // of the errors
  std::vector<Index> labels;
  std::vector<double> sums;  // for each mode, over its rows
  // The variance if rows could go to the modes that explain them, across nearby borders.
  double shared_variance = 0;

  std::vector<std::vector<Index>> members() const;
  Index smallest_mode() const;
};

// The ridge on the scores, which falls geometrically from step to step.
struct Schedule {
  int steps;
  double first_ridge, last_ridge;
};

class Alternation {
 public:
  // Every mode's slopes are drawn toward `common`, as far as the noise warrants. A slope is
  // expected to differ from it by `leeway`, in standard deviations of the target and its column.
  Alternation(const Rows& rows, std::vector<double> common, Team& team, double leeway = 1);

  Ridge ridge(double variance) const { return {common_, variance / (leeway_ * leeway_)}; }
  // Fits an equation to each label's rows, and borders between them.
  Candidate from_labels(const std::vector<Index>& labels, Index modes, const Schedule& schedule);
  void refine(Candidate& candidate, const Schedule& schedule);
  // Gives each row to the mode whose region holds it, and refits the equations.
  void settle(Candidate& candidate);

 private:
  struct Scratch {
    Summer summer;
    AlignedVector<double> prior, posterior, modes;
  };
  // What a row's modes cost: their errors at this variance, or nothing for its label alone.
  struct Costs {
    const Candidate* candidate;
    const std::vector<Index>* labels;
  };

  Index block_size(Index block) const;
  // Leaves scores, costs and modes in the scratch space, and returns the sum of squared errors.
  double evaluate(Index block, Scratch& scratch, const std::vector<double>& scores,
                  const Costs& costs) const;
  double share(Index block, Scratch& scratch, Index modes) const;
  NormalEquations linearise(const std::vector<double>& scores, const Costs& costs);
  void descend(Candidate& candidate, const std::vector<Index>* labels, const Schedule& schedule);
  void sum_by_label(Candidate& candidate);
  // Returns the variance.
  double fit_equations(Candidate& candidate, const double* sums) const;
  void fit_labelled(Candidate& candidate) const;

  const Rows& rows_;
  std::vector<double> common_;
  Team& team_;
  double leeway_;
  std::vector<Scratch> scratch_;
  // From the last linearise(): each mode's sums by posterior share, then the squared error.
  std::vector<double> shared_sums_;
};

}  // namespace fewfit::pwa
