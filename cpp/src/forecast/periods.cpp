#include "forecast/periods.hpp"

#include "forecast/tuning.hpp"

namespace fewfit::forecast {
namespace {

constexpr std::array<Index, 5> kCustomaryPeriods = {4, 7, 12, 24, 52};
constexpr Index kWeek = 7;
constexpr double kYear = 365.25;

class Changes {
 public:
  explicit Changes(const Stretch& stretch) {
    for (Index t = 1; t < stretch.size(); ++t) {
      const double change = stretch.y[t] - stretch.y[t - 1];
      values_.push_back(std::isnan(change) ? 0 : change);
      known_.push_back(std::isnan(change) ? 0 : 1);
      count_ += known_.back();
    }
    remove(1);
    floor_ = 1e-12 * total_;
  }

  double count() const { return count_; }

  // By how much a mean for each place in the cycle lowers the criterion, before their price.
  double gain(Index period) const {
    if (total_ <= floor_) return 0;
    const auto [sums, sizes] = by_place(period);
    double explained = 0;
    for (Index j = 0; j < period; ++j) explained += sums[j] * sums[j] / std::max(sizes[j], 1.0);
    return -count_ * std::log(std::max(1 - explained / total_, 1e-12));
  }

  // By Schwarz's criterion.
  double net_gain(Index period) const { return gain(period) - (period - 1) * std::log(count_ + 1); }

  void remove(Index period) {
    const auto [sums, sizes] = by_place(period);
    total_ = 0;
    for (std::size_t t = 0; t < values_.size(); ++t) {
      values_[t] -= known_[t] * sums[t % period] / std::max(sizes[t % period], 1.0);
      total_ += values_[t] * values_[t];
    }
  }

 private:
  std::array<std::vector<double>, 2> by_place(Index period) const {
    std::vector<double> sums(period, 0.0), sizes(period, 0.0);
    const Index size = values_.size();
    for (Index first = 0; first < size; first += period) {
      for (Index j = 0; j < std::min(period, size - first); ++j) {
        sums[j] += values_[first + j];
        sizes[j] += known_[first + j];
      }
    }
    return {std::move(sums), std::move(sizes)};
  }

  std::vector<double> values_, known_;
  double count_ = 0, total_ = 0, floor_ = 0;
};

// 1 if no period pays for its means.
Index best_period(const Changes& changes) {
  const Index longest = std::min<Index>(changes.count() / 3, kTuning.longest_unmarked_period);
  Index found = 1;
  double best = 0;
  for (Index period = 2; period <= longest; ++period) {
    if (const double gain = changes.net_gain(period); gain > best) {
      best = gain;
      found = period;
    }
  }
  return found;
}

bool is_long(Index period) { return period > kTuning.longest_short_period; }

template <class Periods>
bool holds(const Periods& periods, Index period) {
  return std::find(periods.begin(), periods.end(), period) != periods.end();
}

// A series with no calendar may still count hours or days: a long cycle may be a day or a week.
void guess_calendar(Index found, Index rows, const Changes& changes, Candidates& candidates) {
  if (is_long(found)) {
    const bool is_week = found % kWeek == 0 && changes.net_gain(found / kWeek) > 0;
    if (is_week) candidates.long_periods.push_back(found / kWeek);
    if (!is_week && 2 * kWeek * found <= rows) candidates.long_periods.push_back(kWeek * found);
    return;
  }
  if (found == kWeek) candidates.wave_period = kYear;
  // A customary period needs less evidence to be tried than one picked from hundreds.
  for (const Index period : kCustomaryPeriods) {
    if (period == found || 2 * period > rows || changes.gain(period) < 2.0 * (period - 1)) continue;
    if (!is_long(period)) candidates.short_periods.push_back({period, 4});
  }
}

}  // namespace

Candidates candidate_periods(const Stretch& stretch, const Options& options) {
  Candidates candidates = {{}, {}, options.wave_period};
  std::vector<Index> marked;
  for (const Index period : options.periods) {
    if (period > 1 && 2 * period <= stretch.size()) marked.push_back(period);
  }
  const bool together = marked.size() > 1 || (!marked.empty() && is_long(marked[0]));
  if (together) candidates.long_periods = marked;
  if (options.fixed_cycles) {
    if (!together) candidates.short_periods = {{marked.empty() ? 1 : marked[0], 0}};
  } else {
    candidates.short_periods = {{1, 0}};
    if (!marked.empty() && !is_long(marked[0])) candidates.short_periods.push_back({marked[0], 0});
    Changes changes(stretch.last(20 * kTuning.longest_unmarked_period));
    std::vector<Index> shown;
    for (const Index period : marked) {
      if (changes.net_gain(period) <= 0) continue;
      shown.push_back(period);
      changes.remove(period);
    }
    const Index found = best_period(changes);
    // An unusual period pays for the search, or any cycle would pass.
    const double price =
        holds(kCustomaryPeriods, found) ? 0 : (found + 1) * std::log(stretch.size());
    if (found > 1 && !holds(marked, found)) {
      if (!is_long(found) && shown.empty()) {
        candidates.short_periods.push_back({found, price});
      } else if (shown.empty() || changes.net_gain(found) > price) {
        if (!together) candidates.long_periods = std::move(shown);
        candidates.long_periods.push_back(found);
      }
    }
    if (options.periods.empty() && options.wave_period == 0) {
      guess_calendar(found, stretch.size(), changes, candidates);
    }
  }
  std::sort(candidates.long_periods.begin(), candidates.long_periods.end());
  return candidates;
}

}  // namespace fewfit::forecast
