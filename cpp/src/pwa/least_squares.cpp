#include "pwa/least_squares.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

#include "support/check.hpp"
#include "support/isa.hpp"

namespace fewfit::pwa {
namespace {

// A value is remote this many times the middle 90% of its column beyond that range.
constexpr double kRemoteSpans = 3;
// A column with a larger share of such values has a long tail, not outliers.
constexpr double kMostRemote = 0.03;

std::vector<Index> rows_with_weight(Span<double> weights, Index count) {
  std::vector<Index> rows;
  rows.reserve(count);
  for (Index i = 0; i < count; ++i) {
    if (weights.empty() || weights[i] > 0) rows.push_back(i);
  }
  return rows;
}

// The middle 90% of a column, widened on each side by so many times its length.
std::pair<double, double> usual_range(const Rows& rows, Index j, double spans) {
  constexpr Index kSample = 1000;
  std::vector<double> sample(std::min(kSample, rows.count));
  const Index size = sample.size(), tail = size / 20;
  for (Index i = 0; i < size; ++i) sample[i] = rows.column(j)[i * rows.count / size];
  std::nth_element(sample.begin(), sample.begin() + tail, sample.end());
  const double low = sample[tail];
  std::nth_element(sample.begin(), sample.end() - 1 - tail, sample.end());
  const double high = sample[size - 1 - tail], reach = spans * (high - low);
  return {low - reach, high + reach};
}

// Rows with a remote input and a usual target, which are likely slips. Where the target is unusual
// too, the input is what explains it.
std::vector<char> find_remote(const Rows& rows) {
  std::vector<char> remote(rows.count, 0);
  for (Index j = 0; j < rows.features; ++j) {
    const double* values = rows.column(j);
    const std::pair range = usual_range(rows, j, kRemoteSpans);
    const auto is_remote = [&](double value) {
      return value < range.first || value > range.second;
    };
    const Index found = std::count_if(values, values + rows.count, is_remote);
    if (range.first == range.second || found == 0 || found > kMostRemote * rows.count) continue;
    for (Index i = 0; i < rows.count; ++i) remote[i] = remote[i] != 0 || is_remote(values[i]);
  }
  const auto [low, high] = usual_range(rows, rows.width(), 1);
  const double* target = rows.column(rows.width());
  for (Index i = 0; i < rows.count; ++i) {
    if (low < high && (target[i] < low || target[i] > high)) remote[i] = 0;
  }
  if (2 * std::count(remote.begin(), remote.end(), 1) > rows.count) remote.assign(rows.count, 0);
  return remote;
}

std::pair<double, double> centre_and_spread(const Rows& rows, Index j) {
  // Offsets from one value keep the digits of a shifted column, and give a constant one exactly 0.
  const double* values = rows.column(j);
  double offset = 0, largest = 0, squares = 0;
  for (Index i = 0; i < rows.count; ++i) {
    offset += rows.weights[i] * (values[i] - values[0]) / rows.count;
    largest = std::max(largest, std::abs(values[i] - values[0]));
  }
  const double centre = values[0] + offset;
  if (largest <= 1e-15 * std::abs(centre) || largest < 1e-300) return {centre, 0};
  for (Index i = 0; i < rows.count; ++i) {
    squares += rows.weights[i] * std::pow((values[i] - centre) * (1 / largest), 2);
  }
  return {centre, largest * std::sqrt(squares / rows.count)};
}

double inverse_or_zero(double spread) { return spread > 0 ? 1 / spread : 0; }

}  // namespace

Rows::Rows(Index count, Index features)
    : count(count),
      features(features),
      // The odd length keeps columns out of each other's cache sets.
      stride((divide_up(count, kMaxLanes) / 2 * 2 + 1) * kMaxLanes),
      values(stride * (features + 2), 0.0),
      weights(stride, 0.0) {}

Rows Rows::subset(const std::vector<Index>& chosen) const {
  Rows part(chosen.size(), features);
  for (Index i = 0; i < part.count; ++i) part.weights[i] = weights[chosen[i]];
  for (Index j = 0; j <= width(); ++j) {
    for (Index i = 0; i < part.count; ++i) part.column(j)[i] = column(j)[chosen[i]];
  }
  return part;
}

Summer::Summer(const Rows& rows)
    : rows_(&rows),
      chosen_(kBlockRows),
      shares_(kBlockRows),
      gathered_(padded(std::min(kBlockRows, rows.count)) * (rows.width() + 1)) {}

void Summer::add(const Index* chosen, Index count, double* sums) {
  for (Index first = 0; first < count; first += kBlockRows) {
    const Index size = std::min(kBlockRows, count - first);
    std::fill_n(shares_.begin(), size, 1.0);
    add_block(chosen + first, size, rows_->width() + 1, sums);
  }
}

void Summer::add_block(const Index* chosen, Index count, Index columns, double* sums) {
  if (count == 0) return;
  const Index length = padded(count);
  double* __restrict roots = shares_.data();
  const double* weights = rows_->weights.data();
  for (Index i = 0; i < count; ++i) roots[i] = std::sqrt(roots[i] * weights[chosen[i]]);
  for (Index j = 0; j < columns; ++j) {
    const double* from = rows_->column(j);
    double* __restrict to = &gathered_[j * length];
    for (Index i = 0; i < count; ++i) to[i] = roots[i] * from[chosen[i]];
    std::fill(to + count, to + length, 0.0);
  }
  active<kernels::GramKernels>().f64.add_lower({gathered_.data(), columns, length}, length, sums,
                                               columns);
}

Ridge::Ridge(std::vector<double> centre, double strength)
    : centre_(std::move(centre)), factor_(centre_.size() * centre_.size()), strength_(strength) {}

double Ridge::solve(const double* sums, double* equation) {
  const auto& kernel = active<kernels::GramKernels>();
  const Index width = centre_.size(), stride = width + 1, features = width - 1;
  double largest = 1e-30;
  for (Index j = 0; j < width; ++j) largest = std::max(largest, sums[j * stride + j]);
  for (const double share : {1e-13, 1e-10, 1e-7, 1e-4, 1e-1}) {
    const double least = share * largest;
    for (Index j = 0; j < width; ++j) {
      const double strength = j < features ? std::max(strength_, least) : least;
      std::copy(sums + j * stride + j, sums + j * stride + width, &factor_[j * width + j]);
      factor_[j * width + j] += strength;
      equation[j] = sums[j * stride + width] + strength * centre_[j];
    }
    if (!kernel.cholesky(factor_.data(), width)) continue;
    kernel.cholesky_solve(factor_.data(), width, equation);
    double error = squared_error(sums, equation, width);
    for (Index j = 0; j < features; ++j) error += strength_ * std::pow(equation[j] - centre_[j], 2);
    return error;
  }
  refuse("the values span too many orders of magnitude to fit");
}

double squared_error(const double* sums, const double* equation, Index width) {
  const Index stride = width + 1;
  double error = sums[width * stride + width];
  for (Index j = 0; j < width; ++j) {
    const double* column = sums + j * stride;
    double cross = 0.5 * column[j] * equation[j] - column[width];
    for (Index i = j + 1; i < width; ++i) cross += column[i] * equation[i];
    error += 2 * equation[j] * cross;
  }
  return std::max(error, 0.0);
}

Model Prepared::in_original_units(Model model) const {
  const Index features = model.features, width = features + 1;
  const auto convert = [&](double* row, double centre, double spread) {
    row[features] = centre + spread * row[features];
    for (Index j = 0; j < features; ++j) {
      row[j] *= spread * inverse_or_zero(spreads[j]);
      row[features] -= row[j] * centres[j];
    }
  };
  for (Index k = 0; k < model.modes(); ++k) {
    convert(&model.equations[k * width], centres[width], spreads[width]);
    convert(&model.scores[k * width], 0, 1);
  }
  return model;
}

Prepared prepare(MatrixView<double> x, Span<double> y, Span<double> weights) {
  const std::vector<Index> kept = rows_with_weight(weights, x.rows);
  Rows all(kept.size(), x.cols);
  for (Index i = 0; i < all.count; ++i) {
    const Index row = kept[i];
    for (Index j = 0; j < x.cols; ++j) {
      require(std::isfinite(x(row, j)), "row ", row, " of column ", j, " is not finite");
      all.column(j)[i] = x(row, j);
    }
    require(std::isfinite(y[row]), "the target of row ", row, " is not finite");
    all.column(x.cols)[i] = 1;
    all.column(x.cols + 1)[i] = y[row];
    all.weights[i] = weights.empty() ? 1 : weights[row];
  }

  std::vector<Index> parts[2];
  const std::vector<char> is_remote = find_remote(all);
  for (Index i = 0; i < all.count; ++i) parts[is_remote[i] != 0].push_back(i);
  Rows remote = all.subset(parts[1]);
  Prepared result{
      {}, {}, parts[1].empty() ? std::move(all) : all.subset(parts[0]), std::move(remote)};

  double mean_weight = 0;
  for (const double weight : result.ordinary.weights) mean_weight += weight / result.ordinary.count;
  for (Rows* rows : {&result.ordinary, &result.remote}) {
    for (double& weight : rows->weights) weight /= mean_weight;
  }
  for (Index j = 0; j < x.cols + 2; ++j) {
    const auto [centre, spread] =
        j == x.cols ? std::pair(0.0, 1.0) : centre_and_spread(result.ordinary, j);
    require(std::isfinite(spread), "the values of column ", j, " are too large");
    result.centres.push_back(centre);
    result.spreads.push_back(spread);
    const double scale = inverse_or_zero(spread);
    for (Rows* rows : {&result.ordinary, &result.remote}) {
      double* values = rows->column(j);
      for (Index i = 0; i < rows->count; ++i) {
        values[i] = std::clamp((values[i] - centre) * scale, -1e100, 1e100);
      }
    }
  }
  return result;
}

}  // namespace fewfit::pwa
