#include <algorithm>
#include <cmath>

#include "dynamics/kalman.hpp"
#include "dynamics/stepper.hpp"
#include "support/aligned.hpp"
#include "support/check.hpp"
#include "support/team.hpp"

namespace fewfit::dynamics {
namespace {

constexpr Index kStepsPerTask = 4096;

void require_finite(MatrixView<double> values, const char* name, Index gaps_before = 0) {
  for (Index i = 0; i < values.rows; ++i) {
    for (Index j = 0; j < values.cols; ++j) {
      require(std::isfinite(values(i, j)) || (i < gaps_before && std::isnan(values(i, j))), "row ",
              i, " of ", name, " is not finite");
    }
  }
}

// The signals, with the model's one-step prediction in place of each missing output.
std::vector<double> bridged(const System& system, MatrixView<double> signals, Team& team) {
  const Index width = signals.cols, outputs = system.structure.outputs;
  std::vector<double> rows(signals.rows * width);
  copy_rows(signals, 0, signals.rows, rows.data());
  Stepper stepper(system);
  for (Index t = system.structure.order(); t < signals.rows; ++t) {
    double* now = &rows[t * width];
    if (std::none_of(now, now + outputs, [](double value) { return std::isnan(value); })) continue;
    stepper.step(now);
    for (Index j = 0; j < outputs; ++j) {
      if (!std::isnan(signals(t, j))) now[j] = signals(t, j);
    }
    team.poll();
  }
  return rows;
}

}  // namespace

std::vector<double> regressors(const Structure& structure, MatrixView<double> signals,
                               Span<Index> rows) {
  check(structure);
  require_signals(structure, signals);
  const Index order = structure.order();
  std::vector<double> dense(signals.rows * signals.cols), terms;
  copy_rows(signals, 0, signals.rows, dense.data());
  terms.reserve(rows.size() * structure.terms.size());
  for (const Index row : rows) {
    require(row >= order && row < signals.rows, "row ", row, " lacks the ", order,
            " rows before it, or is past the end");
    for (const Term& term : structure.terms) {
      terms.push_back(term_at(term, &dense[row * signals.cols], signals.cols));
    }
  }
  return terms;
}

std::vector<double> simulate(const System& system, MatrixView<double> u, MatrixView<double> y_init,
                             const Execution& execution) {
  check(system);
  const Structure& structure = system.structure;
  const Index outputs = structure.outputs, width = structure.signals(), order = structure.order();
  require(u.cols == structure.inputs, "expected ", structure.inputs, " inputs, got ", u.cols);
  require(y_init.cols == outputs, "expected ", outputs, " outputs, got ", y_init.cols);
  require(y_init.rows >= 1 && y_init.rows <= u.rows, "y_init needs from 1 to ", u.rows,
          " rows, one for each of the first rows of u; got ", y_init.rows);
  require_finite(u, "u");
  // A filter carries on over a gap.
  const Index needed = system.noise.empty() ? y_init.rows : depth_of(structure);
  require_finite(y_init, "y_init", std::max<Index>(0, y_init.rows - needed));

  std::vector<double> y(u.rows * outputs);
  copy_rows(y_init, 0, y_init.rows, y.data());
  Team team(execution);
  const std::optional<Start> start = estimate_start(system, u, y_init, team);
  if (start)
    std::copy_backward(start->outputs.begin(), start->outputs.end(),
                       y.begin() + y_init.rows * outputs);
  // A block of rows at a time, after those that it starts from.
  std::vector<double> block((order + std::min(kStepsPerTask, u.rows)) * width);
  Stepper stepper(system);
  for (Index first = y_init.rows; first < u.rows; first += kStepsPerTask) {
    const Index last = std::min(u.rows, first + kStepsPerTask);
    double* now = block.data();
    for (Index t = first - order; t < last; ++t, now += width) {
      const Index row = std::max<Index>(t, 0);
      for (Index j = 0; j < u.cols; ++j) now[outputs + j] = u(row, j);
      if (t < first) std::copy_n(&y[row * outputs], outputs, now);
    }
    now = &block[order * width];
    for (Index t = first; t < last; ++t, now += width) stepper.step(now);
    const MatrixView<double> results{&block[order * width], last - first, outputs, width, 1};
    copy_rows(results, 0, results.rows, &y[first * outputs]);
    team.report(static_cast<double>(last) / u.rows);
  }
  if (!start) return y;
  for (Index t = 0; t < u.rows; ++t) {
    for (Index j = 0; j < outputs; ++j) {
      y[t * outputs + j] = t < y_init.rows ? y_init(t, j) : y[t * outputs + j] + start->offsets[j];
    }
  }
  return y;
}

std::vector<double> predict(const System& system, MatrixView<double> signals, Index steps,
                            const Execution& execution) {
  check(system);
  require_signals(system.structure, signals);
  require(steps >= 1, "steps must be at least 1; got ", steps);
  const Index outputs = system.structure.outputs, width = signals.cols;
  const Index order = std::min(system.structure.order(), signals.rows);
  steps = std::min(steps, signals.rows - order);
  Team team(execution);
  const std::vector<double> known = bridged(system, signals, team);
  std::vector<double> y(signals.rows * outputs);
  copy_rows({known.data(), order, outputs, width, 1}, 0, order, y.data());
  if (steps == 0) return y;

  const std::vector<double> states = filtered_states(system, signals, team);
  const Index state_size = states.size() / signals.rows;

  // Each run gives its last row. The first gives all, as no run can start before it.
  const Index runs = signals.rows - order - steps + 1;
  const Index runs_per_task = divide_up(kStepsPerTask, steps);
  team.for_each(divide_up(runs, runs_per_task), [&](Index task, int /*worker*/) {
    Stepper stepper(system);
    std::vector<double> window((order + steps) * width);
    for (Index run = task * runs_per_task; run < std::min(runs, (task + 1) * runs_per_task);
         ++run) {
      std::copy_n(&known[run * width], window.size(), window.begin());
      // The state's oldest row lies before the window only if nothing is fed back.
      for (Index i = 0; i < state_size && order > 0; ++i) {
        const double value = states[(run + order) * state_size + i];
        const Index row = order - (state_size - i + outputs - 1) / outputs;
        if (!std::isnan(value)) window[row * width + i % outputs] = value;
      }
      for (Index t = order; t < order + steps; ++t) {
        stepper.step(&window[t * width]);
        if (run > 0 && t + 1 < order + steps) continue;
        std::copy_n(&window[t * width], outputs, &y[(run + t) * outputs]);
      }
    }
  });
  return y;
}

}  // namespace fewfit::dynamics
