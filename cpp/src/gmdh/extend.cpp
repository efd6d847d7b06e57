#include "gmdh/extend.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <set>
#include <tuple>
#include <utility>

#include "gmdh/sweep.hpp"
#include "kernels/gram.hpp"
#include "support/isa.hpp"

namespace fewfit::gmdh {
namespace {

// In noise variances.
constexpr double kPriceOfWeight = 2;
constexpr double kPriceOfNode = 5;
// A round's further nodes must gain this share of what its first did.
constexpr double kShareOfBest = 0.2;
// A splice acts through a curved node, so the linear model overrates it.
constexpr double kTrustInSplices = 0.7;
// Small enough that a smooth node starts out almost a polynomial.
constexpr double kSpreadOfNewNode = 0.5;

enum class Kind { column, pair, shape, splice };

struct Offer {
  Kind kind;
  Index slot;
  Group group;  // of coefficients, counted from the first that is on offer
  Splice splice;
  bool taken = false;
};

Node& node_in(Network& network, Index slot) { return network.nodes[slot - network.inputs.size()]; }

// Every offer is put into one trial network, where it does not yet change the output: a column or a
// shape with weight 0, a pair with weight 1 and no terms, a splice that passes its first input on.
// One linearisation then judges them all.
class Trial {
 public:
  Trial(const Fitting& fitting, const Offers& offers)
      : fitting_(fitting), smooth_(offers.smooth), network_(offers.base) {
    for (const Input& input : fitting.network.inputs) used_.insert(input.column);
    // Slots are final once all inputs exist.
    for (const Index column : offers.columns) slot_of(network_, column);
    for (const Splice& splice : offers.splices) slot_of(network_, splice.source);
    for (const PairFit& pair : offers.pairs) {
      slot_of(network_, pair.p);
      slot_of(network_, pair.q);
    }
    first_helper_ = network_.inputs.size() + fitting.network.nodes.size();
    for (const Index number : free_coefficients(network_)) {
      if (number < first_helper_ * kPlaces) numbers_.push_back(number);
    }
    present_ = numbers_.size();

    const int terms = static_cast<int>(offers.form);
    for (const Index column : offers.columns)
      add_offer(Kind::column, slot_of(network_, column), kWeight, kPlaces);
    for (const PairFit& pair : offers.pairs) {
      Node& node = offer_node(Kind::pair, pair.p, pair.q, 1, terms);
      node.weight = 1;
      node.smooth = offers.smooth;
    }
    for (const ShapedNode& shape : offers.shapes) {
      Node& node = offer_node(Kind::shape, shape.p, shape.q, kWeight, kPlaces);
      std::copy_n(shape.a, kTerms, node.a);
      node.smooth = true;
    }
    for (const Splice& splice : offers.splices) {
      offer_node(Kind::splice, splice.source, splice.source, 2, terms).a[1] = 1;
      offers_.back().splice = splice;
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

    const double noise = fitting_.noise();
    while (true) {
      Offer* best = nullptr;
      double best_gain = -kUnbounded;
      for (Offer& offer : offers_) {
        if (offer.taken || extension.nodes + nodes_of(offer) > most_nodes) continue;
        const double gain =
            (offer.kind == Kind::splice ? kTrustInSplices : 1) * sweep.worth(offer.group) / noise -
            price(offer, all_columns);
        const double least = offer.kind == Kind::column ? 0
                             : extension.nodes > 0      ? kShareOfBest * extension.evidence
                                                        : -kUnbounded;
        if (gain > std::max(least, best_gain)) std::tie(best, best_gain) = std::pair(&offer, gain);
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

  // The network with the offers taken, after the share `stride` of their joint step.
  Network stepped(double stride) {
    if (step_.empty()) solve();
    Network network = network_;
    for (std::size_t i = 0; i < step_.size(); ++i)
      coefficient(network, numbers_[kept_[i]]) += stride * step_[i];
    for (const Offer& offer : offers_) {
      if (offer.kind == Kind::pair) normalise(network, offer);
    }
    connect_splices(network, [](const Offer& offer) { return offer.taken; });
    sort_nodes(network);
    return compacted(network);
  }

 private:
  void add_offer(Kind kind, Index slot, int first_place, int end_place) {
    Offer& offer = offers_.emplace_back(Offer{kind, slot, {}, {}});
    for (int place = first_place; place < end_place; ++place) {
      offer.group.push_back(numbers_.size() - present_);
      numbers_.push_back(slot * kPlaces + place);
    }
  }

  Node& offer_node(Kind kind, Source p, Source q, int first_place, int end_place) {
    add_offer(kind, network_.inputs.size() + network_.nodes.size(), first_place, end_place);
    return add_node(network_, p, q);
  }

  template <class Filter>
  void connect_splices(Network& network, const Filter& wanted) const {
    for (const Offer& offer : offers_) {
      if (offer.kind != Kind::splice || !wanted(offer)) continue;
      Node& reader = network.nodes[offer.splice.reader];
      node_in(network, offer.slot).p =
          std::exchange(offer.splice.into_p ? reader.p : reader.q, offer.slot);
    }
  }

  std::set<Index> columns_of(const Offer& offer) {
    if (offer.kind == Kind::column) return {source_of(network_, offer.slot)};
    std::set<Index> columns;
    for (const Index slot : {node_in(network_, offer.slot).p, node_in(network_, offer.slot).q}) {
      const bool helper = slot >= first_helper_;
      for (const Index read :
           {helper ? node_in(network_, slot).p : slot, helper ? node_in(network_, slot).q : slot}) {
        if (read < network_.inputs.size()) columns.insert(source_of(network_, read));
      }
    }
    return columns;
  }

  Index nodes_of(const Offer& offer) {
    if (offer.kind == Kind::column) return 0;
    const Node& node = node_in(network_, offer.slot);
    return 1 + (node.p >= first_helper_) + (node.q >= first_helper_);
  }

  // Where chance alone would decide, a polynomial should take the plainer node.
  double price_of_degree(const Offer& offer) {
    const Node& node = node_in(network_, offer.slot);
    const Index inputs = network_.inputs.size();
    if (offer.kind == Kind::splice || node.p >= inputs || node.q >= inputs) return kPriceOfNode;
    return node.p == node.q ? -kPriceOfNode : 0;
  }

  double price(const Offer& offer, Index all_columns) {
    double total = offer.kind == Kind::column ? kPriceOfWeight : nodes_of(offer) * kPriceOfNode;
    if (offer.kind != Kind::column && !smooth_) total += price_of_degree(offer);
    for (const Index column : columns_of(offer)) {
      if (used_.count(column) == 0)
        total += price_of_column(used_.size(), all_columns, fitting_.noise());
    }
    return total;
  }

  // The kernel wants ascending coefficients, and the elimination wants the present ones first.
  void linearise() {
    Network connected = network_;
    connect_splices(connected, [](const Offer& /*offer*/) { return true; });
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
    for (Index j = 0; j < size; ++j) {
      descent_.push_back(sorted.descent[place[j]]);
      for (Index i = j; i < size; ++i) {
        gram_[j * size + i] =
            sorted.gram[std::min(place[i], place[j]) * size + std::max(place[i], place[j])];
      }
      // Damping stands for the limits of the linear model, which a new offer's gain does not meet.
      if (j >= present_) gram_[j * size + j] -= fitting_.damping();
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
    for (const Offer& offer : offers_) {
      for (const Index i : offer.taken ? offer.group : Group{}) kept_.push_back(present_ + i);
    }
    step_ = solve_part(gram_, descent_, kept_);
  }

  // Moves a new node's mean to the bias and its spread to its weight, which is 0 if it has no
  // terms.
  void normalise(Network& network, const Offer& offer) const {
    const Index size = numbers_.size();
    Node& node = node_in(network, offer.slot);
    double mean = 0, square = 0;
    for (std::size_t i = 0; i < offer.group.size(); ++i) {
      const Index row = present_ + offer.group[i];
      mean += node.a[i + 1] * gram_[row] / gram_[0];
      for (std::size_t j = 0; j <= i; ++j) {
        const double product = gram_[(present_ + offer.group[j]) * size + row] / gram_[0];
        square += (i == j ? 1 : 2) * node.a[i + 1] * node.a[j + 1] * product;
      }
    }
    node.weight = std::sqrt(std::max(0.0, square - mean * mean)) / kSpreadOfNewNode;
    if (node.weight == 0) return;
    node.a[0] = -mean;
    for (double& a : node.a) a /= node.weight;
    network.bias += mean;
  }

  const Fitting& fitting_;
  bool smooth_;
  Network network_;  // with each splice at the end, and not yet connected
  std::set<Index> used_;
  Index first_helper_ = 0;
  std::vector<Index> numbers_;  // the present coefficients, then the offered ones
  Index present_ = 0;
  std::vector<Offer> offers_;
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

Extension extend(Fitting& fitting, const Offers& offers, Index most_nodes) {
  Trial trial(fitting, offers);
  const Extension extension = trial.choose(offers.all_columns, most_nodes);
  if (extension.columns + extension.nodes == 0) return extension;
  const double before = fitting.loss;
  for (const double stride : {1.0, 0.3, 0.1, 0.01}) {
    fitting.adopt(trial.stepped(stride));
    if (fitting.loss < before) break;
  }
  return extension;
}

}  // namespace fewfit::gmdh
