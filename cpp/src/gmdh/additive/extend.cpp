#include "gmdh/additive/extend.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <set>
#include <tuple>
#include <utility>

#include "gmdh/additive/constants.hpp"
#include "gmdh/refinement/sweep.hpp"
#include "kernels/gram.hpp"
#include "support/isa.hpp"

namespace fewfit::gmdh {
namespace {

enum class Kind { column, pair, shape, splice };

struct Candidate {
  Kind kind;
  Index slot;
  Group group;  // of coefficients, counted from the first of a candidate
  Splice splice;
  bool taken = false;
};

Node& node_in(Network& network, Index slot) { return network.nodes[slot - network.inputs.size()]; }

void negate_input(Node& node, bool is_p) {
  for (const int term : {is_p ? 1 : 2, 3}) node.a[term] *= -1;
}

// Every candidate is put into one trial network, where it does not yet change the output: a column
// or a shape with weight 0, a pair with weight 1 and no terms, a splice that passes its first input
// on. One linearisation then judges them all.
class Trial {
 public:
  Trial(const Fitting& fitting, const Candidates& candidates)
      : fitting_(fitting),
        noise_(fitting.noise()),
        smooth_(candidates.smooth),
        network_(candidates.base) {
    for (const Input& input : fitting.network.inputs) used_.insert(input.column);
    // Slots are final once all inputs exist.
    for (const Index column : candidates.columns) slot_of(network_, column);
    for (const Splice& splice : candidates.splices) slot_of(network_, splice.source);
    for (const PairFit& pair : candidates.pairs) {
      slot_of(network_, pair.p);
      slot_of(network_, pair.q);
    }
    first_helper_ = network_.inputs.size() + fitting.network.nodes.size();
    for (const Index number : free_coefficients(network_)) {
      if (number < first_helper_ * kPlaces) numbers_.push_back(number);
    }
    present_ = numbers_.size();

    const int terms = static_cast<int>(candidates.form);
    for (const Index column : candidates.columns)
      add_candidate(Kind::column, slot_of(network_, column), kWeight, kPlaces);
    for (const PairFit& pair : candidates.pairs) {
      Node& node = add_candidate_node(Kind::pair, pair.p, pair.q, 1, terms);
      node.weight = 1;
      node.smooth = candidates.smooth;
    }
    for (const ShapedNode& shape : candidates.shapes) {
      shape.copy_to(add_candidate_node(Kind::shape, shape.p, shape.q, kWeight, kPlaces));
    }
    for (const Splice& splice : candidates.splices) {
      add_candidate_node(Kind::splice, splice.source, splice.source, 2, terms).a[1] =
          splice.negates ? -1 : 1;
      candidates_.back().splice = splice;
    }
    linearise();
  }

  Extension choose(Index all_columns, Index most_nodes) {
    Extension extension;
    const Index size = numbers_.size() + 1;
    std::vector<double> reduced = augmented();
    if (!active<kernels::GramKernels>().partial_cholesky(reduced.data(), size, present_))
      return extension;
    std::vector<double> descent;
    for (Index i = present_; i + 1 < size; ++i) descent.push_back(reduced[i * size + size - 1]);
    Sweep sweep(&reduced[present_ * size + present_], size, descent);

    const std::vector<int> directions = fitting_.constraints->slot_directions(network_);
    const auto wrong_way = [&](const Candidate& candidate) {
      return (candidate.kind == Kind::column || candidate.kind == Kind::shape) &&
             directions[candidate.slot] * sweep.vector()[candidate.group[0]] < 0;
    };
    // Under constraints the first node's gain may be one that they forbid.
    const double share_of_best = fitting_.constraints->on_nodes() ? 0 : kAdditive.share_of_best;
    const double trust_in_splices = fitting_.constraints->on_nodes()
                                        ? kAdditive.trust_in_monotone_splices
                                        : kAdditive.trust_in_splices;
    while (true) {
      Candidate* best = nullptr;
      double best_gain = -kUnbounded;
      for (Candidate& candidate : candidates_) {
        if (candidate.taken || extension.nodes + nodes_of(candidate) > most_nodes ||
            wrong_way(candidate))
          continue;
        const double gain = (candidate.kind == Kind::splice ? trust_in_splices : 1) *
                                sweep.extra_sum_of_squares(candidate.group) / noise_ -
                            price(candidate, all_columns);
        const double least = candidate.kind == Kind::column ? 0
                             : extension.nodes > 0          ? share_of_best * extension.evidence
                                                            : -kUnbounded;
        if (gain > std::max(least, best_gain))
          std::tie(best, best_gain) = std::pair(&candidate, gain);
      }
      if (best == nullptr) return extension;
      best->taken = true;

      sweep.eliminate(best->group);
      used_.merge(columns_of(*best));
      if (best->kind == Kind::column) {
        ++extension.columns;
      } else if (extension.nodes == 0) {
        extension.evidence = best_gain;
      }
      extension.nodes += nodes_of(*best);
    }
  }

  // The network with the candidates taken, after the share `stride` of their joint step.
  Network stepped(double stride) {
    if (step_.empty()) solve();
    Network network = network_;
    // The step is for the network in which every splice is connected.
    const auto negate_readers = [&] {
      for (const Candidate& candidate : candidates_) {
        const Splice& splice = candidate.splice;
        if (splice.negates) negate_input(network.nodes[splice.reader], splice.into_p);
      }
    };
    negate_readers();
    for (std::size_t i = 0; i < step_.size(); ++i)
      coefficient(network, numbers_[kept_[i]]) += stride * step_[i];
    negate_readers();
    for (const Candidate& candidate : candidates_) {
      if (candidate.kind == Kind::pair) normalise(network, candidate);
    }
    connect_splices(network, [](const Candidate& candidate) { return candidate.taken; });
    sort_nodes(network);
    return compacted(network);
  }

 private:
  void add_candidate(Kind kind, Index slot, int first_place, int end_place) {
    Candidate& candidate = candidates_.emplace_back(Candidate{kind, slot, {}, {}});
    for (int place = first_place; place < end_place; ++place) {
      candidate.group.push_back(numbers_.size() - present_);
      numbers_.push_back(slot * kPlaces + place);
    }
  }

  Node& add_candidate_node(Kind kind, Source p, Source q, int first_place, int end_place) {
    add_candidate(kind, network_.inputs.size() + network_.nodes.size(), first_place, end_place);
    return add_node(network_, p, q);
  }

  template <class Filter>
  void connect_splices(Network& network, const Filter& wanted) const {
    for (const Candidate& candidate : candidates_) {
      if (candidate.kind != Kind::splice || !wanted(candidate)) continue;
      Node& reader = network.nodes[candidate.splice.reader];
      node_in(network, candidate.slot).p =
          std::exchange(candidate.splice.into_p ? reader.p : reader.q, candidate.slot);
      if (candidate.splice.negates) negate_input(reader, candidate.splice.into_p);
    }
  }

  std::set<Index> columns_of(const Candidate& candidate) {
    if (candidate.kind == Kind::column) return {source_of(network_, candidate.slot)};
    std::set<Index> columns;
    for (const Index slot :
         {node_in(network_, candidate.slot).p, node_in(network_, candidate.slot).q}) {
      const bool helper = slot >= first_helper_;
      for (const Index read :
           {helper ? node_in(network_, slot).p : slot, helper ? node_in(network_, slot).q : slot}) {
        if (read < network_.inputs.size()) columns.insert(source_of(network_, read));
      }
    }
    return columns;
  }

  Index nodes_of(const Candidate& candidate) {
    if (candidate.kind == Kind::column) return 0;
    const Node& node = node_in(network_, candidate.slot);
    return 1 + (node.p >= first_helper_) + (node.q >= first_helper_ && node.q != node.p);
  }

  // Where chance alone would decide, a polynomial should take the plainer node.
  double price_of_degree(const Candidate& candidate) {
    const Node& node = node_in(network_, candidate.slot);
    const Index inputs = network_.inputs.size();
    if (candidate.kind == Kind::splice || node.p >= inputs || node.q >= inputs)
      return kAdditive.price_of_node;
    return node.p == node.q ? -kAdditive.price_of_node : 0;
  }

  double price(const Candidate& candidate, Index all_columns) {
    double total = candidate.kind == Kind::column ? kAdditive.price_of_weight
                                                  : nodes_of(candidate) * kAdditive.price_of_node;
    if (candidate.kind != Kind::column && !smooth_) total += price_of_degree(candidate);
    for (const Index column : columns_of(candidate)) {
      if (used_.count(column) == 0) total += price_of_column(used_.size(), all_columns, noise_);
    }
    return total;
  }

  // The kernel wants ascending coefficients, and the elimination wants the present ones first.
  void linearise() {
    Network connected = network_;
    connect_splices(connected, [](const Candidate& /*candidate*/) { return true; });
    const std::vector<Index> moved_to = sort_nodes(connected);
    std::vector<Index> place = numbers_;
    for (Index& number : place) {
      if (number != kBias) number = moved_to[number / kPlaces] * kPlaces + number % kPlaces;
    }
    std::vector<Index> ascending = place;
    std::sort(ascending.begin(), ascending.end());
    for (Index& number : place)
      number = std::lower_bound(ascending.begin(), ascending.end(), number) - ascending.begin();

    const NormalEquations sorted = fitting_.penalised(connected, ascending);
    const Index size = numbers_.size();
    gram_.resize(size * size);
    const double damping = fitting_.damping();
    for (Index j = 0; j < size; ++j) {
      descent_.push_back(sorted.descent[place[j]]);
      for (Index i = j; i < size; ++i) {
        gram_[j * size + i] =
            sorted.gram[std::min(place[i], place[j]) * size + std::max(place[i], place[j])];
      }
      // Damping stands for the limits of the linear model, which a new candidate's gain does not
      // meet.
      if (j >= present_) gram_[j * size + j] -= damping;
    }
  }

  // The Gram matrix with the descent as a last row.
  std::vector<double> augmented() const {
    const Index size = numbers_.size();
    std::vector<double> matrix((size + 1) * (size + 1));
    for (Index j = 0; j < size; ++j) {
      std::copy_n(&gram_[j * size + j], size - j, &matrix[j * (size + 1) + j]);
      matrix[j * (size + 1) + size] = descent_[j];
    }
    return matrix;
  }

  void solve() {
    kept_.resize(present_);
    std::iota(kept_.begin(), kept_.end(), Index{0});
    for (const Candidate& candidate : candidates_) {
      for (const Index i : candidate.taken ? candidate.group : Group{})
        kept_.push_back(present_ + i);
    }
    step_ = solve_part(gram_, descent_, kept_);
  }

  // Moves a new node's mean to the bias and its spread to its weight, which is 0 if it has no
  // terms.
  void normalise(Network& network, const Candidate& candidate) const {
    const Index size = numbers_.size();
    Node& node = node_in(network, candidate.slot);
    double mean = 0, square = 0;
    for (std::size_t i = 0; i < candidate.group.size(); ++i) {
      const Index row = present_ + candidate.group[i];
      mean += node.a[i + 1] * gram_[row] / gram_[0];
      for (std::size_t j = 0; j <= i; ++j) {
        const double product = gram_[(present_ + candidate.group[j]) * size + row] / gram_[0];
        square += (i == j ? 1 : 2) * node.a[i + 1] * node.a[j + 1] * product;
      }
    }
    node.weight = std::sqrt(std::max(0.0, square - mean * mean)) / kAdditive.spread_of_new_node;
    if (node.weight == 0) return;
    node.a[0] = -mean;
    for (double& a : node.a) a /= node.weight;
    network.bias += mean;
  }

  const Fitting& fitting_;
  double noise_;
  bool smooth_;
  Network network_;  // with each splice at the end, and not yet connected
  std::set<Index> used_;
  Index first_helper_ = 0;
  std::vector<Index> numbers_;  // the present coefficients, then the candidates'
  Index present_ = 0;
  std::vector<Candidate> candidates_;
  std::vector<double> gram_, descent_;
  Group kept_;
  std::vector<double> step_;
};

}  // namespace

double price_of_column(Index used, Index all, double noise) {
  const double odds =
      std::max(1.0, static_cast<double>(all - used) / static_cast<double>(used + 1));
  const double chance = std::min(4 * std::log(odds), 2 * std::log(static_cast<double>(all)) + 4);
  // In noisy data weak columns add up. Where nearly all is explained, a doubtful one is only
  // clutter.
  return chance + 3 * std::max(0.0, 1 - 4 * noise);
}

Extension extend(Fitting& fitting, const Candidates& candidates, Index most_nodes) {
  Trial trial(fitting, candidates);
  const Extension extension = trial.choose(candidates.all_columns, most_nodes);
  if (extension.columns + extension.nodes == 0) return extension;
  const double before = fitting.loss;
  for (const double stride : {1.0, 0.3, 0.1, 0.01, 1e-4, 1e-8}) {
    fitting.adopt(trial.stepped(stride));
    if (fitting.loss < before) break;
  }
  return extension;
}

}  // namespace fewfit::gmdh
