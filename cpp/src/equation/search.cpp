#include "equation/search.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <unordered_map>
#include <unordered_set>
#include <utility>

#include "equation/canonical.hpp"
#include "equation/grow.hpp"
#include "equation/hints.hpp"
#include "equation/proof.hpp"
#include "equation/rewrite.hpp"
#include "equation/snap.hpp"
#include "equation/tuning.hpp"
#include "equation/written.hpp"

namespace fewfit::equation {
namespace {

constexpr double kInfinity = std::numeric_limits<double>::infinity();

struct Worker {
  explicit Worker(const Objective& objective) : fitter(objective) {}

  Fitter fitter;
  Evaluator spare;
};

// Near a pole, nearly every step of growth crosses it, so such an equation is a dead end. And one
// that is huge in a corner of the box will meet a row there. Only a short, close fit may be a law.
double risk_per_row(const Model& model, Index size, const Context& context) {
  const Scaling& scaling = context.sample.scaling();
  const bool close = context.prices.unexplained(model) < Tuning::kMostUnexplainedNearPole;
  if (size <= (close ? Tuning::kMostConstantsNearPole : 1)) return 0;
  int risks = !proved_finite(model.sum, scaling, Tuning::kNearPoleMargin);
  if (context.objective.loss() != Loss::logistic &&
      !proved_within(model.sum, scaling, Tuning::kHuge)) {
    risks = 1 + !proved_within(model.sum, scaling, 100 * Tuning::kHuge);
  }
  return risks * Tuning::kNearPolePricePerRow;
}

// Odd powers and nested parts bend to any curve, so they often stand in for a law not yet found.
bool is_contrived(const Sum& sum) {
  bool contrived = false;
  for_each_term(sum, [&](const Term& term) {
    const bool alone = sum.size() == 1 && &term == sum.data() && term.factors.empty();
    for (const Power& power : term.powers) contrived |= !alone && !power.exponent.whole();
    for (const Factor& factor : term.factors) {
      contrived |=
          factor.power.free || (!factor.power.whole() && std::abs(factor.power.value) != 0.5);
      for (const Term& inner : factor.argument) contrived |= !inner.factors.empty();
    }
  });
  return contrived;
}

// A proposal on its way through the heats. Those of one `heat` compete with each other.
struct Entrant {
  Model model;
  Index heat;
  bool released;
  Rows rows;
  Breadth breadth{};
  double score = kInfinity;
};

class Search {
 public:
  Search(const Context& context, Team& team, Stats& stats)
      : context_(context), team_(team), stats_(stats) {
    for (int i = 0; i < team.size(); ++i) workers_.emplace_back(context.objective);
  }

  Pool run(const std::vector<Model>& seeds, const Budget& budget) {
    start(seeds);
    double shortest = pool_.best().model.length, improved_at = work_;
    while (work_ < most(budget) && work_ - improved_at < budget.patience * patience()) {
      team_.report(budget.from +
                   (budget.to - budget.from) * std::min(1.0, work_ / (budget.most * budget.boost)));
      std::vector<Model> parents;
      if (work_ - improved_at > Tuning::kStall * budget.patience * patience()) add_pruned(parents);
      while (parents.size() < Tuning::kParentsAtOnce) {
        const Model* next = pool_.next();
        if (next == nullptr) break;
        parents.push_back(*next);
      }
      if (parents.empty()) break;
      expand(parents);
      if (pool_.best().model.length < shortest - 1) {
        shortest = pool_.best().model.length;
        improved_at = work_;
      }
    }
    return std::move(pool_);
  }

 private:
  // Once the search stalls, it grows again from the best equation less one of its parts, which may
  // be only a patch. On its own merits, such an equation would never get its turn.
  void add_pruned(std::vector<Model>& parents) {
    const Model& best = pool_.best().model;
    if (best.length != pruned_length_) pruned_ = pruned(best);
    pruned_length_ = best.length;
    while (!pruned_.empty()) {
      Model model = std::move(pruned_.back());
      pruned_.pop_back();
      Fitter& fitter = workers_[0].fitter;
      if (!admissible(model) || !fitter.refine(model, context_.sample, 8) ||
          !regrown_.insert(hash_of(model.sum)).second)
        continue;

      parents.push_back(std::move(model));
      return;
    }
  }

  // Precise data repays a longer search.
  double most(const Budget& budget) const {
    const double digits = -std::log10(context_.prices.unexplained(pool_.best().model));
    return budget.most * (digits > 1 ? std::min(digits, budget.boost) : 1);
  }

  // The fewer equations are cheaper than the best, the sooner they have all been seen.
  double patience() const {
    const Model& best = pool_.best().model;
    double parts = 0;
    for_each_term(best.sum, [&](const Term& term) {
      parts += 1 + term.factors.size() - has_levels(term);
      for (const Power& power : term.powers) parts += power.exponent.free;
      for (const Factor& factor : term.factors) parts += factor.power.free;
    });
    const double rows = 300 + context_.sample.rows();
    const bool precise = context_.prices.unexplained(best) < Tuning::kMostUnexplainedByLaw;
    const double doubt = precise && parts > 1 && is_contrived(best.sum) ? Tuning::kDoubt : 1;
    return Tuning::kPatience * rows * std::pow(parts + 1, 1.5) * doubt *
           (context_.prices.exact(best) && parts < 7 ? 0.1 : 1);
  }

  // Tasks report their own work, so that the total does not depend on who ran them.
  template <class Task>
  void for_each(Index count, const Task& task) {
    std::vector<double> work(count);
    team_.for_each(count, [&](Index i, int index) {
      Worker& worker = workers_[index];
      worker.fitter.evaluator.work = worker.spare.work = 0;
      task(i, worker);
      work[i] = worker.fitter.evaluator.work + worker.spare.work;
    });
    for (const double part : work) work_ += part;
  }

  void start(const std::vector<Model>& seeds) {
    const Sample& sample = context_.sample;
    const Span<double> y(sample.target(), sample.rows()), weights(sample.weights(), sample.rows());
    const Monomial envelope = envelope_of(sample.target(), context_, workers_[0].spare);
    std::vector<Entrant> entrants;
    for (const bool relative : {false, true}) {
      if (!(relative ? context_.relative : context_.absolute)) continue;
      Model constant{{term_of(fitted(context_.objective.start(y, weights)))}, relative};
      workers_[0].fitter.refine(constant, sample, 20, 1e-9);
      context_.prices.rate(constant);
      pool_.add({constant, 1, true, true});
      if (!seeds.empty() || 2 * envelope.size() > sample.rows()) continue;
      entrants.push_back({{{term_of(fitted(1), envelope)}, relative}, 0, true, sample});
    }
    for (const Model& seed : seeds) entrants.push_back({seed, 0, true, sample});
    finish(entrants);
  }

  bool admissible(Model& model) const {
    if (!simplify(model.sum, context_.variables()) || model.sum.empty()) return false;
    // A free exponent may yet be fixed.
    Index coefficients = 0;
    for_each_term(model.sum, [&](const Term& term) { coefficients += term.coefficient.free; });
    return coefficients <= context_.max_constants + 1 &&
           2 * count_parameters(model.sum) <= context_.sample.rows() + 2;
  }

  std::vector<Entrant> entrants_of(const Model& parent, Index number, Worker& worker) const {
    std::vector<Proposal> proposals = grow(parent, context_, worker.fitter, worker.spare);
    const Index grown = proposals.size();
    const Breadth breadth = breadth_for(parent.sum);
    double promise = 1;
    for (const Proposal& proposal : proposals) promise = std::max(promise, proposal.promise);
    const double share = std::min(1.0, Tuning::kVisibleGain / promise);
    const Rows rows =
        Rows(context_.sample)
            .first(std::max<double>(Tuning::kLeastHeatRows, share * context_.sample.rows()));
    for (Proposal& proposal : rewrite(parent, context_)) proposals.push_back(std::move(proposal));
    std::vector<Entrant> entrants;
    for (Index i = 0; i < proposals.size(); ++i) {
      Proposal& proposal = proposals[i];
      if (!admissible(proposal.model) || (proposal.released && !context_.vocabulary.roots))
        continue;
      const Index heat = 3 * number + (i >= grown ? 2 : proposal.released);
      entrants.push_back({std::move(proposal.model), heat, proposal.released, rows, breadth});
    }
    worker.spare.work += 6000.0 * proposals.size();
    return entrants;
  }

  void expand(const std::vector<Model>& parents) {
    stats_.expanded += parents.size();
    std::vector<std::vector<Entrant>> proposed(parents.size());
    for_each(parents.size(),
             [&](Index i, Worker& worker) { proposed[i] = entrants_of(parents[i], i, worker); });
    std::vector<Entrant> entrants;
    for (std::vector<Entrant>& some : proposed) {
      for (Entrant& entrant : some) {
        const auto key = hash_of(entrant.model.sum) + 2 * entrant.released + entrant.model.relative;
        if (tries_[key]++ < Tuning::kMostTries) entrants.push_back(std::move(entrant));
      }
    }
    stats_.fitted += entrants.size();
    for_each(entrants.size(), [&](Index i, Worker& worker) {
      Entrant& entrant = entrants[i];
      entrant.model.price = context_.prices.of(entrant.model.sum);
      if (entrant.released) release(entrant.model, context_, worker.fitter);
      advance(entrant, worker, Tuning::kFirstHeatSteps);
    });
    keep_best(entrants, &Breadth::semifinalists);
    for_each(entrants.size(), [&](Index i, Worker& worker) {
      entrants[i].rows = entrants[i].rows.first(context_.sample.rows());
      advance(entrants[i], worker, Tuning::kSecondHeatSteps);
    });
    keep_best(entrants, &Breadth::finalists);
    finish(entrants);
  }

  void advance(Entrant& entrant, Worker& worker, int steps) const {
    Model& model = entrant.model;
    entrant.score = kInfinity;
    if (!worker.fitter.refine(model, entrant.rows, steps, 1.0 / entrant.rows.count)) return;
    entrant.score = model.price + context_.prices.of_errors(model, entrant.rows.count) +
                    count_parameters(model.sum);
  }

  static void keep_best(std::vector<Entrant>& entrants, Index Breadth::* count) {
    std::stable_sort(entrants.begin(), entrants.end(), [](const Entrant& a, const Entrant& b) {
      return std::pair(a.heat, a.score) < std::pair(b.heat, b.score);
    });
    std::vector<Entrant> kept;
    Index rank = 0;
    for (Entrant& entrant : entrants) {
      const bool same_heat = !kept.empty() && kept.back().heat == entrant.heat;
      if (entrant.score == kInfinity) continue;
      if (same_heat && (rank >= entrant.breadth.*count || entrant.score - kept.back().score < 1e-3))
        continue;
      rank = same_heat ? rank + 1 : 1;
      kept.push_back(std::move(entrant));
    }
    entrants = std::move(kept);
  }

  void finish(std::vector<Entrant>& entrants) {
    std::vector<std::vector<Candidate>> found(entrants.size());
    for_each(entrants.size(), [&](Index i, Worker& worker) {
      Model& model = entrants[i].model;
      if (!worker.fitter.refine(model, context_.sample, Tuning::kFinalSteps,
                                0.5 / context_.sample.rows()))
        return;
      for (Model& simple : snapped(std::move(model), context_, worker.fitter)) {
        if (std::optional<Model> steep = steepened(simple, context_, worker.fitter))
          found[i].push_back(judged(std::move(*steep), context_));
        if (std::isfinite(simple.length)) found[i].push_back(judged(std::move(simple), context_));
        worker.spare.work += 1e5;
      }
    });
    for (std::vector<Candidate>& some : found) {
      for (Candidate& candidate : some) {
        if (candidate.size <= context_.max_constants + 2) pool_.add(std::move(candidate));
      }
    }
  }

  const Context& context_;
  Team& team_;
  Stats& stats_;
  std::vector<Worker> workers_;
  Pool pool_;
  // How often each structure has been proposed.
  std::unordered_map<std::uint64_t, int> tries_;
  std::vector<Model> pruned_;
  double pruned_length_ = kInfinity;
  std::unordered_set<std::uint64_t> regrown_;
  double work_ = 0;
};

}  // namespace

Candidate judged(Model model, const Context& context) {
  const Scaling& scaling = context.sample.scaling();
  Candidate candidate;
  candidate.size = count_constants(written(model.sum, scaling));

  const bool precise = context.prices.unexplained(model) < Tuning::kMostUnexplainedWithPole;
  const bool excused = precise && candidate.size <= Tuning::kMostConstantsWithPole;
  candidate.finite = proved_finite(model.sum, scaling, excused ? 0 : Tuning::kMargin);
  candidate.eligible = candidate.size <= context.max_constants &&
                       2 * count_parameters(model.sum) <= context.sample.rows() &&
                       (candidate.finite || excused) && context.vocabulary.allows(model.sum) &&
                       writable(model.sum, scaling) && proved_monotone(model.sum, scaling);
  const double per_row = candidate.finite
                             ? (precise ? 0 : risk_per_row(model, candidate.size, context))
                         : excused ? 0
                                   : Tuning::kPolePricePerRow;
  const double price =
      per_row * context.sample.rows() + (candidate.finite ? 0 : Tuning::kPolePrice);
  model.price += price;
  model.length += price;
  candidate.model = std::move(model);
  return candidate;
}

Pool search(const Context& context, const std::vector<Model>& seeds, const Budget& budget,
            Team& team, Stats& stats) {
  return Search(context, team, stats).run(seeds, budget);
}

}  // namespace fewfit::equation
