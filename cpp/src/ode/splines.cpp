#include "ode/splines.hpp"

#include <algorithm>
#include <cmath>

namespace fewfit::ode {
namespace {

Estimate fit_spline(const Record& one, int depth, Team& team) {
  formula::Formula rates = chain_of_rates(1, depth, 0);
  rates.outputs.push_back(rates.exact(0));
  Estimate spline;
  spline.path.assign(one.nodes() * depth, 0.0);
  double level =
      *std::find_if(one.values.begin(), one.values.end(), [](double v) { return !std::isnan(v); });
  double squares = 0;
  for (Index i = 0; i < one.nodes(); ++i) {
    if (!std::isnan(one.values[i])) {
      squares += one.starts_run(i) ? 0 : std::pow(one.values[i] - level, 2);
      level = one.values[i];
    }
    spline.path[i * depth] = level;
  }
  // From the rough side, as a fast wave is also a smooth line with much noise.
  const double variance =
      std::max(0.1 * squares / one.observations(), 1e-6 * one.spread[0] * one.spread[0]);
  spline.noise.measurement.assign(one.runs, variance);
  spline.noise.disturbance.assign(depth, 0.0);
  spline.noise.disturbance.back() = variance / std::pow(one.usual_step, 2 * depth - 1);
  for (int k = 0; k < depth; ++k) {
    spline.noise.start.push_back(std::pow(2 * one.spread[0] / std::pow(one.usual_step, k), 2));
  }
  refine(one, formula::Evaluator(rates), spline, {4}, team);
  return spline;
}

// A spline is no guide across such a gap, and a poor model would diverge in it. So the run starts
// anew after it, provided that there are measurements enough on both sides.
void mark_long_gaps(Record& record, const std::vector<Estimate>& splines, Index depth) {
  constexpr Index kLeastBeside = 8;
  const Index m = record.measured;
  std::vector<Index> seen;
  for (Index i = 0; i < record.nodes(); ++i) {
    const auto* values = &record.values[i * m];
    if (std::any_of(values, values + m, [](double v) { return !std::isnan(v); })) seen.push_back(i);
  }
  double pace = 0;
  for (Index j = 0; j < m; ++j) {
    double squares = 0;
    for (const Index i : seen)
      squares += std::pow(splines[j].path[i * depth + 1] / record.spread[j], 2);
    pace = std::max(pace, std::sqrt(squares / seen.size()));
  }
  for (Index k = kLeastBeside; k + kLeastBeside <= seen.size(); ++k) {
    if (record.run[seen[k - kLeastBeside]] != record.run[seen[k + kLeastBeside - 1]]) continue;
    const double gap = record.times[seen[k]] - record.times[seen[k - 1]];
    if (gap * pace < 2 || gap < 2 * record.usual_step) continue;
    std::fill(record.lost.begin() + seen[k - 1], record.lost.begin() + seen[k], true);
  }
}

}  // namespace

formula::Formula chain_of_rates(Index measured, int order, Index inputs) {
  formula::Formula rates{measured * order + inputs, 0, {}, {}};
  for (Index j = measured; j < measured * order; ++j) rates.outputs.push_back(rates.input(j));
  return rates;
}

Splines fit_splines(Record& record, int order, Team& team) {
  const Index m = record.measured;
  const Index d = m * order;
  const Index depth = order + 1;
  std::vector<Estimate> splines(m);
  team.for_each(
      m, [&](Index j, int /*worker*/) { splines[j] = fit_spline(record.only(j), depth, team); });

  mark_long_gaps(record, splines, depth);

  Splines result;
  Estimate& whole = result.estimate;
  Slopes& table = result.slopes;
  whole.noise = {std::vector<double>(record.runs * m), std::vector<double>(d, 0.0),
                 std::vector<double>(d, 0.0)};
  table.slopes.resize(m);
  for (Index i = 0; i < record.nodes(); ++i) {
    for (Index k = 0; k < d; ++k) {
      const double value = splines[k % m].path[i * depth + k / m];
      whole.path.push_back(value);
      whole.noise.start[k] += 4 * value * value / record.nodes();
    }
    for (Index j = 0; j < m; ++j) {
      whole.noise.disturbance[d - m + j] +=
          std::pow(splines[j].path[i * depth + order], 2) * record.usual_step / record.nodes();
    }
    if (record.row[i] < 0 || (record.lost[i] && record.lost[i - 1])) continue;
    table.points.insert(table.points.end(), whole.path.end() - d, whole.path.end());
    for (Index j = 0; j < record.inputs; ++j) table.points.push_back(record.input(i, j, 0));
    for (Index j = 0; j < m; ++j) table.slopes[j].push_back(splines[j].path[i * depth + order]);
    // A spline's slope is least certain at its ends.
    table.weights.push_back(record.starts_run(i) || record.step(i) == 0 ? 0.1 : 1);
    ++table.rows;
  }
  for (Index j = 0; j < m; ++j) {
    whole.noise.start[j] = std::pow(2 * record.spread[j], 2);
    if (order == 2)
      whole.noise.start[m + j] += 1e-6 * whole.noise.start[j] / std::pow(record.usual_step, 2);
    for (Index r = 0; r < record.runs; ++r)
      whole.noise.measurement[r * m + j] = splines[j].noise.measurement[r];
  }
  return result;
}

}  // namespace fewfit::ode
