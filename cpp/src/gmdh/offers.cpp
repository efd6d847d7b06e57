#include "gmdh/offers.hpp"

#include <algorithm>
#include <cmath>
#include <map>

#include "gmdh/knob.hpp"
#include "gmdh/shapes.hpp"
#include "kernels/pairs.hpp"
#include "support/isa.hpp"

namespace fewfit::gmdh {
namespace {

constexpr Index kColumnsOffered = 48;
constexpr Index kMostInputs = 400;
constexpr Index kPromisingColumns = 48;

bool contains(const std::vector<Source>& sources, Source source) {
  return std::find(sources.begin(), sources.end(), source) != sources.end();
}

// What each column alone would gain against the residual.
std::vector<double> lone_gains(const Fitting& fitting) {
  Passes& passes = *fitting.passes;
  const Index count = passes.rows.columns();
  const std::vector<double> sums = sum_blocks(
      passes.rows.blocks(fitting.cells), kernels::kColumnSums * count + 1, passes.team,
      [&](const Block& block, int worker, double* to) {
        const Evaluated<double> at = passes.evaluate<double>(fitting.network, block, worker);
        active<kernels::PairKernels>().f64.add_column_sums({block.column(0), count, block.stride},
                                                           at.curvature, at.pull, block.length, to, count);
        for (Index row = 0; row < block.rows; ++row) to[kernels::kColumnSums * count] += at.curvature[row];
      });
  std::vector<double> gains(count);
  for (Index j = 0; j < count; ++j) {
    const double scatter = sums[count + j] - sums[j] * sums[j] / sums.back();
    gains[j] = std::pow(sums[4 * count + j], 2) / (scatter + 1);
  }
  return gains;
}

}  // namespace

Offers Scout::columns(const Fitting& fitting) const {
  Offers offers;
  offers.form = problem_.options.form;
  offers.smooth = smooth_;
  offers.all_columns = problem_.scaling.varying.size();
  if (fitting.network.inputs.size() >= kMostInputs) return offers;
  std::vector<bool> weighted(problem_.rows.columns());
  for (const Input& input : fitting.network.inputs) weighted[input.column] = input.weight != 0;
  for (const Index column : problem_.scaling.varying) {
    if (!weighted[column]) offers.columns.push_back(column);
  }
  if (offers.columns.size() > kColumnsOffered) {
    const std::vector<double> gains = lone_gains(fitting);
    std::stable_sort(offers.columns.begin(), offers.columns.end(), [&](Index a, Index b) { return gains[a] > gains[b]; });
    offers.columns.resize(kColumnsOffered);
  }
  return offers;
}

Offers Scout::columns_and_nodes(const Fitting& fitting) {
  const Network& network = fitting.network;
  std::vector<Source> in_use;
  const std::vector<Index> depth = depths(network);
  for (Index k = 0; k < depth.size(); ++k) {
    if (depth[k] < problem_.options.max_layers) in_use.push_back(~k);
  }
  for (const Input& input : network.inputs) in_use.push_back(input.column);
  Offers offers = columns(fitting);
  offers.pairs = best_pairs(fitting, in_use);
  if (smooth_ && KNOB(shapes, 16) > 0) offers.shapes = promising_shapes(fitting, in_use, offers.form, random_);
  return offers;
}

std::vector<PairFit> Scout::best_pairs(const Fitting& fitting, const std::vector<Source>& in_use) {
  const std::vector<Index>& varying = problem_.scaling.varying;
  PairQuery query;
  query.sources = in_use;
  for (const Source column : promising_) {
    if (!contains(in_use, column)) query.sources.push_back(column);
  }
  const std::vector<Source> leaders = query.sources;
  for (const Source column : varying) {
    if (!contains(leaders, column)) query.sources.push_back(column);
  }
  query.leaders = promising_.empty() ? query.sources.size() : leaders.size();
  query.form = problem_.options.form;
  query.cells = fitting.cells;
  query.splits = {Index(fitting.cells.size()), std::vector<Role>(fitting.cells.size(), kernels::kTrain)};
  query.first.weights[kPress] = 1;
  query.resolve_collinear = false;
  // Scores are per unit of curvature, of which a row of the logistic loss has about a tenth.
  const double per_row = problem_.options.loss == Loss::squared ? fitting.weight : fitting.loss / 6;
  const double price = price_of_column(fitting.network.inputs.size(), varying.size()) * fitting.noise() / per_row;
  query.penalty = [&](Source p, Source q) { return price * (!contains(in_use, p) + !contains(in_use, q)); };
  query.keep = 8 * problem_.options.beam_width + 2 * std::min<Index>(query.sources.size(), 256);

  // One strong source makes all its pairs look good, so each may appear only a few times.
  const bool first_of_wide = promising_.empty() && varying.size() > 2 * kPromisingColumns;
  std::vector<PairFit> pairs;
  std::map<Source, int> appearances;
  for (const PairFit& pair : search_pairs(problem_.passes, fitting.network, query)) {
    for (const Source source : {pair.p, pair.q}) {
      if (first_of_wide && promising_.size() < kPromisingColumns && !contains(promising_, source)) promising_.push_back(source);
    }
    if (pairs.size() >= problem_.options.beam_width) continue;
    if (std::max(appearances[pair.p], appearances[pair.q]) >= KNOB(appear, 4)) continue;
    ++appearances[pair.p];
    ++appearances[pair.q];
    pairs.push_back(pair);
  }
  return pairs;
}

}  // namespace fewfit::gmdh
