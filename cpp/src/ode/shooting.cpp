#include "ode/shooting.hpp"

#include <algorithm>
#include <optional>

#include "kernels/gram.hpp"
#include "ode/terms.hpp"
#include "support/isa.hpp"

namespace fewfit::ode {
namespace {

// A run's own noise is believed once it has more than so many measurements to show for it.
constexpr double kPooledValues = 4;
constexpr double kLeastDamping = 1e-10;
// Moving the path changes the linearised loss by about this much, whatever the parameters do.
constexpr double kSlack = 1;

// The noise of one linearisation, at its likelihood's peak.
class NoiseFit {
 public:
  NoiseFit(const Record& record, Smoother& smoother, double least_noise, double damping)
      : record_(record), smoother_(smoother), least_noise_(least_noise), damping_(damping) {}

  struct Trial {
    Noise noise;
    NormalEquations equations;
    std::vector<double> change;  // the Gauss–Newton step
    double overhead = 0;         // the deviance, less the loss
    double deviance = INFINITY;  // after the step
  };

  // Leaves the smoother set to the result.
  Trial run(Noise noise, int passes) {
    Trial best = measure(std::move(noise));
    const Index states = best.noise.disturbance.size();
    std::vector<double> pace(states, 0.0);
    for (int pass = 0; pass < passes && std::isfinite(best.deviance); ++pass) {
      const Smoothed sums = smoother_.smooth(best.change);
      Noise next = best.noise;
      update_measurement(sums, next);
      Noise calm = next;
      for (Index j = states - record_.measured; j < states; ++j) {
        update_disturbance(sums.disturbance[j], next.disturbance[j], pace[j]);
        const auto [found, expected] = sums.disturbance[j];
        const bool is_fading = found < 0.8 * expected || next.disturbance[j] * expected < 5;
        calm.disturbance[j] = is_fading || calm.disturbance[j] == 0 ? 0 : next.disturbance[j];
      }
      Trial trial;
      if (calm.disturbance != next.disturbance) trial = measure(calm);
      if (Trial moved = measure(next); moved.deviance <= trial.deviance) {
        trial = std::move(moved);
      } else {
        smoother_.set_noise(trial.noise);
      }
      const double gain = best.deviance - trial.deviance;
      if (gain > 0) {
        best = std::move(trial);
      } else {
        smoother_.set_noise(best.noise);
      }
      const bool hurried =
          std::any_of(pace.begin(), pace.end(), [](double p) { return std::abs(p) > 1; });
      if (gain < 0.1 && (gain >= 0 || !hurried)) break;
      if (gain < 0) pace.assign(states, 0.0);
    }
    return best;
  }

 private:
  Trial measure(Noise noise) {
    smoother_.set_noise(noise);
    Trial trial{std::move(noise), smoother_.equations(), {}, smoother_.log_determinant()};
    for (const double variance : trial.noise.disturbance) {
      trial.overhead += variance > 0 ? record_.constant_price : 0;
    }
    const auto& kernel = active<kernels::GramKernels>();
    const Index size = trial.equations.descent.size();
    std::vector<double> factor = trial.equations.gram;
    for (Index i = 0; i < size; ++i) {
      double& diagonal = factor[i * size + i];
      diagonal = diagonal > 0 ? diagonal * (1 + damping_) : 1;
    }
    trial.change.assign(size, 0.0);
    double left = trial.equations.loss;
    if (size > 0 && kernel.cholesky(factor.data(), size)) {
      trial.change = trial.equations.descent;
      kernel.cholesky_solve(factor.data(), size, trial.change.data());
      for (Index i = 0; i < size; ++i) left -= trial.change[i] * trial.equations.descent[i];
    }
    if (std::isfinite(left + trial.overhead)) trial.deviance = trial.overhead + std::max(left, 0.0);
    return trial;
  }

  // MacKay's (1992) fixed point: each variance becomes its squares over its degrees of freedom.
  void update_measurement(const Smoothed& sums, Noise& noise) const {
    const Index m = record_.measured;
    for (Index j = 0; j < m; ++j) {
      const auto squares = [&](Index at) {
        return std::pow(noise.measurement[at], 2) * sums.measurement[at].found;
      };
      const auto freedom = [&](Index at) {
        return noise.measurement[at] * sums.measurement[at].expected;
      };
      double all_squares = 0;
      double all_freedom = 1e-9;
      for (Index at = j; at < record_.runs * m; at += m) {
        all_squares += squares(at);
        all_freedom += freedom(at);
      }
      for (Index at = j; at < record_.runs * m; at += m) {
        const double own = (squares(at) + kPooledValues * all_squares / all_freedom) /
                           (freedom(at) + kPooledValues);
        noise.measurement[at] = std::max(own, std::pow(least_noise_ * record_.spread[j], 2));
      }
    }
  }

  // The same, at a pace that grows for as long as the variance keeps moving one way.
  static void update_disturbance(Balance sums, double& variance, double& pace) {
    if (!(sums.expected > 0 && sums.found >= 0)) return;
    const double ratio = std::max(sums.found / sums.expected, 1e-3);
    if (variance == 0) {
      variance = ratio > 3 ? ratio / sums.expected : 0;
      return;
    }
    const double way = ratio > 1 ? 1 : -1;
    pace = pace * way > 0 ? way * std::min(1.7 * std::abs(pace), 8.0) : way;
    variance *= std::clamp(std::pow(ratio, std::abs(pace)), 1e-3, 1e4);
  }

  const Record& record_;
  Smoother& smoother_;
  double least_noise_;
  double damping_;
};

}  // namespace

bool Estimate::disturbed() const {
  return *std::max_element(noise.disturbance.begin(), noise.disturbance.end()) > 0;
}

void refine(const Record& record, const formula::Evaluator& rates, Estimate& estimate,
            const Refinement& refinement, Team& team) {
  Smoother current(record, rates, estimate.parameters, estimate.path, team);
  estimate.deviance = INFINITY;
  estimate.converged = false;
  Estimate latest = estimate;
  double damping = kLeastDamping;
  // Between measurements a poor model's path may run away, and its steps overflow.
  const Index d = rates.outputs();
  const auto ranges = ranges_of(row_major(estimate.path.data(), record.nodes(), d));
  const auto bounded = [&](std::vector<double> path) {
    for (Index j = 0; j < d; ++j) {
      const double margin =
          0.5 * (ranges[j].high - ranges[j].low + std::sqrt(estimate.noise.start[j]));
      for (std::size_t at = j; at < path.size(); at += d) {
        path[at] = std::clamp(path[at], ranges[j].low - margin, ranges[j].high + margin);
      }
    }
    return path;
  };
  for (int round = 0; round < refinement.rounds; ++round) {
    NoiseFit::Trial here = NoiseFit(record, current, refinement.least_noise, damping)
                               .run(latest.noise, round == 0 ? 3 : 6);
    if (!std::isfinite(here.deviance)) return;
    const double before = latest.deviance;
    latest.noise = here.noise;
    latest.deviance = here.overhead + here.equations.loss;
    const double promise = latest.deviance - here.deviance;
    latest.converged = promise < 0.05 && std::abs(before - latest.deviance) < 0.1;
    // The first linearisation is on another model's path, and may flatter this one.
    if (round > 0 && (round == 1 || latest.deviance < estimate.deviance + kSlack)) {
      latest.path = current.path();
      latest.gram = here.equations.gram;
      estimate = latest;
    }
    if (latest.converged) return;
    const double hope = 3 * (promise + std::max(0.0, before - latest.deviance)) + 5;
    if (round > 1 && latest.deviance - hope > refinement.goal) return;

    std::optional<Smoother> next;
    const std::vector<double> origin = latest.parameters;
    const auto loss_at = [&](const std::vector<double>& parameters) {
      std::vector<double> change = parameters;
      for (std::size_t p = 0; p < change.size(); ++p) change[p] -= origin[p];
      next.emplace(record, rates, parameters, bounded(current.smooth(change).path), team);
      next->set_noise(latest.noise);
      return next->equations().loss - kSlack;
    };
    if (!origin.empty()) {
      const DescentProblem problem{
          [&](const std::vector<double>& /*at*/) { return here.equations; }, loss_at, {}};
      damping = levenberg_marquardt(problem, {1, 1e-4, damping}, latest.parameters).damping;
      damping = std::clamp(damping, kLeastDamping, 1.0);
    }
    if (!next || latest.parameters == origin) {
      next.emplace(record, rates, origin,
                   bounded(current.smooth(std::vector<double>(origin.size())).path), team);
    }
    current = std::move(*next);
  }
}

}  // namespace fewfit::ode
