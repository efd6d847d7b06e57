// A sample of a long table that does not lose its rare classes, such as a few faults.
#pragma once

#include <functional>
#include <vector>

#include "support/random.hpp"

namespace fewfit {

// A sample of `size` rows holds at least this many of each class, or else all that it has.
constexpr Index least_of_class(Index size, Index classes) { return size / (10 * classes) + 1; }

struct ClassSample {
  std::vector<Index> rows;
  // By class, how many of the table's rows one of the sample's stands for.
  std::vector<double> factors;
};

// `size` of the `rows` at random, followed by more of each class that has too few among them.
ClassSample sample_by_class(const std::vector<Index>& rows, Index size, Index classes,
                            const std::function<Index(Index)>& class_of, Random& random);

// Those whose weight is above zero. With no weights that is all.
std::vector<Index> weighted_rows(Index count, Span<double> weights);

}  // namespace fewfit
