// Products of three columns. No pair shows such an effect until a node for two of the three exists,
// and that node alone gains nothing, so growth would stall before it.
#pragma once

#include <array>

#include "gmdh/refinement/refine.hpp"

namespace fewfit::gmdh {

using Triple = std::array<Index, 3>;

// The few whose product best matches the residual. With many columns, only triples that hold one
// of the first are tried.
std::vector<Triple> promising_triples(const Fitting& fitting, std::vector<Index> columns);

}  // namespace fewfit::gmdh
