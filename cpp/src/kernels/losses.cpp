// A loss is one class here, with its place in the table at the end.
#include "kernels/losses.hpp"

#include "kernels/vector_math.hpp"

namespace fewfit::kernels {
namespace {

// Of rows of weight 1.
struct Terms {
  Doubles loss, negative_gradient, curvature;
};

FEWFIT_INLINE Doubles absolute(Doubles x) { return max(x, -x); }

FEWFIT_INLINE Doubles bounded_exponential(Doubles x) {
  return exponential(max(broadcast(-600.0), min(x, broadcast(600.0))));
}

// The loss of a mean that was raised to a floor, continued to the true mean along its parabola.
FEWFIT_INLINE Terms continued(Terms at_floor, Doubles step) {
  const auto [loss, negative_gradient, curvature] = at_floor;
  return {loss + step * (curvature * step - 2 * negative_gradient),
          negative_gradient - curvature * step, curvature};
}

struct Squared {
  static constexpr LossTraits kTraits{Link::identity, Targets::any};

  static FEWFIT_INLINE Terms at(Doubles f, Doubles y, const LossParameters& /*parameters*/) {
    return {(y - f) * (y - f), y - f, broadcast(1.0)};
  }
};

struct Logistic {
  static constexpr LossTraits kTraits{Link::logit, Targets::binary, false, 0, 0, 1};

  static FEWFIT_INLINE Terms at(Doubles f, Doubles y, const LossParameters& /*parameters*/) {
    const Doubles odds = exponential(max(min(f, -f), broadcast(-50.0)));
    const Doubles likelier = 1 / (1 + odds);
    const Doubles probability = f > 0 ? likelier : odds * likelier;
    // The floor keeps a confidently wrong row from asking for an endless step.
    return {2 * (max(f, Doubles{}) - y * f + logarithm(1 + odds)), y - probability,
            max(odds * likelier * likelier, broadcast(1e-5))};
  }
};

struct Huber {
  // 95% as efficient as least squares on normal errors.
  static constexpr LossTraits kTraits{Link::identity, Targets::any, true, 1.345};

  static FEWFIT_INLINE Terms at(Doubles f, Doubles y, const LossParameters& parameters) {
    const Doubles error = y - f;
    const Doubles share = parameters.scale / max(absolute(error), broadcast(parameters.scale));
    const Doubles clipped = share * error;
    return {clipped * (2 * error - clipped), clipped, share};
  }
};

struct Poisson {
  static constexpr LossTraits kTraits{Link::log, Targets::non_negative};

  static FEWFIT_INLINE Terms at(Doubles f, Doubles y, const LossParameters& parameters) {
    const Doubles tiny = broadcast(1e-300);
    if (parameters.linked) {
      const Doubles mean = bounded_exponential(f);
      return {2 * (y * (logarithm(max(y, tiny)) - f) - y + mean), y - mean, max(mean, 1e-5 * y)};
    }
    const Doubles mean = max(f, broadcast(parameters.scale));
    const Doubles ratio = y / mean;
    return continued({2 * (y * logarithm(max(ratio, tiny)) - y + mean), ratio - 1, 1 / mean},
                     f - mean);
  }
};

struct Gamma {
  static constexpr LossTraits kTraits{Link::log, Targets::positive};

  static FEWFIT_INLINE Terms at(Doubles f, Doubles y, const LossParameters& parameters) {
    if (parameters.linked) {
      const Doubles log_ratio = logarithm(y) - f;
      const Doubles ratio = bounded_exponential(log_ratio);
      return {2 * (ratio - 1 - log_ratio), ratio - 1, broadcast(1.0)};
    }
    const Doubles mean = max(f, 1e-3 * y);
    const Doubles ratio = y / mean;
    return continued({2 * (ratio - 1 - logarithm(ratio)), (ratio - 1) / mean, 1 / (mean * mean)},
                     f - mean);
  }
};

// Twice the pinball loss, with its corner rounded over ± scale.
struct Quantile {
  static constexpr LossTraits kTraits{Link::identity, Targets::any, true, 0.15, 0.5};

  static FEWFIT_INLINE Terms at(Doubles f, Doubles y, const LossParameters& parameters) {
    const Doubles error = y - f;
    const Doubles size = max(absolute(error), broadcast(parameters.scale));
    const Doubles curvature = 0.5 / size;
    const double tilt = parameters.quantile - 0.5;
    return {error * (curvature * error) + 0.5 * size + 2 * tilt * error, curvature * error + tilt,
            curvature};
  }
};

template <class Kind, class T>
double evaluate(LossParameters parameters, const T* output, const double* y, const double* weights,
                Index rows, T* negative_gradient, T* curvature) {
  constexpr Index kWidth = kLanes<double>;
  const Doubles zero = {};
  const Doubles one = broadcast(1.0);
  const Index whole = rows / kWidth * kWidth;
  Doubles loss = {};
  for (Index row = 0; row < whole; row += kWidth) {
    const Doubles weight = weights != nullptr ? load(weights + row) : one;
    // Rows of no weight may hold anything, and must not reach the sums.
    const Doubles f = weight > 0 ? load_wide(output + row) : zero;
    const Terms terms = Kind::at(f, weight > 0 ? load(y + row) : one, parameters);
    // f − f keeps a NaN that a bound has swallowed.
    loss += weight * (terms.loss + (f - f));
    if (negative_gradient == nullptr) continue;
    store_narrow(negative_gradient + row, weight * terms.negative_gradient);
    store_narrow(curvature + row, weight * terms.curvature);
  }
  if (whole == rows) return total<double>(loss);

  T last_output[kWidth] = {}, last_gradient[kWidth], last_curvature[kWidth];
  double last_y[kWidth] = {}, last_weights[kWidth] = {};
  for (Index row = whole; row < rows; ++row) {
    last_output[row - whole] = output[row];
    last_y[row - whole] = y[row];
    last_weights[row - whole] = weights != nullptr ? weights[row] : 1;
  }
  const double last = evaluate<Kind, T>(parameters, last_output, last_y, last_weights, kWidth,
                                        last_gradient, last_curvature);
  for (Index row = whole; row < rows && negative_gradient != nullptr; ++row) {
    negative_gradient[row] = last_gradient[row - whole];
    curvature[row] = last_curvature[row - whole];
  }
  return total<double>(loss) + last;
}

template <class Kind>
constexpr LossKernels::Entry kEntry = {Kind::kTraits, evaluate<Kind, float>,
                                       evaluate<Kind, double>};

}  // namespace

const LossKernels LossKernels::FEWFIT_ISA = {{kEntry<Squared>, kEntry<Logistic>, kEntry<Huber>,
                                              kEntry<Poisson>, kEntry<Gamma>, kEntry<Quantile>}};

}  // namespace fewfit::kernels
