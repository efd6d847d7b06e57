// Densely sampled runs are searched on every so many of their samples.
#pragma once

#include <vector>

#include "fewfit/ode.hpp"

namespace fewfit::ode {

// The longest stride that leaves thousands of samples and loses nothing of the runs' shape: the
// mean square change over it exceeds that over one sample by at most a fiftieth of the variance.
Index stride_for(const std::vector<Run>& runs);

MatrixView<double> every(Index stride, MatrixView<double> table);

}  // namespace fewfit::ode
