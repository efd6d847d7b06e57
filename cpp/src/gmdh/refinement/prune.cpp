#include "gmdh/refinement/prune.hpp"

#include <algorithm>
#include <cmath>
#include <optional>
#include <utility>

#include "gmdh/additive/extend.hpp"
#include "gmdh/refinement/constants.hpp"
#include "gmdh/refinement/sweep.hpp"
#include "kernels/gram.hpp"
#include "support/isa.hpp"

namespace fewfit::gmdh {
namespace {

struct Removal {
  Group group;
  bool is_column = false;
};

// Single terms and weights, then all that each input touches, then each node's terms.
std::vector<Removal> removals(const Network& network, const std::vector<Index>& free,
                              const Constraints& constraints) {
  const Index inputs = network.inputs.size();
  std::vector<Removal> singles, whole(inputs + network.nodes.size());
  for (Index slot = 0; slot < inputs; ++slot)
    whole[slot].is_column = !constraints.is_required(network.inputs[slot].column);
  for (Index i = 1; i < free.size(); ++i) {
    const Index slot = free[i] / kPlaces;
    const Index place = free[i] % kPlaces;
    if (slot < inputs && constraints.is_required(network.inputs[slot].column)) continue;
    singles.push_back({{i}});
    if (slot < inputs) {
      whole[slot].group.push_back(i);
    } else if (place != kWeight) {
      const Node& node = network.nodes[slot - inputs];
      whole[slot].group.push_back(i);
      if (kPowerOfP[place] > 0 && node.p < inputs) whole[node.p].group.push_back(i);
      if (kPowerOfQ[place] > 0 && node.q < inputs) whole[node.q].group.push_back(i);
    }
  }
  singles.insert(singles.end(), whole.begin(), whole.end());
  return singles;
}

// A node with no term but its constant is folded into what reads it.
void fold_constants(Network& network) {
  const Index inputs = network.inputs.size();
  for (Index k = 0; k < network.nodes.size(); ++k) {
    Node& constant = network.nodes[k];
    if (std::any_of(constant.a + 1, constant.a + kTerms, [](double a) { return a != 0; })) continue;
    const double value = bounded(constant, unbounded(constant, 0, 0));
    network.bias += value * std::exchange(constant.weight, 0.0);
    for (Node& node : network.nodes) {
      double* a = node.a;
      if (node.p == inputs + k) {
        a[0] += value * (std::exchange(a[1], 0.0) + value * std::exchange(a[4], 0.0));
        a[2] += value * std::exchange(a[3], 0.0);
      }
      // A kink's second side has no constant to take it.
      if (node.q == inputs + k && node.kink == Kink::none) {
        a[0] += value * (std::exchange(a[2], 0.0) + value * std::exchange(a[5], 0.0));
        a[1] += value * std::exchange(a[3], 0.0);
      }
    }
  }
}

struct Choice {
  Removal* removal = nullptr;
  double price = 0;   // what it may cost, in noise variances
  double margin = 0;  // by how much it costs less
  Index size = 0;
};

Choice cheapest(std::vector<Removal>& candidates, const Sweep& sweep, double noise,
                double column_price) {
  Choice best;

  for (Removal& removal : candidates) {
    const Group& group = removal.group;
    const Index size =
        std::count_if(group.begin(), group.end(), [&](Index i) { return !sweep.eliminated(i); });
    if (size == 0) continue;
    const double price = kRefinement.price_of_term * size + (removal.is_column ? column_price : 0);
    // Each member alone is a lower bound, and far cheaper to find.
    const auto too_dear = [&](Index i) {
      return sweep.extra_sum_of_squares({i}) > noise * (price - best.margin);
    };
    if (std::any_of(group.begin(), group.end(), too_dear)) continue;
    const double margin = price - sweep.extra_sum_of_squares(group) / noise;
    if (margin > best.margin) best = {&removal, price, margin, size};
  }
  return best;
}

// One batch of removals on the quadratic model of the loss. Returns what they are allowed to cost,
// in noise variances.
double remove_batch(Fitting& fitting, const std::vector<Index>& free, Sweep sweep,
                    Index all_columns, Index most) {
  Network& network = fitting.network;
  const double noise = fitting.noise();
  const auto loss_at = [&](const std::vector<double>& values) {
    set_coefficients(network, free, values);
    return fitting.passes->loss(network, fitting.parts) / noise;
  };
  // That model believes that doubling a node's weight makes up for all its terms, and the like. So
  // a long step is checked against the true loss.
  const auto holds = [&](const Choice& choice) {
    const std::vector<double> moved = sweep.vector_without(choice.removal->group);
    const auto near = [](double a, double b) { return std::abs(a - b) < kRefinement.short_step; };
    return std::equal(moved.begin(), moved.end(), sweep.vector().begin(), near) ||
           loss_at(moved) < loss_at(sweep.vector()) + 3 * choice.price;
  };
  std::vector<Removal> candidates = removals(network, free, *fitting.constraints);
  Index columns = network.inputs.size();
  double allowance = 0;
  for (Index removed = 0, refused = 0; removed < most && refused < kRefinement.most_refused;) {
    const Choice choice =
        cheapest(candidates, sweep, noise, price_of_column(columns - 1, all_columns, noise));
    if (choice.removal == nullptr) break;
    if (holds(choice)) {
      sweep.eliminate(choice.removal->group);
      columns -= choice.removal->is_column;
      allowance += choice.price;
      removed += choice.size;
    } else {
      ++refused;
    }
    choice.removal->group.clear();
  }
  set_coefficients(network, free, sweep.vector());
  fold_constants(network);
  fitting.adopt(compacted(network));
  return allowance;
}

// The inverse of G is the Schur complement of G in [G I; I 0], negated.
std::optional<Sweep> inverse_sweep(const std::vector<double>& gram,
                                   std::vector<double> coefficients) {
  const Index size = coefficients.size();
  const Index stride = 2 * size;
  std::vector<double> bordered(stride * stride);
  for (Index j = 0; j < size; ++j) {
    std::copy_n(&gram[j * size + j], size - j, &bordered[j * stride + j]);
    bordered[j * stride + size + j] = 1;
  }
  if (!active<kernels::GramKernels>().partial_cholesky(bordered.data(), stride, size)) return {};
  const auto corner = bordered.begin() + size * stride + size;
  std::transform(corner, bordered.end(), corner, std::negate<>());
  return Sweep(&*corner, stride, std::move(coefficients));
}

}  // namespace

void prune(Fitting& fitting, Index all_columns) {
  const Index count = free_coefficients(fitting.network).size();
  Index most = fitting.network.nodes.empty() ? count : std::max<Index>(8, count / 4);
  const int batches =
      fitting.network.nodes.size() > kRefinement.large_network ? 1 : kRefinement.batches;
  for (int round = 0; round < batches && most > 0; ++round) {
    const std::vector<Index> free = free_coefficients(fitting.network);
    std::optional<Sweep> sweep = inverse_sweep(fitting.penalised(fitting.network, free).gram,
                                               get_coefficients(fitting.network, free));
    if (!sweep) return;
    Fitting trial = fitting;
    const double allowance = remove_batch(trial, free, *std::move(sweep), all_columns, most);
    if (allowance == 0) return;
    // Small errors of the model add up, so a batch stands only if the true loss agrees.
    trial.refine(1, kRefinement.steps_after_batch);
    if (trial.loss <= fitting.loss + allowance * fitting.noise()) {
      fitting = trial;
    } else {
      most /= 3;
    }
  }
}

}  // namespace fewfit::gmdh
