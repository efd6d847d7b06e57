// The numbers that steer the equation search. What a formula costs is in prices.cpp.
#pragma once

#include "fewfit/common.hpp"

namespace fewfit::equation {

// How widely the search looks from one equation.
struct Breadth {
  // The sites at which monomials are climbed, and the monomials whose shapes are tried.
  Index sites, shaped;
  // In each heat.
  Index proposals, semifinalists, finalists;
};

struct Tuning {
  // Rows and work. Work is in the cycles that Evaluator::work estimates.

  // The search starts on the first number of rows, and goes on from its best equations on the
  // second.
  static constexpr Index kFirstRows = 1024, kSecondRows = 8192;
  static constexpr double kFirstWork = 2e9, kSecondWork = 1.5e9;
  // If the first search ends with more constants than a law has, sums of ratios get a search too.
  static constexpr Index kMostConstantsOfLaw = 5;
  static constexpr double kRationalWork = 0.8e9;
  // Precise data repays a longer search, by up to this factor.
  static constexpr double kMostBoost = 3;
  // The work after the last improvement, for each row and for an equation of one part.
  static constexpr double kPatience = 3e4;
  // It is this many times longer after a contrived equation that fits as closely as a law would.
  static constexpr double kDoubt = 5, kMostUnexplainedByLaw = 0.05;
  // The second search has this share of that patience, and at least so many seeds.
  static constexpr double kSecondPatience = 0.2;
  static constexpr Index kLeastSeeds = 6;
  // After this share of its patience, the search also regrows from the best equation's parts.
  static constexpr double kStall = 0.1;

  // The order of growth.

  static constexpr Index kParentsAtOnce = 2;
  // One parent in so many is the cheapest of its rank, and the others are the shortest.
  static constexpr Index kCheapestTurn = 4;
  // Prices this close count as equal when one equation beats another.
  static constexpr double kPriceSlack = 2;
  // How often one structure is fitted, from different parents.
  static constexpr int kMostTries = 2;

  // Proposals.

  // An equation with more constants is dear to fit and seldom a step to a law.
  static constexpr Index kMostConstantsForBroad = 5;
  static constexpr Breadth kBroad = {6, 6, 30, 12, 3}, kNarrow = {4, 3, 14, 5, 2};
  // Beyond this, there is no scan for waves or differences, and few rewrites.
  static constexpr Index kMostConstantsForScans = 7;
  // A climb ends after so many steps with no gain, and keeps so many monomials.
  static constexpr Index kClimbPatience = 2, kMonomialsKept = 3;
  // Shapes are tried of so many single columns, and each monomial's at so many sites.
  static constexpr Index kColumnsShaped = 2, kSitesShaped = 3;
  // Large gains are predicted poorly, so each nat of an atom's price takes this share off its gain.
  static constexpr double kGainShrinkage = 0.004;

  // Heats.

  // They have rows enough to show the best proposal's gain as this many nats.
  static constexpr double kVisibleGain = 60, kLeastHeatRows = 128;
  static constexpr int kFirstHeatSteps = 3, kSecondHeatSteps = 5, kFinalSteps = 15;

  // Only so close a fit may have an exponent beyond kMostExponent.
  static constexpr double kMostUnexplainedIfSteep = 0.25;

  // Rivals.

  // A rival's errors are at most this many nats longer, which is odds of 1 to 20, and its formula
  // not much dearer.
  static constexpr double kRivalErrors = 3, kRivalPrice = 4;
  static constexpr Index kMostRivals = 2;
  // Errors this close are those of one function, written in two ways.
  static constexpr double kSameErrors = 0.02;

  // Poles.

  // A proof covers a box this much wider than the data, as new rows fall just outside the old.
  static constexpr double kMargin = 0.05;
  // Only an equation this small and precise may have a pole inside the box of the data.
  static constexpr Index kMostConstantsWithPole = 5;
  static constexpr double kMostUnexplainedWithPole = 0.02;
  // The price of such a pole, and for each row that of any other.
  static constexpr double kPolePrice = 5, kPolePricePerRow = 0.1;
  // To be returned, an equation with a pole must also win by this much for each row.
  static constexpr double kPoleMarginPerRow = 0.1;
  // A larger or rougher equation pays this for each row if it has a pole within so wide a margin of
  // the box, or grows so large inside it.
  static constexpr Index kMostConstantsNearPole = 3;
  static constexpr double kMostUnexplainedNearPole = 0.25;
  static constexpr double kNearPolePricePerRow = 0.02, kNearPoleMargin = 0.5, kHuge = 1000;
};

}  // namespace fewfit::equation
