// Fits a node to every pair of sources, against what a network leaves unexplained.
#pragma once

#include <functional>
#include <tuple>
#include <vector>

#include "gmdh/refinement/passes.hpp"

namespace fewfit::gmdh {

struct PairFit {
  Source p, q;
  double score;
  double second_score;
  double a[kTerms];

  bool operator<(const PairFit& other) const {
    return std::tie(score, p, q) < std::tie(other.score, other.p, other.q);
  }
};

struct PairQuery {
  // Each of the first `leaders` sources is paired with every later one from `first_partner` on.
  std::vector<Source> sources;
  Index leaders = 0;
  Index first_partner = 0;
  NodeForm form = NodeForm::quadratic;
  Parts parts;
  Splits splits;  // of those parts
  Criterion first, second;
  // Added to a pair's score; infinite to forbid the pair. It is never negative.
  std::function<double(Source, Source)> penalty;
  // A pair's penalty is at least the sum of this for its two sources, which rules most pairs out.
  std::function<double(Source)> least_penalty = [](Source /*source*/) { return 0.0; };
  // Whether nearly collinear pairs are fitted again, from their sum and their difference.
  bool resolve_collinear = true;
  Index keep = 1;
};

// Best first.
std::vector<PairFit> search_pairs(Passes& passes, const Network& network, const PairQuery& query);

}  // namespace fewfit::gmdh
