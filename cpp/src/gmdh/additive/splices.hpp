// Nodes put into an existing connection. A node at the end of the network cannot change what
// earlier nodes read; a splice gives one of them a further input, and so builds functions of long
// sums.
#pragma once

#include "gmdh/additive/extend.hpp"

namespace fewfit::gmdh {

std::vector<Splice> promising_splices(const Fitting& fitting, const std::vector<Source>& sources);

}  // namespace fewfit::gmdh
