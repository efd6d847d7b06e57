// What a fit's residuals say about the record itself, and the final fit.
#include <algorithm>
#include <cmath>

#include "ode/shooting.hpp"
#include "ode/splines.hpp"
#include "ode/terms.hpp"
#include "support/covariance.hpp"

namespace fewfit::ode {
namespace {

// One step's error, as a share of the noise, that leaves no mark on the constants.
constexpr double kStepError = 0.01;
constexpr double kOutlierDeviations = 6;

double usual_variance(const Record& record, const Noise& noise, Index state) {
  double sum = 0;
  for (Index r = 0; r < record.runs; ++r) sum += noise.measurement[r * record.measured + state];
  return sum / record.runs;
}

// Compares each step with two of half its length (Richardson).
bool shorten_steps(Record& record, const formula::Evaluator& rates, Estimate& estimate,
                   Team& team) {
  const Index d = rates.outputs();
  const Index m = record.measured;
  const Steps whole(record, rates, estimate.parameters, estimate.path, team);
  const Record halved = record.subdivided(std::vector<Index>(record.nodes(), 2));
  std::vector<double> path = record.interpolated(estimate.path, halved);
  const Steps first(halved, rates, estimate.parameters, path, team);
  for (Index i = 0, half = 0; i < record.nodes(); half += record.step(i++) > 0 ? 2 : 1) {
    for (Index j = 0; j < d && record.followed(i) > 0; ++j)
      path[(half + 1) * d + j] += first.defects[half * d + j];
  }
  const Steps second(halved, rates, estimate.parameters, path, team);

  std::vector<Index> pieces(record.nodes(), 1);
  Index added = 0;
  for (Index i = 0, half = 0; i < record.nodes(); half += record.step(i++) > 0 ? 2 : 1) {
    double worst = 0;
    for (Index j = 0; j < d && record.followed(i) > 0; ++j) {
      const double error = std::abs(second.defects[(half + 1) * d + j] - whole.defects[i * d + j]);
      const double noise = std::sqrt(estimate.noise.measurement[record.run[i] * m + j % m]);
      worst = std::max(worst, error * (j < m ? 1 : record.usual_step) / (kStepError * noise));
    }
    if (worst > 1) pieces[i] = std::ceil(std::min(1.5 * std::pow(worst, 0.25), 4.0));
    added += pieces[i] - 1;
  }
  const Index samples =
      std::count_if(record.row.begin(), record.row.end(), [](Index row) { return row >= 0; });
  if (added == 0 || record.nodes() + added > 6 * samples + 3000) return false;
  Record finer = record.subdivided(pieces);
  estimate.path = record.interpolated(estimate.path, finer);
  record = std::move(finer);
  return true;
}

// Tries variances in proportion to level² + floor², for a few floors.
bool grow_noise_with_level(Record& record, Estimate& estimate, const Smoothed& smoothed) {
  const Index m = record.measured;
  const Index d = smoothed.path.size() / record.nodes();
  bool changed = false;
  for (Index j = 0; j < m; ++j) {
    std::vector<Index> seen;
    for (Index i = 0; i < record.nodes(); ++i) {
      if (!std::isnan(record.values[i * m + j])) seen.push_back(i);
    }
    const auto shape = [&](Index i, double floor) {
      return floor * floor + std::pow(smoothed.path[i * d + j] / record.spread[j], 2);
    };
    // The variance of each run, under the new shape, and the gain in deviance.
    const auto fitted = [&](double floor, std::vector<double>& factors) {
      std::vector<double> counts(record.runs, 0.0), before(record.runs, 0.0);
      factors.assign(record.runs, 0.0);
      double gain = 0;
      for (const Index i : seen) {
        const double ratio = shape(i, floor) / record.variances[i * m + j];
        const double square = std::min(std::pow(smoothed.surprises[i * m + j], 2), 25.0) + 1e-4;
        counts[record.run[i]] += 1;
        before[record.run[i]] += square;
        factors[record.run[i]] += square / ratio;
        gain -= std::log(ratio);
      }
      for (Index r = 0; r < record.runs; ++r) {
        factors[r] = counts[r] > 0 ? factors[r] / before[r] : 1;
        gain -= counts[r] * std::log(factors[r]);
      }
      return gain;
    };
    std::vector<double> factors;
    double best_gain = 15 + 0.05 * seen.size();
    double best_floor = 0;
    for (const double floor : {0.03, 0.1, 0.3, 1.0}) {
      if (const double gain = fitted(floor, factors); gain > best_gain) {
        best_gain = gain;
        best_floor = floor;
      }
    }
    if (best_floor == 0) continue;
    fitted(best_floor, factors);
    double mean = 0;
    for (const Index i : seen) mean += shape(i, best_floor) / seen.size();
    for (const Index i : seen) record.variances[i * m + j] = shape(i, best_floor) / mean;
    for (Index r = 0; r < record.runs; ++r)
      estimate.noise.measurement[r * m + j] *= factors[r] * mean;
    changed = true;
  }
  return changed;
}

// An outlier stands alone. Neighbours that are surprising too show a feature that the model lacks.
bool set_outliers_aside(Record& record, const Smoothed& smoothed) {
  const Index m = record.measured;
  const std::size_t before = record.outliers.size();
  for (Index j = 0; j < m; ++j) {
    std::vector<Index> seen;
    for (Index i = 0; i < record.nodes(); ++i) {
      if (!std::isnan(record.values[i * m + j])) seen.push_back(i);
    }
    const Index count = seen.size();
    const auto surprise = [&](Index k) {
      return k < 0 || k >= count ? 0 : smoothed.surprises[seen[k] * m + j];
    };
    for (Index k = 0; k < count; ++k) {
      const double own = surprise(k);
      const bool is_alone =
          std::abs(own) > std::max(std::abs(surprise(k - 1)), std::abs(surprise(k + 1))) &&
          std::max(surprise(k - 1) / own, surprise(k + 1) / own) < 0.4;
      if (std::abs(own) < kOutlierDeviations || !is_alone) continue;
      if (record.outliers.size() >= 0.03 * record.observations()) break;
      record.outliers.push_back({record.run[seen[k]], record.row[seen[k]], j});
      record.values[seen[k] * m + j] = NAN;
    }
  }
  return record.outliers.size() > before;
}

}  // namespace

bool review(Record& record, const formula::Evaluator& rates, Estimate& estimate, Team& team) {
  if (!std::isfinite(estimate.deviance)) return false;
  if (shorten_steps(record, rates, estimate, team)) return true;
  Smoother smoother(record, rates, estimate.parameters, estimate.path, team);
  smoother.set_noise(estimate.noise);
  const Smoothed smoothed = smoother.smooth(std::vector<double>(estimate.parameters.size()));
  return grow_noise_with_level(record, estimate, smoothed) || set_outliers_aside(record, smoothed);
}

double free_run_error(const Record& record, const System& system, const std::vector<double>& path,
                      Team& team) {
  constexpr Index kSamplesInStretch = 200;
  const Index d = system.rates.outputs.size();
  const Index m = record.measured;
  SimulationOptions options{1e-5, {}};
  for (Index j = 0; j < d; ++j)
    options.floors.push_back(1e-3 * record.spread[j % m] / (j < m ? 1 : record.usual_step));
  double squares = 0;
  for (Index first = 0, last = 0; first < record.nodes(); first = ++last) {
    for (Index samples = 0; samples < kSamplesInStretch && record.followed(last) > 0; ++last)
      samples += record.row[last] >= 0 ? 1 : 0;
    const Index rows = last - first + 1;
    const auto inputs = row_major(record.drive.data() + first * record.inputs, rows, record.inputs);
    const Trajectory run = simulate(system, {&record.times[first], rows}, {&path[first * d], d},
                                    inputs, options, polling(team));
    if (!std::isnan(run.ended_at)) return INFINITY;
    for (Index i = 0; i < rows; ++i) {
      for (Index j = 0; j < m; ++j) {
        const double error =
            (run.states[i * d + j] - record.values[(first + i) * m + j]) / record.spread[j];
        squares += std::isnan(error) ? 0 : error * error;
      }
    }
  }
  return squares / record.observations();
}

Fit conclude(Record record, const formula::Formula& rates, Estimate estimate, Team& team) {
  const formula::Evaluator evaluator(guarded(rates));
  const Refinement thorough{60, 1e-5};
  for (int round = 0; round < 5; ++round) {
    Record reviewed = record;
    Estimate trial = estimate;
    if (round > 0 && !review(reviewed, evaluator, trial, team)) break;
    refine(reviewed, evaluator, trial, thorough, team);
    if (!std::isfinite(trial.deviance)) break;
    record = std::move(reviewed);
    estimate = std::move(trial);
  }
  const Index d = evaluator.outputs();
  const Index m = record.measured;
  const Index size = estimate.parameters.size();
  const GramInverse inverse = invert_gram(estimate.gram, size, 1e-12);
  // The noise was measured after the parameters had taken their share of it.
  const double free = record.observations() - record.runs * d;
  const double dispersion = free > size ? free / (free - size) : NAN;
  Fit result{{rates, estimate.parameters, record.holds},
             inverse.covariance(dispersion),
             inverse.confounded,
             estimate.converged,
             {},
             ranges_of(row_major(estimate.path.data(), record.nodes(), d)),
             {},
             {},
             record.outliers,
             {}};
  for (Index i = 0; i < record.nodes(); ++i) {
    if (record.starts_run(i))
      result.starts.insert(result.starts.end(), estimate.path.begin() + i * d,
                           estimate.path.begin() + (i + 1) * d);
  }
  for (Index j = 0; j < m; ++j) {
    result.noise.push_back(std::sqrt(usual_variance(record, estimate.noise, j)));
    result.disturbance.push_back(std::sqrt(estimate.noise.disturbance[d - m + j]));
  }
  return result;
}

}  // namespace fewfit::ode
