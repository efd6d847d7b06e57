// The loss of one formula on one table, as a function of its parameters.
#pragma once

#include <vector>

#include "fewfit/formula.hpp"
#include "objective/objective.hpp"
#include "support/levenberg.hpp"
#include "support/team.hpp"

namespace fewfit::formula {

using Parameters = std::vector<double>;

class Regression {
 public:
  // Keeps references to the rows and the team. `weights` are positive, one a row.
  Regression(const Formula& formula, MatrixView<double> x, Span<double> y, Span<double> weights,
             Objective objective, bool relative, Team& team);

  // Infinite where the formula is undefined on some row.
  double loss(const Parameters& parameters) const;
  NormalEquations linearise(const Parameters& parameters) const;

  // Lets a robust loss take its scale from the errors at these parameters.
  void adapt(const Parameters& parameters);
  // These improve the parameters and return their loss. `project` takes one Newton step in the
  // linear parameters alone, and `descend_projected` does so after each step in the others.
  double descend(Parameters& parameters, int steps, double tolerance) const;
  double project(Parameters& parameters) const;
  double descend_projected(Parameters& parameters, int steps, double tolerance) const;

  // What turns the inverse of the Gram matrix into a covariance, and that Gram matrix.
  struct Information {
    double dispersion;
    std::vector<double> gram;
  };
  Information information(const Parameters& parameters) const;

  // The loss that rounding alone may cause.
  double least_loss() const { return least_loss_; }
  // Whether no fitted value has the wrong sign for a relative error.
  bool signs_agree(const Parameters& parameters) const;

 private:
  // The formula's values on the scale of `target_`.
  std::vector<double> outputs(const Parameters& parameters) const;
  NormalEquations linearise(const Parameters& parameters, const Objective& objective,
                            bool logarithms) const;

  Evaluator evaluator_;
  std::vector<Index> linear_;
  MatrixView<double> x_;
  Span<double> y_, weights_;
  std::vector<double> target_;  // y, or for relative errors 0, the logarithm of y / y
  Objective objective_;
  bool relative_;
  Team& team_;
  double least_loss_ = 0;
};

}  // namespace fewfit::formula
