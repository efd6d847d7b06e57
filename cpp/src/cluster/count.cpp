// The number of clusters. Any convex piece of one bell-shaped or flat cloud has a single peak in
// every projection, so a dip between two peaks shows that a piece holds two clouds.
#include <algorithm>
#include <cmath>
#include <utility>

#include "cluster/axes.hpp"
#include "cluster/search.hpp"

namespace fewfit::cluster {
namespace {

constexpr Index kBins = 48;
// A dip counts if it is this many standard errors deep, and this shallow at most.
constexpr double kSignificance = 3.2;
constexpr double kMaxDipHeight = 0.7;
// The share of the rows at each end that does not stretch the bins.
constexpr double kTail = 0.005;

struct Mass {
  double weight = 0;
  double variance = 0;
};

std::vector<Mass> histogram(const Rows& rows, RowIds ids, const Vector& positions) {
  Vector sorted = positions;
  std::sort(sorted.begin(), sorted.end());
  const auto tail = static_cast<Index>(kTail * static_cast<double>(sorted.size()));
  const double low = sorted[tail];
  const double span = sorted[sorted.size() - 1 - tail] - low;
  std::vector<Mass> bins(kBins);
  for (Index i = 0; i < ids.size(); ++i) {
    const double share = (positions[i] - low) / span;
    if (!(share >= 0 && share <= 1)) continue;
    Mass& bin = bins[std::min(static_cast<Index>(share * kBins), kBins - 1)];
    bin.weight += rows.weight(ids[i]);
    bin.variance += rows.weight(ids[i]) * rows.weight(ids[i]);
  }
  return bins;
}

// Whether some window of bins holds clearly less than a window on each side of it.
bool has_dip(const std::vector<Mass>& bins, Index width) {
  std::vector<Mass> windows(kBins - width + 1);
  for (Index first = 0; first < windows.size(); ++first) {
    for (Index bin = first; bin < first + width; ++bin) {
      windows[first].weight += bins[bin].weight;
      windows[first].variance += bins[bin].variance;
    }
  }
  for (auto dip = windows.begin() + width; dip + width < windows.end(); ++dip) {
    const auto towers = [&](const Mass& peak) {
      return dip->weight < kMaxDipHeight * peak.weight &&
             peak.weight - dip->weight > kSignificance * std::sqrt(peak.variance + dip->variance);
    };
    if (std::any_of(windows.begin(), dip - width + 1, towers) &&
        std::any_of(dip + width, windows.end(), towers)) {
      return true;
    }
  }
  return false;
}

// Along the principal direction. One fitted to separate the rows would show a gap in pure noise.
bool has_gap(const Rows& rows, RowIds ids, const Group& group, Random& random) {
  constexpr Index kSteps = 12;
  const Vector axis = rough_axis(rows, ids, group, kSteps, random);
  if (axis.empty()) return false;
  const auto bins = histogram(rows, ids, rows.project(ids, group.mean, axis));
  return has_dip(bins, kBins / 12) || has_dip(bins, kBins / 6) || has_dip(bins, kBins / 4);
}

// Cuts off every branch in which no node has a gap.
void prune_to_gaps(const Rows& rows, Tree& tree, Random& random) {
  std::vector<char> gapped(tree.size(), 0);
  for (Index node = tree.size() - 1; node >= 0; --node) {
    const Index child = tree[node].child;
    if (child == 0) continue;
    gapped[node] = 1;
    if (gapped[child] || gapped[child + 1]) continue;
    std::vector<Row> ids = tree[child].ids;
    ids.insert(ids.end(), tree[child + 1].ids.begin(), tree[child + 1].ids.end());
    if (has_gap(rows, ids, tree[node].group, random)) continue;
    gapped[node] = 0;
    tree[node].child = 0;
    tree[node].ids = std::move(ids);
  }
}

// Joins each group to its nearest neighbour if no gap lies between them, the closest pairs first.
Groups join_touching(const Partition& partition, Random& random) {
  Groups groups = partition.groups();
  std::vector<std::pair<double, std::pair<Index, Index>>> pairs;
  for (Index a = 0; a < groups.size(); ++a) {
    decltype(pairs) offers;
    for (Index b = 0; b < groups.size(); ++b) {
      const double square = squared_distance(groups[a].mean, groups[b].mean.data());
      if (b != a) offers.push_back({square, {std::min(a, b), std::max(a, b)}});
    }
    pairs.push_back(*std::min_element(offers.begin(), offers.end()));
  }
  std::sort(pairs.begin(), pairs.end());
  pairs.erase(std::unique(pairs.begin(), pairs.end()), pairs.end());

  const auto members = partition.members();
  std::vector<char> changed(groups.size(), 0);
  for (const auto& [square, pair] : pairs) {
    const auto [a, b] = pair;
    if (changed[a] || changed[b]) continue;
    Group both = groups[a];
    both.absorb(groups[b]);
    std::vector<Row> ids = members[a];
    ids.insert(ids.end(), members[b].begin(), members[b].end());
    if (has_gap(partition.rows(), ids, both, random)) continue;
    groups[a] = std::move(both);
    groups[b].count = 0;
    changed[a] = changed[b] = 1;
  }
  groups.erase(std::remove_if(groups.begin(), groups.end(), [](auto& g) { return g.count == 0; }),
               groups.end());
  return groups;
}

}  // namespace

Index count_clusters(const Rows& rows, const Group& summary, const Options& options) {
  Random random(options.seed);
  Tree tree = cascade(rows, summary, 2 * options.max_clusters, Leaf::scatter, random);
  prune_to_gaps(rows, tree, random);
  // A split high in the tree may have cut through a cloud, whose pieces must be joined again.
  Partition partition = leaves_of(rows, tree);
  while (partition.size() > 1) {
    partition.settle(1e-4, 30);
    if (partition.size() == 1) break;
    const Groups joined = join_touching(partition, random);
    if (joined.size() == partition.size()) break;
    partition = Partition(rows, means(joined));
  }
  return std::min(partition.size(), options.max_clusters);
}

}  // namespace fewfit::cluster
