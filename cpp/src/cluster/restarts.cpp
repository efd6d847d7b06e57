#include "cluster/restarts.hpp"

#include <algorithm>
#include <utility>

#include "cluster/axes.hpp"
#include "cluster/sample.hpp"

namespace fewfit::cluster {
namespace {

// Budgets count the multiplications in one step of each start.
constexpr Index kSureBudget = 2'000'000;
constexpr Index kBudget = 40'000'000;
constexpr Index kMostStarts = 300;
constexpr Index kConvincingRepeats = 3;

constexpr Index kComponents = 12;
constexpr Index kRowsForAxes = 500;

Index affordable_starts(const Partition& partition, Index budget) {
  const Rows& rows = partition.rows();
  return std::min(budget / rows.size() / std::max(rows.cols(), kComponents) / partition.size(),
                  kMostStarts);
}

void try_starts(Partition& best, Index starts, Random& random) {
  const Rows& rows = best.rows();
  const Index sure = starts == kQuickStarts ? affordable_starts(best, kSureBudget) : starts;
  const Index most = starts == kQuickStarts ? affordable_starts(best, kBudget) : starts;
  Index repeats = 0;
  for (Index start = 0; start < most && (start < sure || repeats < kConvincingRepeats); ++start) {
    const double before = best.scatter();
    const double reached = best.keep_better({rows, spread_seeds(rows, best.size(), random)});
    if (best.scatter() < before) {
      repeats = 0;
    } else if (reached < before * (1 + 1e-10)) {
      ++repeats;
    }
  }
}

}  // namespace

Points spread_seeds(const Rows& rows, Index count, Random& random) {
  Points seeds;
  Vector seed(rows.cols());
  Vector nearest(rows.size(), 1.0);
  Vector reach(rows.size());
  for (Index drawn = 0; drawn < count; ++drawn) {
    double total = 0;
    for (const Row row : rows.all()) reach[row] = total += rows.weight(row) * nearest[row];
    if (total == 0) break;
    const auto chosen = std::upper_bound(reach.begin(), reach.end() - 1, random.uniform() * total);
    rows.copy_row(chosen - reach.begin(), seed.data());
    seeds.insert(seeds.end(), seed.begin(), seed.end());
    const Vector squares = rows.distances(rows.all(), seed);
    for (const Row row : rows.all()) {
      nearest[row] = drawn == 0 ? squares[row] : std::min(nearest[row], squares[row]);
    }
  }
  return seeds;
}

void restart(Partition& best, const Group& summary, Index starts, std::uint64_t seed) {
  const Rows& rows = best.rows();
  if (starts == 0 || best.scatter() == 0) return;
  Random random(seed);
  const auto sample = sample_of(rows, summary, kRowsForAxes, seed);
  if (!sample || rows.cols() <= 2 * kComponents) return try_starts(best, starts, random);

  const auto axes =
      rough_axes(*sample, sample->all(), sample->summary(), kComponents, 2 * kComponents, random);
  if (axes.empty()) return;
  const Index width = axes.size();
  const Vector coordinates = rows.coordinates(summary.mean, axes);
  const auto narrow =
      Rows::view(row_major(coordinates.data(), rows.size(), width), rows.weights(), rows.team());
  narrow->expect_many_searches(narrow->summary());
  Partition found(*narrow, best.labels(), Points(best.size() * width));
  found.converge();
  const double before = found.scatter();
  try_starts(found, starts, random);
  if (found.scatter() < before) best.keep_better({rows, found.labels(), means(best.groups())});
}

}  // namespace fewfit::cluster
