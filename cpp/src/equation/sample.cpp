#include "equation/sample.hpp"

#include <algorithm>
#include <cmath>

#include "kernels/terms.hpp"
#include "support/isa.hpp"

namespace fewfit::equation {

double Variable::of(double input_value) const {
  if (kind == Kind::gap) return std::isnan(input_value);
  if (kind == Kind::level) return input_value == static_cast<double>(level);
  return ((std::isnan(input_value) ? fill : input_value) - origin) / unit;
}

Sample::Sample(const Table& table, Span<Index> rows, const Scaling& scaling,
               const std::vector<bool>& used)
    : scaling_(&scaling), rows_(rows.size()), columns_(kShared + 3 * scaling.variables.size()) {
  const auto& kernel = active<kernels::TermKernels>();
  const Index length = padded(rows_);
  const auto row_at = [&](Index i) { return rows[i < rows_ ? i : 0]; };
  const auto fill = [&](Index position, const auto& value) {
    columns_[position].resize(length);
    for (Index i = 0; i < length; ++i) columns_[position][i] = value(i);
  };
  const auto derive = [&](Index position, Index source, kernels::TermKernels::Unary function) {
    columns_[position].resize(length);
    function(column(source), length, columns_[position].data());
  };

  fill(0, [](Index) { return 1.0; });
  fill(1,
       [&](Index i) { return (table.y[row_at(i)] - scaling.target_origin) / scaling.target_unit; });
  derive(2, 1, kernel.log);
  fill(3, [&](Index i) {
    if (i >= rows_) return 0.0;
    return table.weights.empty() ? 1.0 : table.weights[rows[i]] / scaling.weight_unit;
  });
  derive(4, 3, kernel.sqrt);

  for (Index j = 0; j < scaling.variables.size(); ++j) {
    if (!used.empty() && !used[j]) continue;
    const Variable& variable = scaling.variables[j];
    const Index first = kShared + 3 * j;
    fill(first, [&](Index i) { return variable.of(table.x(row_at(i), variable.input)); });
    if (variable.domain == Domain::positive) derive(first + 2, first, kernel.inverse);
    if (variable.domain <= Domain::not_negative) {
      derive(first + 1, first, kernel.log);
      for (double& value : columns_[first + 1]) value = std::max(value, -1e4);
    }
  }
  levels_.reserve(scaling.categories.size() * length);
  for (const Category& category : scaling.categories) {
    for (Index i = 0; i < length; ++i) {
      const double level = table.x(row_at(i), category.input);
      levels_.push_back(static_cast<int>(std::isnan(level) ? category.gap : level));
    }
  }
}

}  // namespace fewfit::equation
