// The search for a monotone network. Nodes that are each monotone make one for certain, but cannot
// form every monotone function, such as a smooth minimum of two columns. So a second network grows
// with any nodes, under a penalty on wrong slopes, and is proved monotone afterwards. The better
// wins.
#pragma once

#include "gmdh/path/path.hpp"
#include "gmdh/refinement/refine.hpp"

namespace fewfit::gmdh {

// Whether a stage scores well enough to be worth a proof.
bool could_beat(const Problem& problem, const Stage& stage, const Fit& rival);

// Finishes the stage's network, which `fitting` holds, and puts it in `best` if it still wins. What
// the proof leaves of a wrong slope is added to the column's weight, and the held-out scores worsen
// as the training loss does.
void challenge(Problem& problem, Fitting& fitting, Stage stage, Fit& best);

}  // namespace fewfit::gmdh
