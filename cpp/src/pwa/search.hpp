// Adds modes one at a time, and chooses how many to keep.
#pragma once

#include "pwa/alternation.hpp"

namespace fewfit::pwa {

// `affine` is the model of one mode.
Candidate search(const Rows& rows, const Options& options, const Candidate& affine, Team& team);

}  // namespace fewfit::pwa
