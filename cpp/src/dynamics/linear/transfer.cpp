#include "dynamics/linear/transfer.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "dynamics/stepper.hpp"
#include "support/aligned.hpp"

namespace fewfit::dynamics::linear {
namespace {

// A longer stretch is cut up, so that its derivatives stay in the cache.
constexpr Index kLongestSegment = 10240;

// False if no output is measured.
bool interpolate(Segment& segment) {
  Signal& y = segment.y;
  Index known = -1;
  for (Index t = 0; t < static_cast<Index>(y.size()); ++t) {
    if (std::isnan(y[t])) {
      segment.missing.push_back(t);
      continue;
    }
    for (Index gap = known + 1; gap < t; ++gap) {
      y[gap] = known < 0 ? y[t] : y[known] + (y[t] - y[known]) * (gap - known) / (t - known);
    }
    known = t;
  }
  if (known >= 0) std::fill(y.begin() + known, y.end(), y[known]);
  return known >= 0;
}

double variation(const Segment& segment) {
  const Signal& y = segment.y;
  const double sum = std::accumulate(y.begin(), y.end(), 0.0);
  return std::inner_product(y.begin(), y.end(), y.begin(), 0.0) - sum * sum / y.size();
}

}  // namespace

Index Transfer::plant_parameters() const {
  Index count = degree(a) - integrates + 1;
  for (const Numerator& numerator : b) count += numerator.count();
  return count;
}

Index Transfer::longest_lag() const {
  Index longest = degree(a);
  for (const Numerator& numerator : b) {
    if (numerator.count() > 0) longest = std::max(longest, numerator.delay + numerator.count() - 1);
  }
  return longest;
}

Scaling::Scaling(MatrixView<double> signals) {
  for (Index j = 0; j < signals.cols; ++j) {
    double count = 0, mean = 0, squares = 0;
    for (Index t = 0; t < signals.rows; ++t) {
      if (std::isnan(signals(t, j))) continue;
      const double change = signals(t, j) - mean;
      mean += change / ++count;
      squares += change * (signals(t, j) - mean);
    }
    centres.push_back(mean);
    spreads.push_back(squares > 0 ? std::sqrt(squares / count) : 1);
  }
}

Record record_of(MatrixView<double> signals, Index outputs, Index output, const Scaling& scaling,
                 Index reach, Index most_rows) {
  std::vector<std::pair<double, Segment>> parts;
  for (const auto [start, end] : stretches(signals, outputs)) {
    const Index rows = end - start - reach;
    if (rows <= 0) continue;
    const Index length = divide_up(rows, divide_up(rows, kLongestSegment));
    for (Index first = start; first + reach < end; first += length) {
      const auto standardised = [&, last = std::min(end, first + reach + length)](Index j) {
        Signal values(last - first);
        for (Index t = first; t < last; ++t) {
          values[t - first] = (signals(t, j) - scaling.centres[j]) / scaling.spreads[j];
        }
        return values;
      };
      Segment segment{standardised(output), {}, {}};
      if (!interpolate(segment)) continue;
      for (Index j = outputs; j < signals.cols; ++j) segment.u.push_back(standardised(j));
      const double moves = variation(segment);
      parts.emplace_back(moves, std::move(segment));
    }
  }
  std::stable_sort(parts.begin(), parts.end(),
                   [](const auto& a, const auto& b) { return a.first > b.first; });
  Record record{{}, reach, 0};
  for (auto& [moves, segment] : parts) {
    if (record.count >= most_rows) break;
    std::vector<Index>& missing = segment.missing;
    missing.erase(missing.begin(), std::lower_bound(missing.begin(), missing.end(), reach));
    record.count += segment.y.size() - reach - missing.size();
    record.segments.push_back(std::move(segment));
  }
  std::stable_sort(record.segments.begin(), record.segments.end(),
                   [](const Segment& a, const Segment& b) { return a.y.size() > b.y.size(); });
  return record;
}

}  // namespace fewfit::dynamics::linear
