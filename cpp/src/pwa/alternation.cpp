#include "pwa/alternation.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

#include "kernels/modes.hpp"
#include "support/isa.hpp"

namespace fewfit::pwa {
namespace {

// At 1 the loss is a mixture's likelihood, which is content to share a row between modes that no
// border can separate. Higher, it comes closer to the error of the model with sharp borders.
constexpr double kTemperature = 2;
constexpr double kForbidden = 1e12;
constexpr Index kStride = kBlockRows + kMaxLanes;

// Adds the curvature that the rows between modes k and l give to their scores, with k < l.
void add_border(const double* sums, Index k, Index l, Index width, Index size, double* gram) {
  for (Index j = 0; j < width; ++j) {
    for (Index i = 0; i < width; ++i) {
      const double value = sums[std::min(i, j) * width + std::max(i, j)];
      gram[(k * width + j) * size + k * width + i] += value;
      gram[(l * width + j) * size + l * width + i] += value;
      gram[(k * width + j) * size + l * width + i] -= value;
    }
  }
}

}  // namespace

std::vector<std::vector<Index>> Candidate::members() const {
  std::vector<std::vector<Index>> rows(model.modes());
  for (std::size_t i = 0; i < labels.size(); ++i) rows[labels[i]].push_back(i);
  return rows;
}

Index Candidate::smallest_mode() const {
  std::vector<Index> counts(model.modes(), 0);
  for (const Index label : labels) ++counts[label];
  return *std::min_element(counts.begin(), counts.end());
}

Alternation::Alternation(const Rows& rows, std::vector<double> common, Team& team, double leeway)
    : rows_(rows), common_(std::move(common)), team_(team), leeway_(leeway) {
  const Index workers = rows.blocks() > 1 ? team.size() : 1;
  for (Index i = 0; i < workers; ++i) scratch_.push_back({Summer(rows), {}, {}, {}});
}

Index Alternation::block_size(Index block) const {
  return std::min(kBlockRows, rows_.count - block * kBlockRows);
}

double Alternation::evaluate(Index block, Scratch& scratch, const std::vector<double>& scores,
                             const Costs& costs) const {
  const auto& kernel = active<kernels::ModeKernels>();
  const Model& model = costs.candidate->model;
  const Index modes = model.modes(), width = rows_.width();
  const Index first = block * kBlockRows, count = block_size(block), length = padded(count);
  scratch.prior.resize(std::max<Index>(scratch.prior.size(), modes * kStride));
  scratch.posterior.resize(scratch.prior.size());
  scratch.modes.resize(kBlockRows);
  const double* x = rows_.column(0) + first;
  double* cost = scratch.posterior.data();
  kernel.combine({x, width, rows_.stride}, length, scores.data(), modes, scratch.prior.data(),
                 kStride);
  if (costs.labels != nullptr) {
    for (Index k = 0; k < modes; ++k) std::fill_n(cost + k * kStride, length, kForbidden);
    for (Index i = 0; i < count; ++i) cost[(*costs.labels)[first + i] * kStride + i] = 0;
    return 0;
  }
  std::vector<double> residuals(modes * (width + 1), -1.0);
  for (Index k = 0; k < modes; ++k) {
    std::copy_n(&model.equations[k * width], width, &residuals[k * (width + 1)]);
  }
  kernel.combine({x, width + 1, rows_.stride}, length, residuals.data(), modes, cost, kStride);
  return kernel.square({modes, length, kStride, &rows_.weights[first], scratch.prior.data(), cost},
                       0.5 / (kTemperature * costs.candidate->variance), scratch.modes.data());
}

double Alternation::share(Index block, Scratch& scratch, Index modes) const {
  return active<kernels::ModeKernels>().share({modes, padded(block_size(block)), kStride,
                                               &rows_.weights[block * kBlockRows],
                                               scratch.prior.data(), scratch.posterior.data()});
}

NormalEquations Alternation::linearise(const std::vector<double>& scores, const Costs& costs) {
  const Index modes = costs.candidate->model.modes(), width = rows_.width(), size = modes * width;
  // The loss, the descent, each border's sums, each mode's sums and the squared error.
  const Index borders_at = 1 + size;
  const Index modes_at = borders_at + modes * (modes - 1) / 2 * width * width;
  const Index error_at = modes_at + modes * rows_.sums_size();
  const auto add_block = [&](Index block, int worker, double* out) {
    Scratch& scratch = scratch_[worker];
    const Index first = block * kBlockRows, count = block_size(block);
    out[error_at] = evaluate(block, scratch, scores, costs);
    out[0] = share(block, scratch, modes);
    double* border = out + borders_at;
    for (Index k = 0; k < modes; ++k) {
      const double* p = &scratch.prior[k * kStride];
      double* q = &scratch.posterior[k * kStride];
      for (Index l = k + 1; l < modes; ++l, border += width * width) {
        const double* other_p = &scratch.prior[l * kStride];
        const double* other_q = &scratch.posterior[l * kStride];
        // The loss's own curvature is this difference, but may be negative.
        const auto curvature = [=](Index i) {
          return std::abs(p[i] * other_p[i] - q[i] * other_q[i]);
        };
        scratch.summer.add_shared(first, count, width, curvature, border);
      }
      if (costs.labels == nullptr) {
        scratch.summer.add_shared(
            first, count, width + 1, [=](Index i) { return q[i]; },
            out + modes_at + k * rows_.sums_size());
      }
      for (Index i = 0; i < padded(count); ++i) q[i] = (q[i] - p[i]) * rows_.weights[first + i];
    }
    active<kernels::GramKernels>().f64.add_products({rows_.column(0) + first, width, rows_.stride},
                                                    {scratch.posterior.data(), modes, kStride},
                                                    padded(count), out + 1, width);
  };
  const std::vector<double> totals = team_.sum(rows_.blocks(), error_at + 1, add_block);

  shared_sums_.assign(totals.begin() + modes_at, totals.end());
  NormalEquations equations{2 * totals[0],
                            {totals.begin() + 1, totals.begin() + borders_at},
                            std::vector<double>(size * size, 0.0)};
  const double* border = &totals[borders_at];
  for (Index k = 0; k < modes; ++k) {
    for (Index l = k + 1; l < modes; ++l, border += width * width) {
      add_border(border, k, l, width, size, equations.gram.data());
    }
  }
  return equations;
}

void Alternation::descend(Candidate& candidate, const std::vector<Index>* labels,
                          const Schedule& schedule) {
  const Costs costs{&candidate, labels};
  const Index modes = candidate.model.modes();
  DescentProblem problem;
  problem.linearise = [&](const std::vector<double>& scores) { return linearise(scores, costs); };
  problem.loss = [&](const std::vector<double>& scores) {
    return 2 * team_.sum(rows_.blocks(), 1, [&](Index block, int worker, double* out) {
      evaluate(block, scratch_[worker], scores, costs);
      *out = share(block, scratch_[worker], modes);
    })[0];
  };
  DescentOptions options;
  options.steps = 1;
  for (int step = 0; step < schedule.steps; ++step) {
    const double along = step / std::max(1.0, schedule.steps - 1.0);
    const double ridge =
        schedule.first_ridge * std::pow(schedule.last_ridge / schedule.first_ridge, along);
    problem.ridge.assign(candidate.model.scores.size(), ridge);
    for (Index k = 1; k <= modes; ++k) problem.ridge[k * rows_.width() - 1] *= 0.01;
    const double damping = levenberg_marquardt(problem, options, candidate.model.scores).damping;
    options.damping = std::min(damping, 1.0);
    if (labels != nullptr) continue;
    candidate.variance = std::max(shared_sums_.back() / rows_.count, kLeastVariance);
    candidate.shared_variance = fit_equations(candidate, shared_sums_.data());
  }
}

void Alternation::sum_by_label(Candidate& candidate) {
  const Index modes = candidate.model.modes(), size = rows_.sums_size();
  candidate.sums =
      team_.sum(rows_.blocks(), modes * size, [&](Index block, int worker, double* out) {
        const Index* labels = &candidate.labels[block * kBlockRows];
        for (Index k = 0; k < modes; ++k) {
          scratch_[worker].summer.add_shared(
              block * kBlockRows, block_size(block), rows_.width() + 1,
              [=](Index i) { return labels[i] == k; }, out + k * size);
        }
      });
}

double Alternation::fit_equations(Candidate& candidate, const double* sums) const {
  Ridge solver = ridge(candidate.variance);
  double error = 0;
  for (Index k = 0; k < candidate.model.modes(); ++k, sums += rows_.sums_size()) {
    double* equation = &candidate.model.equations[k * rows_.width()];
    solver.solve(sums, equation);
    error += squared_error(sums, equation, rows_.width());
  }
  return std::max(error / rows_.count, kLeastVariance);
}

void Alternation::fit_labelled(Candidate& candidate) const {
  // The ridge depends on the variance, and on exact data both fall to nothing in a few rounds.
  for (double before = INFINITY; candidate.variance < 0.5 * before;) {
    before = candidate.variance;
    candidate.variance = fit_equations(candidate, candidate.sums.data());
  }
}

Candidate Alternation::from_labels(const std::vector<Index>& labels, Index modes,
                                   const Schedule& schedule) {
  const std::vector<double> zeros(modes * rows_.width(), 0.0);
  Candidate candidate{{rows_.features, zeros, zeros}, 1, labels, {}};
  sum_by_label(candidate);
  fit_labelled(candidate);
  descend(candidate, &labels, schedule);
  return candidate;
}

void Alternation::refine(Candidate& candidate, const Schedule& schedule) {
  descend(candidate, nullptr, schedule);
  settle(candidate);
}

void Alternation::settle(Candidate& candidate) {
  candidate.labels.resize(rows_.count);
  team_.for_each(rows_.blocks(), [&](Index block, int worker) {
    evaluate(block, scratch_[worker], candidate.model.scores, {&candidate, nullptr});
    std::copy_n(scratch_[worker].modes.begin(), block_size(block),
                &candidate.labels[block * kBlockRows]);
  });
  sum_by_label(candidate);
  fit_labelled(candidate);
}

}  // namespace fewfit::pwa
