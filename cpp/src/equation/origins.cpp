#include "equation/origins.hpp"

#include <algorithm>
#include <cmath>
#include <set>
#include <utility>

#include "equation/tuning.hpp"

namespace fewfit::equation {
namespace {

// In nats. Of two forms of one function, 76·exp(0.02·(x − 1900)) reads better than
// 2e-15·exp(0.02·x).
constexpr double kTie = 0.1;
// Over a narrow range all powers of a column are alike, and one of them will fit best by luck.
constexpr double kMostLuck = 3;
// A table of so few columns may be a record in time, where a wave counted from 0 is too dear to be
// found. There the second search is made unprompted, and must gain some nats.
constexpr std::size_t kColumnsOfRecord = 3;
constexpr double kUnprompted = 1;

bool is_far(const Variable& variable) { return variable.remoteness > 1 && variable.origin == 0; }

}  // namespace

Shifts shifts_for(const Sum& sum, const Scaling& scaling) {
  if (count_constants(sum) > Tuning::kMostConstantsForScans) return {};
  std::set<Index> columns;
  double luck = kMostLuck;
  const auto note = [&](const Power& power) {
    const Variable& variable = scaling.variables[power.variable];
    if (!is_far(variable)) return;
    columns.insert(variable.input);
    luck = std::min(luck, std::log(variable.remoteness));
  };
  for (const Term& term : sum) {
    for (const Power& power : term.powers) {
      if (power.exponent.free || std::abs(power.exponent.value) != 1) note(power);
    }
    for (const Factor& factor : term.factors) {
      for_each_term(factor.argument, [&](const Term& inner) {
        std::for_each(inner.powers.begin(), inner.powers.end(), note);
      });
    }
  }
  if (!columns.empty()) return {{columns.begin(), columns.end()}, kTie + luck};
  Shifts unprompted{{}, -kUnprompted};
  for (const Variable& variable : scaling.variables) {
    if (is_far(variable) && scaling.variables.size() <= kColumnsOfRecord)
      unprompted.columns.push_back(variable.input);
  }
  return unprompted;
}

Result better_of(Result plain, Result shifted, double gain) {
  const bool shifts = gain > 0;
  Result &winner = shifts ? shifted : plain, &loser = shifts ? plain : shifted;
  winner.stats = {plain.stats.expanded + shifted.stats.expanded,
                  plain.stats.fitted + shifted.stats.fitted};
  loser.rivals.insert(loser.rivals.begin(), loser.best());
  for (Equation& other : loser.rivals) {
    other.length += shifts ? gain : -gain;
    const auto is_same = [&](const Equation& known) {
      return std::abs(std::log(other.mean_loss / known.mean_loss)) * other.rows / 2 <
             Tuning::kSameErrors;
    };
    if (other.length < Tuning::kRivalErrors && other.size <= winner.best().size &&
        other.relative == winner.best().relative && !is_same(winner.best()) &&
        std::none_of(winner.rivals.begin(), winner.rivals.end(), is_same)) {
      winner.rivals.push_back(std::move(other));
    }
  }
  std::stable_sort(winner.rivals.begin(), winner.rivals.end(),
                   [](const Equation& a, const Equation& b) { return a.length < b.length; });
  winner.rivals.resize(std::min<Index>(winner.rivals.size(), Tuning::kMostRivals));
  return std::move(winner);
}

}  // namespace fewfit::equation
