#include "equation/screen.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

#include "equation/snap.hpp"
#include "kernels/gram.hpp"
#include "support/isa.hpp"

namespace fewfit::equation {
namespace {

constexpr Index kBatch = 12;
// A column with less than this share of its square outside the basis adds only rounding.
constexpr double kLeastNew = 1e-13;

}  // namespace

Screen::Screen(const Model& model, const Context& context, Fitter& fitter)
    : evaluator_(fitter.evaluator), rows_(context.sample) {
  const Index length = rows_.length();
  // Each stage's parameters are those of a model with the same values and more free numbers.
  Model stages[] = {model, model};
  release(stages[1], context, fitter);
  const std::vector<Parameter> parameters[] = {parameters_of(stages[0].sum),
                                               parameters_of(stages[1].sum)};
  storage_.resize((1 + parameters[0].size() + parameters[1].size() + kBatch) * length);
  pending_ = storage_.data();
  basis_ = pending_ + kBatch * length;
  fitter.loss(stages[1], rows_);
  std::copy_n(fitter.linearise(stages[1], rows_), length, basis_);
  const auto was_free = [&](const Parameter& p) {
    return std::any_of(parameters[0].begin(), parameters[0].end(), [&](const Parameter& q) {
      return p.kind == q.kind && p.term == q.term && p.factor == q.factor &&
             p.variable == q.variable;
    });
  };
  for (const int stage : {0, 1}) {
    for (const Parameter& parameter : parameters[1]) {
      if (parameter.kind == Parameter::Kind::level || was_free(parameter) == (stage == 1)) continue;
      fitter.derivative(parameter, basis_ + size_ * length);
      add_to_basis();
    }
    ends_[stage] = size_;
  }
  double left = evaluator_.kernel.dot(basis_, basis_, length);
  along_.assign(size_, 0.0);
  const double least = 1e-12 * left;
  unexplained_.fill(left);
  for (Index i = 1; i < size_; ++i) {
    along_[i] = evaluator_.kernel.dot(basis_, basis_ + i * length, length);
    left = std::max(least, left - along_[i] * along_[i]);
    for (const int stage : {0, 1}) {
      if (i < ends_[stage]) unexplained_[stage] = left;
    }
  }
  fitter.loss(model, rows_);
  fitter.linearise(model, rows_);
}

// Gram–Schmidt, repeated where the first pass cancelled most of the column.
void Screen::add_to_basis() {
  const auto& kernel = evaluator_.kernel;
  const Index length = rows_.length();
  double* column = basis_ + size_ * length;
  const double square = kernel.dot(column, column, length);
  std::vector<const double*> columns(size_, column);
  std::vector<double> weights(size_, 1.0);
  double left = square;
  for (int pass = 0; pass < 2 && (pass == 0 || left < 1e-4 * square); ++pass) {
    for (Index i = 1; i < size_; ++i) {
      columns[i] = basis_ + i * length;
      weights[i] = -kernel.dot(columns[i], column, length);
    }
    kernel.combine(weights.data(), columns.data(), size_, length, column);
    left = kernel.dot(column, column, length);
    evaluator_.work += 0.3 * size_ * length;
  }
  if (!(left > 1e-20 * square) || !std::isfinite(left)) return;
  kernel.product(1 / std::sqrt(left), columns.data(), 1, length, column);
  ++size_;
}

double* Screen::next() {
  if (pending_count_ == kBatch) score_pending();
  return pending_ + pending_count_++ * rows_.length();
}

double Screen::nats(double explained, double unexplained) const {
  const double gain = -0.5 * rows_.count * std::log(std::max(1e-9, 1 - explained / unexplained));
  return std::isnan(explained) || !(unexplained > 0) ? 0 : gain;
}

void Screen::score_pending() {
  const Index length = rows_.length();
  products_.assign(size_ * pending_count_, 0.0);
  active<kernels::GramKernels>().f64.add_products(
      {basis_, size_, length}, {pending_, pending_count_, length}, length, products_.data(), size_);
  for (Index j = 0; j < pending_count_; ++j) {
    const double* column = pending_ + j * length;
    const double* dots = &products_[j * size_];
    const double square = evaluator_.kernel.dot(column, column, length);
    double left = square, along = dots[0];
    Gains gains{};
    Index i = 1;
    for (const int stage : {0, 1}) {
      for (; i < ends_[stage]; ++i) {
        left -= dots[i] * dots[i];
        along -= dots[i] * along_[i];
      }
      if (left > kLeastNew * square) gains[stage] = nats(along * along / left, unexplained_[stage]);
    }
    gains_.push_back(gains);
  }
  evaluator_.work += pending_count_ * (200 + (size_ + 4) * (8 + length / 12.0));
  pending_count_ = 0;
}

std::vector<Gains> Screen::take() {
  if (pending_count_ > 0) score_pending();
  return std::exchange(gains_, {});
}

double Screen::gain_of_levels(const double* weight, int category) const {
  const Index levels = rows_->scaling().categories[category].levels;
  std::vector<double> along(levels), squares(levels);
  const int* level = rows_->levels(category);
  for (Index row = 0; row < rows_.count; ++row) {
    along[level[row]] += weight[row] * basis_[row];
    squares[level[row]] += weight[row] * weight[row];
  }
  double explained = 0;
  for (Index i = 0; i < levels; ++i)
    explained += squares[i] > 0 ? along[i] * along[i] / squares[i] : 0;
  evaluator_.work += 4.0 * rows_.count;
  return nats(explained, unexplained_[0]);
}

}  // namespace fewfit::equation
