// A loss as every search sees it. Near a model's output f, a row's loss at f + d is about
//
//   loss − 2 · negative_gradient · d + curvature · d²,
//
// so a Gauss–Newton step is the least-squares fit of negative_gradient / curvature with the weights
// curvature. The loss is a deviance: under Loss::squared, the three are w(y − f)², w(y − f) and w.
// The curvature is never negative. It is the expected one for Poisson and gamma loss, and that of a
// parabola above the loss for Huber and quantile loss (iteratively reweighted least squares).
#pragma once

#include <type_traits>

#include "fewfit/common.hpp"
#include "fewfit/loss.hpp"
#include "kernels/losses.hpp"

namespace fewfit {

double apply_link(Link link, double prediction);
double invert_link(Link link, double output);

// Cheap to copy. Its const members may be called from several threads.
class Objective {
 public:
  // What a model's output is under Poisson and gamma loss: the logarithm of the mean, or the mean
  // itself. There a mean at or below zero has a large finite loss, whose gradient leads back.
  // Under logistic loss the output is always the log-odds.
  enum class Output { linked, mean };

  explicit Objective(Loss loss = Loss::squared, double quantile = 0.5,
                     Output output = Output::linked);

  Loss loss() const { return loss_; }
  Link link() const;
  // One Gauss–Newton step fits a linear model exactly.
  bool quadratic() const { return loss_ == Loss::squared; }
  // Wild targets have a bounded influence.
  bool robust() const { return entry_->traits.robust; }

  // Throws unless the loss is defined for every target. Here and below, `weights` may be empty.
  void check_targets(Span<double> y, Span<double> weights = {}) const;
  // The best constant output; for Huber loss, the median.
  double start(Span<double> y, Span<double> weights = {}) const;

  // Huber and quantile loss turn from quadratic to linear at an error of scale(), and a Poisson
  // mean below it is continued along a parabola. adapt() sets it from a model's errors, or, with no
  // `output`, from those of start(). Call it before fitting, and again as the errors shrink. Losses
  // are comparable only at one scale.
  void adapt(Span<double> output, Span<double> y, Span<double> weights = {});
  double scale() const { return parameters_.scale; }
  void set_scale(double scale) { parameters_.scale = scale; }

  // The estimate of φ, where loss / φ is −2 · log-likelihood up to a constant: the noise variance
  // under squared loss, and 1 under logistic loss.
  double dispersion(double mean_loss) const {
    return entry_->traits.fixed_dispersion + entry_->traits.dispersion_per_loss * mean_loss;
  }

  // The weighted loss of any number of rows, and, unless both are null, the two weighted
  // derivatives of each. T is float or double, and null `weights` are 1. A row of weight 0 may hold
  // anything; any other whose output is not finite makes the loss so.
  template <class T>
  double evaluate(const T* output, const double* y, const double* weights, Index rows,
                  T* negative_gradient = nullptr, T* curvature = nullptr) const {
    if constexpr (std::is_same_v<T, float>) {
      return entry_->f32(parameters_, output, y, weights, rows, negative_gradient, curvature);
    } else {
      return entry_->f64(parameters_, output, y, weights, rows, negative_gradient, curvature);
    }
  }

 private:
  Loss loss_;
  kernels::LossParameters parameters_;
  const kernels::LossKernels::Entry* entry_;
};

}  // namespace fewfit
