// Each loss on a block of rows. Callers use objective/objective.hpp, which defines the terms.
#pragma once

#include "fewfit/common.hpp"
#include "fewfit/loss.hpp"

namespace fewfit::kernels {

constexpr int kLosses = static_cast<int>(Loss::quantile) + 1;

enum class Targets { any, binary, non_negative, positive };

struct LossTraits {
  Link link;
  Targets targets;
  // Its best constant is a quantile of the target, not the mean.
  bool robust = false;
  // Where it turns from quadratic to linear, in robust standard deviations of the errors.
  double threshold = 0;
  // The dispersion is fixed_dispersion + dispersion_per_loss · the mean loss.
  double dispersion_per_loss = 1;
  double fixed_dispersion = 0;
};

struct LossParameters {
  double quantile = 0.5;
  double scale = 1e-6;
  bool linked = true;
};

template <class T>
using LossKernel = double (*)(LossParameters parameters, const T* output, const double* y,
                              const double* weights, Index rows, T* negative_gradient,
                              T* curvature);

struct LossKernels {
  struct Entry {
    LossTraits traits;
    LossKernel<float> f32;
    LossKernel<double> f64;
  };
  Entry losses[kLosses];  // in the order of Loss

  static const LossKernels baseline, avx2, avx512;
};

}  // namespace fewfit::kernels
