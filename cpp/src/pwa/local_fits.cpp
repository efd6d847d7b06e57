#include "pwa/local_fits.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "fewfit/cluster.hpp"

namespace fewfit::pwa {
namespace {

constexpr Index kMostFeatures = 10;
constexpr Index kCentresPerCoefficient = 50;
constexpr Index kPoolPerCoefficient = 250;

Index neighbourhood(const Rows& rows) { return 3 * rows.width() + 3; }

Rows sample(const Rows& rows, Index count, Random& random) {
  return rows.subset(random.sample(rows.count, std::min(rows.count, count)));
}

void find_nearest(const std::vector<double>& distances, std::vector<Index>& nearest) {
  const Index size = nearest.size();
  for (Index i = 0; i < static_cast<Index>(distances.size()); ++i) {
    if (i >= size && distances[i] >= distances[nearest.back()]) continue;
    Index at = std::min(i, size - 1);
    for (; at > 0 && distances[nearest[at - 1]] > distances[i]; --at) nearest[at] = nearest[at - 1];
    nearest[at] = i;
  }
}

}  // namespace

bool LocalFits::suit(const Rows& rows) {
  return rows.features <= kMostFeatures && rows.count >= 4 * neighbourhood(rows);
}

LocalFits::LocalFits(const Rows& rows, Random& random)
    : centres_(sample(rows, kCentresPerCoefficient * rows.width(), random)) {
  const Rows pool = sample(rows, kPoolPerCoefficient * rows.width(), random);
  const Index width = rows.width(), stride = width + 1;
  std::vector<double> distances(pool.count), sums, equation(width), errors;
  std::vector<Index> nearest(neighbourhood(rows));
  Summer summer(pool);
  Ridge ridge(std::vector<double>(width, 0.0), 1e-4);
  for (Index centre = 0; centre < centres_.count; ++centre) {
    std::fill(distances.begin(), distances.end(), 0.0);
    for (Index j = 0; j < rows.features; ++j) {
      const double* values = pool.column(j);
      const double middle = centres_.column(j)[centre];
      for (Index i = 0; i < pool.count; ++i) distances[i] += std::pow(values[i] - middle, 2);
    }
    find_nearest(distances, nearest);
    sums.assign(rows.sums_size(), 0.0);
    summer.add(nearest.data(), nearest.size(), sums.data());
    ridge.solve(sums.data(), equation.data());
    const double weight = sums[rows.features * stride + rows.features];
    errors.push_back(squared_error(sums.data(), equation.data(), width) / weight);
    features_.insert(features_.end(), equation.begin(), equation.end());
    for (Index j = 0; j < rows.features; ++j) {
      features_.push_back(sums[j * stride + rows.features] / weight);
    }
  }
  // A neighbourhood across a border fits badly, and so counts little.
  std::vector<double> sorted = errors;
  std::nth_element(sorted.begin(), sorted.begin() + centres_.count / 2, sorted.end());
  const double usual = sorted[centres_.count / 2] + 1e-12;
  for (Index i = 0; i < centres_.count; ++i) {
    centres_.weights[i] = std::pow(2 * usual / (usual + errors[i]), 2);
  }
}

std::vector<Index> LocalFits::labels(Index modes, std::uint64_t seed) const {
  const Index count = centres_.count;
  const auto labels = cluster::kmeans(row_major(features_.data(), count, features_.size() / count),
                                      {centres_.weights.data(), count}, {modes, 3, seed}, {1, {}})
                          .labels;
  return {labels.begin(), labels.end()};
}

}  // namespace fewfit::pwa
