// One additive network on one set of rows. Each round adds the nodes that best explain what is
// left, and then adjusts all coefficients together.
#pragma once

#include "gmdh/additive/screening.hpp"

namespace fewfit::gmdh {

class Growth {
 public:
  // Starts from the linear model, on the columns that earn their place.
  Growth(const Problem& problem, Team& team, const Parts& parts, bool smooth);
  Growth(const Growth&) = delete;
  Growth& operator=(const Growth&) = delete;

  const Network& network() const { return fitting_.network; }
  Index size() const { return network().nodes.size(); }
  // What the last round's best node gained beyond chance, in noise variances.
  double evidence() const { return evidence_; }

  // Returns false if no node can be added.
  bool grow(Index most_nodes);
  Stage judged(const Parts& testing);

 private:
  void add_columns();
  bool take_all_columns();

  const Problem& problem_;
  Passes passes_;
  Screening screening_;
  Fitting fitting_;
  double evidence_ = kUnbounded;
};

}  // namespace fewfit::gmdh
