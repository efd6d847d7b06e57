#include "gmdh/additive/screening.hpp"

#include <algorithm>
#include <cmath>
#include <iterator>
#include <map>
#include <numeric>
#include <utility>

#include "gmdh/additive/constants.hpp"
#include "gmdh/additive/marginal.hpp"
#include "gmdh/additive/shapes.hpp"
#include "gmdh/additive/splices.hpp"
#include "gmdh/additive/triples.hpp"

namespace fewfit::gmdh {
namespace {

bool contains(const std::vector<Source>& sources, Source source) {
  return std::find(sources.begin(), sources.end(), source) != sources.end();
}

void add_new(std::vector<Source>& sources, const std::vector<Source>& more) {
  const std::vector<Source> before = sources;
  std::copy_if(more.begin(), more.end(), std::back_inserter(sources),
               [&](Source s) { return !contains(before, s); });
}

Index deepest(const Network& network) {
  const std::vector<Index> depth = depths(network);
  return depth.empty() ? 0 : *std::max_element(depth.begin(), depth.end());
}

}  // namespace

Candidates Screening::columns(const Fitting& fitting) const {
  Candidates candidates;
  candidates.base = fitting.network;
  candidates.form = problem_.options.form;
  candidates.smooth = smooth_;
  candidates.all_columns = problem_.scaling.varying.size();
  if (fitting.network.inputs.size() >= kAdditive.most_inputs) return candidates;
  std::vector<bool> weighted(problem_.rows.columns());
  for (const Input& input : fitting.network.inputs) weighted[input.column] = input.weight != 0;
  for (const Index column : problem_.scaling.varying) {
    if (!weighted[column]) candidates.columns.push_back(column);
  }
  if (candidates.columns.size() > kAdditive.columns) {
    const std::vector<Index> all = std::exchange(candidates.columns, {});
    for (const Index i :
         best_terms(marginal_terms(*fitting.passes, fitting.network, fitting.parts, all),
                    kAdditive.columns)) {
      candidates.columns.push_back(all[i]);
    }
  }
  return candidates;
}

Candidates Screening::columns_and_nodes(const Fitting& fitting, Index most_nodes, bool stuck) {
  const Network& network = fitting.network;
  std::vector<Source> in_use;
  const std::vector<Index> depth = depths(network);
  for (Index k = 0; k < depth.size(); ++k) {
    if (depth[k] < problem_.options.max_layers) in_use.push_back(~k);
  }
  for (const Input& input : network.inputs) in_use.push_back(input.column);
  Candidates candidates = columns(fitting);
  only_kinks_ &= !stuck;
  if (only_kinks_) {
    add_kinks(fitting, in_use,
              most_nodes > 1 && deepest(network) + 2 <= problem_.options.max_layers, random_,
              candidates);
    add_splices(fitting, in_use, most_nodes, candidates);
    return candidates;
  }
  // A shortlist needs fewer rows than a decision does. Of classes, only doubtful rows count.
  Passes& passes = *fitting.passes;
  const double rows = problem_.objective.link() == Link::logit
                          ? std::min(fitting.loss, fitting.weight)
                          : fitting.weight;
  const double least = stuck ? kAdditive.screened_rows_if_stuck : kAdditive.screened_rows;
  passes.share = std::clamp(least / rows, kAdditive.screened_share, 1.0);
  ++passes.turn;
  candidates.pairs = best_pairs(fitting, in_use);
  if (!smooth_ && !candidates.pairs.empty()) {
    const PairFit best = candidates.pairs[0];
    for (const Source alone : {best.p, best.q})
      candidates.pairs.push_back({alone, alone, 0, 0, {}});
  }
  if (problem_.options.max_layers > 1) add_contrast(fitting, candidates);
  if (stuck && network.nodes.size() <= kAdditive.most_nodes_for_triples &&
      candidates.form != NodeForm::linear && problem_.options.max_layers > 1)
    add_triples(fitting, candidates);
  if (smooth_) candidates.shapes = promising_shapes(fitting, in_use, candidates.form, random_);
  add_splices(fitting, in_use, most_nodes, candidates);
  passes.share = 1;
  return candidates;
}

void Screening::add_splices(const Fitting& fitting, std::vector<Source> in_use, Index most_nodes,
                            Candidates& candidates) const {
  if (deepest(fitting.network) + most_nodes >= problem_.options.max_layers) return;
  add_new(in_use, promising_.empty() ? problem_.scaling.varying : promising_);
  candidates.splices = promising_splices(fitting, in_use);
}

// Two weights far above the target's spread mean that it follows the difference of two collinear
// columns. It may do so along a curve, which no quadratic in the two would show in single
// precision.
void Screening::add_contrast(const Fitting& fitting, Candidates& candidates) const {
  std::vector<Input> inputs = fitting.network.inputs;
  if (inputs.size() < 2) return;
  std::partial_sort(
      inputs.begin(), inputs.begin() + 2, inputs.end(),
      [](const Input& a, const Input& b) { return std::abs(a.weight) > std::abs(b.weight); });
  const double least = problem_.objective.link() == Link::logit ? 50 : 5;
  if (std::abs(inputs[1].weight) < least) return;
  inputs.resize(2);
  const Outputs values = fitting.passes->outputs({inputs, {}, 0}, fitting.parts);
  const double mean = std::transform_reduce(values.values.begin(), values.values.end(),
                                            values.weights.begin(), 0.0) /
                      fitting.weight;
  double variance = 0;
  for (std::size_t row = 0; row < values.values.size(); ++row)
    variance += values.weights[row] * std::pow(values.values[row] - mean, 2) / fitting.weight;
  const double factor = 0.5 / std::sqrt(variance);
  if (!(factor * std::abs(inputs[1].weight) > 2)) return;
  const Source contrast = ~Index(candidates.base.nodes.size());
  Node& helper = add_node(candidates.base, inputs[0].column, inputs[1].column);
  helper.a[0] = kAlmostZero - factor * mean;
  helper.a[1] = factor * inputs[0].weight;
  helper.a[2] = factor * inputs[1].weight;
  helper.smooth = smooth_;
  candidates.pairs.push_back({contrast, contrast, 0, 0, {}});
}

void Screening::add_triples(const Fitting& fitting, Candidates& candidates) const {
  // The columns that nodes read are the likeliest to take part in more.
  const Network& network = fitting.network;
  const std::vector<bool> read = read_by_nodes(network);
  std::vector<Index> columns;
  for (const bool wanted : {true, false}) {
    for (Index slot = 0; slot < network.inputs.size(); ++slot) {
      if (read[slot] == wanted) columns.push_back(network.inputs[slot].column);
    }
  }
  add_new(columns, promising_);
  add_new(columns, problem_.scaling.varying);
  for (const Triple& triple : promising_triples(fitting, columns)) {
    for (int last = 0; last < 3; ++last) {
      if (last > 0 && triple[last] == triple[last - 1]) continue;
      candidates.pairs.push_back({~Index(candidates.base.nodes.size()), triple[last], 0, 0, {}});
      Node& helper = add_node(candidates.base, triple[(last + 1) % 3], triple[(last + 2) % 3]);
      helper.smooth = smooth_;
      std::fill_n(helper.a, static_cast<int>(candidates.form), kAlmostZero);
      helper.a[3] = 0.7;
      if (helper.p == helper.q) helper.a[0] = -helper.a[3];
    }
  }
}

std::vector<PairFit> Screening::best_pairs(const Fitting& fitting,
                                           const std::vector<Source>& in_use) {
  const std::vector<Index>& varying = problem_.scaling.varying;
  PairQuery query;
  query.sources = in_use;
  add_new(query.sources, promising_);
  query.leaders = query.sources.size();
  add_new(query.sources, varying);
  if (promising_.empty()) query.leaders = query.sources.size();
  query.form = problem_.options.form;
  query.parts = fitting.parts;
  query.splits = {Index(fitting.parts.size()),
                  std::vector<Role>(fitting.parts.size(), kernels::kTrain)};
  query.first.weights[kPress] = 1;
  query.resolve_collinear = false;
  // Scores are per unit of curvature, of which a row of the logistic loss has about a tenth.
  const double per_row =
      problem_.objective.link() == Link::logit ? fitting.loss / 6 : fitting.weight;
  const double price =
      price_of_column(fitting.network.inputs.size(), varying.size(), fitting.noise()) *
      fitting.noise() / per_row;
  query.least_penalty = [&](Source source) { return contains(in_use, source) ? 0 : price; };
  query.penalty = [&](Source p, Source q) {
    return query.least_penalty(p) + query.least_penalty(q);
  };
  query.keep = 8 * problem_.options.beam_width + 2 * std::min<Index>(query.sources.size(), 256);

  const bool first_of_wide = promising_.empty() && varying.size() > 2 * kAdditive.promising_columns;
  std::vector<PairFit> pairs;
  std::map<Source, int> appearances;
  for (const PairFit& pair : search_pairs(*fitting.passes, fitting.network, query)) {
    for (const Source source : {pair.p, pair.q}) {
      if (first_of_wide && promising_.size() < kAdditive.promising_columns &&
          !contains(promising_, source))
        promising_.push_back(source);
    }
    if (pairs.size() >= kAdditive.pairs_per_beam * problem_.options.beam_width) continue;
    if (std::max(appearances[pair.p], appearances[pair.q]) >= kAdditive.appearances) continue;
    ++appearances[pair.p];
    ++appearances[pair.q];
    pairs.push_back(pair);
  }
  return pairs;
}

}  // namespace fewfit::gmdh
