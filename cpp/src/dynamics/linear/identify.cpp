#include "fewfit/identify.hpp"

#include <algorithm>
#include <cmath>

#include "dynamics/linear/feedback.hpp"
#include "dynamics/linear/prediction_error.hpp"
#include "dynamics/linear/search.hpp"
#include "dynamics/stepper.hpp"
#include "support/check.hpp"

namespace fewfit::dynamics {
namespace {

using linear::Autoregression;
using linear::Found;
using linear::Numerator;
using linear::Scaling;
using linear::Transfer;

// A loop is unexcited if the outputs' own noise causes this share of an input's variance.
constexpr double kWholeShare = 0.8;

void check(MatrixView<double> signals, Index outputs, const IdentifyOptions& options) {
  require(outputs > 0 && outputs < signals.cols, "identification needs an output and an input");
  require(signals.cols <= kMaxSignals, "A linear model takes at most ", kMaxSignals,
          " signals; got ", signals.cols, ".");
  const Index order = options.order.value_or(0);
  require(order >= 0 && order <= kMaxOrder, "the order must be from 0 to ", kMaxOrder);
  require(options.input_lags.empty() ||
              static_cast<Index>(options.input_lags.size()) == signals.cols - outputs,
          "expected lags for every input, or for none");
  for (const std::optional<LagRange>& lags : options.input_lags) {
    require(!lags || (lags->first >= 0 && lags->count >= 0 && lags->count <= 2 * kMaxOrder &&
                      lags->first <= kMaxLag + 1 - lags->count),
            "an input has at most ", 2 * kMaxOrder, " lags, from 0 to ", kMaxLag);
  }
  require(options.early_rows >= 0 && options.early_rows <= signals.rows,
          "early_rows is out of range");
  for (Index t = 0; t < signals.rows; ++t) {
    for (Index j = 0; j < signals.cols; ++j) {
      require(!std::isinf(signals(t, j)), "row ", t, " of signal ", j, " is infinite");
    }
  }
}

// The terms that any output reads.
Structure structure_of(const std::vector<Found>& found, Index inputs) {
  Structure structure{static_cast<Index>(found.size()), inputs, {}, false, {}};
  for (Index j = 0; j < structure.outputs; ++j) {
    for (Index lag = 1; lag <= linear::degree(found[j].model.a); ++lag)
      structure.terms.push_back({j, lag, false});
  }
  for (Index i = 0; i < inputs; ++i) {
    for (Index lag = 0; lag <= kMaxLag; ++lag) {
      const bool is_read = std::any_of(found.begin(), found.end(), [&](const Found& each) {
        const Numerator& b = each.model.b[i];
        return lag >= b.delay && lag < b.delay + b.count();
      });
      if (is_read) structure.terms.push_back({structure.outputs + i, lag, false});
    }
  }
  // A constant output reads one term, with no weight.
  if (structure.terms.empty()) structure.terms.push_back({0, 1, false});
  return structure;
}

// The slopes by the terms and then the intercept, in the signals' own units.
std::vector<double> equation_of(const Transfer& model, Index output, const Structure& structure,
                                const Scaling& scaling) {
  std::vector<double> equation;
  long double intercept = scaling.centres[output] + scaling.spreads[output] * model.constant;
  for (const auto& [signal, lag, change] : structure.terms) {
    double weight = signal == output && lag <= linear::degree(model.a) ? -model.a[lag] : 0;
    if (signal >= structure.outputs) {
      const Numerator& b = model.b[signal - structure.outputs];
      if (lag >= b.delay && lag < b.delay + b.count()) weight = b.weights[lag - b.delay];
      weight *= scaling.spreads[output] / scaling.spreads[signal];
    }
    equation.push_back(weight);
    intercept -= static_cast<long double>(weight) * scaling.centres[signal];
  }
  equation.push_back(static_cast<double>(intercept));
  return equation;
}

System system_of(const std::vector<Transfer>& models, const Structure& structure,
                 const Scaling& scaling, MatrixView<double> signals, const Execution& execution) {
  System system{structure, {}};
  const Index terms = structure.terms.size();
  for (Index j = 0; j < structure.outputs; ++j) {
    system.functions.emplace_back(pwa::Model{terms, equation_of(models[j], j, structure, scaling),
                                             std::vector<double>(terms + 1, 0.0)});
  }
  system.noise = estimate_noise(system, signals, execution);
  return system;
}

// A periodic input can also be foreseen from earlier outputs, but not from their noise.
bool noise_predicts_inputs(MatrixView<double> signals, const std::vector<Found>& found,
                           const Scaling& scaling, Team& team) {
  const Index outputs = found.size(), width = signals.cols - outputs + 1;
  for (Index j = 0; j < outputs; ++j) {
    const linear::Record record =
        linear::record_of(signals, outputs, j, scaling, found[j].model.longest_lag(), 20'000);
    linear::PredictionError errors(record, team);
    std::vector<double> rows;
    for (const linear::Segment& segment : record.segments) {
      const linear::Signal noise = errors.predict(found[j].model, segment).errors;
      for (std::size_t t = record.reach; t < noise.size(); ++t) {
        rows.push_back(noise[t]);
        for (const linear::Signal& u : segment.u) rows.push_back(u[t]);
      }
      rows.insert(rows.end(), width, NAN);
    }
    const Autoregression both(row_major(rows.data(), rows.size() / width, width), 1);
    if (both.shows_feedback()) return true;
  }
  return false;
}

Loop suspected_loop(const Autoregression& record, const IdentifyOptions& options) {
  if (record.has_lone_controller()) {
    const auto& lags = options.input_lags;
    require(!lags.empty() && std::find(lags.begin(), lags.end(), std::nullopt) == lags.end(),
            "This record cannot identify the plant. An input follows from the output by a PI or "
            "PID law, as under feedback with a constant set point, so a fit would find the "
            "controller. Log the loop while its set point moves. If there is no controller, and "
            "the output does answer within the same step, give the lags of every input.");
    return Loop::unexcited;
  }
  if (record.has_proportional_input() || !record.shows_feedback()) return Loop::open;
  return record.share_from_outputs() > kWholeShare ? Loop::unexcited : Loop::closed;
}

}  // namespace

LinearPlant identify(MatrixView<double> signals, Index outputs, const IdentifyOptions& options,
                     const Execution& execution) {
  check(signals, outputs, options);
  const Scaling scaling(signals);
  Team team(execution);
  LinearPlant plant;
  const Autoregression record(signals, outputs);
  plant.loop = suspected_loop(record, options);
  std::vector<Found> found(outputs);
  const auto search_all = [&](bool is_closed_loop) {
    team.for_each(outputs, [&](Index j, int /*worker*/) {
      found[j] = linear::search({signals, outputs, j, scaling, options, is_closed_loop}, team);
    });
  };
  // An input that is in proportion to the output may be a plain gain's, which acts at lag 0.
  const bool is_suspected = plant.loop != Loop::open;
  if (!is_suspected && record.has_proportional_input()) plant.loop = Loop::unexcited;
  search_all(is_suspected);
  if (is_suspected && !record.has_lone_controller() &&
      !noise_predicts_inputs(signals, found, scaling, team)) {
    plant.loop = Loop::open;
    search_all(false);
  }

  const Structure structure = structure_of(found, signals.cols - outputs);
  std::vector<Transfer> models;
  for (Index j = 0; j < outputs; ++j) {
    models.push_back(found[j].model);
    OutputFit fit{{}, found[j].delay_errors, found[j].nonlinearity, found[j].is_unstable};
    const std::vector<double> centre = equation_of(models[j], j, structure, scaling);
    for (const Transfer& neighbour : found[j].neighbours) {
      const std::vector<double> moved = equation_of(neighbour, j, structure, scaling);
      for (std::size_t k = 0; k + 1 < moved.size(); ++k)
        fit.uncertainty.push_back(moved[k] - centre[k]);
    }
    plant.outputs.push_back(std::move(fit));
  }
  plant.system = system_of(models, structure, scaling, signals, execution);
  if (options.early_rows > 0) {
    const MatrixView<double> early = rows_of(signals, 0, options.early_rows);
    team.for_each(outputs, [&](Index j, int /*worker*/) {
      models[j] = linear::refitted(models[j], {early, outputs, j, scaling, options, false}, team);
    });
    plant.early = system_of(models, structure, scaling, early, execution);
  }
  return plant;
}

}  // namespace fewfit::dynamics
