#include "gmdh/matches.hpp"

#include <algorithm>
#include <numeric>

#include "kernels/pairs.hpp"

namespace fewfit::gmdh {

std::vector<Match> matches(Passes& passes, const Network& network, const Cells& cells,
                           const std::vector<Source>& sources) {
  using kernels::kColumnSums;
  const Index count = sources.size();
  const auto add_block = [&](const Block& block, int worker, double* sums) {
    const Evaluated<float> at = passes.evaluate<float>(network, block, worker, 0, block.length);
    for (Index j = 0; j < count; ++j) {
      copy_source(network, at, block, sources[j], at.spare);
      active<kernels::PairKernels>().f32.add_column_sums({at.spare, 1, 0}, at.curvature, at.pull,
                                                         block.length, sums + j * kColumnSums, 1);
    }
    sums[count * kColumnSums] += std::reduce(at.curvature, at.curvature + block.length);
  };
  const std::vector<double> sums =
      sum_blocks(passes.rows.blocks(cells), count * kColumnSums + 1, passes.team, add_block);
  std::vector<Match> found;
  for (const double* of = sums.data(); found.size() < count; of += kColumnSums) {
    found.push_back({of[4], of[1] - of[0] * of[0] / sums.back()});
  }
  return found;
}

std::vector<Index> best_matches(const std::vector<Match>& matches, Index count) {
  std::vector<double> gains;
  gains.reserve(matches.size());
  for (const Match& match : matches) {
    // The 1 stands for the ridge. Anything that is not a number counts as no gain.
    gains.push_back(std::max(0.0, match.pull * match.pull / (match.scatter + 1)));
  }
  std::vector<Index> order(matches.size());
  std::iota(order.begin(), order.end(), Index{0});
  std::stable_sort(order.begin(), order.end(),
                   [&](Index a, Index b) { return gains[a] > gains[b]; });
  order.resize(std::min<Index>(count, order.size()));
  return order;
}

}  // namespace fewfit::gmdh
