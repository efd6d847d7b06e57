// What the target does where a column has a gross outlier. The search leaves such rows out, as they
// may be slips, but they may as well be the very events to predict.
#pragma once

#include "gmdh/path/path.hpp"

namespace fewfit::gmdh {

// Fits those rows alone, in the user's units, and changes the output on no other. It sets the trend
// of each input that has outliers, and adds a ramp across the gap before them wherever the target
// differs there by more than chance. `noise` is in the units of the scaled loss.
void fit_spikes(const Problem& problem, Network& network, double noise);

}  // namespace fewfit::gmdh
