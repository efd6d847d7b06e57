// What every step of a search reads.
#pragma once

#include <bitset>

#include "equation/prices.hpp"
#include "equation/tuning.hpp"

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

inline Breadth breadth_for(const Sum& sum) {
  return count_constants(sum) <= Tuning::kMostConstantsForBroad ? Tuning::kBroad : Tuning::kNarrow;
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
