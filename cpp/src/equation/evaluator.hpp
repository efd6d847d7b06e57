// An equation's values on some rows, and by a backward pass its derivative by every place in it.
//
// The search changes an equation's structure every few microseconds, so this walks the form itself
// where formula::Evaluator would first compile it.
#pragma once

#include <vector>

#include "equation/form.hpp"
#include "equation/sample.hpp"
#include "kernels/terms.hpp"

namespace fewfit::equation {

// Columns that are handed out in turn, and all taken back at once.
class Arena {
 public:
  void reset(Index length);
  // `count` columns, one after the other.
  double* take(Index count = 1);

 private:
  std::vector<AlignedVector<double>> blocks_;
  Index length_ = 0, block_ = 0, used_ = 0;
};

// Terms and factors are numbered in the order of places(). Columns last until the next forward().
class Evaluator {
 public:
  Evaluator();

  const double* forward(const Sum& sum, Rows rows);
  // `adjoint` multiplies the derivatives of each row.
  void backward(const double* adjoint);

  // The derivatives by the sum that holds a term, by the term's logarithm, and by its coefficient.
  const double* by_sum(Index term) const { return terms_[term].adjoint; }
  const double* by_log_term(Index term);
  void by_coefficient(Index term, double scale, double* out);
  void by_exponent(Index term, int variable, double* out);
  void by_power(Index term, Index factor, double* out);
  // By the value of a factor, or for Part::levels by the constant of each row's level.
  void by_factor(Index term, Index factor, double* out);

  // A term's value over its coefficient.
  const double* unit_value(Index term) const { return terms_[term].unit; }
  // What the power of a term's factor applies to.
  const double* base(Index term, Index factor) const { return node(term, factor).base; }

  void monomial(const Monomial& powers, Rows rows, const double* multiplier, double* out);
  double* scratch(Index count = 1) { return arena_.take(count); }

  // An estimate of the processor cycles spent, which is the same on every machine.
  double work = 0;
  const kernels::TermKernels& kernel;

 private:
  struct TermNode {
    const Term* term;
    Index first_factor;
    const double* monomial = nullptr;
    const double* unit = nullptr;
    const double* adjoint = nullptr;
    const double* weight = nullptr;
  };
  struct FactorNode {
    const double* base = nullptr;
    const double* slope = nullptr;  // of the base by the argument; null for 1
    const double* log = nullptr;
    const double* inverse = nullptr;
    const double* value = nullptr;
  };

  const FactorNode& node(Index term, Index factor) const {
    return factors_[terms_[term].first_factor + factor];
  }
  const double* sum_value(const Sum& sum);
  const double* term_value(const Term& term);
  FactorNode factor_value(const Factor& factor);
  void raise(FactorNode& node, Number power);
  void pass_down(const Sum& sum, const double* adjoint, Index& next);
  void push_cofactors(Index term, Index factor);
  // These take their operands off the stack, from position `from` on.
  void multiply(double scale, Index from, double* out);
  const double* product(Index from);
  const double* applied(kernels::TermKernels::Unary function, const double* u, double cycles);

  Rows rows_;
  const Sum* root_ = nullptr;
  Arena arena_;
  std::vector<TermNode> terms_;
  std::vector<FactorNode> factors_;
  std::vector<const double*> stack_;
  std::vector<double> weights_;
};

}  // namespace fewfit::equation
