#include "gmdh/path/trends.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

#include "gmdh/refinement/sweep.hpp"
#include "kernels/gram.hpp"
#include "support/isa.hpp"

namespace fewfit::gmdh {
namespace {

// Keeps nearly collinear columns from getting large, opposite slopes.
constexpr double kRidge = 1e-3;

}  // namespace

Slopes::Slopes(Problem& problem, const Path& path) : inputs_(problem.scaling.inputs) {
  for (const Stage& stage : path.stages) {
    for (const Input& input : stage.network.inputs) places_[input.column] = 0;
  }
  Index count = 1;
  for (auto& [column, place] : places_)
    place = std::exchange(count, count + 1 + inputs_[column].compressed);
  // The log-odds rise four times as fast as an even chance does.
  const double unit = problem.objective.link() == Link::logit ? 4 : 1;
  const Index size = count + 1;
  const auto add_block = [&](const Block& block, int /*worker*/, double* sums) {
    AlignedVector<double> terms(size * block.stride);
    const double* roots = terms.data();
    const auto fill = [&](Index place, const auto& value) {
      double* to = &terms[place * block.stride];
      for (Index row = 0; row < block.rows; ++row) to[row] = roots[row] * value(row);
    };
    for (Index row = 0; row < block.rows; ++row) terms[row] = std::sqrt(block.weights()[row]);
    for (const auto& [column, place] : places_) {
      const double* values = block.column(column);
      fill(place, [&](Index row) { return values[row]; });
      if (inputs_[column].compressed)
        fill(place + 1, [&](Index row) { return std::sinh(values[row]); });
    }
    fill(count, [&](Index row) { return unit * block.y[row]; });
    active<kernels::GramKernels>().f64.add_lower({terms.data(), size, block.stride}, block.length,
                                                 sums, size);
  };
  const auto sums = sum_blocks(problem.rows.blocks(), size * size, problem.passes.team, add_block);
  for (Index j = 0; j < count; ++j) {
    gram_.insert(gram_.end(), &sums[j * size], &sums[j * size + count]);
    right_.push_back(sums[j * size + count]);
    if (j > 0) gram_[j * count + j] += kRidge * sums[0];
  }
}

double Slopes::far_slope(Index column, double curved, double straight) const {
  const Input& input = inputs_[column];
  const double far = std::max(-scaled(input, input.low), scaled(input, input.high));
  const double slope = straight + curved / std::cosh(far);
  const Index place = places_.at(column), count = right_.size();
  const auto covariance = [&](Index other) {
    return gram_[place * count + other] - gram_[place] * gram_[other] / gram_[0];
  };
  // Fitted to an effect that levels off, the two terms turn back against their overall direction.
  return slope * (curved * covariance(place) + straight * covariance(place + 1)) > 0 ? slope : 0;
}

void Slopes::set_trends(Network& network) const {
  Group kept = {0};
  std::vector<double> right = right_;
  for (const Input& input : network.inputs) {
    kept.push_back(places_.at(input.column));
    // Where the rows say little, as of two collinear columns, the network's own weight goes on.
    right[kept.back()] += kRidge * gram_[0] * input.weight;
    if (inputs_[input.column].compressed) kept.push_back(kept.back() + 1);
  }
  std::sort(kept.begin(), kept.end());
  std::vector<double> slopes = solve_part(gram_, right, kept);
  slopes.resize(kept.size(), 0.0);
  for (Input& input : network.inputs) {
    const Index i =
        std::lower_bound(kept.begin(), kept.end(), places_.at(input.column)) - kept.begin();
    input.trend = inputs_[input.column].compressed
                      ? far_slope(input.column, slopes[i], slopes[i + 1])
                      : slopes[i];
  }
}

}  // namespace fewfit::gmdh
