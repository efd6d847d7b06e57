// Sharp nodes: steps, bumps and kinks. A quadratic fitted to the residual sees only its broad
// shape, so these are drawn at random where the residual is large, and the best are kept.
#pragma once

#include "gmdh/additive/extend.hpp"
#include "support/random.hpp"

namespace fewfit::gmdh {

std::vector<ShapedNode> promising_shapes(const Fitting& fitting, const std::vector<Source>& sources,
                                         NodeForm form, Random& random);
// Adds the same for kinks that read a directed source, and perhaps for kinks that read a new one.
void add_kinks(const Fitting& fitting, std::vector<Source> sources, bool may_nest, Random& random,
               Candidates& candidates);

}  // namespace fewfit::gmdh
