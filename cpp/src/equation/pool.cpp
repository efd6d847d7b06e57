#include "equation/pool.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

#include "equation/tuning.hpp"

namespace fewfit::equation {
namespace {

// An equation that is not eligible cannot stand in the way of one that is.
bool beats(const Candidate& a, const Candidate& b) {
  return (a.eligible || !b.eligible) && a.model.price <= b.model.price + Tuning::kPriceSlack &&
         a.model.length < b.model.length;
}

}  // namespace

void Pool::add(Candidate candidate) {
  const Model& model = candidate.model;
  const std::uint64_t structure = hash_of(model.sum) + model.relative;
  // The same structure is new only at a clearly better minimum.
  const auto [first, last] = by_structure_.equal_range(structure);
  for (auto entry = first; entry != last; ++entry) {
    const Candidate& known = candidates_[entry->second];
    if (known.model.length < model.length + 0.5 && known.eligible >= candidate.eligible) return;
  }
  double beaten = 0;
  for (Index i = 0; i < candidates_.size(); ++i) {
    Candidate& other = candidates_[i];
    // Another way to write the same function is not worth growing from twice.
    if (std::abs(other.model.loss - model.loss) < 1e-7 * model.loss &&
        other.size == candidate.size) {
      if (other.model.price <= model.price && other.eligible >= candidate.eligible) return;
      candidate.expanded |= std::exchange(other.expanded, true);
    }
    beaten += beats(other, candidate);
    beaten_[i] += beats(candidate, other);
  }
  if (candidate.eligible && (best_ < 0 || model.length < best().model.length)) {
    best_ = candidates_.size();
  }
  by_structure_.emplace(structure, candidates_.size());
  candidates_.push_back(std::move(candidate));
  beaten_.push_back(beaten);
}

const Model* Pool::next() {
  // The shortest and the cheapest take turns, so that the search also widens at its base.
  const bool cheapest = ++turns_ % Tuning::kCheapestTurn == 0;
  const auto key = [&](Index i) {
    const Model& model = candidates_[i].model;
    return std::pair(beaten_[i], cheapest ? model.price : model.length);
  };
  Index chosen = -1;
  for (Index i = 0; i < candidates_.size(); ++i) {
    if (!candidates_[i].expanded && (chosen < 0 || key(i) < key(chosen))) chosen = i;
  }
  if (chosen < 0) return nullptr;
  candidates_[chosen].expanded = true;
  return &candidates_[chosen].model;
}

}  // namespace fewfit::equation
