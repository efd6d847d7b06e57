// The selectional combinatorial algorithm, and MIA and RIA, which restrict its candidates.
#include <algorithm>
#include <cmath>
#include <iterator>

#include "gmdh/classic/constants.hpp"
#include "gmdh/classic/ranking.hpp"
#include "gmdh/pairs/pair_search.hpp"
#include "gmdh/refinement/refine.hpp"
#include "kernels/gram.hpp"
#include "support/isa.hpp"

namespace fewfit::gmdh {
namespace {

class Layers {
 public:
  explicit Layers(Problem& problem)
      : problem_(problem),
        options_(problem.options),
        criteria_(options_),
        passes_(problem.rows, Objective(), problem.passes.team) {
    // A node fitted on every fold has seen them all. So the last split's test rows are kept out of
    // the search, and only decide when to stop.
    const Index last = problem.splits.count() - 1;
    training = problem.splits.training(last);
    testing = problem.splits.testing(last);
    query_.parts = training;
    query_.splits = problem.splits.within(training);
    if (query_.splits.count() < 2) {
      query_.parts = problem.splits.all();
      query_.splits = {
          problem.splits.parts,
          {problem.splits.roles.end() - problem.splits.parts, problem.splits.roles.end()}};
    }
    query_.form = options_.form;
    query_.first = criteria_.first;
    query_.second = criteria_.second;
    query_.keep = 4 * options_.beam_width;
    query_.penalty = [this](Source p, Source q) { return cost(criteria_.first, p, q); };
  }

  Parts training, testing;

  // Adds a layer, and returns its best node as a network. Returns no nodes if none can be added.
  Network add_layer() {
    choose_sources();
    std::vector<PairFit> pairs = search_pairs(passes_, live_, query_);
    rank(pairs);
    pairs = diverse(pairs);
    if (pairs.empty()) return {};
    const Index first = live_.nodes.size();
    for (const PairFit& pair : pairs) add_fitted(live_, pair);
    if (options_.bounds != Bounds::none)
      passes_.clamp_nodes(live_, training, margin(options_, live_, kUnbounded));

    const Index first_kept = kept_.nodes.size();
    for (Index k = 0; k < pairs.size(); ++k) {
      ancestors_.push_back(ancestors_of(pairs[k].p, pairs[k].q));
      ancestors_.back().push_back(kept_.nodes.size());
      Node& node = add_node(kept_, as_kept(pairs[k].p), as_kept(pairs[k].q));
      const Node& fitted = live_.nodes[first + k];
      std::copy_n(fitted.a, kTerms, node.a);
      node.low = fitted.low;
      node.high = fitted.high;
    }
    last_layer_ = first_kept;
    if (stores_beam(options_)) store_layer();
    Network best = kept_;
    best.nodes[last_layer_].weight = 1;
    return compacted(best);
  }

 private:
  void store_layer() {
    const std::vector<Block>& blocks = problem_.rows.blocks();
    passes_.team.for_each(blocks.size(), [&](Index b, int worker) {
      const Evaluated<double> at = passes_.evaluate<double>(live_, blocks[b], worker);
      for (Index k = 0; k < live_.nodes.size(); ++k) {
        copy_source(live_, at, blocks[b], ~k, blocks[b].column(problem_.rows.columns() + k));
      }
    });
    live_ = {};
  }

  Source as_kept(Source source) const {
    const Index spare = source - problem_.rows.columns();
    return spare < 0 ? source : ~(last_layer_ + spare);
  }

  static Node& add_fitted(Network& network, const PairFit& pair) {
    Node& node = add_node(network, pair.p, pair.q);
    std::copy_n(pair.a, kTerms, node.a);
    return node;
  }

  void choose_sources() {
    const std::vector<Index>& columns = problem_.scaling.varying;
    const Index beam = kept_.nodes.size() - last_layer_;
    std::vector<Source>& sources = query_.sources = {};
    for (Index k = 0; k < beam; ++k) {
      sources.push_back(stores_beam(options_) ? problem_.rows.columns() + k : ~(last_layer_ + k));
    }
    if (beam == 0 || options_.method != Method::mia)
      sources.insert(sources.end(), columns.begin(), columns.end());
    for (Index k = 0; k < last_layer_ && options_.method == Method::selectional; ++k)
      sources.push_back(~k);
    query_.leaders = beam == 0 ? sources.size() : beam;
    query_.first_partner = options_.method == Method::ria ? beam : 0;
  }

  std::vector<Index> ancestors_of(Source p, Source q) const {
    static const std::vector<Index> kNone;
    const std::vector<Index>& of_p = as_kept(p) < 0 ? ancestors_[~as_kept(p)] : kNone;
    const std::vector<Index>& of_q = as_kept(q) < 0 ? ancestors_[~as_kept(q)] : kNone;
    std::vector<Index> both;
    both.reserve(of_p.size() + of_q.size() + 1);
    std::set_union(of_p.begin(), of_p.end(), of_q.begin(), of_q.end(), std::back_inserter(both));
    return both;
  }

  double cost(const Criterion& criterion, Source p, Source q) const {
    const Index size = ancestors_of(p, q).size() + 1;
    return size > options_.max_nodes ? kUnbounded
                                     : criterion.weights[kCost] * size / options_.max_nodes;
  }

  void rank(std::vector<PairFit>& pairs) {
    for (PairFit& pair : pairs) {
      pair.second_score += criteria_.sequential ? cost(criteria_.second, pair.p, pair.q) : 0;
      if (!criteria_.need_rows()) continue;
      Network trial = live_;
      add_fitted(trial, pair).weight = 1;
      std::vector<Index> free = {kBias};
      const Index slot = trial.inputs.size() + trial.nodes.size() - 1;
      for (Index term = 1; term < static_cast<Index>(options_.form); ++term)
        free.push_back(slot * kPlaces + term);
      criteria_.correct(press_excess(passes_, trial, free, training), pair.score,
                        pair.second_score);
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
    Network trial = live_;
    for (const PairFit& pair : pairs) add_fitted(trial, pair);
    const std::vector<Block> blocks = problem_.rows.blocks(training);
    std::vector<double> gram(count * count);
    const Index step = divide_up(blocks.size(), kBlocks);
    for (Index b = 0; b < blocks.size(); b += step) {
      const Block block =
          blocks[b].slice(0, kRowsPerBlock * (kBlocks / divide_up(blocks.size(), step)));
      const Evaluated<double> at = passes_.evaluate<double>(trial, block, 0, count);
      const double* outputs = at.values + (trial.inputs.size() + live_.nodes.size()) * at.stride;
      for (Index k = 0; k < count; ++k) {
        for (Index row = 0; row < block.length; ++row) {
          at.spare[k * at.stride + row] =
              at.residual[row] - at.curvature[row] * outputs[k * at.stride + row];
        }
      }
      active<kernels::GramKernels>().f64.add_lower({at.spare, count, at.stride}, block.length,
                                                   gram.data(), count);
    }
    std::vector<Index> kept, skipped;
    for (Index k = 0; k < count && kept.size() < options_.beam_width; ++k) {
      const auto is_copy = [&](Index better) {
        const double residual = gram[better * count + better];
        return residual - 2 * gram[better * count + k] + gram[k * count + k] <
               kClassic.copy_below * residual;
      };
      (std::any_of(kept.begin(), kept.end(), is_copy) ? skipped : kept).push_back(k);
    }
    kept.insert(kept.end(), skipped.begin(), skipped.end());
    kept.resize(std::min<Index>(kept.size(), options_.beam_width));
    std::vector<PairFit> beam;
    beam.reserve(kept.size());
    for (const Index k : kept) beam.push_back(pairs[k]);
    return beam;
  }

  Problem& problem_;
  const Options& options_;
  Criteria criteria_;
  Passes passes_;  // the search is by least squares, whatever the final loss
  PairQuery query_;
  // Both have an output of zero.
  Network kept_;          // every node so far
  Network live_;          // those that a pass must compute, because their values are not stored
  Index last_layer_ = 0;  // its first node in kept_
  std::vector<std::vector<Index>> ancestors_;  // of each node, ascending, with itself
};

Network refined(Problem& problem, Network network, const Parts& parts, int rounds) {
  Fitting fitting(problem.passes, problem.constraints, parts, std::move(network));
  fitting.loosen();
  fitting.refine(rounds, kClassic.steps);
  return fitting.network;
}

}  // namespace

Path search_layers(Problem& problem) {
  const Options& options = problem.options;
  Layers layers(problem);
  const double cost = options.criteria.empty() ? 0
                                               : options.criteria.back().weights[kCost] /
                                                     std::max<Index>(1, options.max_nodes);
  const auto stage_of = [&](const Network& network) {
    Stage stage = judge(problem, problem.passes, network, layers.training, layers.testing);
    stage.estimate += cost * stage.size;
    return stage;
  };
  std::vector<Stage> stages = {stage_of(constant_network(problem.passes, layers.training))};
  double best = stages[0].estimate;
  // A layer that brings nothing ends MIA. The others can still bring in a further column.
  for (Index layer = 0, idle = 0;
       layer < options.max_layers && idle < (options.method == Method::mia ? 1 : 2); ++layer) {
    const Network network = layers.add_layer();
    if (network.nodes.empty()) break;
    stages.push_back(stage_of(calibrated(problem, network, layers.training)));
    idle = stages.back().estimate < best * (1 - kClassic.least_gain) - 1e-20 ? 0 : idle + 1;
    best = std::min(best, stages.back().estimate);
    problem.passes.team.report(0.8 * (layer + 1) / (layer + 4));
  }
  for (Index i = 1; options.refine && i < stages.size(); ++i) {
    Stage stage = stage_of(refined(problem, stages[i].network, layers.training, 3));
    if (stage.estimate < stages[i].estimate) stages[i] = std::move(stage);
  }
  std::stable_sort(stages.begin(), stages.end(), [](const Stage& a, const Stage& b) {
    return std::tie(a.size, a.estimate) < std::tie(b.size, b.estimate);
  });
  stages.erase(std::unique(stages.begin(), stages.end(),
                           [](const Stage& a, const Stage& b) { return a.size == b.size; }),
               stages.end());

  if (!options.refine && problem.splits.count() == 1) {
    // As published: the lowest validation error wins.
    const auto by_estimate = [](const Stage& a, const Stage& b) {
      return a.estimate < b.estimate - 1e-20;
    };
    const Index chosen =
        std::min_element(stages.begin(), stages.end(), by_estimate) - stages.begin();
    return {std::move(stages), chosen};
  }
  const Index chosen = smallest_adequate(stages);
  if (options.refine)
    stages[chosen].network = refined(problem, stages[chosen].network, problem.splits.all(), 1);
  return {std::move(stages), chosen};
}

}  // namespace fewfit::gmdh
