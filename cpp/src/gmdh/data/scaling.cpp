#include "gmdh/data/scaling.hpp"

#include <algorithm>
#include <cmath>

#include "kernels/network.hpp"
#include "kernels/pairs.hpp"
#include "support/aligned.hpp"
#include "support/check.hpp"
#include "support/decimals.hpp"
#include "support/isa.hpp"

namespace fewfit::gmdh {
namespace {

// An outlier is this many times as far from the median as every value that is not one.
constexpr double kOutlierGap = 3;
// Where more rows than this share hold an outlier, they are the nature of the data and stay in.
constexpr double kMostExcluded = 0.1;
constexpr double kHeavyKurtosis = 4.5;
// asinh is about linear up to this many median distances from the median.
constexpr double kLinearDistances = 3;
constexpr Index kTargetColumn = -2;

struct Shape {
  Input input;
  bool heavy = false;
};

// Short decimals make a formula readable, and the search needs only a spread near 1.
void place(Input& input, double centre, double spread) {
  const int exponent = decimal_exponent(spread) - 1;
  input.spread = rounded(spread, exponent);
  input.centre = rounded(centre, exponent);
}

// From the values inside [low, high], which it sets if they are not set.
Shape shape_of(const Rows& rows, Index column, Input input) {
  const auto& kernel = active<kernels::NetworkKernels>();
  double range[2] = {kUnbounded, -kUnbounded};
  for (const Block& block : rows.blocks()) {
    kernel.widen_range(block.column(column), block.weights(), block.length, range);
  }
  input.low = std::max(input.low, range[0]);
  input.high = std::min(input.high, range[1]);
  // Moments are taken on −1 … 1, where no power overflows.
  input.centre = input.low / 2 + input.high / 2;
  input.spread = input.high / 2 - input.low / 2;
  // Differences in the last digits are rounding, not signal.
  if (!(input.spread > 1e-15 * std::abs(input.centre) && input.spread > 1e-300)) {
    input.high = input.centre = input.low;
    input.spread = 1;
    return {input};
  }
  AlignedVector<double> scaled;
  double m[kernels::kColumnSums] = {};
  for (const Block& block : rows.blocks()) {
    scaled.assign(block.column(column), block.column(column) + block.length);
    kernel.scale_input(input, scaled.data(), block.length, nullptr);
    active<kernels::PairKernels>().f64.add_column_sums({scaled.data(), 1, 0}, block.weights(),
                                                       block.weights(), block.length, m, 1);
  }
  for (double& moment : m) moment /= rows.count();
  const bool two_valued = m[1] > 1 - 1e-9;
  if (two_valued && input.low == 0 && input.high == 1 && column != kTargetColumn) {
    // Not by its own spread, which would let a rare category count as much as a common one.
    input.centre = 0;
    input.spread = 0.5;
    return {input};
  }
  const double mean = m[0];
  const double variance = std::max(m[1] - mean * mean, 1e-12);
  const double fourth = m[3] - mean * (4 * m[2] - mean * (6 * m[1] - 3 * mean * mean));
  place(input, input.centre + mean * input.spread, std::sqrt(variance) * input.spread);
  return {input, !two_valued && fourth > kHeavyKurtosis * variance * variance};
}

Shape robust_shape(const Rows& rows, Index column, Shape shape, bool compress,
                   std::vector<Index>& outliers) {
  std::vector<double> values;
  for (const Block& block : rows.blocks()) {
    values.insert(values.end(), block.column(column), block.column(column) + block.rows);
  }
  const double middle = median(values);
  for (double& value : values) value = std::abs(value - middle);
  values.erase(std::remove(values.begin(), values.end(), 0.0), values.end());
  if (values.empty()) return shape;
  const Index count = values.size();
  const double limit =
      outlier_limit(values, std::min(count / 10, std::max<Index>(5, count / 50)), kOutlierGap);
  if (limit < kUnbounded) {
    Input inner = shape.input;
    inner.low = inner.high = middle;
    for (const Block& block : rows.blocks()) {
      for (Index row = 0; row < block.rows; ++row) {
        const double value = block.column(column)[row];
        if (std::abs(value - middle) > limit) {
          outliers.push_back(block.origins[row]);
        } else {
          inner.low = std::min(inner.low, value);
          inner.high = std::max(inner.high, value);
        }
      }
    }
    shape = shape_of(rows, column, inner);
  }
  const double spread = kLinearDistances * median(values);
  if (compress && shape.heavy && spread > 1e-300) {
    shape.input.compressed = true;
    place(shape.input, middle, spread);
  }
  return shape;
}

void normalise_weights(const Rows& rows) {
  double largest = 0;
  for (const Block& block : rows.blocks()) {
    for (Index row = 0; row < block.rows; ++row) largest = std::max(largest, block.weights()[row]);
  }
  double total = 0;
  for (const Block& block : rows.blocks()) {
    for (Index row = 0; row < block.rows; ++row) total += block.weights()[row] /= largest;
  }
  for (const Block& block : rows.blocks()) {
    for (Index row = 0; row < block.rows; ++row) block.weights()[row] *= rows.count() / total;
  }
}

void exclude_outliers(const Rows& rows, const Scaling& scaling) {
  std::vector<Index> excluded;
  for (const auto& some : scaling.outliers)
    excluded.insert(excluded.end(), some.begin(), some.end());
  std::sort(excluded.begin(), excluded.end());
  excluded.erase(std::unique(excluded.begin(), excluded.end()), excluded.end());
  if (excluded.empty() || excluded.size() > kMostExcluded * rows.count()) return;
  for (const Block& block : rows.blocks()) {
    for (Index row = 0; row < block.rows; ++row) {
      // Not quite 0, so that a fold of nothing but outliers still has a weight.
      if (std::binary_search(excluded.begin(), excluded.end(), block.origins[row])) {
        block.weights()[row] *= 1e-30;
      }
    }
  }
  normalise_weights(rows);
}

// Under a logarithmic link a target is only divided by its mean, and log-odds need nothing.
void scale_target(const Rows& rows, const Objective& objective, Scaling& scaling) {
  Input& target = scaling.target;
  if (objective.link() == Link::logit) return;
  if (objective.link() == Link::identity) {
    target = shape_of(rows, kTargetColumn, {}).input;
    scaling.output_shift = target.centre;
    scaling.output_factor = target.spread;
    return;
  }
  double mean = 0;
  for (const Block& block : rows.blocks()) {
    for (Index row = 0; row < block.rows; ++row)
      mean += block.weights()[row] * (block.y[row] / rows.count());
  }
  target.spread = mean > 1e-300 ? mean : 1;
  scaling.output_shift = std::log(target.spread);
}

}  // namespace

double median(std::vector<double>& values) {
  const auto middle = values.begin() + values.size() / 2;
  std::nth_element(values.begin(), middle, values.end());
  return *middle;
}

double outlier_limit(std::vector<double>& distances, Index few, double gap) {
  const auto first = distances.end() - few - 1;
  std::nth_element(distances.begin(), first, distances.end());
  std::sort(first, distances.end());
  const auto last_inside = std::adjacent_find(
      first, distances.end(), [&](double inner, double outer) { return outer > gap * inner; });
  return last_inside == distances.end() ? kUnbounded : *last_inside;
}

Scaling standardise(const Rows& rows, const Objective& objective, bool compress, Team& team) {
  const auto& kernel = active<kernels::NetworkKernels>();
  const auto apply = [&](const Input& input, Index column) {
    for (const Block& block : rows.blocks()) {
      kernel.scale_input(input, block.column(column), block.length, nullptr);
    }
  };
  normalise_weights(rows);
  Scaling scaling;
  scaling.outliers.resize(rows.columns());
  std::vector<Shape> shapes(rows.columns());
  team.for_each(rows.columns(), [&](Index j, int /*worker*/) {
    shapes[j] = shape_of(rows, j, {j});
    if (shapes[j].heavy)
      shapes[j] = robust_shape(rows, j, shapes[j], compress, scaling.outliers[j]);
    apply(shapes[j].input, j);
  });
  for (const Shape& shape : shapes) {
    scaling.inputs.push_back(shape.input);
    if (shape.input.low < shape.input.high) scaling.varying.push_back(shape.input.column);
    scaling.heavy_tails |= shape.heavy;
  }
  exclude_outliers(rows, scaling);
  scale_target(rows, objective, scaling);
  apply(scaling.target, kTargetColumn);
  return scaling;
}

}  // namespace fewfit::gmdh
