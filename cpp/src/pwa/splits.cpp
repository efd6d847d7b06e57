#include "pwa/splits.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "support/isa.hpp"
#include "support/linalg.hpp"

namespace fewfit::pwa {
namespace {

constexpr Index kBins = 12;
constexpr Index kMostAxes = 10;

struct Cut {
  double gain = -INFINITY;
  std::vector<double> direction;
  double threshold = 0;
};

double along(const Rows& rows, const std::vector<double>& direction, Index row) {
  double sum = 0;
  for (Index j = 0; j < rows.features; ++j) sum += direction[j] * rows.column(j)[row];
  return sum;
}

// The features that the residuals bend most along, and their direction of greatest curvature
// (Li's principal Hessian direction, 1992).
std::vector<std::vector<double>> directions(const Rows& rows, const double* equation) {
  const Index features = rows.features, length = padded(rows.count);
  AlignedVector<double> scaled(features * length, 0.0), weighted(features * length, 0.0);
  std::vector<double> residuals(rows.count), scales(features), promise(features, 0.0);
  for (Index i = 0; i < rows.count; ++i) residuals[i] = rows.column(rows.width())[i];
  for (Index j = 0; j < rows.width(); ++j) {
    for (Index i = 0; i < rows.count; ++i) residuals[i] -= equation[j] * rows.column(j)[i];
  }
  for (Index j = 0; j < features; ++j) {
    const double* x = rows.column(j);
    const double mean = std::accumulate(x, x + rows.count, 0.0) / rows.count;
    double squares = 0, cubic = 0;
    for (Index i = 0; i < rows.count; ++i) squares += std::pow(x[i] - mean, 2) / rows.count;
    scales[j] = squares > 1e-20 ? 1 / std::sqrt(squares) : 0;
    for (Index i = 0; i < rows.count; ++i) {
      const double z = scaled[j * length + i] = std::clamp((x[i] - mean) * scales[j], -3.0, 3.0);
      weighted[j * length + i] = z * residuals[i] * rows.weights[i];
      cubic += weighted[j * length + i] * z * z;
    }
    // A jump in the middle of a feature's range has no curvature, but shows in the cubic term.
    promise[j] = cubic * cubic / 3;
  }
  std::vector<double> curvature(features * features, 0.0);
  active<kernels::GramKernels>().f64.add_products({scaled.data(), features, length},
                                                  {weighted.data(), features, length}, length,
                                                  curvature.data(), features);
  for (Index i = 0; i < features * features; ++i)
    promise[i / features] += std::pow(curvature[i], 2);

  std::vector<Index> order(features);
  std::iota(order.begin(), order.end(), Index{0});
  std::stable_sort(order.begin(), order.end(),
                   [&](Index a, Index b) { return promise[a] > promise[b]; });
  std::vector<std::vector<double>> result;
  for (Index rank = 0; rank < std::min(features, kMostAxes); ++rank) {
    result.emplace_back(features, 0.0)[order[rank]] = 1;
  }
  if (features > 1) {
    const Eigenpairs pairs = symmetric_eigen(curvature.data(), features);
    const Index strongest = -pairs.values.front() > pairs.values.back() ? 0 : features - 1;
    for (Index j = 0; j < features; ++j) scales[j] *= pairs.vectors[strongest * features + j];
    result.push_back(scales);
  }
  return result;
}

// Tries a threshold at each of the quantiles along a direction.
Cut best_cut(const Rows& rows, const std::vector<double>& direction, Ridge ridge,
             Index least_rows) {
  std::vector<double> places(rows.count);
  for (Index i = 0; i < rows.count; ++i) places[i] = along(rows, direction, i);
  std::vector<double> sample(std::min(rows.count, 8 * kBins)), thresholds;
  for (std::size_t i = 0; i < sample.size(); ++i)
    sample[i] = places[i * rows.count / sample.size()];
  std::sort(sample.begin(), sample.end());
  for (Index bin = 1; bin < kBins; ++bin) thresholds.push_back(sample[bin * sample.size() / kBins]);
  std::vector<std::vector<Index>> bins(kBins);
  for (Index i = 0; i < rows.count; ++i) {
    Index bin = 0;
    for (const double threshold : thresholds) bin += places[i] > threshold;
    bins[bin].push_back(i);
  }

  const Index size = rows.sums_size();
  std::vector<double> below(kBins * size, 0.0), above(size), equation(rows.width());
  Summer summer(rows);
  for (Index bin = 0; bin < kBins; ++bin) {
    if (bin > 0) std::copy_n(&below[(bin - 1) * size], size, &below[bin * size]);
    summer.add(bins[bin].data(), bins[bin].size(), &below[bin * size]);
  }
  const double* whole = &below[(kBins - 1) * size];
  const double uncut = ridge.solve(whole, equation.data());
  Cut best{-INFINITY, direction};
  Index count = 0;
  for (Index bin = 0; bin + 1 < kBins; ++bin) {
    count += bins[bin].size();
    if (bins[bin].empty() || std::min(count, rows.count - count) < least_rows) continue;
    for (Index i = 0; i < size; ++i) above[i] = whole[i] - below[bin * size + i];
    const double gain = uncut - ridge.solve(&below[bin * size], equation.data()) -
                        ridge.solve(above.data(), equation.data());
    if (gain <= best.gain) continue;
    best.gain = gain;
    best.threshold = thresholds[bin];
  }
  return best;
}

}  // namespace

std::vector<Index> split_labels(const Rows& rows, const Candidate& candidate, const Ridge& ridge,
                                Index least_rows, Team& team) {
  const auto members = candidate.members();
  std::vector<Cut> cuts(members.size());
  const auto cut_mode = [&](Index k, int /*worker*/) {
    if (static_cast<Index>(members[k].size()) < 2 * least_rows) return;
    const Rows part = rows.subset(members[k]);
    for (const auto& direction : directions(part, &candidate.model.equations[k * rows.width()])) {
      const Cut cut = best_cut(part, direction, ridge, least_rows);
      if (cut.gain > cuts[k].gain) cuts[k] = cut;
      team.poll();
    }
  };
  if (rows.blocks() > 1) {
    team.for_each(cuts.size(), cut_mode);
  } else {
    for (std::size_t k = 0; k < cuts.size(); ++k) cut_mode(k, 0);
  }
  const auto best = std::max_element(cuts.begin(), cuts.end(),
                                     [](const Cut& a, const Cut& b) { return a.gain < b.gain; });
  if (std::isinf(best->gain)) return {};
  std::vector<Index> labels = candidate.labels;
  for (const Index row : members[best - cuts.begin()]) {
    if (along(rows, best->direction, row) > best->threshold) labels[row] = members.size();
  }
  return labels;
}

}  // namespace fewfit::pwa
