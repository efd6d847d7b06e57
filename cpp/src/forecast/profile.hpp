// The classical decomposition: a moving mean, and the mean at each place of a cycle. NaN is a gap.
#pragma once

#include <vector>

#include "fewfit/common.hpp"

namespace fewfit::forecast {

// How a cycle's means are rid of noise: two moving means of 2·reach + 1 places, then a factor.
struct Smoother {
  Index reach = 0;
  double factor = 1;
};

// The values less their centred mean over `width` steps, which goes on as a line at the ends.
std::vector<double> detrended(const std::vector<double>& values, Index width);

// The smoother of least expected error, by Stein's estimate from how the cycles differ.
Smoother choose_smoother(const std::vector<double>& values, Index period);

// Subtracts the smoothed mean of each place from the values, and returns those means.
std::vector<double> take_profile(std::vector<double>& values, Index period, Smoother smoother = {});

// Of the values from `first`, up to `count` of them. NaN if all are gaps.
double mean_of(const std::vector<double>& values, Index first, Index count);

}  // namespace fewfit::forecast
