// Counts the classes at each level of a column, a stretch of rows at a time.
#pragma once

#include <cstdint>

#include "fewfit/mdl.hpp"

namespace fewfit::mdl {

// Levels × classes. Refuses a table too large to hold.
Index cells_of(const Scale& scale, Index classes);

// `count` values from row `first` on. Refuses infinity.
void read_values(MatrixView<double> x, Index column, Index first, Index count, double* values);

// For the `values` from row `first` on: writes each one's level, and adds its weight to `counts`.
void add_counts(const Scale& scale, Span<double> values, const Labels& labels, Index first,
                std::int32_t* levels, double* counts);

}  // namespace fewfit::mdl
