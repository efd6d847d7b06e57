#include "kernels/modes.hpp"

#include "kernels/vector_math.hpp"

namespace fewfit::kernels {
namespace {

using Values = Vec<double>;
constexpr int kWidth = kLanes<double>;

// For x ≤ 0, to 8 digits. Shares below e⁻⁶⁰ are raised to that, which keeps products normal.
FEWFIT_INLINE Values exp_of_negative(Values x) {
  x = max(x, broadcast(-60.0));
  const Values shifted = x * (1 / kLn2) + kShifter;
  const Values r = x - (shifted - kShifter) * kLn2;
  Values series = broadcast(1.0 / 5040);
  constexpr double kTerms[] = {1.0 / 720, 1.0 / 120, 1.0 / 24, 1.0 / 6, 0.5, 1, 1};
  FEWFIT_UNROLL for (const double term : kTerms) { series = series * r + term; }
  return (Values)((Bits)series + ((Bits)shifted << 52));
}

// For positive, normal x, to 9 digits.
FEWFIT_INLINE Values log_of_positive(Values x) {
  const Bits exponent = binary_exponent(x);
  const Values mantissa = (Values)((Bits)x - (exponent << 52));
  const Values s = (mantissa - 1) / (mantissa + 1);
  Values series = broadcast(2.0 / 9);
  constexpr double kTerms[] = {2.0 / 7, 2.0 / 5, 2.0 / 3, 2};
  FEWFIT_UNROLL for (const double term : kTerms) series = series * (s * s) + term;
  return __builtin_convertvector((Vec<std::int64_t>)exponent, Values) * kLn2 + series * s;
}

void combine(Columns<double> x, Index rows, const double* coefficients, Index count, double* out,
             Index out_stride) {
  constexpr int kModes = 4, kDepth = 2;
  for (Index first = 0; first < count; first += kModes) {
    // A tile that overhangs the last mode repeats it.
    Index modes[kModes];
    for (int k = 0; k < kModes; ++k) modes[k] = min(first + k, count - 1);
    for (Index row = 0; row < rows; row += kDepth * kWidth) {
      Values sums[kModes][kDepth] = {};
      for (Index j = 0; j < x.count; ++j) {
        FEWFIT_UNROLL for (int d = 0; d < kDepth; ++d) {
          const Values values = load(x.data + j * x.stride + row + d * kWidth);
          FEWFIT_UNROLL for (int k = 0; k < kModes; ++k) {
            sums[k][d] += values * coefficients[modes[k] * x.count + j];
          }
        }
      }
      FEWFIT_UNROLL for (int k = 0; k < kModes; ++k) {
        FEWFIT_UNROLL for (int d = 0; d < kDepth; ++d) {
          store(out + modes[k] * out_stride + row + d * kWidth, sums[k][d]);
        }
      }
    }
  }
}

double square(const ModeBlock& block, double scale, double* modes) {
  Values sum = {};
  for (Index row = 0; row < block.rows; row += kWidth) {
    Values top = broadcast(-__builtin_inf()), own = {}, mode = {};
    for (Index k = 0; k < block.modes; ++k) {
      const Index at = k * block.stride + row;
      const Values score = load(block.prior + at), residual = load(block.posterior + at);
      store(block.posterior + at, residual * residual * scale);
      own = score > top ? residual : own;
      mode = score > top ? broadcast(static_cast<double>(k)) : mode;
      top = max(top, score);
    }
    store(modes + row, mode);
    sum += load(block.weights + row) * own * own;
  }
  return total<double>(sum);
}

double share(const ModeBlock& block) {
  Values loss = {};
  for (Index row = 0; row < block.rows; row += kWidth) {
    const Index end = block.modes * block.stride;
    double* prior = block.prior + row;
    double* posterior = block.posterior + row;
    Values top = broadcast(-__builtin_inf()), net_top = top;
    for (Index at = 0; at < end; at += block.stride) {
      top = max(top, load(prior + at));
      net_top = max(net_top, load(prior + at) - load(posterior + at));
    }
    Values sum = {}, net_sum = {};
    for (Index at = 0; at < end; at += block.stride) {
      const Values score = load(prior + at);
      const Values p = exp_of_negative(score - top);
      const Values q = exp_of_negative(score - load(posterior + at) - net_top);
      store(prior + at, p);
      store(posterior + at, q);
      sum += p;
      net_sum += q;
    }
    const Values inverse = 1 / (sum * net_sum);
    for (Index at = 0; at < end; at += block.stride) {
      store(prior + at, load(prior + at) * (inverse * net_sum));
      store(posterior + at, load(posterior + at) * (inverse * sum));
    }
    loss += load(block.weights + row) * (top - net_top + log_of_positive(sum * sum * inverse));
  }
  return total<double>(loss);
}

}  // namespace

const ModeKernels ModeKernels::FEWFIT_ISA = {kernels::combine, kernels::square, kernels::share};

}  // namespace fewfit::kernels
