// Dynamic programming over the sorted values, within bounds on each cut that usually leave it
// almost nothing to do.
#include "sensitivity/intervals.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <utility>

#include "support/aligned.hpp"
#include "support/sort.hpp"

namespace fewfit::sensitivity {
namespace {

constexpr Index kPartSize = 1 << 13;

}  // namespace

// For each place of one cut from `first` on: the most that the groups before it can gain, and the
// cut before it that gains that.
struct Line::Layer {
  Index first;
  std::vector<double> gains;
  std::vector<std::int32_t> previous;
};

Line::Line(Span<double> values, Span<double> weights) : values_(values) {
  const auto weight_of = [&](Index row) { return weights.empty() ? 1 : weights[row]; };
  std::vector<std::uint64_t> order;
  std::vector<std::uint64_t> spare;
  order.reserve(values.size());
  for (Index row = 0; row < values.size(); ++row) {
    if (weight_of(row) > 0) order.push_back(row);
  }
  sort_by_value(values, order, spare);
  center_ = values[order[order.size() / 2] & kRowMask];
  distinct_.reserve(order.size());
  totals_.reserve(order.size() + 1);
  Totals totals = {};
  for (const auto item : order) {
    const double value = values[item & kRowMask] - center_;
    if (distinct_.empty() || value != distinct_.back()) {
      distinct_.push_back(value);
      totals_.push_back(totals);
    }
    const double weight = weight_of(item & kRowMask);
    totals = {totals.weight + weight, totals.sum + weight * value};
    rounding_.sum += weight * std::abs(value);
  }
  totals_.push_back(totals);
  const double relative = 0x1p-50 * std::sqrt(static_cast<double>(order.size()));
  rounding_ = {relative * totals.weight, relative * rounding_.sum};
}

// The groups' gains and their scatters add up to a constant.
double Line::gain(Index first, Index last) const {
  const double sum = totals_[last].sum - totals_[first].sum;
  return sum / std::max(totals_[last].weight - totals_[first].weight, rounding_.weight) * sum;
}

// A group's mean, moved up (side 1) or down (side −1) by as much as rounding may have moved it.
double Line::mean_bound(Index first, Index last, double side) const {
  const double weight = totals_[last].weight - totals_[first].weight;
  const double low = distinct_[first];
  const double high = distinct_[last - 1];
  if (weight <= 2 * rounding_.weight) return side > 0 ? high : low;
  const double mean = (totals_[last].sum - totals_[first].sum) / weight;
  const double error = 2 * (rounding_.sum + std::abs(mean) * rounding_.weight) / weight;
  return std::clamp(mean + side * error, low, high);
}

// Each optimal cut lies halfway between the means beside it, and means rise with the cuts. So
// Lloyd's steps from the lowest possible cuts never pass an optimum, nor those from the highest.
Line::Cuts Line::cut_bounds(Index groups, bool upper) const {
  const Index size = distinct_.size();
  const double side = upper ? 1 : -1;
  Cuts cuts(groups + 1, 0);
  for (Index c = 1; c < groups; ++c) cuts[c] = upper ? size - groups + c : c;
  cuts[groups] = size;
  // Every sweep gives valid bounds, so they end before they cost more than they can save.
  bool moved = true;
  for (Index sweep = 0; moved && sweep < size / 16; ++sweep) {
    moved = false;
    for (Index step = 1; step < groups; ++step) {
      const Index c = upper ? step : groups - step;
      const double middle =
          mean_bound(cuts[c - 1], cuts[c], side) / 2 + mean_bound(cuts[c], cuts[c + 1], side) / 2;
      const auto at = distinct_.begin();
      const Index next = upper ? std::upper_bound(at + cuts[c - 1] + 1, at + cuts[c], middle) - at
                               : std::lower_bound(at + cuts[c], at + cuts[c + 1] - 1, middle) - at;
      moved |= std::exchange(cuts[c], next) != next;
    }
  }
  return cuts;
}

// The best of the cuts from `low` to `high` to come before `cut`.
Index Line::choose(const Layer& before, Layer& layer, Index cut, Index low, Index high) const {
  double most = -std::numeric_limits<double>::infinity();
  Index best = low;
  for (Index start = low; start <= std::min(high, cut - 1); ++start) {
    const double gained = before.gains[start - before.first] + gain(start, cut);
    best = gained > most ? start : best;
    most = std::max(most, gained);
  }
  layer.gains[cut - layer.first] = most;
  layer.previous[cut - layer.first] = best;
  return best;
}

// The best cut before another never falls as that one rises, so the middle bounds both halves.
void Line::fill(const Layer& before, Layer& layer, Index first, Index last, Index low,
                Index high) const {
  while (first < last) {
    const Index middle = (first + last) / 2;
    const Index best = choose(before, layer, middle, low, high);
    if (first < middle) fill(before, layer, first, middle, low, best);
    first = middle + 1;
    low = best;
  }
}

Line::Cuts Line::best_cuts(Index groups, Team& team) const {
  const Cuts lowest = cut_bounds(groups, false);
  const Cuts highest = cut_bounds(groups, true);
  std::vector<Layer> layers = {{0, {0.0}, {}}};
  layers.reserve(groups + 1);
  for (Index c = 1; c <= groups; ++c) {
    const Index first = lowest[c];
    const Index count = highest[c] - first + 1;
    Layer& layer = layers.emplace_back(
        Layer{first, std::vector<double>(count), std::vector<std::int32_t>(count)});
    Layer& before = layers[c - 1];
    // Halving by whole parts first bounds each part, so that threads can share them.
    const Index parts = divide_up(count, kPartSize);
    Cuts bounds(parts + 1, highest[c - 1]);
    bounds[0] = lowest[c - 1];
    for (Index stride = Index{1} << 20; stride > 0; stride /= 2) {
      for (Index part = stride; part < parts; part += 2 * stride) {
        bounds[part] = choose(before, layer, first + part * kPartSize, bounds[part - stride],
                              bounds[std::min(part + stride, parts)]);
      }
    }
    team.for_each(parts, [&](Index part, int /*worker*/) {
      fill(before, layer, first + part * kPartSize, first + std::min((part + 1) * kPartSize, count),
           bounds[part], bounds[part + 1]);
    });
    before.gains = std::vector<double>();
  }
  Cuts cuts = highest;
  for (Index c = groups; c > 0; --c) cuts[c - 1] = layers[c].previous[cuts[c] - layers[c].first];
  return cuts;
}

std::vector<std::int32_t> Line::best_groups(Index groups, Team& team) const {
  const Cuts cuts = best_cuts(std::min<Index>(groups, distinct_.size()), team);
  // Only values of no weight lie between groups, and they go to the nearer mean.
  std::vector<double> thresholds;
  for (Index c = 1; c + 1 < cuts.size(); ++c) {
    const double middle =
        mean_bound(cuts[c - 1], cuts[c], 0) / 2 + mean_bound(cuts[c], cuts[c + 1], 0) / 2;
    const double above = distinct_[cuts[c]];
    thresholds.push_back(distinct_[cuts[c] - 1] < middle ? std::min(middle, above) : above);
  }
  std::vector<std::int32_t> labels(values_.size());
  team.for_each(divide_up(values_.size(), kPartSize), [&](Index part, int /*worker*/) {
    const Index last = std::min((part + 1) * kPartSize, values_.size());
    for (Index row = part * kPartSize; row < last; ++row) {
      const double value = values_[row] - center_;
      labels[row] = std::count_if(thresholds.begin(), thresholds.end(),
                                  [&](double threshold) { return threshold <= value; });
    }
  });
  return labels;
}

}  // namespace fewfit::sensitivity
