#include "equation/finalists.hpp"

#include <algorithm>
#include <cmath>
#include <map>
#include <unordered_map>
#include <utility>

#include "equation/few_rows.hpp"
#include "equation/search.hpp"
#include "support/check.hpp"

namespace fewfit::equation {
namespace {

double errors_of(const Candidate& candidate) {
  return candidate.model.length - candidate.model.price;
}

bool reads(const Sum& sum, Index input, const Scaling& scaling) {
  bool found = false;
  for_each_term(sum, [&](const Term& term) {
    for (const Power& power : term.powers)
      found |= scaling.variables[power.variable].input == input;
    for (const Factor& factor : term.factors) {
      found |= factor.part == Part::levels && scaling.categories[factor.category].input == input;
    }
  });
  return found;
}

// A term that reads the column, and adds nothing yet.
Term term_for(Index input, const Scaling& scaling) {
  for (int category = 0; category < scaling.categories.size(); ++category) {
    if (scaling.categories[category].input != input) continue;
    return {
        {},
        {},
        {{Part::levels, {}, {}, category, std::vector(scaling.categories[category].levels, 0.0)}}};
  }
  for (int j = 0; j < scaling.variables.size(); ++j) {
    if (scaling.variables[j].input == input) return term_of(fitted(0), {{j, {}}});
  }
  refuse("column ", input, " is required, but it is the same in every row");
}

std::vector<Candidate> eligible(const Pool& pool, const Context& context,
                                const std::vector<Index>& required) {
  const Scaling& scaling = context.sample.scaling();
  Fitter fitter(context.objective);
  std::vector<Candidate> found;
  for (const Candidate& candidate : pool.candidates()) {
    if (!candidate.eligible) continue;
    Model model = candidate.model;
    for (const Index input : required) {
      if (!reads(model.sum, input, scaling)) model.sum.push_back(term_for(input, scaling));
    }
    if (model.sum.size() == candidate.model.sum.size()) {
      found.push_back(candidate);
    } else if (fitter.refine(model, context.sample, 10)) {
      context.prices.rate(model);
      if (Candidate added = judged(std::move(model), context); added.eligible)
        found.push_back(std::move(added));
    }
  }
  require(!found.empty(),
          "no equation within max_constants and the other constraints reads every required column");

  return found;
}

// How many rows count as one, where the errors of a group go together (Kish 1965).
double design_effect(const Model& model, const Context& context, const std::vector<Index>& groups) {
  Fitter fitter(context.objective);
  fitter.loss(model, context.sample);
  const double* residuals = fitter.linearise(model, context.sample);
  std::map<Index, double> sums;
  double squares = 0, between = 0;
  for (Index i = 0; i < groups.size(); ++i) {
    sums[groups[i]] += residuals[i];
    squares += residuals[i] * residuals[i];
  }
  for (const auto& [group, sum] : sums) between += sum * sum;
  return between > squares ? between / squares : 1;
}

// Discounts the evidence by the design effect. Each step from the
// constant on is judged by the errors of the equation before it, since a larger one has already
// fitted part of what the groups differ by.
void discount_for_groups(std::vector<Candidate>& candidates, const Context& context,
                         const std::vector<Index>& groups) {
  double effect = 1;
  const auto length = [&](const Candidate& c) { return c.model.price + errors_of(c) / effect; };
  std::stable_sort(candidates.begin(), candidates.end(), is_cheaper);
  for (auto chosen = candidates.begin();;) {
    effect = design_effect(chosen->model, context, groups);
    const auto next = std::find_if(chosen + 1, candidates.end(), [&](const Candidate& other) {
      return length(other) < length(*chosen);
    });
    if (next == candidates.end()) break;
    chosen = next;
  }
  for (Candidate& candidate : candidates) candidate.model.length = length(candidate);
}

}  // namespace

Finalists finalists_of(const Pool& pool, const Context& context, const std::vector<Index>& required,
                       const std::vector<Index>& groups) {
  std::vector<Candidate> candidates = eligible(pool, context, required);
  for (Candidate& candidate : candidates) {
    const double margin = candidate.finite ? 0 : Tuning::kPoleMarginPerRow * context.sample.rows();
    candidate.model.price += margin;
    candidate.model.length += margin;
  }
  discount_few_rows(candidates, context);
  if (!groups.empty()) discount_for_groups(candidates, context, groups);
  std::stable_sort(
      candidates.begin(), candidates.end(),
      [](const Candidate& a, const Candidate& b) { return a.model.length < b.model.length; });
  // Losses are comparable only under one model of the errors.
  const bool relative = candidates[0].model.relative;
  std::map<Index, Candidate> by_size;
  for (Candidate candidate : candidates) {
    if (candidate.model.relative == relative) by_size.emplace(candidate.size, std::move(candidate));
  }
  Finalists finalists;
  for (const auto& [size, candidate] : by_size) {
    const bool shortest = size == candidates[0].size;
    if (shortest) finalists.chosen = finalists.path.size();
    if (finalists.path.empty() || shortest ||
        errors_of(candidate) < errors_of(finalists.path.back()) - 1) {
      finalists.path.push_back(candidate);
    }
    if (shortest && context.prices.exact(candidate.model)) break;
  }

  const Candidate& chosen = finalists.path[finalists.chosen];
  std::vector<const Candidate*> shown = {&chosen};
  for (const Candidate& other : candidates) {
    const auto is_same = [&](const Candidate* known) {
      return hash_of(known->model.sum) == hash_of(other.model.sum) ||
             std::abs(errors_of(*known) - errors_of(other)) < Tuning::kSameErrors;
    };
    if (shown.size() > Tuning::kMostRivals || other.model.relative != relative ||
        other.size > chosen.size || errors_of(other) > errors_of(chosen) + Tuning::kRivalErrors ||
        other.model.price > chosen.model.price + Tuning::kRivalPrice ||
        std::any_of(shown.begin(), shown.end(), is_same)) {
      continue;
    }
    shown.push_back(&other);
    finalists.rivals.push_back(other);
  }
  return finalists;
}

}  // namespace fewfit::equation
