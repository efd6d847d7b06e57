// What every step of a search reads.
#pragma once

#include <bitset>

#include "equation/prices.hpp"
#include "equation/tune.hpp"

namespace fewfit::equation {

// The parts and powers that an equation may hold.
struct Vocabulary {
  std::bitset<8> parts;
  // Exponents that are not whole, and those that are negative.
  bool roots = true;
  bool ratios = true;

  bool has(Part part) const { return parts[static_cast<int>(part)]; }
  bool allows(Number exponent) const {
    return (roots || exponent.whole()) && (ratios || exponent.value >= 0);
  }
  bool allows(const Sum& sum) const {
    bool allowed = true;
    for_each_term(sum, [&](const Term& term) {
      for (const Power& power : term.powers) allowed &= allows(power.exponent);
      for (const Factor& factor : term.factors) allowed &= has(factor.part) && allows(factor.power);
    });
    return allowed;
  }
};

// How widely the search looks from one equation. A long one is dear to fit, and seldom a step to a
// law, so it gets the narrow look.
struct Breadth {
  Index sites, shaped, proposals, semifinalists, finalists;
};

inline Breadth breadth_for(const Sum& sum) {
  if (count_constants(sum) <= TUNE(B_SMALL, 5))
    return {6, (Index)TUNE(G_SHAPED, 6), (Index)TUNE(G_PROPOSALS, 30), (Index)TUNE(Q_SEMI, 12),
            (Index)TUNE(Q_FINAL, 3)};
  return {(Index)TUNE(N_SITES, 4), (Index)TUNE(N_SHAPED, 3), (Index)TUNE(N_PROPOSALS, 14),
          (Index)TUNE(N_SEMI, 5), (Index)TUNE(N_FINAL, 2)};
}

struct Context {
  const Sample& sample;
  const Prices& prices;
  const Objective& objective;
  Vocabulary vocabulary;
  Index max_constants;
  // The error models that may be used.
  bool absolute, relative;

  const std::vector<Variable>& variables() const { return sample.variables(); }
};

}  // namespace fewfit::equation
