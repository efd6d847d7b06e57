// COMBI and MULTI: one linear model over a subset of a list of terms.
#include <algorithm>
#include <bitset>
#include <set>
#include <utility>

#include "gmdh/classic/constants.hpp"
#include "gmdh/classic/ranking.hpp"
#include "gmdh/pairs/shortlist.hpp"
#include "gmdh/refinement/refine.hpp"
#include "support/check.hpp"
#include "support/isa.hpp"

namespace fewfit::gmdh {
namespace {

constexpr Index kBatch = 64;

// Ascending places in the list of terms, after the constant, which is place 0.
using Terms = std::vector<Index>;

struct Subset {
  Terms terms;
  double score, second_score;
  std::vector<double> coefficients;

  bool operator<(const Subset& other) const {
    return std::tie(score, terms) < std::tie(other.score, other.terms);
  }
};

class Subsets {
 public:
  explicit Subsets(Problem& problem)
      : problem_(problem),
        options_(problem.options),
        criteria_(options_),
        passes_(problem.rows, Objective(), problem.passes.team) {
    list_terms();
    const Index size = numbers_.size();
    require(problem.splits.parts * size * size <= 50'000'000, "too many terms for this many folds");
    for (const Index part : problem.splits.all())
      sums_.push_back(passes_.linearise(every_term_, numbers_, Parts{part}));
    const Splits& splits = problem.splits;
    scoring_ = {splits.parts,    splits.count(),   splits.roles.data(),
                criteria_.first, criteria_.second, 1e-11};
    fitted_on = splits.count() == 1 ? splits.training(0) : splits.all();
  }

  Parts fitted_on;

  Index term_count() const { return numbers_.size() - 1; }

  // The best few of `count` subsets of one size, best first. terms_of(i) gives the i-th.
  std::vector<Subset> best_of(Index count, const std::function<Terms(Index)>& terms_of) {
    Team& team = passes_.team;
    std::vector<Shortlist<Subset>> lists(
        team.size(), Shortlist<Subset>(std::max(options_.beam_width, kClassic.finalists)));
    team.for_each(divide_up(count, kBatch), [&](Index task, int worker) {
      std::vector<Terms> batch;
      for (Index i = task * kBatch; i < std::min(count, (task + 1) * kBatch); ++i) {
        Terms terms = terms_of(i);
        if (node_count(terms) <= options_.max_nodes) batch.push_back(std::move(terms));
      }
      if (!batch.empty()) score(batch, lists[worker]);
    });
    std::vector<Subset> best = Shortlist<Subset>::merged(std::move(lists));
    for (Subset& subset : best) {
      if (criteria_.need_rows()) {
        Terms free;
        for (const Index term : subset.terms) free.push_back(numbers_[term]);
        criteria_.correct(press_excess(passes_, with_coefficients(subset), free, fitted_on),
                          subset.score, subset.second_score);
      }
      const double share = (subset.terms.size() - 1.0) / std::max<Index>(1, term_count());
      subset.score += criteria_.first.weights[kCost] * share;
      subset.second_score += criteria_.second.weights[kCost] * share;
    }
    std::sort(best.begin(), best.end());
    if (criteria_.sequential) {
      best.resize(std::min<Index>(best.size(), kClassic.finalists));
      for (Subset& subset : best) subset.score = subset.second_score;
      std::sort(best.begin(), best.end());
    }
    return best;
  }

  Network network_of(const Subset& subset) const { return compacted(with_coefficients(subset)); }

 private:
  void list_terms() {
    const std::vector<Index>& columns = problem_.scaling.varying;
    const Index count = columns.size();
    const Index reach = options_.form == NodeForm::quadratic ? count + 1 : count - 1;
    const Index terms = count + (options_.form == NodeForm::linear ? 0 : count * reach / 2);
    const bool combi = options_.method == Method::combi;
    const Index most = combi ? kClassic.most_combi_terms : kClassic.most_multi_terms;
    require(terms <= most, combi ? "COMBI" : "MULTI", " takes at most ", most,
            " terms, and these columns make ", terms,
            combi ? "; use MULTI or the additive method" : "; use the additive method");
    for (const Index column : columns) slot_of(every_term_, column);
    for (Index i = 0; i < count && options_.form != NodeForm::linear; ++i) {
      for (Index j = i + (options_.form == NodeForm::product); j < count; ++j)
        add_node(every_term_, columns[i], columns[j]).a[3] = 1;
    }
    numbers_ = {kBias};
    for (Index slot = 0; slot < terms; ++slot) numbers_.push_back(slot * kPlaces + kWeight);
  }

  Index node_count(const Terms& terms) const {
    return terms.end() -
           std::upper_bound(terms.begin(), terms.end(), Index(every_term_.inputs.size()));
  }

  Network with_coefficients(const Subset& subset) const {
    Network network = every_term_;
    for (std::size_t i = 0; i < subset.terms.size(); ++i)
      coefficient(network, numbers_[subset.terms[i]]) = subset.coefficients[i];
    return network;
  }

  void score(const std::vector<Terms>& batch, Shortlist<Subset>& list) const {
    const Index size = batch[0].size();
    const Index length = kernels::system_length(size);
    std::vector<double> gathered(sums_.size() * length * kBatch);
    for (std::size_t part = 0; part < sums_.size(); ++part) {
      const NormalEquations& sums = sums_[part];
      for (std::size_t i = 0; i < batch.size(); ++i) {
        Index at = part * length * kBatch + i;
        const auto put = [&](double value) { gathered[std::exchange(at, at + kBatch)] = value; };
        for (Index row = 0; row < size; ++row) {
          for (Index col = 0; col <= row; ++col)
            put(sums.gram[batch[i][col] * numbers_.size() + batch[i][row]]);
        }
        for (const Index term : batch[i]) put(sums.descent[term]);
        put(sums.loss);
      }
    }
    std::vector<kernels::SumSource> sources;
    sources.reserve(length);
    for (Index e = 0; e < length; ++e)
      sources.push_back({&gathered[e * kBatch], length * kBatch, false});
    AlignedVector<double> out((2 + size) * kBatch + kernels::criteria_scratch_size(size));
    active<kernels::CriteriaKernels>().score(sources.data(), size, batch.size(), scoring_,
                                             &out[(2 + size) * kBatch], out.data(), kBatch);
    for (std::size_t i = 0; i < batch.size(); ++i) {
      if (!(out[i] <= list.cutoff())) continue;
      Subset subset{batch[i], out[i], out[kBatch + i], {}};
      for (Index term = 0; term < size; ++term)
        subset.coefficients.push_back(out[(2 + term) * kBatch + i]);
      list.consider(std::move(subset));
    }
  }

  Problem& problem_;
  const Options& options_;
  Criteria criteria_;
  Passes passes_;  // the search is by least squares, whatever the final loss
  Network every_term_;
  std::vector<Index> numbers_;
  std::vector<NormalEquations> sums_;  // of each part
  kernels::Scoring scoring_{};
};

std::vector<Subset> best_of_all(Subsets& subsets, Index size) {
  using Mask = std::bitset<kClassic.most_combi_terms>;
  std::vector<Mask> masks;
  for (unsigned long mask = 0; mask < 1UL << subsets.term_count(); ++mask) {
    if (Mask(mask).count() == size) masks.emplace_back(mask);
  }
  return subsets.best_of(masks.size(), [&](Index i) {
    Terms terms = {0};
    for (Index term = 0; term < kClassic.most_combi_terms; ++term) {
      if (masks[i][term]) terms.push_back(term + 1);
    }
    return terms;
  });
}

std::vector<Subset> best_of_longer(Subsets& subsets, const std::vector<Subset>& beam, Index width) {
  std::set<Terms> distinct;
  for (Index b = 0; b < std::min<Index>(width, beam.size()); ++b) {
    for (Index term = 1; term <= subsets.term_count(); ++term) {
      Terms terms = beam[b].terms;
      const auto place = std::lower_bound(terms.begin(), terms.end(), term);
      if (place != terms.end() && *place == term) continue;
      terms.insert(place, term);
      distinct.insert(std::move(terms));
    }
  }
  const std::vector<Terms> longer(distinct.begin(), distinct.end());
  return subsets.best_of(longer.size(), [&](Index i) { return longer[i]; });
}

// Only the bias and the weights are fitted, so that a product stays a product.
Network refitted(Problem& problem, Network network, const Parts& parts) {
  Fitting fitting(problem.passes, problem.constraints, parts, std::move(network));
  fitting.loosen();
  fitting.refit_output();
  return fitting.network;
}

}  // namespace

Path search_subsets(Problem& problem) {
  const Options& options = problem.options;
  const bool combi = options.method == Method::combi;
  Subsets subsets(problem);
  Path path;
  double best = kUnbounded;
  std::vector<Subset> beam = subsets.best_of(1, [](Index /*i*/) { return Terms{0}; });
  for (Index size = 0; !beam.empty(); ++size) {
    const Network network = calibrated(problem, subsets.network_of(beam[0]), subsets.fitted_on);
    // Held-out errors come from the last split, with the terms fitted to its training rows alone.
    const Parts training = problem.splits.training(problem.splits.count() - 1);
    Stage stage =
        judge(problem, problem.passes,
              training == subsets.fitted_on ? network : refitted(problem, network, training),
              training, problem.splits.testing(problem.splits.count() - 1));
    stage.network = network;
    stage.size = size;
    path.stages.push_back(std::move(stage));
    // A constant has no bias to measure, so by most criteria it would always win.
    if (beam[0].score < best - 1e-14 && (size > 0 || options.criteria.empty())) {
      best = beam[0].score;
      path.chosen = size;
    }
    if (size == std::min(subsets.term_count(), options.max_layers) ||
        (!combi && size >= path.chosen + 3))
      break;
    problem.passes.team.report(1.0 * size / std::min(subsets.term_count(), options.max_layers));
    beam =
        combi ? best_of_all(subsets, size + 1) : best_of_longer(subsets, beam, options.beam_width);
  }
  if (options.refine) {
    Network& network = path.stages[path.chosen].network;
    network = refitted(problem, network, problem.splits.all());
  }
  return path;
}

}  // namespace fewfit::gmdh
