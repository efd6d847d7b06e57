// The classic searches' constants.
#pragma once

#include "fewfit/common.hpp"

namespace fewfit::gmdh {

struct ClassicConstants {
  // Two nodes are copies if they differ by this share of what the better one leaves unexplained.
  double copy_below = 0.2;
  // A layer is idle if it lowers the held-out loss by less than this share.
  double least_gain = 0.003;
  // Of one bout of refinement.
  int steps = 40;

  Index most_combi_terms = 22;
  Index most_multi_terms = 2000;
  // Subsets of one size that are ranked by PRESS or by a second criterion.
  Index finalists = 8;
};

inline constexpr ClassicConstants kClassic;

}  // namespace fewfit::gmdh
