// Checks, totals and samples of labelled rows.
#pragma once

#include <cstdint>
#include <vector>

#include "fewfit/mdl.hpp"
#include "support/class_sample.hpp"

namespace fewfit::mdl {

void require_labelled(const Inputs& inputs, const Labels& labels);

double total_weight(const Labels& labels);
// Weight by class.
std::vector<double> class_totals(const Labels& labels);

// Of the rows that have weight, in ascending order.
ClassSample sample_of(const Labels& labels, Index size, std::uint64_t seed);

}  // namespace fewfit::mdl
