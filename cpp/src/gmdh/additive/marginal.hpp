// What a single further term would gain against a network's residual.
#pragma once

#include <vector>

#include "gmdh/refinement/refine.hpp"

namespace fewfit::gmdh {

struct MarginalTerm {
  double covariance;  // the weighted product with the residual
  double scatter;     // about the weighted mean
};

std::vector<MarginalTerm> marginal_terms(Passes& passes, const Network& network, const Parts& parts,
                                         const std::vector<Source>& sources);

// The places of the `count` largest gains, largest first.
std::vector<Index> best_terms(const std::vector<MarginalTerm>& terms, Index count);

}  // namespace fewfit::gmdh
