// A column such as the year has no natural zero. Where an equation bends in one, the search is
// repeated with that column counted from near its values.
#pragma once

#include <vector>

#include "equation/form.hpp"
#include "equation/sample.hpp"
#include "fewfit/equation.hpp"

namespace fewfit::equation {

struct Shifts {
  // The table's columns for that second search. None if it is not worth making.
  std::vector<Index> columns;
  // The nats by which its equation may be longer, and still win.
  double head_start = 0;
};

Shifts shifts_for(const Sum& sum, const Scaling& scaling);

// The better of the two, given by how many nats the second leads. The other's equations may be its
// rivals.
Result better_of(Result plain, Result shifted, double gain);

}  // namespace fewfit::equation
