// Checks and totals of labelled rows.
#pragma once

#include <vector>

#include "fewfit/mdl.hpp"

namespace fewfit::mdl {

void require_labelled(const Inputs& inputs, const Labels& labels);

double total_weight(const Labels& labels);
// Weight by class.
std::vector<double> class_totals(const Labels& labels);

}  // namespace fewfit::mdl
