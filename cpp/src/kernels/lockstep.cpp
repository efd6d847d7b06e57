#include "kernels/lockstep.hpp"

#include "kernels/network_passes.hpp"

namespace fewfit::kernels {
namespace {

constexpr int kWidth = kLanes<double>;

FEWFIT_INLINE Doubles read(const double* now, Tap tap) {
  return tap.before == 0 ? load(now + tap.at) : load(now + tap.at) - load(now + tap.before);
}

// NaN stays NaN.
FEWFIT_INLINE Doubles clamp(Doubles x, double low, double high) {
  return max(broadcast(low), min(broadcast(high), x));
}

// Fills the inputs' slots of one step, and adds their trend terms to `beyond`.
FEWFIT_INLINE void read_inputs(const OutputTile& tile, const double* now, Index row,
                               double* beyond) {
  for (Index i = 0; i < tile.graph.input_count; ++i) {
    const gmdh::Input& input = tile.graph.inputs[i];
    const double inverse = 1 / input.spread;
    FEWFIT_UNROLL for (int lane = 0; lane < kRunsInStep; lane += kWidth) {
      const Doubles x = read(now + lane, tile.taps[i]), clamped = clamp(x, input.low, input.high);
      const Doubles t = (clamped - input.centre) * inverse;
      const Doubles slope =
          input.compressed ? inverse / root<double>(1 + t * t) : broadcast(inverse);
      store(tile.values + i * kTileStride + row + lane, scaled(input, clamped, inverse));
      store(tile.slopes + i * kTileStride + row + lane, clamped == x ? slope : Doubles{});
      if (input.trend != 0)
        store(beyond + lane, load(beyond + lane) + input.trend * ((x - clamped) * inverse));
    }
  }
}

double advance(const OutputTile* tiles, Index outputs, Index signals, bool increments, double* now,
               Index steps) {
  const Index width = signals * kRunsInStep;
  Doubles squares = {};
  for (Index row = 0; row < steps * kRunsInStep; row += kRunsInStep, now += width) {
    for (Index j = 0; j < outputs; ++j) {
      const OutputTile& tile = tiles[j];
      double beyond[kRunsInStep] = {}, within[kRunsInStep];
      read_inputs(tile, now, row, beyond);
      double* node_slopes = tile.slopes + tile.graph.input_count * kTileStride;
      forward<double, true>(tile.graph, tile.values + row, node_slopes + row, kTileStride,
                            kRunsInStep, within);
      for (int lane = 0; lane < kRunsInStep; lane += kWidth) {
        double* at = now + j * kRunsInStep + lane;
        Doubles value = load(within + lane) + load(beyond + lane);
        if (increments) value += load(at - width);
        const Doubles measured = load(at), limited = clamp(value, tile.low, tile.high);
        const auto is_gap = measured != measured;
        const Doubles residual = is_gap ? Doubles{} : (measured - limited) * tile.inverse_scale;
        store(at, limited);
        store(tile.is_free + row + lane,
              value <= tile.low || value >= tile.high ? Doubles{} : broadcast(1.0));
        store(tile.weights + row + lane, is_gap ? Doubles{} : broadcast(tile.inverse_scale));
        store(tile.residuals + row + lane, residual);
        squares += residual * residual;
      }
    }
  }
  return total<double>(squares);
}

void differentiate(const OutputTile& tile, const Index* free, Index count, Index steps,
                   double* adjoints, double* by_tap, double* out, Index out_stride) {
  const Index rows = steps * kRunsInStep, inputs = tile.graph.input_count;
  __builtin_memcpy(out, tile.is_free, rows * sizeof(double));
  Index next = count - 1;
  backward<double>(tile.graph, tile.values, tile.slopes + inputs * kTileStride, tile.is_free,
                   kTileStride, rows, adjoints, by_tap, into_columns(free, next, out, out_stride));
  for (Index i = 0; i < inputs; ++i) {
    const double trend = tile.graph.inputs[i].trend / tile.graph.inputs[i].spread;
    for (Index row = 0; row < rows; row += kWidth) {
      const Doubles slope = load(tile.slopes + i * kTileStride + row);
      double* at = by_tap + i * kTileStride + row;
      store(at, slope != 0 ? load(at) * slope : trend * load(tile.is_free + row));
    }
  }
}

// For kCarriedTogether columns and two vectors of lanes, which are enough sums to hide the latency.
FEWFIT_INLINE void add_feedback(const FedOutput& output, double* derivatives, Index stride,
                                Index row) {
  constexpr int kSums = 2 * kCarriedTogether;
  double* now = derivatives + output.first + row;
  const auto place = [&](int k) { return now + k / 2 * stride + k % 2 * kWidth; };
  Doubles sums[kSums];
  FEWFIT_UNROLL for (int k = 0; k < kSums; ++k) sums[k] = load(place(k));
  for (Index i = 0; i < output.count; ++i) {
    const Feedback& each = output.feedback[i];
    const Doubles slopes[] = {load(each.slopes + row), load(each.slopes + row + kWidth)};
    FEWFIT_UNROLL for (int k = 0; k < kSums; ++k) sums[k] +=
        slopes[k % 2] * read(place(k), each.tap);
  }
  FEWFIT_UNROLL for (int k = 0; k < kSums; ++k) store(place(k), sums[k]);
}

void carry(const FedOutput* fed, Index outputs, double* derivatives, Index count, Index stride,
           Index steps) {
  for (Index first = 0; first < count; first += kCarriedTogether) {
    for (Index row = 0; row < steps * kRunsInStep; row += Index{2} * kWidth) {
      for (Index j = 0; j < outputs; ++j)
        add_feedback(fed[j], derivatives + first * stride, stride, row);
    }
  }
}

void weigh(const double* weights, const double* from, Index from_stride, Index count, Index steps,
           double* to, Index to_stride) {
  for (Index j = 0; j < count; ++j, from += from_stride, to += to_stride) {
    for (Index row = 0; row < steps * kRunsInStep; row += kWidth) {
      const Doubles weight = load(weights + row);
      store(to + row, weight != 0 ? weight * load(from + row) : Doubles{});
    }
  }
}

}  // namespace

const LockstepKernels LockstepKernels::FEWFIT_ISA = {kernels::advance, kernels::differentiate,
                                                     kernels::carry, kernels::weigh};

}  // namespace fewfit::kernels
