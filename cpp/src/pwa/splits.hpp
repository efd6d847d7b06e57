// A start with one more mode: the best cut of one region in two.
#pragma once

#include "pwa/alternation.hpp"

namespace fewfit::pwa {

// The candidate's labels, with a new one for part of one mode. Empty if no mode has `least_rows`
// on both sides of any cut.
std::vector<Index> split_labels(const Rows& rows, const Candidate& candidate, const Ridge& ridge,
                                Index least_rows, Team& team);

}  // namespace fewfit::pwa
