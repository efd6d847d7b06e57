// What a single further term would gain against a network's residual.
#pragma once

#include <vector>

#include "gmdh/refine.hpp"

namespace fewfit::gmdh {

struct Match {
  double pull;     // the weighted product with the residual
  double scatter;  // about the weighted mean
};

std::vector<Match> matches(Passes& passes, const Network& network, const Cells& cells,
                           const std::vector<Source>& sources);

// The places of the `count` largest gains, largest first.
std::vector<Index> best_matches(const std::vector<Match>& matches, Index count);

}  // namespace fewfit::gmdh
