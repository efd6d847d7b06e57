// From the search's form to the library's general one.
#pragma once

#include <vector>

#include "equation/form.hpp"
#include "equation/sample.hpp"
#include "fewfit/formula.hpp"

namespace fewfit::equation {

// Its inputs are the scaled variables and then the categories' constants, and it has no parameters.
formula::Formula scaled_formula(const Sum& sum, const Scaling& scaling);

// From a sum in the table's units. Its inputs are the table's `columns`, and its parameters are the
// free numbers, whose values go to `constants`.
formula::Formula table_formula(const Sum& sum, const Scaling& scaling, Index columns,
                               std::vector<double>& constants);

}  // namespace fewfit::equation
