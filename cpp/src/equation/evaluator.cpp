#include "equation/evaluator.hpp"

#include <algorithm>
#include <cmath>

#include "support/isa.hpp"

namespace fewfit::equation {
namespace {

constexpr Index kBlockValues = Index{1} << 17;
// Higher whole powers are quicker through the logarithm.
constexpr double kMostRepeats = 8;
// Cycles for each row.
constexpr double kMultiply = 0.15, kDivide = 0.7, kTranscendental = 2.2;

}  // namespace

void Arena::reset(Index length) {
  length_ = length;
  block_ = used_ = 0;
}

double* Arena::take(Index count) {
  const Index size = count * length_;
  while (block_ < blocks_.size() && used_ + size > blocks_[block_].size()) {
    ++block_;
    used_ = 0;
  }
  if (block_ == blocks_.size()) blocks_.emplace_back(std::max(size, kBlockValues));
  used_ += size;
  return blocks_[block_].data() + used_ - size;
}

Evaluator::Evaluator() : kernel(active<kernels::TermKernels>()) {}

const double* Evaluator::forward(const Sum& sum, Rows rows) {
  rows_ = rows;
  root_ = &sum;
  arena_.reset(rows.length());
  terms_.clear();
  factors_.clear();
  return sum_value(sum);
}

void Evaluator::multiply(double scale, Index from, double* out) {
  const Index count = stack_.size() - from;
  kernel.product(scale, stack_.data() + from, count, rows_.length(), out);
  work += 30 + kMultiply * (count + 1) * rows_.length();
  stack_.resize(from);
}

const double* Evaluator::product(Index from) {
  if (stack_.size() == from) return rows_->ones();
  if (stack_.size() == from + 1) {
    const double* only = stack_.back();
    stack_.pop_back();
    return only;
  }
  double* out = arena_.take();
  multiply(1, from, out);
  return out;
}

const double* Evaluator::applied(kernels::TermKernels::Unary function, const double* u,
                                 double cycles) {
  double* out = arena_.take();
  function(u, rows_.length(), out);
  work += cycles * rows_.length();
  return out;
}

void Evaluator::monomial(const Monomial& powers, Rows rows, const double* multiplier, double* out) {
  rows_ = rows;
  const auto repeated = [](Number exponent) {
    return exponent.value == std::round(exponent.value) && std::abs(exponent.value) <= kMostRepeats;
  };
  const Index from = stack_.size(), first_weight = weights_.size();
  for (const Power& power : powers) {
    if (repeated(power.exponent)) continue;
    stack_.push_back(rows->log(power.variable));
    weights_.push_back(power.exponent.value);
  }
  if (const Index count = stack_.size() - from; count > 0) {
    kernel.combine(&weights_[first_weight], &stack_[from], count, rows.length(), out);
    kernel.exp(out, rows.length(), out);
    work += (kMultiply * count + kTranscendental) * rows.length();
    weights_.resize(first_weight);
    stack_.resize(from);
    if (count == powers.size() && multiplier == nullptr) return;
    stack_.push_back(out);
  }
  for (const auto& [variable, exponent] : powers) {
    if (!repeated(exponent)) continue;
    stack_.insert(stack_.end(), static_cast<Index>(std::abs(exponent.value)),
                  exponent.value > 0 ? rows->value(variable) : rows->inverse(variable));
  }
  if (multiplier != nullptr) stack_.push_back(multiplier);
  multiply(1, from, out);
}

const double* Evaluator::sum_value(const Sum& sum) {
  const Index from = stack_.size(), first_weight = weights_.size();
  for (const Term& term : sum) {
    const double* unit = term_value(term);
    stack_.push_back(unit);
    weights_.push_back(term.coefficient.value);
  }
  double* out = arena_.take();
  kernel.combine(weights_.data() + first_weight, stack_.data() + from, sum.size(), rows_.length(),
                 out);
  work += 30 + kMultiply * (sum.size() + 1) * rows_.length();
  stack_.resize(from);
  weights_.resize(first_weight);
  return out;
}

const double* Evaluator::term_value(const Term& term) {
  const Index position = terms_.size(), first_factor = factors_.size();
  terms_.push_back({&term, first_factor});
  factors_.resize(first_factor + term.factors.size());
  for (Index i = 0; i < term.factors.size(); ++i) {
    const FactorNode node = factor_value(term.factors[i]);
    factors_[first_factor + i] = node;
  }
  TermNode& node = terms_[position];
  if (term.powers.size() == 1 && term.powers[0].exponent.value == 1) {
    node.monomial = rows_->value(term.powers[0].variable);
  } else if (!term.powers.empty()) {
    double* out = arena_.take();
    monomial(term.powers, rows_, nullptr, out);
    node.monomial = out;
  }
  const Index from = stack_.size();
  push_cofactors(position, -1);
  return node.unit = product(from);
}

Evaluator::FactorNode Evaluator::factor_value(const Factor& factor) {
  FactorNode node;
  const Index length = rows_.length();
  if (factor.part == Part::levels) {
    double* out = arena_.take();
    const int* levels = rows_->levels(factor.category);
    for (Index i = 0; i < length; ++i) out[i] = factor.levels[levels[i]];
    work += length;
    node.base = node.value = out;
    return node;
  }
  const double* u = sum_value(factor.argument);
  if (factor.part == Part::bracket) {
    node.base = u;
  } else if (factor.part == Part::exp) {
    node.base = node.slope = applied(kernel.exp, u, kTranscendental);
  } else if (factor.part == Part::log) {
    node.base = applied(kernel.log, u, kTranscendental);
    node.slope = applied(kernel.inverse, u, kDivide);
  } else {
    const auto function = factor.part == Part::sin    ? kernel.sin
                          : factor.part == Part::tanh ? kernel.tanh
                          : factor.part == Part::cosh ? kernel.cosh
                                                      : kernel.hinge;
    double* both = arena_.take(2);
    function(u, length, both, both + length);
    work += 1.5 * kTranscendental * length;
    node.base = both;
    node.slope = both + length;
  }
  raise(node, factor.power);
  return node;
}

void Evaluator::raise(FactorNode& node, Number power) {
  const double size = std::abs(power.value);
  if (power.free || 2 * size != std::round(2 * size)) {
    node.log = applied(kernel.log, node.base, kTranscendental);
    double* out = arena_.take();
    kernel.combine(&power.value, &node.log, 1, rows_.length(), out);
    kernel.exp(out, rows_.length(), out);
    work += kTranscendental * rows_.length();
    node.value = out;
    return;
  }
  if (power.value < 0) node.inverse = applied(kernel.inverse, node.base, kDivide);
  const double* repeated = power.value < 0 ? node.inverse : node.base;
  const Index from = stack_.size();
  stack_.insert(stack_.end(), static_cast<Index>(size), repeated);
  if (!power.whole()) stack_.push_back(applied(kernel.sqrt, repeated, 2 * kDivide));
  node.value = product(from);
}

void Evaluator::push_cofactors(Index term, Index factor) {
  if (terms_[term].monomial != nullptr) stack_.push_back(terms_[term].monomial);
  for (Index other = 0; other < terms_[term].term->factors.size(); ++other) {
    if (other != factor) stack_.push_back(node(term, other).value);
  }
}

void Evaluator::backward(const double* adjoint) {
  Index next = 0;
  pass_down(*root_, adjoint, next);
}

void Evaluator::pass_down(const Sum& sum, const double* adjoint, Index& next) {
  for (const Term& term : sum) {
    const Index position = next++;
    terms_[position].adjoint = adjoint;
    terms_[position].weight = nullptr;
    for (Index i = 0; i < term.factors.size(); ++i) {
      const Factor& factor = term.factors[i];
      if (factor.part == Part::levels) continue;
      const FactorNode& at = node(position, i);
      stack_.push_back(adjoint);
      push_cofactors(position, i);
      if (at.slope != nullptr) stack_.push_back(at.slope);
      if (factor.power.whole() && factor.power.value > 0) {
        stack_.insert(stack_.end(), static_cast<Index>(factor.power.value) - 1, at.base);
      } else {
        stack_.push_back(at.value);
        stack_.push_back(at.inverse != nullptr ? at.inverse
                                               : applied(kernel.inverse, at.base, kDivide));
      }
      double* inner = arena_.take();
      multiply(term.coefficient.value * factor.power.value, 0, inner);
      pass_down(factor.argument, inner, next);
    }
  }
}

void Evaluator::by_coefficient(Index term, double scale, double* out) {
  stack_.push_back(terms_[term].adjoint);
  stack_.push_back(terms_[term].unit);
  multiply(scale, 0, out);
}

const double* Evaluator::by_log_term(Index term) {
  if (terms_[term].weight == nullptr) {
    double* out = arena_.take();
    by_coefficient(term, terms_[term].term->coefficient.value, out);
    terms_[term].weight = out;
  }
  return terms_[term].weight;
}

void Evaluator::by_exponent(Index term, int variable, double* out) {
  const double* weight = by_log_term(term);
  stack_.push_back(weight);
  stack_.push_back(rows_->log(variable));
  multiply(1, 0, out);
}

void Evaluator::by_power(Index term, Index factor, double* out) {
  const double* weight = by_log_term(term);
  stack_.push_back(weight);
  stack_.push_back(node(term, factor).log);
  multiply(1, 0, out);
}

void Evaluator::by_factor(Index term, Index factor, double* out) {
  stack_.push_back(terms_[term].adjoint);
  push_cofactors(term, factor);
  multiply(terms_[term].term->coefficient.value, 0, out);
}

}  // namespace fewfit::equation
