// What the classic searches share: their criteria, and the refinement of what they find.
#pragma once

#include <vector>

#include "gmdh/path/path.hpp"

namespace fewfit::gmdh {

struct Criteria {
  explicit Criteria(const Options& options);

  Criterion first, second;
  bool sequential;

  // PRESS needs the rows. The kernel puts the training error in its place, and so a shortlist is
  // corrected afterwards.
  bool need_rows() const { return first.weights[kPress] + second.weights[kPress] > 0; }
  // Turns the kernel's two scores into the true ones.
  void correct(double press_excess, double& first_score, double& second_score) const;
};

// How much the leave-one-out error exceeds the training error, for a network that is linear in its
// `free` coefficients and has been fitted to the parts.
double press_excess(Passes& passes, const Network& network, const std::vector<Index>& free,
                    const Parts& parts);

// A network fitted by least squares, with its output shifted and stretched to suit the true loss.
Network calibrated(Problem& problem, Network network, const Parts& parts);

}  // namespace fewfit::gmdh
