// Removes what earns nothing (after Hassibi and Stork 1993).
#pragma once

#include "gmdh/refinement/refine.hpp"

namespace fewfit::gmdh {

// Drops the columns, nodes and single terms whose loss the others can make up to within noise.
// `all_columns` is how many there were to choose from.
void prune(Fitting& fitting, Index all_columns);

}  // namespace fewfit::gmdh
