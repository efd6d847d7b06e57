// Which rows train and which judge.
//
// A part is a set of rows that have the same role in every split. Sums are kept for each part, so
// any number of splits costs one pass over the rows.
#pragma once

#include <vector>

#include "fewfit/gmdh.hpp"
#include "gmdh/data/matrix.hpp"
#include "kernels/criteria.hpp"

namespace fewfit::gmdh {

struct Data {
  Matrix x;
  Span<double> y;
  Span<double> weights;
};

using kernels::Role;
using Parts = std::vector<Index>;

// Fewer rows cannot spare any: all of them both train and judge, and only a line is fitted.
constexpr Index kRowsToValidate = 10;

struct Splits {
  Index parts = 0;
  std::vector<Role> roles;  // splits × parts

  Index count() const { return roles.size() / parts; }
  Parts all() const;
  Parts training(Index split) const;
  // The training parts if there are no others.
  Parts testing(Index split) const;
  // The splits that can be made from these parts alone, numbered as they are listed.
  Splits within(const Parts& kept) const;
};

struct Validation {
  std::vector<std::vector<Index>> rows;  // of each part
  Splits splits;
};

// Divides the `rows`. Random splits are spread evenly over the target's values.
Validation plan_validation(const std::vector<Index>& rows, const Data& data,
                           const Options& options);

}  // namespace fewfit::gmdh
