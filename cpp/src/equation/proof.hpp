// What interval arithmetic can prove of an equation over the box of its variables' ranges. A false
// answer means only that no proof was found.
#pragma once

#include "equation/form.hpp"
#include "equation/sample.hpp"

namespace fewfit::equation {

// Over a box that is wider by `margin` of each range.
bool proved_finite(const Sum& sum, const Scaling& scaling, double margin);
// Whether its size stays below `limit`, in scaled units.
bool proved_within(const Sum& sum, const Scaling& scaling, double limit);
bool proved_not_negative(const Sum& sum, const Scaling& scaling);
// In every variable that has a Variable::trend.
bool proved_monotone(const Sum& sum, const Scaling& scaling);

}  // namespace fewfit::equation
