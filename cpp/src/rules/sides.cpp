#include "rules/sides.hpp"

#include <algorithm>
#include <numeric>

namespace fewfit::rules {
namespace {

// Lengths, where a plain condition is 1.
constexpr double kSecondBoundLength = 0.8;
constexpr double kFurtherNameLength = 0.4;
constexpr double kNegationLength = 0.05;
constexpr double kOrMissingLength = 0.3;

double names_length(Index admitted, Index names) {
  const Index listed = std::min(admitted, names - admitted);
  return 1 + kFurtherNameLength * static_cast<double>(listed - 1) +
         (listed < admitted ? kNegationLength : 0);
}

// Neither none nor all of the names.
Selection best_names(const LevelWorths& worths, Index names, double tolerance) {
  std::array<std::uint8_t, kMaxLevels> order;
  std::iota(order.begin(), order.begin() + names, 0);
  std::sort(order.begin(), order.begin() + names, [&](int a, int b) {
    return worths.of[a] > worths.of[b] || (worths.of[a] == worths.of[b] && a < b);
  });
  Selection best;
  Levels levels;
  double total = 0;
  for (Index admitted = 1; admitted < names; ++admitted) {
    total += worths.of[order[admitted - 1]];
    levels.set(order[admitted - 1]);
    const double worth = total - tolerance * names_length(admitted, names);
    if (worth > best.worth) best = {levels, worth};
  }
  return best;
}

// Neither none nor all of the levels.
Selection best_interval(const LevelWorths& worths, Index levels, double tolerance) {
  double best = kWorst;
  Index first = 0;
  Index last = 0;
  const auto offer = [&](double worth, Index from, Index to) {
    if (worth > best + kNegligible) best = worth, first = from, last = to;
  };
  double total = 0;
  for (Index i = 0; i + 1 < levels; ++i) offer((total += worths.of[i]) - tolerance, 0, i);
  total = 0;
  for (Index i = levels - 1; i > 0; --i) offer((total += worths.of[i]) - tolerance, i, levels - 1);
  total = 0;
  for (Index i = 1, from = 1; i + 1 < levels; ++i) {
    if (total <= 0) total = 0, from = i;
    offer((total += worths.of[i]) - tolerance * (1 + kSecondBoundLength), from, i);
  }
  if (best == kWorst) return {};
  // A bound goes to the middle of the empty levels beside it.
  Index below = 0;
  Index above = 0;
  while (first - below > 0 && worths.is_empty[first - below - 1]) ++below;
  while (last + above + 1 < levels && worths.is_empty[last + above + 1]) ++above;
  return {first_levels(last + above / 2 + 1) & ~first_levels(first - below / 2), best};
}

}  // namespace

double side_length(const Variable& variable, const Levels& levels) {
  const bool or_missing = levels[variable.levels];
  const Index admitted = static_cast<Index>(levels.count()) - static_cast<Index>(or_missing);
  if (admitted == 0 || admitted == variable.levels) return 1;
  const double missing_length = or_missing ? kOrMissingLength : 0;
  if (variable.scale.nominal) return names_length(admitted, variable.levels) + missing_length;
  const bool one_bound = levels[0] || levels[variable.levels - 1];
  return 1 + (one_bound ? 0 : kSecondBoundLength) + missing_length;
}

Selection best_levels(const Variable& variable, const LevelWorths& worths, double total,
                      double tolerance) {
  const Index levels = variable.levels;
  Selection best = variable.scale.nominal ? best_names(worths, levels, tolerance)
                                          : best_interval(worths, levels, tolerance);
  if (variable.some_missing) {
    const double missing = worths.of[levels];
    if (missing > tolerance * kOrMissingLength) {
      best.levels.set(levels);
      best.worth += missing - tolerance * kOrMissingLength;
    }
    for (const Selection& other : {Selection{Levels().set(levels), missing - tolerance},
                                   {first_levels(levels), total - missing - tolerance}}) {
      if (other.worth > best.worth) best = other;
    }
  }
  return best;
}

}  // namespace fewfit::rules
