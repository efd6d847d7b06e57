// Starting values for a formula's parameters, in the units of its data.
#pragma once

#include <vector>

#include "fewfit/formula.hpp"
#include "support/random.hpp"

namespace fewfit::formula {

// A set of parameters in which the first output is affine, all at once.
std::vector<Index> linear_parameters(const Formula& formula);

// Draws parameters so that, on two random rows, the terms of each sum are of like size, the
// argument of each function is of order one, and the result is as large as the target.
class StartDrawer {
 public:
  // Keeps references to all of its arguments.
  StartDrawer(const Formula& formula, MatrixView<double> x, Span<double> y, Random& random);

  // Replaces each NaN.
  std::vector<double> complete(std::vector<double> parameters);

 private:
  struct Wish {
    double size = 0;         // 0 leaves it open
    bool of_change = false;  // the size is that of the change from row to row
    double negative = 0.3;   // the chance of a negative parameter
  };

  void assign(Index node, Wish wish);
  void assign_sum(const Node& node, Wish wish);
  void assign_product(const Node& node, Wish wish);
  void assign_power(const Node& node, Wish wish);
  void set(Index parameter, double value);
  void evaluate();
  double size(Index node, bool of_change = false) const;
  double between(double low, double high);
  // The open arguments: first those that set their own size, and last those that read no input.
  std::vector<Index> open_arguments(const Node& node) const;

  const Formula& formula_;
  MatrixView<double> x_;
  Span<double> y_;
  Random& random_;
  RowEvaluator every_node_;
  std::vector<double> parameters_;
  std::vector<double> rows_[2], values_[2];
  // By node: whether it reads an input, reads a parameter that is still NaN, and can be given any
  // size by such parameters.
  std::vector<bool> varies_, open_, scalable_;
  Index last_set_ = 0;
};

}  // namespace fewfit::formula
