#include "dynamics/lockstep.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

#include "dynamics/stepper.hpp"
#include "gmdh/network/network.hpp"

namespace fewfit::dynamics {
namespace {

using kernels::kRunsInStep;
using kernels::kTileSteps;
using kernels::kTileStride;

Index columns_for(const std::vector<Index>& coefficients) {
  return divide_up(static_cast<Index>(coefficients.size()), kernels::kCarriedTogether) *
         kernels::kCarriedTogether;
}

// For values that lie `per_signal` and `per_step` apart.
kernels::Tap tap_of(const Term& term, Index per_signal, Index per_step) {
  const Index at = term.signal * per_signal - term.lag * per_step;
  return {at, term.change ? at - per_step : 0};
}

}  // namespace

bool Lockstep::suits(const System& system) {
  return std::all_of(system.functions.begin(), system.functions.end(), [](const Function& each) {
    return std::holds_alternative<gmdh::Network>(each);
  });
}

Lockstep::Lockstep(const System& system, const Recorded& record, Team& team)
    : structure_(system.structure),
      record_(record),
      team_(team),
      order_(structure_.order()),
      depth_(depth_of(structure_)),
      width_(structure_.signals() * kRunsInStep),
      outputs_(structure_.outputs),
      window_((order_ + kTileSteps) * width_),
      stride_(depth_ * kRunsInStep + kTileStride) {
  for (Index j = 0; j < structure_.outputs; ++j) {
    Output& output = outputs_[j];
    output.network = std::get<gmdh::Network>(system.functions[j]);
    output.free = gmdh::free_coefficients(output.network);
    output.coefficients = gmdh::get_coefficients(output.network, output.free);
    output.first_column = std::exchange(columns_, columns_ + columns_for(output.free));
    for (const gmdh::Input& input : output.network.inputs) {
      output.taps.push_back(tap_of(structure_.terms[input.column], kRunsInStep, width_));
    }
    const kernels::Graph graph = gmdh::graph_of(output.network);
    const Index block = (graph.input_count + graph.node_count) * kTileStride;
    output.tile.resize(2 * block + 3 * kTileStride);
    double *values = output.tile.data(), *is_free = values + 2 * block;
    const Limits limits = structure_.limits.empty() ? Limits{} : structure_.limits[j];
    tiles_.push_back({graph, output.taps.data(), limits.low, limits.high, 1 / record.scales[j],
                      values, values + block, is_free, is_free + kTileStride,
                      is_free + 2 * kTileStride});
  }
}

void Lockstep::move_to(const std::vector<double>& changes) {
  const double* change = changes.data();
  for (Index j = 0; j < structure_.outputs; ++j) {
    Output& output = outputs_[j];
    std::vector<double> values = output.coefficients;
    for (double& value : values) value += changes.empty() ? 0 : *change++;
    gmdh::set_coefficients(output.network, output.free, values);
    tiles_[j].graph = gmdh::graph_of(output.network);
  }
}

double Lockstep::run(Span<Leg> legs, RowSums* rows) {
  if (rows != nullptr && derivatives_.empty()) prepare_derivatives();
  load_starts(legs);
  double squares = 0;
  for (Index done = 0; done < legs[0].steps(); done += kTileSteps) {
    const Index steps = std::min(kTileSteps, legs[0].steps() - done);
    if (done > 0) std::copy(window_.begin() + kTileSteps * width_, window_.end(), window_.begin());
    load_steps(legs, done, steps);
    squares += kernel_.advance(tiles_.data(), structure_.outputs, structure_.signals(),
                               structure_.increments, &window_[order_ * width_], steps);
    if (rows != nullptr) add_derivatives(steps, done == 0, *rows);
    if (done % (16 * kTileSteps) == 0) team_.poll();
  }
  return squares;
}

// A spare lane repeats the last leg, and a lane whose leg has ended its last row, uncompared.
void Lockstep::load_starts(Span<Leg> legs) {
  for (Index lane = 0; lane < kRunsInStep; ++lane) {
    const Leg& leg = legs[std::min(lane, legs.size() - 1)];
    for (Index j = 0; j < structure_.signals(); ++j) {
      const bool is_output = j < structure_.outputs;
      const Index first = (is_output ? leg.start : leg.first) - order_;
      for (Index t = is_output ? std::max<Index>(0, order_ - depth_) : 0; t < order_; ++t) {
        window_[t * width_ + j * kRunsInStep + lane] = record_.starts(first + t, j);
      }
    }
  }
}

void Lockstep::load_steps(Span<Leg> legs, Index done, Index steps) {
  for (Index lane = 0; lane < kRunsInStep; ++lane) {
    const Leg& leg = legs[std::min(lane, legs.size() - 1)];
    const Index first = leg.first + done, compared = lane < legs.size() ? leg.compared : leg.last;
    for (Index j = 0; j < structure_.signals(); ++j) {
      double* to = &window_[order_ * width_ + j * kRunsInStep + lane];
      const bool is_input = j >= structure_.outputs;
      for (Index row = first; row < first + steps; ++row, to += width_) {
        const bool is_read = is_input || (row >= compared && row < leg.last);
        *to = is_read ? record_.signals(std::min(row, leg.last - 1), j) : NAN;
      }
    }
  }
}

double* Lockstep::derivatives(Index output, Index column) {
  return &derivatives_[(output * columns_ + column) * stride_ + depth_ * kRunsInStep];
}

void Lockstep::prepare_derivatives() {
  const Index outputs = structure_.outputs, per_output = columns_ * stride_;
  derivatives_.resize(outputs * per_output);
  struct Link {
    Index from;
    kernels::Feedback feedback;
  };
  std::vector<std::vector<Link>> links(outputs);
  for (Index j = 0; j < outputs; ++j) {
    Output& output = outputs_[j];
    output.by_tap.resize(tiles_[j].graph.input_count * kTileStride);
    adjoints_.resize(std::max<Index>(adjoints_.size(), tiles_[j].graph.node_count * kTileStride));
    const auto link = [&](Term term, const double* slopes) {
      const Index from = std::exchange(term.signal, term.signal - j);
      if (from < outputs)
        links[j].push_back({from, {slopes, tap_of(term, per_output, kRunsInStep)}});
    };
    for (Index i = 0; i < tiles_[j].graph.input_count; ++i) {
      link(structure_.terms[output.network.inputs[i].column], &output.by_tap[i * kTileStride]);
    }
    if (structure_.increments) link({j, 1, false}, tiles_[j].is_free);
    // The latest step is the last to be ready.
    std::reverse(links[j].begin(), links[j].end());
  }
  for (Index owner = 0; owner < outputs; ++owner) {
    Output& output = outputs_[owner];
    output.reaches.assign(outputs, false);
    output.reaches[owner] = true;
    output.live_feedback.resize(outputs);
    for (Index pass = 0; pass < outputs; ++pass) {
      for (Index j = 0; j < outputs; ++j) {
        std::vector<kernels::Feedback>& live = output.live_feedback[j];
        live.clear();
        for (const Link& each : links[j]) {
          if (output.reaches[each.from]) live.push_back(each.feedback);
        }
        if (!live.empty()) output.reaches[j] = true;
      }
    }
    for (Index j = 0; j < outputs; ++j) {
      const std::vector<kernels::Feedback>& live = output.live_feedback[j];
      if (output.reaches[j])
        output.fed.push_back({j * per_output, live.data(), Index(live.size())});
    }
  }
}

void Lockstep::add_derivatives(Index steps, bool is_first, RowSums& rows) {
  const Index past = depth_ * kRunsInStep, count = steps * kRunsInStep;
  for (Index j = 0; j < structure_.outputs; ++j) {
    for (Index owner = 0; owner < structure_.outputs; ++owner) {
      const Output& output = outputs_[owner];
      for (Index k = 0; k < columns_for(output.free) && output.reaches[j]; ++k) {
        double* now = derivatives(j, output.first_column + k);
        if (is_first) {
          std::fill_n(now - past, past, 0.0);
        } else {
          std::copy(now + kTileSteps * kRunsInStep - past, now + kTileSteps * kRunsInStep,
                    now - past);
        }
        if (owner != j) std::fill_n(now, count, 0.0);
      }
    }
    Output& own = outputs_[j];
    kernel_.differentiate(tiles_[j], own.free.data(), own.free.size(), steps, adjoints_.data(),
                          own.by_tap.data(), derivatives(j, own.first_column), stride_);
  }
  for (const Output& owner : outputs_) {
    kernel_.carry(owner.fed.data(), owner.fed.size(), derivatives(0, owner.first_column),
                  columns_for(owner.free), stride_, steps);
  }
  for (Index j = 0; j < structure_.outputs; ++j) {
    const double* weights = tiles_[j].weights;
    if (std::all_of(weights, weights + count, [](double weight) { return weight == 0; })) continue;
    double* to = rows.room_for(count);
    for (const Output& owner : outputs_) {
      kernel_.weigh(weights, derivatives(j, owner.first_column), stride_, owner.free.size(), steps,
                    to, RowSums::kStride);
      to += owner.free.size() * RowSums::kStride;
    }
    std::copy_n(tiles_[j].residuals, count, to);
  }
}

}  // namespace fewfit::dynamics
