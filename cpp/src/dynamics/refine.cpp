#include <algorithm>
#include <cmath>
#include <memory>
#include <optional>
#include <utility>

#include "dynamics/lockstep.hpp"
#include "dynamics/normal_equations.hpp"
#include "dynamics/schedule.hpp"
#include "dynamics/stepper.hpp"
#include "gmdh/network/network.hpp"
#include "support/check.hpp"
#include "support/levenberg.hpp"
#include "support/team.hpp"

namespace fewfit::dynamics {
namespace {

constexpr Index kMostCoefficients = 4000;

// The derivatives of the latest outputs by every coefficient, carried through the feedback.
class Sensitivities {
 public:
  Sensitivities(const Structure& structure, Index size, const double* pivot)
      : structure_(structure),
        size_(padded(size)),
        depth_(structure.order() + 1),
        pivot_(pivot),
        ring_(depth_ * structure.outputs * size_),
        by_value_(depth_ * structure.signals()),
        slopes_(depth_ * structure.outputs),
        earlier_(slopes_.size()) {}

  void restart() { std::fill(ring_.begin(), ring_.end(), 0.0); }
  double* of(Index output, Index lag = 0) {
    const Index slot = now_ >= lag ? now_ - lag : now_ - lag + depth_;
    return &ring_[(slot * structure_.outputs + output) * size_];
  }

  void follow(Stepper& stepper, const double* now) {
    now_ = now_ + 1 < depth_ ? now_ + 1 : 0;
    const Index signals = structure_.signals(), outputs = structure_.outputs;
    std::fill_n(of(0), outputs * size_, 0.0);
    for (Index output = 0, first = 0; output < outputs; ++output) {
      double* own = of(output) + std::exchange(first, first + stepper.equations[output].size());
      if (stepper.is_saturated(output, now[output])) continue;
      stepper.differentiate(output, pivot_, by_value_.data(), own);
      Index count = 0;
      for (Index lag = 1; lag < depth_; ++lag) {
        for (Index source = 0; source < outputs; ++source) {
          if (by_value_[lag * signals + source] == 0) continue;
          slopes_[count] = by_value_[lag * signals + source];
          earlier_[count++] = of(source, lag);
        }
      }
      kernel_.add_multiples(earlier_.data(), slopes_.data(), count, size_, of(output));
    }
  }

 private:
  const kernels::GramKernels& kernel_ = active<kernels::GramKernels>();
  const Structure& structure_;
  Index size_, depth_;
  Index now_ = 0;
  const double* pivot_;
  AlignedVector<double> ring_;
  std::vector<double> by_value_, slopes_;
  std::vector<const double*> earlier_;
};

// The error of some runs, as a function of changes to the coefficients.
class Objective {
 public:
  Objective(const System& system, MatrixView<double> signals, Span<Run> runs, Span<double> scales,
            const Execution& execution, MatrixView<double> filtered = {}, Index memory = 0)
      : system_(system),
        signals_(signals),
        starts_(filtered.data != nullptr ? filtered : signals),
        scales_(scales),
        team_(execution),
        locksteps_(team_.size()) {
    check(system);
    require_signals(system.structure, signals);
    require(starts_.rows == signals.rows && starts_.cols == signals.cols,
            "the filtered signals must have the shape of the signals");
    require(scales.size() == system.structure.outputs, "expected one scale for each output");
    for (const double scale : scales) require(std::isnormal(scale), "a scale is 0 or not finite");
    for (const Run& run : runs) count_ += checked_measurements(run);
    require(count_ > 0, "the runs hold no measured output");
    tasks_ = schedule(runs, Lockstep::suits(system), memory);
    const Index order = system.structure.order(), first = runs[0].first;
    pivot_ = regressors(system.structure, rows_of(signals, first - order, first + 1), {&order, 1});
  }

  Stepper moved(const std::vector<double>& changes) const {
    Stepper stepper(system_);
    const double* next = changes.data();
    for (Equation& equation : stepper.equations) {
      if (!changes.empty())
        equation.move(std::exchange(next, next + equation.size()), pivot_.data());
    }
    return stepper;
  }

  System system_after(const std::vector<double>& changes) const {
    System system = system_;
    const Stepper stepper = moved(changes);
    for (std::size_t j = 0; j < system.functions.size(); ++j) {
      system.functions[j] = stepper.equations[j].function();
    }
    return system;
  }

  Index count() const { return count_; }

  double error(const std::vector<double>& changes) {
    const double sum = team_.sum(tasks(), 1, [&](Index task, int worker, double* out) {
      if (tasks_[task].in_lockstep) {
        *out += in_lockstep(task, worker, changes, nullptr);
        return;
      }
      Stepper stepper = moved(changes);
      for_steps(
          task, stepper, [] {}, [](const double* /*now*/) {},
          [&](Index output, double residual) { *out += std::pow(residual / scales_[output], 2); });
    })[0];
    return std::isnan(sum) ? INFINITY : sum / count_;
  }

  NormalEquations linearise(const std::vector<double>& changes) {
    const Index size = changes.size(), columns = size + 1;
    const auto add_task = [&](Index task, int worker, double* out) {
      RowSums rows(columns, out);
      if (tasks_[task].in_lockstep) {
        in_lockstep(task, worker, changes, &rows);
        rows.flush();
        return;
      }
      Stepper stepper = moved(changes);
      Sensitivities sensitivities(system_.structure, size, pivot_.data());
      for_steps(
          task, stepper, [&] { sensitivities.restart(); },
          [&](const double* now) { sensitivities.follow(stepper, now); },
          [&](Index output, double residual) {
            rows.add(sensitivities.of(output), residual, 1 / scales_[output]);
          });
      rows.flush();
    };
    const std::vector<double> sums = team_.sum(tasks(), columns * columns, add_task);
    NormalEquations equations{sums.back() / count_, {}, {}};
    for (Index j = 0; j < size; ++j) {
      for (Index i = 0; i < size; ++i) equations.gram.push_back(sums[j * columns + i] / count_);
      equations.descent.push_back(sums[j * columns + size] / count_);
    }
    return equations;
  }

 private:
  Index tasks() const { return static_cast<Index>(tasks_.size()); }

  double in_lockstep(Index task, int worker, const std::vector<double>& changes, RowSums* rows) {
    std::unique_ptr<Lockstep>& lockstep = locksteps_[worker];
    if (!lockstep)
      lockstep = std::make_unique<Lockstep>(system_, Recorded{signals_, starts_, scales_}, team_);
    lockstep->move_to(changes);
    const std::vector<Leg>& legs = tasks_[task].legs;
    const Index count = legs.size();
    double squares = 0;
    for (Index i = 0; i < count; i += kernels::kRunsInStep) {
      squares += lockstep->run({&legs[i], std::min(kernels::kRunsInStep, count - i)}, rows);
    }
    return squares;
  }

  Index checked_measurements(const Run& run) const {
    const Index order = system_.structure.order();
    require(run.first >= order && run.first < run.last && run.last <= signals_.rows,
            "a run of rows ", run.first, " to ", run.last,
            " is empty, lacks its start or passes the end");
    Index count = 0;
    for (Index t = run.first - order; t < run.last; ++t) {
      for (Index j = 0; j < signals_.cols; ++j) {
        const bool compared = t >= run.first && j < system_.structure.outputs;
        require(std::isfinite(signals_(t, j)) || (compared && std::isnan(signals_(t, j))),
                "a run needs row ", t, " of signal ", j, ", which is not finite");
        count += compared && !std::isnan(signals_(t, j));
      }
    }
    return count;
  }

  template <class OnStart, class OnStep, class OnMeasurement>
  void for_steps(Index task, Stepper& stepper, const OnStart& on_start, const OnStep& on_step,
                 const OnMeasurement& on_measurement) {
    const Index order = system_.structure.order(), width = signals_.cols;
    std::vector<double> window;
    for (const Leg& leg : tasks_[task].legs) {
      const Index first = leg.first, last = leg.last;
      window.resize((order + last - first) * width);
      copy_rows(starts_, first - order, first, window.data());
      copy_rows(signals_, first, last, &window[order * width]);
      on_start();
      double* now = &window[order * width];
      for (Index t = first; t < last; ++t, now += width) {
        stepper.step(now);
        on_step(now);
        for (Index j = 0; j < system_.structure.outputs; ++j) {
          if (!std::isnan(signals_(t, j))) on_measurement(j, signals_(t, j) - now[j]);
        }
        if (t % 256 == 0) team_.poll();
      }
    }
  }

  const System& system_;
  MatrixView<double> signals_, starts_;
  Span<double> scales_;
  Team team_;
  std::vector<std::unique_ptr<Lockstep>> locksteps_;  // by worker
  Index count_ = 0;
  std::vector<Task> tasks_;
  std::vector<double> pivot_;
};

Index coefficient_count(const System& system) {
  Index count = 0;
  for (const Function& function : system.functions) count += Equation(function).size();
  require(count <= kMostCoefficients, "refinement takes at most ", kMostCoefficients,
          " coefficients; got ", count);
  return count;
}

}  // namespace

double run_error(const System& system, MatrixView<double> signals, Span<Run> runs,
                 Span<double> scales, const Execution& execution, MatrixView<double> filtered) {
  return Objective(system, signals, runs, scales, execution, filtered).error({});
}

System refine(System system, MatrixView<double> signals, Span<Run> runs, Span<double> scales,
              const RefineOptions& options, const Execution& execution) {
  require(
      options.steps >= 0 && options.tolerance >= 0 && options.caution >= 0 && options.memory >= 0 &&
          options.damping > 0,
      "steps, tolerance, caution and memory must not be negative, and damping must be positive");
  Objective objective(system, signals, runs, scales, execution, options.filtered, options.memory);
  if (options.steps == 0) return system;
  const std::vector<double> unchanged(coefficient_count(system), 0.0);
  std::optional<NormalEquations> first = objective.linearise(unchanged);
  const double error = first->loss;
  if (!std::isfinite(error)) return system;
  DescentProblem problem;
  problem.linearise = [&](const std::vector<double>& changes) {
    return first ? *std::exchange(first, {}) : objective.linearise(changes);
  };
  problem.loss = [&](const std::vector<double>& changes) { return objective.error(changes); };
  for (const Function& function : system.functions) {
    if (!std::holds_alternative<gmdh::Network>(function)) {
      problem.ridge.insert(problem.ridge.end(), Equation(function).size(), 0.0);
      continue;
    }
    for (const Index number : gmdh::free_coefficients(std::get<gmdh::Network>(function))) {
      const bool is_linear = number == gmdh::kBias || number % gmdh::kPlaces == gmdh::kWeight;
      problem.ridge.push_back(is_linear ? 0 : options.caution * error);
    }
  }
  std::vector<double> changes = unchanged;
  levenberg_marquardt(problem, {options.steps, options.tolerance, options.damping}, changes);
  return objective.system_after(changes);
}

std::vector<System> neighbours(const System& system, MatrixView<double> signals, Span<Run> runs,
                               Span<double> scales, double step, const Execution& execution) {
  Objective objective(system, signals, runs, scales, execution);
  const Index size = coefficient_count(system);
  NormalEquations equations = objective.linearise(std::vector<double>(size, 0.0));
  eliminate(equations.gram, size, size);
  std::vector<System> found;
  for (Index j = 0; j < size; ++j) {
    std::vector<double> changes(size, 0.0);
    changes[j] = step * std::sqrt(equations.loss / objective.count());
    solve_transposed(equations.gram, size, changes);
    if (!std::isfinite(changes[0])) return {};
    found.push_back(objective.system_after(changes));
  }
  return found;
}

}  // namespace fewfit::dynamics
