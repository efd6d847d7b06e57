#include "ode/thinning.hpp"

#include <algorithm>
#include <cmath>

namespace fewfit::ode {

Index stride_for(const std::vector<Run>& runs) {
  constexpr Index kLeastThinned = 4000;
  Index rows = 0;
  Index shortest = runs[0].times.size();
  for (const Run& run : runs) {
    rows += run.times.size();
    shortest = std::min(shortest, run.times.size());
  }
  const auto is_smooth = [&](MatrixView<double> Run::* table, Index column, Index stride) {
    double excess = 0;
    double across = 0;
    for (const Run& run : runs) {
      const MatrixView<double>& x = run.*table;
      for (Index i = 0; i + stride < x.rows; i += stride) {
        const double far = std::pow(x(i + stride, column) - x(i, column), 2);
        const double near = std::pow(x(i + 1, column) - x(i, column), 2);
        const double any = std::pow(x((i * 7919 + x.rows / 2) % x.rows, column) - x(i, column), 2);
        if (std::isnan(far + near + any)) continue;
        excess += far - near;
        across += any / 2;
      }
    }
    return excess <= 0.02 * across && (across > 0 || table == &Run::inputs);
  };
  Index stride = 1;
  for (; rows / (2 * stride) >= kLeastThinned && shortest / (2 * stride) >= 50; stride *= 2) {
    for (const auto table : {&Run::states, &Run::inputs}) {
      for (Index j = 0; j < (runs[0].*table).cols; ++j) {
        if (!is_smooth(table, j, 2 * stride)) return stride;
      }
    }
  }
  return stride;
}

MatrixView<double> every(Index stride, MatrixView<double> table) {
  table.rows = (table.rows + stride - 1) / stride;
  table.row_stride *= stride;
  return table;
}

}  // namespace fewfit::ode
