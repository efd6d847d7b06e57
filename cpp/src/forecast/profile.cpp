#include "forecast/profile.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

namespace fewfit::forecast {
namespace {

using Values = std::vector<double>;

// A profile has to beat what noise gives by so many of its standard deviations.
constexpr double kLeastDeviations = 3;

struct Places {
  Values means, counts;
};

Places by_place(const Values& values, Index period) {
  Places places = {Values(period, 0.0), Values(period, 0.0)};
  for (std::size_t t = 0; t < values.size(); ++t) {
    if (std::isnan(values[t])) continue;
    places.means[t % period] += values[t];
    places.counts[t % period] += 1;
  }
  for (Index j = 0; j < period; ++j) places.means[j] /= std::max(places.counts[j], 1.0);
  return places;
}

Values smoothed(Values cycle, Index reach) {
  const Index period = cycle.size();
  for (int pass = 0; pass < 2 && reach > 0; ++pass) {
    Values around(cycle.end() - reach, cycle.end());
    around.insert(around.end(), cycle.begin(), cycle.end());
    around.insert(around.end(), cycle.begin(), cycle.begin() + reach);
    double sum = std::accumulate(around.begin(), around.begin() + 2 * reach, 0.0);
    for (Index j = 0; j < period; ++j) {
      sum += around[j + 2 * reach];
      cycle[j] = sum / (2 * reach + 1);
      sum -= around[j];
    }
  }
  return cycle;
}

double dot(const Values& a, const Values& b) {
  return std::inner_product(a.begin(), a.end(), b.begin(), 0.0);
}

}  // namespace

double mean_of(const Values& values, Index first, Index count) {
  double sum = 0, present = 0;
  for (Index t = first; t < std::min<Index>(first + count, values.size()); ++t) {
    if (std::isnan(values[t])) continue;
    sum += values[t];
    present += 1;
  }
  return present > 0 ? sum / present : NAN;
}

Values detrended(const Values& values, Index width) {
  const Index size = values.size(), last = size - width;
  const double centre = mean_of(values, 0, size);
  Values sums(size + 1, 0.0), counts(size + 1, 0.0), result(size);
  for (Index t = 0; t < size; ++t) {
    sums[t + 1] = sums[t] + (std::isnan(values[t]) ? 0 : values[t] - centre);
    counts[t + 1] = counts[t] + !std::isnan(values[t]);
  }
  const auto mean_from = [&](Index first) {
    return (sums[first + width] - sums[first]) /
           std::max(counts[first + width] - counts[first], 1.0);
  };
  const double slope = last > 0 ? (mean_from(last) - mean_from(0)) / last : 0;
  for (Index t = 0; t < size; ++t) {
    const Index first = std::clamp(t - width / 2, Index{0}, last);
    result[t] = values[t] - centre - mean_from(first) - slope * (t - first - (width - 1) / 2.0);
  }
  return result;
}

Smoother choose_smoother(const Values& values, Index period) {
  const auto [means, counts] = by_place(values, period);
  const Index size = values.size();
  Smoother best = {0, 0};
  double most_gain = 0;
  Values noise(period);
  for (Index reach = 0; 10 * reach <= period; reach += 1 + reach / 2) {
    // The part of means·smoothed(means) that is due to noise, however that is correlated.
    double chance = 0;
    for (Index first = 0; first < size; first += period) {
      for (Index j = 0; j < period; ++j) {
        const bool is_known = first + j < size && !std::isnan(values[first + j]) && counts[j] > 1;
        noise[j] =
            is_known ? (values[first + j] - means[j]) / std::sqrt(counts[j] * (counts[j] - 1)) : 0;
      }
      chance += dot(noise, smoothed(noise, reach));
    }
    const Values smooth = smoothed(means, reach);
    const double signal = dot(means, smooth) - chance, factor = signal / dot(smooth, smooth);
    const double doubt = kLeastDeviations * std::sqrt(2.0 * (2 * reach + 1) / period) * chance;
    if (signal > doubt && signal * factor > most_gain) {
      most_gain = signal * factor;
      best = {reach, factor};
    }
  }
  return best;
}

Values take_profile(Values& values, Index period, Smoother smoother) {
  Values profile = smoothed(by_place(values, period).means, smoother.reach);
  for (double& value : profile) value *= smoother.factor;
  for (std::size_t t = 0; t < values.size(); ++t) values[t] -= profile[t % period];
  return profile;
}

}  // namespace fewfit::forecast
