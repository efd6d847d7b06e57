// A stretch of a series with its inputs, and the averaging that the searches share.
#pragma once

#include <algorithm>
#include <array>
#include <cmath>
#include <vector>

#include "fewfit/forecast.hpp"

namespace fewfit::forecast {

struct Stretch {
  Span<double> y;
  MatrixView<double> x;

  Index size() const { return y.size(); }
  bool has(Index t) const { return !std::isnan(y[t]); }
  Index present() const {
    return std::count_if(y.begin(), y.end(), [](double value) { return !std::isnan(value); });
  }

  Stretch part(Index first, Index count) const {
    const double* inputs = x.cols > 0 ? x.data + first * x.row_stride : nullptr;
    return {{y.data() + first, count}, {inputs, count, x.cols, x.row_stride, x.col_stride}};
  }

  // The shortest end that holds so many values.
  Stretch last(Index values) const {
    Index first = size();
    while (first > 0 && values > 0) values -= has(--first);
    return part(first, size() - first);
  }

  // The mean logarithm of the transform's slope, which makes errors under different powers alike.
  double log_slope(double power) const {
    if (power == 1) return 0;
    double sum = 0;
    for (const double value : y) sum += std::isnan(value) ? 0 : std::log(value);
    return (power - 1) * sum / present() + (power > 0 ? std::log(power) : 0);
  }
};

// The least and the greatest value, apart from gaps.
inline std::array<double, 2> range_of(Span<double> values) {
  double low = INFINITY, high = -INFINITY;
  for (const double value : values) {
    low = std::fmin(low, value);
    high = std::fmax(high, value);
  }
  return {low, high};
}

// A series seldom settles a setting, and the best-scoring one forecasts worse than a weighted mean.
template <std::size_t Count>
class Blend {
 public:
  using Settings = std::array<double, Count>;

  void add(double criterion, const Settings& settings) {
    if (std::isfinite(criterion)) points_.push_back({criterion, settings});
  }

  Settings mean(double temperature) const {
    const double least = best();
    Settings sums = {};
    double total = 1e-300;
    for (const Point& point : points_) {
      const double weight = std::exp((least - point.criterion) / temperature);
      total += weight;
      for (std::size_t i = 0; i < Count; ++i) sums[i] += weight * point.settings[i];
    }
    for (double& sum : sums) sum /= total;
    return sums;
  }

  double best() const {
    double least = INFINITY;
    for (const Point& point : points_) least = std::min(least, point.criterion);
    return least;
  }

 private:
  struct Point {
    double criterion;
    Settings settings;
  };
  std::vector<Point> points_;
};

// The equations before a stretch's first row, without lags.
struct Start {
  Model model;
  // The number of coefficients that the fit has in effect used.
  double spent = 0;
};

}  // namespace fewfit::forecast
