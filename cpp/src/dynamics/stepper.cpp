#include "dynamics/stepper.hpp"

#include <algorithm>

#include "support/check.hpp"

namespace fewfit::dynamics {

Index Structure::order() const {
  Index order = increments;
  for (const Term& term : terms) order = std::max(order, term.lag + term.change);
  return order;
}

Index depth_of(const Structure& structure) {
  Index depth = 1;
  for (const Term& term : structure.terms) {
    if (term.signal < structure.outputs) depth = std::max(depth, term.lag + term.change);
  }
  return depth;
}

void check(const Structure& structure) {
  require(structure.outputs > 0 && structure.inputs >= 0, "a system needs at least one output");
  require(
      structure.limits.empty() || static_cast<Index>(structure.limits.size()) == structure.outputs,
      "expected limits for every output, or for none");
  for (const auto& [low, high] : structure.limits)
    require(low < high, "an output's limits are not in order");
  for (const Term& term : structure.terms) {
    require(term.signal >= 0 && term.signal < structure.signals(), "a term reads signal ",
            term.signal, ", but there are ", structure.signals());
    require(term.lag >= (term.signal < structure.outputs) && term.lag <= kMaxLag,
            "lags run from 1 for an output, and from 0 for an input, to ", kMaxLag, "; got ",
            term.lag);
  }
}

void check(const System& system) {
  check(system.structure);
  const Index terms = system.structure.terms.size();
  require(static_cast<Index>(system.functions.size()) == system.structure.outputs,
          "a system needs one function for each output");
  for (const Function& function : system.functions) {
    if (const auto* modes = std::get_if<pwa::Model>(&function)) {
      pwa::check(*modes);
      require(modes->features == terms, "a function has ", modes->features, " features for ", terms,
              " terms");
    } else if (const auto* fitted = std::get_if<FittedFormula>(&function)) {
      const formula::Evaluator& evaluator = fitted->evaluator;
      require(evaluator.inputs() == terms && evaluator.outputs() == 1 &&
                  evaluator.parameters() == static_cast<Index>(fitted->constants.size()),
              "a formula needs one output, an input for each term and a value for each parameter");
    } else {
      gmdh::check(std::get<gmdh::Network>(function), terms);
    }
  }
  require(system.noise.empty() || system.noise.size() == system.functions.size(),
          "expected the noise of every output, or of none");
  for (const Noise& noise : system.noise) {
    for (const auto& [sensor, process] : {noise.predicting, noise.starting}) {
      require(sensor > 0 && process >= 0 && noise.offset >= 0 &&
                  std::isfinite(sensor + process + noise.offset),
              "a variance is negative or not finite, or a sensor's is 0");
    }
  }
}

void require_signals(const Structure& structure, MatrixView<double> signals) {
  require(signals.cols == structure.signals(), "expected ", structure.signals(), " signals, got ",
          signals.cols);
}

void copy_rows(MatrixView<double> from, Index first, Index last, double* to) {
  for (Index i = first; i < last; ++i) {
    for (Index j = 0; j < from.cols; ++j) *to++ = from(i, j);
  }
}

std::vector<Run> stretches(MatrixView<double> signals, Index outputs) {
  std::vector<Run> found;
  for (Index t = 0; t < signals.rows; ++t) {
    bool is_driven = true;
    for (Index j = outputs; j < signals.cols; ++j) is_driven &= !std::isnan(signals(t, j));
    if (!is_driven) continue;
    if (found.empty() || found.back().last < t) found.push_back({t, t});
    ++found.back().last;
  }
  return found;
}

void spread_over_lags(const Structure& structure, const double* by_term, double* by_value) {
  for (const Term& term : structure.terms) {
    double* at = by_value + term.lag * structure.signals() + term.signal;
    *at += *by_term;
    if (term.change) at[structure.signals()] -= *by_term;
    ++by_term;
  }
}

Equation::Equation(const Function& function) {
  if (const auto* modes = std::get_if<pwa::Model>(&function)) {
    modes_ = *modes;
    size_ = modes_.equations.size();
  } else if (const auto* fitted = std::get_if<FittedFormula>(&function)) {
    formula_ = *fitted;
    row_evaluator_.emplace(fitted->evaluator).set_parameters(fitted->constants.data());
    size_ = fitted->constants.size();
  } else {
    size_ =
        gmdh::coefficients(network_.emplace(std::get<gmdh::Network>(function)).network()).size();
  }
}

Function Equation::function() const {
  if (formula_) return *formula_;
  return network_ ? Function(network_->network()) : Function(modes_);
}

void Equation::move(const double* changes, const double* pivot) {
  if (network_) {
    std::vector<double> values = gmdh::coefficients(network_->network());
    for (Index i = 0; i < size_; ++i) values[i] += changes[i];
    network_->set_coefficients(values);
    return;
  }
  if (formula_ && row_evaluator_) {
    for (Index i = 0; i < size_; ++i) formula_->constants[i] += changes[i];
    row_evaluator_->set_parameters(formula_->constants.data());
    return;
  }
  const Index features = modes_.features;
  for (Index first = 0; first < size_; first += features + 1) {
    double* equation = &modes_.equations[first];
    for (Index j = 0; j <= features; ++j) equation[j] += changes[first + j];
    for (Index j = 0; j < features; ++j) equation[features] -= changes[first + j] * pivot[j];
  }
}

void Equation::differentiate(Span<double> terms, const double* pivot, double* by_term,
                             double* by_change) {
  if (network_) {
    std::fill_n(by_term, terms.size(), 0.0);
    network_->differentiate(by_term, by_change);
    return;
  }
  if (row_evaluator_) {
    double value = 0;
    row_evaluator_->differentiate(terms.data(), &value, by_term, by_change);
    return;
  }
  std::copy_n(pwa::equation_of(modes_, mode_), terms.size(), by_term);
  if (by_change == nullptr) return;
  std::fill_n(by_change, size_, 0.0);
  double* own = by_change + mode_ * (terms.size() + 1);
  for (Index j = 0; j < terms.size(); ++j) own[j] = terms[j] - pivot[j];
  own[terms.size()] = 1;
}

Stepper::Stepper(const System& system)
    : equations(system.functions.begin(), system.functions.end()),
      terms(system.structure.terms.size()),
      structure_(&system.structure),
      limits_(system.structure.limits),
      by_term_(terms.size()),
      values_((system.structure.order() + 1) * system.structure.signals()) {
  limits_.resize(system.structure.outputs);
}

void Stepper::differentiate(Index output, const double* pivot, double* by_value,
                            double* by_change) {
  equations[output].differentiate(terms, pivot, by_term_.data(), by_change);
  std::fill_n(by_value, values_, 0.0);
  spread_over_lags(*structure_, by_term_.data(), by_value);
  if (structure_->increments) by_value[structure_->signals() + output] += 1;
}

}  // namespace fewfit::dynamics
