#include "cluster/sample.hpp"

#include <algorithm>
#include <utility>

namespace fewfit::cluster {
namespace {

// Uniform on [0, 1), by the SplitMix64 mixer.
double luck_of(std::uint64_t seed, Index row) {
  std::uint64_t bits = (static_cast<std::uint64_t>(row) + (seed << 32) + 1) * 0x9e3779b97f4a7c15;
  bits = (bits ^ (bits >> 30)) * 0xbf58476d1ce4e5b9;
  bits = (bits ^ (bits >> 27)) * 0x94d049bb133111eb;
  return static_cast<double>((bits ^ (bits >> 31)) >> 11) * 0x1.0p-53;
}

}  // namespace

Draw draw(const Rows& rows, const Group& summary, Index size, std::uint64_t seed) {
  const Vector squares = rows.distances(rows.all(), summary.mean);
  const double base = static_cast<double>(size) / 2 / summary.weight;
  const double slope = summary.scatter > 0 ? static_cast<double>(size) / 2 / summary.scatter : 0;
  Draw drawn;
  for (const Row row : rows.all()) {
    const double chance = rows.weight(row) * (base + slope * squares[row]);
    if (luck_of(seed, row) >= chance) continue;
    drawn.ids.push_back(row);
    drawn.weights.push_back(rows.weight(row) / std::min(chance, 1.0));
  }
  return drawn;
}

std::unique_ptr<Rows> sample_of(const Rows& rows, const Group& summary, Index size,
                                std::uint64_t seed) {
  if (2 * size >= summary.count) return nullptr;
  Draw drawn = draw(rows, summary, size, seed);
  return rows.subset(drawn.ids, std::move(drawn.weights));
}

}  // namespace fewfit::cluster
