// Finds the columns and nodes that are worth a closer look in a round of growth.
#pragma once

#include "gmdh/additive/extend.hpp"
#include "gmdh/path/path.hpp"
#include "support/random.hpp"

namespace fewfit::gmdh {

class Screening {
 public:
  Screening(const Problem& problem, bool smooth)
      : problem_(problem), smooth_(smooth), random_(problem.options.seed) {}

  Candidates columns(const Fitting& fitting) const;
  Candidates columns_and_nodes(const Fitting& fitting, Index most_nodes, bool stuck);

 private:
  std::vector<PairFit> best_pairs(const Fitting& fitting, const std::vector<Source>& in_use);
  void add_contrast(const Fitting& fitting, Candidates& candidates) const;
  void add_triples(const Fitting& fitting, Candidates& candidates) const;

  const Problem& problem_;
  bool smooth_;
  Random random_;
  // On a wide table only the first round pairs all columns. These did best in it.
  std::vector<Source> promising_;
};

}  // namespace fewfit::gmdh
