// Description length (Rissanen 1978), in nats: that of a formula, and that of its errors.
#pragma once

#include <set>
#include <vector>

#include "equation/fitter.hpp"

namespace fewfit::equation {

struct SimpleValue {
  double value;
  double price;
};

// The exponents that a person writes without a decimal point, 0 among them.
const std::vector<SimpleValue>& simple_exponents();

class Prices {
 public:
  // `choices` is the number of columns that the sample's variables were picked from.
  Prices(const Sample& sample, const Objective& objective, Index choices);

  double constant() const { return constant_; }
  double exponent(Number exponent) const;
  // What one more variable in a monomial costs, with its exponent of 1.
  double variable() const;
  double of(const Monomial& monomial) const;
  double of(const Term& term) const;
  double of(const Sum& sum) const;

  // The code length of the errors of all rows, from the loss of the first `rows`.
  double of_errors(const Model& model, Index rows) const;
  // Sets the model's price and length.
  void rate(Model& model) const;
  // The variance of a residual.
  double dispersion(const Model& model) const;
  // The share of the best constant's loss that is left.
  double unexplained(const Model& model) const;
  // Whether the errors are as small as rounding.
  bool exact(const Model& model) const;

 private:
  // Where a reader is in a formula.
  struct Reading {
    std::vector<const Monomial*> seen;
    // The variables whose origin matters, and so counts as a constant.
    std::set<int> origins;
    int depth = 0;
    bool in_exponent = false;
  };
  double of(const Sum& sum, Reading& reading) const;
  double of(const Term& term, const Monomial& common, Reading& reading) const;
  double of(const Factor& factor, Reading& reading) const;
  double of(const Monomial& monomial, const Monomial& common, int depth) const;
  double of_levels(const Factor& factor) const;
  double level_prices(const Sum& sum) const;
  double least_loss(const Model& model) const;

  const Sample* sample_;
  const Objective* objective_;
  double rows_;
  double constant_;
  // The price of naming that many variables.
  std::vector<double> subsets_;
  // Of the logarithms of the targets, and the mean losses of the best constants.
  double log_sum_ = 0, absolute_spread_ = 0, relative_spread_ = 0;
};

}  // namespace fewfit::equation
