#include "gmdh/extend.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <set>

#include "gmdh/knob.hpp"
#include "gmdh/sweep.hpp"
#include "kernels/gram.hpp"
#include "support/isa.hpp"

namespace fewfit::gmdh {
namespace {

// Every offer is put into one trial network, where it does not yet change the output: a column or a
// shape with weight 0, a pair with weight 1 and no terms. One linearisation then judges them all.
class Trial {
 public:
  Trial(const Fitting& fitting, const Offers& offers) : fitting_(fitting), network_(fitting.network) {
    for (const Input& input : network_.inputs) used_.insert(input.column);
    for (const Index column : offers.columns) slot_of(network_, column);
    for (const PairFit& pair : offers.pairs) add_node(network_, pair.p, pair.q).weight = 1;
    for (const ShapedNode& shape : offers.shapes) {
      std::copy_n(shape.a, kTerms, add_node(network_, shape.p, shape.q).a);
    }
    const Index first_slot = network_.inputs.size() + fitting.network.nodes.size();
    for (Index k = fitting.network.nodes.size(); k < network_.nodes.size(); ++k) {
      network_.nodes[k].smooth = offers.smooth;
    }

    for (const Index number : free_coefficients(network_)) {
      if (number < first_slot * kPlaces) numbers_.push_back(number);
    }
    present_ = numbers_.size();
    for (const Index column : offers.columns) add_offer(slot_of(network_, column), kWeight, kPlaces);
    Index slot = first_slot;
    for (std::size_t i = 0; i < offers.pairs.size(); ++i) add_offer(slot++, 1, static_cast<int>(offers.form));
    for (std::size_t i = 0; i < offers.shapes.size(); ++i) add_offer(slot++, kWeight, kPlaces);
    linearise();
  }

  Extension choose(Index all_columns, Index most_nodes) {
    Extension extension;
    const Index size = numbers_.size() + 1;
    std::vector<double> reduced = augmented();
    if (!active<kernels::GramKernels>().partial_cholesky(reduced.data(), size, present_)) return extension;
    std::vector<double> descent;
    for (Index i = present_; i + 1 < size; ++i) descent.push_back(reduced[i * size + size - 1]);
    Sweep sweep(&reduced[present_ * size + present_], size, descent);

    const double noise = fitting_.noise();
    while (true) {
      Offer* best = nullptr;
      double best_gain = -kUnbounded;
      for (Offer& offer : offers_) {
        if (offer.taken || (is_node(offer) && extension.nodes == most_nodes)) continue;
        const double gain = sweep.worth(offer.group) / noise - price(offer, all_columns);
        if (!is_node(offer) && gain <= 0) continue;
        if (is_node(offer) && extension.nodes > 0 && gain < KNOB(follow, 0.2) * extension.evidence) continue;
        if (gain > best_gain) std::tie(best, best_gain) = std::pair(&offer, gain);
      }
      if (best == nullptr) return extension;
      best->taken = true;
      sweep.eliminate(best->group);
      for (const Index column : columns_of(*best)) used_.insert(column);
      if (!is_node(*best)) {
        ++extension.columns;
      } else if (extension.nodes++ == 0) {
        extension.evidence = best_gain;
      }
    }
  }

  // The network with the offers taken, after the share `stride` of their joint step.
  Network stepped(double stride) {
    if (step_.empty()) solve();
    Network network = network_;
    for (const Offer& offer : offers_) {
      if (is_node(offer)) node_in(network, offer.slot).weight = 0;
    }
    for (std::size_t i = 0; i < step_.size(); ++i) {
      coefficient(network, numbers_[kept_[i]]) += stride * step_[i];
    }
    for (const Offer& offer : offers_) {
      if (offer.taken && offer.group.size() > 1) normalise(network, offer);
    }
    return compacted(network);
  }

 private:
  struct Offer {
    Index slot;
    Group group;  // counted from the first offered coefficient
    bool taken = false;
  };

  bool is_node(const Offer& offer) const { return offer.slot >= network_.inputs.size(); }
  static Node& node_in(Network& network, Index slot) { return network.nodes[slot - network.inputs.size()]; }

  void add_offer(Index slot, int first_place, int end_place) {
    Offer offer{slot, {}};
    for (int place = first_place; place < end_place; ++place) {
      offer.group.push_back(numbers_.size() - present_);
      numbers_.push_back(slot * kPlaces + place);
    }
    offers_.push_back(offer);
  }

  std::set<Index> columns_of(const Offer& offer) {
    if (!is_node(offer)) return {source_of(network_, offer.slot)};
    std::set<Index> columns;
    for (const Index slot : {node_in(network_, offer.slot).p, node_in(network_, offer.slot).q}) {
      if (source_of(network_, slot) >= 0) columns.insert(source_of(network_, slot));
    }
    return columns;
  }

  double price(const Offer& offer, Index all_columns) {
    double total = is_node(offer) ? KNOB(nodeprice, 5) : KNOB(linprice, 2);
    for (const Index column : columns_of(offer)) {
      if (used_.count(column) == 0) total += price_of_column(used_.size(), all_columns);
    }
    return total;
  }

  // The kernel wants ascending coefficients, and the elimination wants the present ones first.
  void linearise() {
    const Index size = numbers_.size();
    std::vector<Index> ascending = numbers_;
    std::sort(ascending.begin(), ascending.end());
    const NormalEquations sorted = fitting_.penalised(network_, ascending);
    std::vector<Index> place;
    for (const Index number : numbers_) {
      place.push_back(std::lower_bound(ascending.begin(), ascending.end(), number) - ascending.begin());
    }
    gram_.resize(size * size);
    for (Index j = 0; j < size; ++j) {
      descent_.push_back(sorted.descent[place[j]]);
      for (Index i = j; i < size; ++i) {
        gram_[j * size + i] = sorted.gram[std::min(place[i], place[j]) * size + std::max(place[i], place[j])];
      }
      if (j > 0 && j < present_) gram_[j * size + j] *= 1 + std::min(fitting_.damping, 1e-3) * KNOB(extdamp, 1) * !fitting_.network.nodes.empty();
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

  // Moves a new node's mean to the bias and its spread to its weight.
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
    if (!(square > mean * mean)) return;
    node.weight = std::sqrt(square - mean * mean) / KNOB(initsd, 1);
    node.a[0] = -mean;
    for (double& a : node.a) a /= node.weight;
    network.bias += mean;
  }

  const Fitting& fitting_;
  Network network_;
  std::set<Index> used_;
  std::vector<Index> numbers_;  // the present coefficients, then the offered ones
  Index present_ = 0;
  std::vector<Offer> offers_;
  std::vector<double> gram_, descent_;
  Group kept_;
  std::vector<double> step_;
};

}  // namespace

double price_of_column(Index used, Index all) {
  const double odds = std::max(1.0, static_cast<double>(all - used) / static_cast<double>(used + 1));
  return std::min(KNOB(colprice, 4) * std::log(odds), 2 * std::log(static_cast<double>(all)) + 4);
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
