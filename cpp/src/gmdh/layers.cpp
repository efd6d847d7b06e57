// The selectional combinatorial algorithm, and MIA and RIA, which restrict its candidates.
#include <algorithm>
#include <cmath>
#include <iterator>

#include "gmdh/knob.hpp"
#include "gmdh/pair_search.hpp"
#include "gmdh/ranking.hpp"
#include "gmdh/refine.hpp"
#include "kernels/gram.hpp"
#include "support/isa.hpp"

namespace fewfit::gmdh {
namespace {

// Every node kept so far, in one network whose output is zero.
class Layers {
 public:
  explicit Layers(Problem& problem)
      : problem_(problem),
        options_(problem.options),
        criteria_(options_),
        passes_(problem.rows, Loss::squared, problem.passes.team) {
    // A node fitted on every fold has seen them all. So the last split's test rows are kept out of
    // the search, and only decide when to stop.
    const Index last = problem.splits.count() - 1;
    training = problem.splits.training(last);
    testing = problem.splits.testing(last);
    query_.cells = training;
    query_.splits = problem.splits.within(training);
    if (query_.splits.count() < 2) {
      query_.cells = problem.splits.all();
      query_.splits = {problem.splits.cells, {problem.splits.roles.end() - problem.splits.cells, problem.splits.roles.end()}};
    }
    query_.form = options_.form;
    query_.first = criteria_.first;
    query_.second = criteria_.second;
    query_.keep = 4 * options_.beam_width;
    query_.penalty = [this](Source p, Source q) { return cost(criteria_.first, p, q); };
  }

  Cells training, testing;

  // Adds a layer, and returns its best node as a network. Returns no nodes if none can be added.
  Network add_layer() {
    choose_sources();
    std::vector<PairFit> pairs = search_pairs(passes_, network_, query_);
    rank(pairs);
    beam_.clear();
    for (const PairFit& pair : diverse(pairs)) {
      beam_.push_back(~Index(network_.nodes.size()));
      ancestors_.push_back(ancestors_of(pair.p, pair.q));
      ancestors_.back().push_back(network_.nodes.size());
      add_fitted(network_, pair);
    }
    if (beam_.empty()) return {};
    if (options_.bounds != Bounds::none) passes_.clamp_nodes(network_, training, margin(options_));
    Network best = network_;
    best.nodes[~beam_[0]].weight = 1;
    return compacted(best);
  }

 private:
  static Node& add_fitted(Network& network, const PairFit& pair) {
    Node& node = add_node(network, pair.p, pair.q);
    std::copy_n(pair.a, kTerms, node.a);
    return node;
  }

  void choose_sources() {
    const std::vector<Index>& columns = problem_.scaling.varying;
    std::vector<Source>& sources = query_.sources = beam_;
    if (beam_.empty() || options_.method != Method::mia) sources.insert(sources.end(), columns.begin(), columns.end());
    if (options_.method == Method::selectional) {
      for (Index k = 0; k + beam_.size() < network_.nodes.size(); ++k) sources.push_back(~k);
    }
    query_.leaders = beam_.empty() ? sources.size() : beam_.size();
    query_.first_partner = options_.method == Method::ria ? beam_.size() : 0;
  }

  std::vector<Index> ancestors_of(Source p, Source q) const {
    static const std::vector<Index> kNone;
    const std::vector<Index>& of_p = p < 0 ? ancestors_[~p] : kNone;
    const std::vector<Index>& of_q = q < 0 ? ancestors_[~q] : kNone;
    std::vector<Index> both;
    std::set_union(of_p.begin(), of_p.end(), of_q.begin(), of_q.end(), std::back_inserter(both));
    return both;
  }

  double cost(const Criterion& criterion, Source p, Source q) const {
    const Index size = ancestors_of(p, q).size() + 1;
    return size > options_.max_nodes ? kUnbounded : criterion.weights[kCost] * size / options_.max_nodes;
  }

  void rank(std::vector<PairFit>& pairs) {
    for (PairFit& pair : pairs) {
      pair.second_score += criteria_.sequential ? cost(criteria_.second, pair.p, pair.q) : 0;
      if (!criteria_.need_rows()) continue;
      Network trial = network_;
      add_fitted(trial, pair).weight = 1;
      std::vector<Index> free = {kBias};
      const Index slot = trial.inputs.size() + trial.nodes.size() - 1;
      for (Index term = 1; term < static_cast<Index>(options_.form); ++term) free.push_back(slot * kPlaces + term);
      criteria_.correct(press_excess(passes_, trial, free, training), pair.score, pair.second_score);
    }
    std::sort(pairs.begin(), pairs.end());
    if (!criteria_.sequential) return;
    pairs.resize(std::min<Index>(pairs.size(), 2 * options_.beam_width));
    for (PairFit& pair : pairs) pair.score = pair.second_score;
    std::sort(pairs.begin(), pairs.end());
  }

  // The best candidates are near copies of each other, and a beam of copies has nothing to combine.
  // Two are copies if they differ by a small share of what the better one leaves unexplained.
  std::vector<PairFit> diverse(const std::vector<PairFit>& pairs) {
    constexpr Index kRowsPerBlock = 64;
    constexpr Index kBlocks = 8;
    const Index count = pairs.size();
    Network trial = network_;
    for (const PairFit& pair : pairs) add_fitted(trial, pair);
    const std::vector<Block> blocks = problem_.rows.blocks(training);
    std::vector<double> gram(count * count);
    const Index step = divide_up(blocks.size(), kBlocks);
    for (Index b = 0; b < blocks.size(); b += step) {
      const Block block = blocks[b].part(0, kRowsPerBlock * (kBlocks / divide_up(blocks.size(), step)));
      const Evaluated<double> at = passes_.evaluate<double>(trial, block, 0, count);
      const double* outputs = at.values + (trial.inputs.size() + network_.nodes.size()) * at.stride;
      for (Index k = 0; k < count; ++k) {
        for (Index row = 0; row < block.length; ++row) {
          at.spare[k * at.stride + row] = at.pull[row] - at.curvature[row] * outputs[k * at.stride + row];
        }
      }
      active<kernels::GramKernels>().f64.add_lower({at.spare, count, at.stride}, block.length, gram.data(), count);
    }
    std::vector<Index> kept, skipped;
    for (Index k = 0; k < count && kept.size() < options_.beam_width; ++k) {
      const auto is_copy = [&](Index better) {
        const double residual = gram[better * count + better];
        return residual - 2 * gram[better * count + k] + gram[k * count + k] < KNOB(copy, 0.02) * residual;
      };
      (std::any_of(kept.begin(), kept.end(), is_copy) ? skipped : kept).push_back(k);
    }
    kept.insert(kept.end(), skipped.begin(), skipped.end());
    kept.resize(std::min<Index>(kept.size(), options_.beam_width));
    std::vector<PairFit> beam;
    for (const Index k : kept) beam.push_back(pairs[k]);
    return beam;
  }

  Problem& problem_;
  const Options& options_;
  Criteria criteria_;
  Passes passes_;  // the search is by least squares, whatever the final loss
  PairQuery query_;
  Network network_;
  std::vector<Source> beam_;
  std::vector<std::vector<Index>> ancestors_;  // of each node, ascending, with itself
};

Network refined(Problem& problem, Network network, const Cells& cells, int steps) {
  unclamp_nodes(network);
  Fitting fitting(problem.passes, cells, std::move(network));
  fitting.refine(steps, 1e-3);
  return fitting.network;
}

}  // namespace

Path search_layers(Problem& problem) {
  const Options& options = problem.options;
  Layers layers(problem);
  const double cost = options.criteria.empty() ? 0 : options.criteria.back().weights[kCost] / std::max<Index>(1, options.max_nodes);
  const auto stage_of = [&](Network network) {
    Stage stage = judge(problem, std::move(network), layers.training, layers.testing);
    stage.estimate += cost * stage.size;
    return stage;
  };
  std::vector<Stage> stages = {stage_of(constant_network(problem.passes, layers.training))};
  double best = stages[0].estimate;
  for (Index layer = 0, idle = 0; layer < options.max_layers && idle < KNOB(lpatience, 2); ++layer) {
    const Network network = layers.add_layer();
    if (network.nodes.empty()) break;
    stages.push_back(stage_of(calibrated(problem, network, layers.training)));
    idle = stages.back().estimate < best * (1 - KNOB(lgain, 0.001)) - 1e-20 ? 0 : idle + 1;
    best = std::min(best, stages.back().estimate);
    problem.passes.team.report(0.8 * (layer + 1) / (layer + 4));
  }
  for (Index i = 1; options.refine && i < stages.size(); ++i) {
    Stage stage = stage_of(refined(problem, stages[i].network, layers.training, 20));
    if (stage.estimate < stages[i].estimate) stages[i] = std::move(stage);
  }
  std::stable_sort(stages.begin(), stages.end(), [](const Stage& a, const Stage& b) {
    return std::tie(a.size, a.estimate) < std::tie(b.size, b.estimate);
  });
  stages.erase(std::unique(stages.begin(), stages.end(), [](const Stage& a, const Stage& b) { return a.size == b.size; }), stages.end());

  if (!options.refine) {
    const auto by_estimate = [](const Stage& a, const Stage& b) { return a.estimate < b.estimate - 1e-20; };
    const Index chosen = std::min_element(stages.begin(), stages.end(), by_estimate) - stages.begin();
    return {std::move(stages), chosen};
  }
  const Index chosen = smallest_adequate(stages);
  stages[chosen].network = refined(problem, stages[chosen].network, problem.splits.all(), 3);
  return {std::move(stages), chosen};
}

}  // namespace fewfit::gmdh
