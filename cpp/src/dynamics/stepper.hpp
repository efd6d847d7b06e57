// One time step of a checked system, on a row-major buffer of signals.
#pragma once

#include <algorithm>
#include <optional>

#include "fewfit/dynamics.hpp"
#include "pwa/row.hpp"

namespace fewfit::dynamics {

// `now` points at a row of signals that has the earlier rows before it.
inline double term_at(const Term& term, const double* now, Index signals) {
  const double* at = now + term.signal - term.lag * signals;
  return term.change ? *at - at[-signals] : *at;
}

// The rows of outputs that are fed back, at least one.
Index depth_of(const Structure& structure);

// Rows `first` up to `last` of a matrix, row-major.
void copy_rows(MatrixView<double> from, Index first, Index last, double* to);
void require_signals(const Structure& structure, MatrixView<double> signals);

// The stretches of rows in which no input is missing.
std::vector<Run> stretches(MatrixView<double> signals, Index outputs);

inline MatrixView<double> rows_of(MatrixView<double> matrix, Index first, Index last) {
  return {matrix.data + first * matrix.row_stride, last - first, matrix.cols, matrix.row_stride,
          matrix.col_stride};
}

inline MatrixView<double> columns_of(MatrixView<double> matrix, Index first, Index last) {
  return {matrix.data + first * matrix.col_stride, matrix.rows, last - first, matrix.row_stride,
          matrix.col_stride};
}

// Any kind of function behind one interface.
class Equation {
 public:
  explicit Equation(const Function& function);

  Function function() const;
  Index size() const { return size_; }

  double evaluate(const double* terms) {
    if (network_) return network_->evaluate(terms);
    if (row_evaluator_) {
      double value = 0;
      row_evaluator_->evaluate(terms, &value);
      return value;
    }
    mode_ = pwa::mode_of(modes_, terms);
    return pwa::affine(pwa::equation_of(modes_, mode_), modes_.features, terms);
  }

  // A mode's slopes turn about `pivot`, so that they are not tied to its intercept.
  void move(const double* changes, const double* pivot);
  // At the terms last evaluated. `by_change` has size() entries, which move() takes.
  void differentiate(Span<double> terms, const double* pivot, double* by_term, double* by_change);

 private:
  std::optional<gmdh::Evaluator> network_;
  std::optional<FittedFormula> formula_;
  std::optional<formula::RowEvaluator> row_evaluator_;
  pwa::Model modes_;
  Index size_ = 0;
  Index mode_ = 0;
};

class Stepper {
 public:
  explicit Stepper(const System& system);

  // Writes the outputs of the row at `now`.
  void step(double* now) {
    const Index signals = structure_->signals();
    for (std::size_t i = 0; i < terms.size(); ++i) {
      terms[i] = term_at(structure_->terms[i], now, signals);
    }
    for (Index j = 0; j < structure_->outputs; ++j) {
      const double value = equations[j].evaluate(terms.data());
      now[j] = structure_->increments ? now[j - signals] + value : value;
      if (is_saturated(j, now[j])) now[j] = std::clamp(now[j], limits_[j].low, limits_[j].high);
    }
  }

  // An output's derivatives by each signal at each lag, as spread_over_lags lays them out, at the
  // last step. `by_change` may be null.
  void differentiate(Index output, const double* pivot, double* by_value, double* by_change);

  bool is_saturated(Index output, double value) const {
    return value <= limits_[output].low || value >= limits_[output].high;
  }

  std::vector<Equation> equations;
  std::vector<double> terms;  // of the last step

 private:
  const Structure* structure_;
  std::vector<Limits> limits_;
  std::vector<double> by_term_;
  Index values_;
};

// Adds one output's derivatives by the terms to `by_value`, which has its derivative by each
// signal at each lag from 0 to the order, at lag · signals + signal.
void spread_over_lags(const Structure& structure, const double* by_term, double* by_value);

}  // namespace fewfit::dynamics
