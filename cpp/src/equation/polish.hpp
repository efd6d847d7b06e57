// The last fit of an equation, to rows of any number, and its form in the table's units.
#pragma once

#include <vector>

#include "equation/fitter.hpp"
#include "fewfit/equation.hpp"
#include "support/team.hpp"

namespace fewfit::equation {

class Polisher {
 public:
  Polisher(const Table& table, const Scaling& scaling, const Objective& objective,
           const Options& options, Team& team)
      : table_(table), scaling_(scaling), objective_(objective), options_(options), team_(team) {}

  // `finite` says that the model is proved so, which it then stays.
  Equation polish(Model model, bool finite, Span<Index> rows);

 private:
  template <class Visit>
  std::vector<double> sum_blocks(const Model& model, Index length, const Visit& visit);
  double loss(const Model& model);
  NormalEquations normal_equations(Model& model, bool logarithms);
  void refit(Model& model);
  void choose_shrinkage(Model& model);
  void add_shrinkage(const std::vector<double>& values, NormalEquations& equations) const;
  double mean_ratio(const Model& model);
  void allow_for_groups(Model& model, std::vector<double>& covariance, double dispersion);
  Equation in_table_units(Model model, const std::vector<double>& covariance) const;

  const Table& table_;
  const Scaling& scaling_;
  const Objective& objective_;
  const Options& options_;
  Team& team_;
  Span<Index> rows_;
  std::vector<Fitter> fitters_;
  // For each level: the mean that it is pulled to, and how hard.
  std::vector<double> level_means_, level_ridges_;
};

}  // namespace fewfit::equation
