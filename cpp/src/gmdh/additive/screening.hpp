// Finds the columns and nodes that are worth a closer look in a round of growth.
#pragma once

#include "gmdh/additive/extend.hpp"
#include "gmdh/path/path.hpp"
#include "support/random.hpp"

namespace fewfit::gmdh {

// Monotone nodes cannot make a corner out of curves, as free ones do, and a kink that competes with
// curves is soon buried among them. So kinks_first offers only kinks until the search is stuck, and
// smooth nodes from then on.
enum class NodeKind { clamped, smooth, kinks_first };

class Screening {
 public:
  Screening(const Problem& problem, NodeKind kind)
      : problem_(problem),
        smooth_(kind != NodeKind::clamped),
        only_kinks_(kind == NodeKind::kinks_first),
        random_(problem.options.seed) {}

  Candidates columns(const Fitting& fitting) const;
  Candidates columns_and_nodes(const Fitting& fitting, Index most_nodes, bool stuck);
  bool only_kinks() const { return only_kinks_; }

 private:
  std::vector<PairFit> best_pairs(const Fitting& fitting, const std::vector<Source>& in_use);
  void add_splices(const Fitting& fitting, std::vector<Source> in_use, Index most_nodes,
                   Candidates& candidates) const;
  void add_contrast(const Fitting& fitting, Candidates& candidates) const;
  void add_triples(const Fitting& fitting, Candidates& candidates) const;

  const Problem& problem_;
  bool smooth_, only_kinks_;
  Random random_;
  // On a wide table only the first round pairs all columns. These did best in it.
  std::vector<Source> promising_;
};

}  // namespace fewfit::gmdh
