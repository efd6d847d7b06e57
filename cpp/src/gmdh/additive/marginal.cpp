#include "gmdh/additive/marginal.hpp"

#include <algorithm>
#include <numeric>

#include "kernels/pairs.hpp"

namespace fewfit::gmdh {

std::vector<MarginalTerm> marginal_terms(Passes& passes, const Network& network, const Parts& parts,
                                         const std::vector<Source>& sources) {
  using kernels::kColumnSums;
  const Index count = sources.size();
  const auto add_block = [&](const Block& block, int worker, double* sums) {
    const Evaluated<float> at = passes.evaluate<float>(network, block, worker, 0, block.length);
    for (Index j = 0; j < count; ++j) {
      copy_source(network, at, block, sources[j], at.spare);
      active<kernels::PairKernels>().f32.add_column_sums(
          {at.spare, 1, 0}, at.curvature, at.residual, block.length, sums + j * kColumnSums, 1);
    }
    sums[count * kColumnSums] += std::reduce(at.curvature, at.curvature + block.length);
  };
  const std::vector<double> sums =
      sum_blocks(passes.blocks(parts), count * kColumnSums + 1, passes.team, add_block);
  std::vector<MarginalTerm> found;
  for (const double* of = sums.data(); found.size() < count; of += kColumnSums) {
    found.push_back({of[4], of[1] - of[0] * of[0] / sums.back()});
  }
  return found;
}

std::vector<Index> best_terms(const std::vector<MarginalTerm>& terms, Index count) {
  std::vector<double> gains;
  gains.reserve(terms.size());
  for (const MarginalTerm& term : terms) {
    // The 1 stands for the ridge. Anything that is not a number counts as no gain.
    gains.push_back(std::max(0.0, term.covariance * term.covariance / (term.scatter + 1)));
  }
  std::vector<Index> order(terms.size());
  std::iota(order.begin(), order.end(), Index{0});
  std::stable_sort(order.begin(), order.end(),
                   [&](Index a, Index b) { return gains[a] > gains[b]; });
  order.resize(std::min<Index>(count, order.size()));
  return order;
}

}  // namespace fewfit::gmdh
