#include "kernels/terms.hpp"

#include "kernels/vector_math.hpp"

namespace fewfit::kernels {
namespace {

constexpr int kWidth = kLanes<double>;
// Rows come in multiples of 16, and the vectors of such a group hide each other's latency.
constexpr int kGroup = kRegisters == 32 ? 16 / kWidth : 4;
constexpr Index kStep = Index{kGroup} * kWidth;

void product(double scale, const double* const* columns, Index count, Index rows, double* out) {
  for (Index row = 0; row < rows; row += kStep) {
    Doubles value[kGroup];
    FEWFIT_UNROLL for (int g = 0; g < kGroup; ++g) value[g] = broadcast(scale);
    for (Index j = 0; j < count; ++j) {
      const double* column = columns[j] + row;
      FEWFIT_UNROLL for (int g = 0; g < kGroup; ++g) value[g] *= load(column + g * kWidth);
    }
    FEWFIT_UNROLL for (int g = 0; g < kGroup; ++g) store(out + row + g * kWidth, value[g]);
  }
}

void combine(const double* weights, const double* const* columns, Index count, Index rows,
             double* out) {
  for (Index row = 0; row < rows; row += kStep) {
    Doubles sum[kGroup] = {};
    for (Index j = 0; j < count; ++j) {
      const double* column = columns[j] + row;
      FEWFIT_UNROLL for (int g = 0; g < kGroup; ++g) {
        sum[g] += weights[j] * load(column + g * kWidth);
      }
    }
    FEWFIT_UNROLL for (int g = 0; g < kGroup; ++g) store(out + row + g * kWidth, sum[g]);
  }
}

template <class Summand>
FEWFIT_INLINE double sum_rows(Index rows, const Summand& summand) {
  Doubles sum[kGroup] = {};
  for (Index row = 0; row < rows; row += kStep) {
    FEWFIT_UNROLL for (int g = 0; g < kGroup; ++g) sum[g] += summand(row + g * kWidth);
  }
  FEWFIT_UNROLL for (int g = 1; g < kGroup; ++g) sum[0] += sum[g];
  return total<double>(sum[0]);
}

double dot(const double* a, const double* b, Index rows) {
  return sum_rows(rows, [&](Index row) { return load(a + row) * load(b + row); });
}

double residual(const double* a, const double* b, const double* scale, Index rows, double* out) {
  return sum_rows(rows, [&](Index row) {
    const Doubles difference = load(scale + row) * (load(a + row) - load(b + row));
    store(out + row, difference);
    return difference * difference;
  });
}

void harmonics(const double* u, Index count, Index rows, double* out) {
  for (Index row = 0; row < rows; row += kWidth) {
    const SineAndCosine first = sin_and_cos(load(u + row));
    store(out + row, first.cosine);
    store(out + rows + row, first.sine);
  }
  for (Index k = 1; k < count; ++k) {
    double* next = out + 2 * k * rows;
    for (Index row = 0; row < rows; row += kWidth) {
      const Doubles turn_cosine = load(out + row), turn_sine = load(out + rows + row);
      const Doubles cosine = load(next - 2 * rows + row), sine = load(next - rows + row);
      store(next + row, cosine * turn_cosine - sine * turn_sine);
      store(next + rows + row, sine * turn_cosine + cosine * turn_sine);
    }
  }
}

void range(const double* u, Index rows, double* low, double* high) {
  Doubles least = load(u), most = least;
  for (Index row = kWidth; row < rows; row += kWidth) {
    least = min(least, load(u + row));
    most = max(most, load(u + row));
  }
  *low = least[0];
  *high = most[0];
  for (int lane = 1; lane < kWidth; ++lane) {
    *low = min(*low, least[lane]);
    *high = max(*high, most[lane]);
  }
}

FEWFIT_INLINE Doubles floored_exp(Doubles u) {
  return u < 700 ? exponential(max(broadcast(-150.0), u)) : broadcast(kNan);
}

FEWFIT_INLINE Doubles inverse(Doubles u) { return 1 / u; }

template <Doubles (*Function)(Doubles)>
void unary(const double* u, Index rows, double* out) {
  for (Index row = 0; row < rows; row += 2 * kWidth) {
    const Doubles first = Function(load(u + row)), second = Function(load(u + row + kWidth));
    store(out + row, first);
    store(out + row + kWidth, second);
  }
}

struct Tangent {
  Doubles value, slope;
};

FEWFIT_INLINE Tangent sin_tangent(Doubles u) {
  const SineAndCosine both = sin_and_cos(u);
  return {both.sine, both.cosine};
}

FEWFIT_INLINE Tangent tanh_tangent(Doubles u) {
  const Doubles value = tanh(u);
  return {value, 1 - value * value};
}

FEWFIT_INLINE Tangent cosh_tangent(Doubles u) {
  const Doubles rising = 0.5 * exp(u), falling = 0.25 / rising;
  return {rising + falling, rising - falling};
}

FEWFIT_INLINE Tangent hinge_tangent(Doubles u) {
  return {max(Doubles{}, u), u > 0 ? broadcast(1.0) : Doubles{}};
}

template <Tangent (*Function)(Doubles)>
void with_slope(const double* u, Index rows, double* value, double* slope) {
  for (Index row = 0; row < rows; row += kWidth) {
    const Tangent tangent = Function(load(u + row));
    store(value + row, tangent.value);
    store(slope + row, tangent.slope);
  }
}

}  // namespace

const TermKernels TermKernels::FEWFIT_ISA = {
    kernels::product,         kernels::combine,         kernels::dot,
    kernels::residual,        kernels::harmonics,       kernels::range,
    unary<floored_exp>,       unary<kernels::log>,      unary<root<double>>,
    unary<kernels::inverse>,  with_slope<sin_tangent>,  with_slope<tanh_tangent>,
    with_slope<cosh_tangent>, with_slope<hinge_tangent>};

}  // namespace fewfit::kernels
