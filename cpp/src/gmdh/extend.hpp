// One round of growth of the additive network.
#pragma once

#include <vector>

#include "gmdh/pair_search.hpp"
#include "gmdh/refine.hpp"

namespace fewfit::gmdh {

// A node whose shape is given, so that only its weight is unknown.
struct ShapedNode {
  Source p, q;
  double a[kTerms];
};

struct Offers {
  std::vector<Index> columns;  // for the linear part
  std::vector<PairFit> pairs;
  std::vector<ShapedNode> shapes;
  NodeForm form = NodeForm::quadratic;
  bool smooth = false;
  Index all_columns = 0;  // that the offers were picked from
};

struct Extension {
  Index columns = 0;
  Index nodes = 0;
  // What the best node gained beyond what chance would give, in noise variances.
  double evidence = 0;
};

// Adds the columns that earn their place and the best `most_nodes` nodes. An offer is judged by what
// it gains once all present coefficients have adjusted to it.
Extension extend(Fitting& fitting, const Offers& offers, Index most_nodes);

// What a column must gain, in noise variances, to join `used` others out of `all`. The more columns
// there are to choose from, the more the best gains by chance.
double price_of_column(Index used, Index all);

}  // namespace fewfit::gmdh
