#include "equation/hints.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

#include "kernels/gram.hpp"
#include "support/isa.hpp"

namespace fewfit::equation {

Monomial envelope_of(const double* values, const Context& context, Evaluator& evaluator) {
  const Rows rows = Rows(context.sample).first(512);
  const auto& variables = context.variables();
  const Index size = variables.size() + 2, length = rows.length();
  evaluator.forward({}, rows);
  double* columns = evaluator.scratch(size);
  // The logarithm of a value near 0 is mostly noise, so such a row counts for little.
  double* weights = evaluator.scratch();
  const double mean_square = evaluator.kernel.dot(values, values, length) / length;
  std::vector<double> sizes(values, values + rows.count);
  for (double& value : sizes) value = std::abs(value);
  std::nth_element(sizes.begin(), sizes.begin() + sizes.size() / 2, sizes.end());
  const double floor = 0.3 * sizes[sizes.size() / 2] + 1e-9 * std::sqrt(mean_square);
  for (Index row = 0; row < length; ++row) {
    weights[row] =
        rows->root_weights()[row] * std::abs(values[row]) / (std::abs(values[row]) + floor);
  }
  const auto put_log = [&](const double* of, double* column) {
    for (Index row = 0; row < length; ++row) column[row] = std::abs(of[row]) + 1e-30;
    evaluator.kernel.log(column, length, column);
    const double* operands[] = {column, weights};
    evaluator.kernel.product(1, operands, 2, length, column);
  };
  std::copy_n(weights, length, columns);
  for (int j = 0; j < variables.size(); ++j) put_log(rows->value(j), columns + (j + 1) * length);
  put_log(values, columns + (size - 1) * length);
  evaluator.work += size * length * (4 + size / 20.0);

  const auto& kernel = active<kernels::GramKernels>();
  std::vector<double> gram((size - 1) * (size - 1)), exponents(size - 1);
  kernel.f64.add_lower({columns, size - 1, length}, length, gram.data(), size - 1);
  kernel.f64.add_products({columns, size - 1, length}, {columns + (size - 1) * length, 1, length},
                          length, exponents.data(), size - 1);
  for (Index j = 1; j < size - 1; ++j) gram[j * size] += 1e-4 * gram[0];
  if (!kernel.cholesky(gram.data(), size - 1)) return {};
  kernel.cholesky_solve(gram.data(), size - 1, exponents.data());

  Monomial envelope;
  for (int j = 0; j < variables.size(); ++j) {
    const double exponent = std::clamp(exponents[j + 1], -kMostExponent, kMostExponent);
    if (variables[j].domain == Domain::positive) {
      envelope.push_back({j, fitted(exponent)});
    } else if (exponent > 0.5 && variables[j].domain != Domain::binary) {
      envelope.push_back({j, {std::round(exponent)}});
    }
  }
  return envelope;
}

std::vector<Monomial> strongest_pairs(const double* weight, const double* residuals,
                                      const Context& context, Evaluator& evaluator) {
  const Rows rows = context.sample;
  const Index count = context.variables().size(), length = rows.length();
  evaluator.forward({}, rows);
  double *centred = evaluator.scratch(count), *weighted = evaluator.scratch(count);
  for (int j = 0; j < count; ++j) {
    const double* values[] = {rows->value(j), rows->ones()};
    const double mean = evaluator.kernel.dot(values[0], values[1], length) / length;
    const double spread =
        std::sqrt(evaluator.kernel.dot(values[0], values[0], length) / length - mean * mean);
    const double weights[] = {1 / spread, -mean / spread};
    evaluator.kernel.combine(weights, values, 2, length, centred + j * length);
    const double* operands[] = {centred + j * length, weight, residuals};
    evaluator.kernel.product(1, operands, 3, length, weighted + j * length);
  }
  std::vector<double> dots(count * count);
  active<kernels::GramKernels>().f64.add_products(
      {centred, count, length}, {weighted, count, length}, length, dots.data(), count);
  evaluator.work += count * length * (1 + count / 12.0);
  std::vector<std::pair<double, Index>> ranked;
  for (Index i = 0; i < dots.size(); ++i) {
    if (i / count > i % count && std::isfinite(dots[i])) ranked.emplace_back(-std::abs(dots[i]), i);
  }
  std::sort(ranked.begin(), ranked.end());
  std::vector<Monomial> pairs;
  for (Index i = 0; i < std::min<Index>(ranked.size(), count); ++i) {
    const int first = ranked[i].second % count, second = ranked[i].second / count;
    pairs.push_back({{first, {}}, {second, {}}});
  }
  return pairs;
}

}  // namespace fewfit::equation
