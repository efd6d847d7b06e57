// One round of growth of the additive network.
#pragma once

#include <vector>

#include "gmdh/pairs/pair_search.hpp"
#include "gmdh/refinement/refine.hpp"

namespace fewfit::gmdh {

// A node whose shape is given, so that only its weight is unknown.
struct ShapedNode {
  Source p, q;
  double a[kTerms];
  Kink kink;

  void copy_to(Node& node) const {
    std::copy_n(a, kTerms, node.a);
    node.kink = kink;
    node.smooth = kink == Kink::none;
  }
};

// A node to go between the node `reader` and one of its inputs, with `source` as its second input.
struct Splice {
  Index reader = 0;
  bool into_p = true;
  Source source = 0;
  // A directed node can only rise. So if the reader falls with that input, both change their sign.
  bool negates = false;
};

struct Candidates {
  // The present network, perhaps followed by helper nodes of weight 0 that a candidate may read.
  Network base;
  std::vector<Index> columns;  // for the linear part
  std::vector<PairFit> pairs;
  std::vector<ShapedNode> shapes;
  std::vector<Splice> splices;
  NodeForm form = NodeForm::quadratic;
  bool smooth = false;
  Index all_columns = 0;  // that the candidates were picked from
};

struct Extension {
  Index columns = 0;
  Index nodes = 0;
  // What the best node gained beyond what chance would give, in noise variances.
  double evidence = 0;
};

// Adds the columns that earn their place and the best `most_nodes` nodes. A candidate is judged by
// what it gains once all present coefficients have adjusted to it.
Extension extend(Fitting& fitting, const Candidates& candidates, Index most_nodes);

// What a column must gain, in noise variances, to join `used` others out of `all`. The more columns
// there are to choose from, the more the best gains by chance.
double price_of_column(Index used, Index all, double noise);

}  // namespace fewfit::gmdh
