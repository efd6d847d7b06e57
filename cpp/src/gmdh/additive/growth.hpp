// One additive network on one set of rows. Each round adds the nodes that best explain what is
// left, and then adjusts all coefficients together.
#pragma once

#include <optional>

#include "gmdh/additive/screening.hpp"

namespace fewfit::gmdh {

class Growth {
 public:
  // Starts from the linear model, on the columns that earn their place. With no `team` it runs on
  // the calling thread, on its own copy of the rows.
  Growth(const Problem& problem, Team* team, const Parts& training, const Parts& testing,
         NodeKind kind);
  Growth(const Growth&) = delete;
  Growth& operator=(const Growth&) = delete;

  const Network& network() const { return fitting_.network; }
  Index size() const { return network().nodes.size(); }
  // What the last round's best node gained beyond chance, in noise variances.
  double evidence() const { return evidence_; }

  // Returns false if no node can be added.
  bool grow(Index most_nodes);
  Stage judged();

 private:
  void add_columns();
  void add_nodes(Index most_nodes);
  bool take_all_columns();

  const Problem& problem_;
  std::optional<Team> own_team_;
  std::optional<Rows> own_rows_;
  Parts training_, testing_;
  Passes passes_;
  Screening screening_;
  Fitting fitting_;
  double evidence_ = kUnbounded;
};

}  // namespace fewfit::gmdh
