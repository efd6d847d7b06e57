#include <algorithm>
#include <array>
#include <cmath>

#include "ode/record.hpp"
#include "support/check.hpp"
#include "support/linalg.hpp"
#include "support/team.hpp"

namespace fewfit::ode {
namespace {

using Vector = std::vector<double>;

constexpr int kStages = 7;
constexpr std::array<double, kStages> kTimes{0, 0.2, 0.3, 0.8, 8.0 / 9, 1, 1};
constexpr std::array<std::array<double, kStages>, kStages> kWeights{{
    {},
    {0.2},
    {3.0 / 40, 9.0 / 40},
    {44.0 / 45, -56.0 / 15, 32.0 / 9},
    {19372.0 / 6561, -25360.0 / 2187, 64448.0 / 6561, -212.0 / 729},
    {9017.0 / 3168, -355.0 / 33, 46732.0 / 5247, 49.0 / 176, -5103.0 / 18656},
    {35.0 / 384, 0, 500.0 / 1113, 125.0 / 192, -2187.0 / 6784, 11.0 / 84},
}};
constexpr std::array<double, kStages> kErrors{
    71.0 / 57600, 0, -71.0 / 16695, 71.0 / 1920, -17253.0 / 339200, 22.0 / 525, -1.0 / 40};

// Explicit steps count as stiff once this many in a row, near enough, stand at the edge of their
// stability, with at least kStiffStepsLeft more to come.
constexpr int kStiffSteps = 200;
constexpr double kStiffStepsLeft = 5000;
constexpr Index kMostStepsBetweenTimes = 5'000'000;
// In floors. Past this a run has diverged, though a double could hold more.
constexpr double kLargest = 1e100;

class Integrator {
 public:
  Integrator(const System& system, Span<double> start, double tolerance, Vector floors)
      : rates_(formula::Evaluator(guarded(system.rates))),
        states_(start.size()),
        tolerance_(tolerance),
        floors_(std::move(floors)),
        x_(start.begin(), start.end()),
        point_(system.rates.inputs),
        inputs_(system.holds.size()),
        input_slopes_(inputs_.size()),
        next_(states_),
        before_last_(states_),
        error_(states_),
        jacobian_(states_ * system.rates.inputs) {
    rates_.set_parameters(system.parameters.data());
    k_.fill(Vector(states_));
  }

  const Vector& state() const { return x_; }
  double elapsed() const { return elapsed_; }
  bool stiff() const { return stiff_; }

  void set_input(Index j, double value, double slope) {
    has_rate_ = has_rate_ && value == point_[states_ + j];
    inputs_[j] = value;
    input_slopes_[j] = slope;
  }

  // Returns false if the run ends on the way. `remaining` is the time to the end of the whole run.
  bool advance(double length, double remaining, Team& team) {
    elapsed_ = 0;
    if (step_ == 0) step_ = length;
    for (Index count = 1; elapsed_ < length; ++count) {
      if (count % 256 == 0) team.poll();
      const bool arrives = step_ * 1.01 >= length - elapsed_;
      const double h = arrives ? length - elapsed_ : step_;
      if (count > kMostStepsBetweenTimes || elapsed_ + h == elapsed_ || step_ < 1e-30 * length)
        return false;
      stiff_ ? rosenbrock(h) : dormand_prince(h);
      const double error = relative_error();
      const double change = std::clamp(0.9 * std::pow(error, stiff_ ? -1.0 / 3 : -0.2), 0.2, 5.0);
      if (error > 1 || !arrives || change * h > step_) step_ = change * h;
      if (error > 1) continue;
      elapsed_ = arrives ? length : elapsed_ + h;
      if (!stiff_) watch_stiffness(h, remaining - elapsed_);
      x_.swap(next_);
      k_[0].swap(k_.back());
      for (Index i = 0; i < states_; ++i) {
        if (std::abs(x_[i]) > kLargest * floors_[i]) return false;
      }
    }
    return true;
  }

 private:
  void locate(const Vector& x, double later) {
    std::copy(x.begin(), x.end(), point_.begin());
    for (std::size_t j = 0; j < inputs_.size(); ++j)
      point_[states_ + j] = inputs_[j] + (elapsed_ + later) * input_slopes_[j];
  }

  void rate(const Vector& x, double later, Vector& out) {
    locate(x, later);
    rates_.evaluate(point_.data(), out.data());
  }

  void dormand_prince(double h) {
    if (!has_rate_) rate(x_, 0, k_[0]);
    has_rate_ = true;
    for (int s = 1; s < kStages; ++s) {
      before_last_.swap(next_);
      for (Index i = 0; i < states_; ++i) {
        double sum = 0;
        for (int r = 0; r < s; ++r) sum += kWeights[s][r] * k_[r][i];
        next_[i] = x_[i] + h * sum;
      }
      rate(next_, kTimes[s] * h, k_[s]);
    }
    for (Index i = 0; i < states_; ++i) {
      error_[i] = 0;
      for (int s = 0; s < kStages; ++s) error_[i] += h * kErrors[s] * k_[s][i];
    }
  }

  // The last two stages share a time, so they measure the fastest rate (Hairer and Wanner 1996).
  void watch_stiffness(double h, double remaining) {
    double rates = 0;
    double states = 0;
    for (Index i = 0; i < states_; ++i) {
      rates += std::pow((k_[6][i] - k_[5][i]) / size(i), 2);
      states += std::pow((next_[i] - before_last_[i]) / size(i), 2);
    }
    at_edge_ = h * h * rates > 4 * states ? at_edge_ + 1 : std::max(0, at_edge_ - 2);
    stiff_ = at_edge_ >= kStiffSteps && remaining > kStiffStepsLeft * h;
  }

  void rosenbrock(double h) {
    const double gamma = h / (2 + std::sqrt(2.0));
    const Index width = point_.size();
    auto& [f0, f1, f2, k1, k2, k3, spare] = k_;
    locate(x_, 0);
    rates_.differentiate(point_.data(), f0.data(), jacobian_.data(), nullptr);
    // In units of each state's size, so that the solver's rank test means the same in all.
    Vector matrix(states_ * states_), by_time(states_, 0.0), sizes(states_);
    for (Index i = 0; i < states_; ++i) sizes[i] = std::abs(x_[i]) + floors_[i];
    for (Index i = 0; i < states_; ++i) {
      for (Index j = 0; j < width; ++j) {
        const double slope = std::isfinite(jacobian_[i * width + j]) ? jacobian_[i * width + j] : 0;
        if (j < states_) {
          matrix[i * states_ + j] = (i == j ? 1 : 0) - gamma * slope * sizes[j] / sizes[i];
        } else {
          by_time[i] += gamma * slope * input_slopes_[j - states_];
        }
      }
    }
    const auto solve = [&](Vector& out, const auto& right_side) {
      Vector& scaled = k_.back();
      for (Index i = 0; i < states_; ++i) scaled[i] = right_side(i) / sizes[i];
      out = least_squares(row_major(matrix.data(), states_, states_), scaled.data(), 1e-30);
      for (Index i = 0; i < states_; ++i) out[i] *= sizes[i];
    };
    solve(k1, [&](Index i) { return k_[0][i] + by_time[i]; });
    for (Index i = 0; i < states_; ++i) next_[i] = x_[i] + 0.5 * h * k1[i];
    rate(next_, 0.5 * h, f1);
    solve(k2, [&](Index i) { return k_[1][i] - k_[3][i]; });
    for (Index i = 0; i < states_; ++i) next_[i] = x_[i] + h * (k2[i] += k1[i]);
    rate(next_, h, f2);
    for (Index i = 0; i < states_; ++i) {
      f2[i] += by_time[i] - (6 + std::sqrt(2.0)) * (k2[i] - f1[i]) - 2 * (k1[i] - f0[i]);
    }
    solve(k3, [&](Index i) { return k_[2][i]; });
    for (Index i = 0; i < states_; ++i) error_[i] = h / 6 * (k1[i] - 2 * k2[i] + k3[i]);
  }

  double size(Index i) const { return std::max(std::abs(x_[i]), std::abs(next_[i])) + floors_[i]; }

  double relative_error() const {
    double worst = 1e-10;
    for (Index i = 0; i < states_; ++i) {
      const double error = std::abs(error_[i]) / (tolerance_ * size(i));
      if (!std::isfinite(error + next_[i])) return INFINITY;
      worst = std::max(worst, error);
    }
    return worst;
  }

  formula::RowEvaluator rates_;
  Index states_;
  double tolerance_;
  Vector floors_, x_, point_, inputs_, input_slopes_, next_, before_last_, error_, jacobian_;
  std::array<Vector, kStages> k_;
  double elapsed_ = 0;
  double step_ = 0;
  bool has_rate_ = false;  // whether k_[0] is the rate at x_
  bool stiff_ = false;
  int at_edge_ = 0;
};

}  // namespace

Trajectory simulate(const System& system, Span<double> times, Span<double> start,
                    MatrixView<double> inputs, const SimulationOptions& options,
                    const Execution& execution) {
  const Index d = system.rates.outputs.size();
  const Index count = system.holds.size();
  require(system.rates.inputs == d + count, "expected a hold for each of ", system.rates.inputs - d,
          " inputs, got ", count);
  require(system.parameters.size() == system.rates.parameters, "expected ", system.rates.parameters,
          " parameters, got ", system.parameters.size());
  require(start.size() == d, "expected ", d, " starting states, got ", start.size());
  require(!times.empty(), "expected at least one time");
  require(options.tolerance >= 1e-13 && options.tolerance <= 0.1,
          "the tolerance must be from 1e-13 to 0.1; got ", options.tolerance);
  require_rising(times);
  require_inputs(inputs, times.size(), count);
  double largest = 0;
  for (Index i = 0; i < d; ++i) {
    require(std::isfinite(start[i]), "starting state ", i, " is ", start[i]);
    largest = std::max(largest, std::abs(start[i]));
  }
  const Vector floors =
      options.floors.empty() ? Vector(d, largest > 0 ? 1e-6 * largest : 1e-6) : options.floors;
  require(floors.size() == d &&
              std::all_of(floors.begin(), floors.end(), [](double f) { return f > 0; }),
          "expected a positive floor for each of ", d, " states");

  Team team(execution);
  Integrator integrator(system, start, options.tolerance, floors);
  Trajectory result{{start.begin(), start.end()}, NAN, NAN};
  result.states.resize(times.size() * d, NAN);
  for (Index i = 1; i < times.size(); ++i) {
    if (i % 256 == 0) team.report(static_cast<double>(i) / times.size());
    const double length = times[i] - times[i - 1];
    for (Index j = 0; j < count; ++j) {
      const double change = system.holds[j] == Hold::linear ? inputs(i, j) - inputs(i - 1, j) : 0;
      integrator.set_input(j, inputs(i - 1, j), change / length);
    }
    const bool arrived = integrator.advance(length, times[times.size() - 1] - times[i - 1], team);
    if (integrator.stiff() && std::isnan(result.stiff_at)) result.stiff_at = times[i - 1];
    if (!arrived) {
      result.ended_at = times[i - 1] + integrator.elapsed();
      break;
    }
    std::copy_n(integrator.state().begin(), d, result.states.begin() + i * d);
  }
  return result;
}

}  // namespace fewfit::ode
