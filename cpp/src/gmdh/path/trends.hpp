// The slopes with which a network goes on past the range of its inputs.
#pragma once

#include <map>
#include <vector>

#include "gmdh/path/path.hpp"

namespace fewfit::gmdh {

// A linear fit of the target on the inputs that a path uses. A compressed input enters both as it
// is and uncompressed, so that its trend is the slope at the far end of its range.
class Slopes {
 public:
  Slopes(Problem& problem, const Path& path);

  // In scaled values.
  void set_trends(Network& network) const;

 private:
  // Of curved · asinh(t) + straight · t, at the end of the column's range that is further out.
  double far_slope(Index column, double curved, double straight) const;

  const std::vector<Input>& inputs_;
  // By column, the place of its first unknown. The intercept's is 0.
  std::map<Index, Index> places_;
  std::vector<double> gram_, right_;
};

}  // namespace fewfit::gmdh
