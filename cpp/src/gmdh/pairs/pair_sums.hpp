// The sums over rows for a rectangle of pairs, and the normal equations that they make up.
#pragma once

#include <vector>

#include "gmdh/refinement/passes.hpp"
#include "kernels/criteria.hpp"

namespace fewfit::gmdh {

struct Tile {
  Span<Source> p, q;
  // Only the pairs with j > i − lead are needed.
  Index lead;
};

class PairSums {
 public:
  // With a `worker`, runs on that thread alone; otherwise the team shares the rows.
  PairSums(Passes& passes, const Network& network, const Tile& tile, const Parts& parts,
           int worker = -1);

  // Σ w · p_i^a · q_j^b over one part, for a + b ≤ 4. The values for q_j+1 … follow it if b > 0.
  double& sum(Index part, Index i, Index j, int a, int b);
  // The systems of p_i with q_j and onwards, for nodes of that many terms.
  std::vector<kernels::SumSource> systems(Index i, Index j, Index terms);

 private:
  template <class T>
  void add(Passes& passes, const Network& network, const Block& block, int worker,
           double* sums) const;
  // The same for Σ w · y · p^a · q^b, for a + b ≤ 2.
  Index target_offset(Index i, Index j, int a, int b) const;
  Index offset(Index i, Index j, int a, int b) const;

  Tile tile_;
  // A part holds three totals, then the column sums of p, those of q, and the pairs' sums.
  Index stride_, p_start_, q_start_, pair_start_, part_length_;
  std::vector<double> sums_;
};

}  // namespace fewfit::gmdh
