// An equation as a person would write it.
#pragma once

#include "equation/form.hpp"
#include "equation/sample.hpp"

namespace fewfit::equation {

// The same function in the table's units, arranged for reading: (x − 3) where the search has
// (1 − x/3), a cosine where it has a phase, and a positive term first. It has as many free numbers.
Sum written(Sum sum, const Scaling& scaling);

// Whether no term would overflow or vanish in the table's units.
bool writable(const Sum& sum, const Scaling& scaling);

}  // namespace fewfit::equation
