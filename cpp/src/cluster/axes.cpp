#include "cluster/axes.hpp"

#include <algorithm>
#include <cmath>
#include <functional>
#include <utility>

#include "support/linalg.hpp"

namespace fewfit::cluster {
namespace {

// Of the scatter: an eigenvalue or a residual below this is rounding.
constexpr double kNegligible = 1e-13;
constexpr double kTolerance = 1e-10;
constexpr Index kMaxLanczosSteps = 300;
// Large sparse data has many nearly equal directions, and telling them apart takes hundreds of
// steps that gain almost no variance. Its steps end after reading this many entries.
constexpr Index kSparseBudget = 100'000'000;
constexpr Index kMinLanczosSteps = 20;
// Where even those exceed the budget.
constexpr double kLooseTolerance = 1e-4;
constexpr Index kComponentsCompared = 4;

using Product = std::function<Vector(const Vector&)>;

// Lanczos' method with full reorthogonalisation, for the leading eigenvectors of a scatter matrix.
class Lanczos {
 public:
  Lanczos(Product times, const Group& group, Random& random)
      : times_(std::move(times)), scatter_(group.scatter), next_(group.mean.size()), zero_(next_) {
    for (double& entry : next_) entry = random.uniform() - 0.5;
    normalise(next_);
  }

  std::vector<Vector> leading(Index count, Index max_steps, double tolerance = kTolerance) {
    if (!(scatter_ > 0)) return {};
    max_steps = std::min<Index>(max_steps, next_.size());
    Eigenpairs pairs;
    for (Index check = count + 7;; check += check / 4) {
      bool exhausted = false;
      while (!exhausted && steps() < check) exhausted = !step() || steps() == max_steps;
      pairs = ritz_pairs();
      if (exhausted || converged(pairs, count, tolerance)) break;
    }
    std::vector<Vector> axes;
    for (Index i = steps() - 1; i >= 0 && axes.size() < count && pairs.values[i] > kNegligible;
         --i) {
      Vector& axis = axes.emplace_back(zero_);
      double_passes().combine(basis(), zero_.data(), &pairs.vectors[i * steps()], axis.data());
      normalise(axis);
      orient(axis);
    }
    return axes;
  }

 private:
  Index steps() const { return numbers_.size(); }

  kernels::RowList<double> basis() const {
    const Index cols = zero_.size();
    return {basis_.data(), cols, cols, numbers_.data(), steps()};
  }

  // Returns false once the basis holds every direction that the start can reach.
  bool step() {
    basis_.insert(basis_.end(), next_.begin(), next_.end());
    numbers_.push_back(steps());
    next_ = times_(next_);
    for (double& entry : next_) entry /= scatter_;
    // The two newest vectors hold all but rounding; a second sweep, over all, removes that.
    diagonal_.push_back(remove_parts(std::min<Index>(2, steps())));
    diagonal_.back() += remove_parts(steps());
    beside_.push_back(normalise(next_));
    return beside_.back() > kNegligible;
  }

  // Takes the `newest` basis vectors out of the next, and returns the part of the last.
  double remove_parts(Index newest) {
    kernels::RowList<double> vectors = basis();
    vectors.ids += vectors.count - newest;
    vectors.count = newest;
    Vector parts(newest);
    double_passes().project(vectors, zero_.data(), next_.data(), parts.data());
    for (double& part : parts) part = -part;
    double_passes().combine(vectors, zero_.data(), parts.data(), next_.data());
    return -parts.back();
  }

  Eigenpairs ritz_pairs() const {
    Vector matrix(steps() * steps());
    for (Index i = 0; i < steps(); ++i) {
      matrix[i * (steps() + 1)] = diagonal_[i];
      if (i + 1 < steps()) matrix[i * (steps() + 1) + 1] = beside_[i];
    }
    return symmetric_eigen(matrix.data(), steps());
  }

  bool converged(const Eigenpairs& pairs, Index count, double tolerance) const {
    for (Index i = steps() - count; i < steps(); ++i) {
      const double residual = std::abs(beside_.back() * pairs.vectors[(i + 1) * steps() - 1]);
      if (residual > tolerance * pairs.values[i]) return false;
    }
    return true;
  }

  Product times_;
  double scatter_;
  Vector next_;
  Vector zero_;
  Points basis_;
  std::vector<Row> numbers_;
  Vector diagonal_;
  Vector beside_;
};

Product product_by_passes(const Rows& rows, RowIds ids, const Group& group) {
  return [&rows, ids, &group](const Vector& v) { return rows.scatter_times(ids, group.mean, v); };
}

std::vector<Vector> converged_axes(Product times, const Group& group, Index count,
                                   Index steps = kMaxLanczosSteps) {
  Random random(0);
  return Lanczos(std::move(times), group, random)
      .leading(count, steps + 2 * count, steps > kMinLanczosSteps ? kTolerance : kLooseTolerance);
}

// Each side of the mean is scaled by its extreme. The sides' variances over their squared means
// are small where the rows gather far from the cut.
double shape_index(const Rows& rows, RowIds ids, const Vector& positions) {
  struct Side {
    double weight = 0, sum = 0, squares = 0, extreme = 0;
  } sides[2];
  for (Index i = 0; i < ids.size(); ++i) {
    const double weight = rows.weight(ids[i]);
    const double distance = std::abs(positions[i]);
    Side& side = sides[positions[i] > 0 ? 1 : 0];
    side.weight += weight;
    side.sum += weight * distance;
    side.squares += weight * distance * distance;
    if (weight > 0) side.extreme = std::max(side.extreme, distance);
  }
  double squares = 0;
  double squared_means = 0;
  for (const Side& side : sides) {
    squares += side.squares / side.weight / (side.extreme * side.extreme);
    squared_means += std::pow(side.sum / side.weight / side.extreme, 2);
  }
  return squares / squared_means - 1;
}

}  // namespace

std::vector<Vector> principal_axes(const Vector& scatter_matrix, const Group& group, Index count) {
  const Index cols = group.mean.size();
  const auto numbers = first_numbers(cols);
  const Vector zero(cols);
  const auto times = [&](const Vector& v) {
    Vector product(cols);
    double_passes().project({scatter_matrix.data(), cols, cols, numbers.data(), cols}, zero.data(),
                            v.data(), product.data());
    return product;
  };
  return converged_axes(times, group, count);
}

std::vector<Vector> principal_axes(const Rows& rows, RowIds ids, const Group& group, Index count) {
  const bool few_columns = rows.cols() <= std::min(kMaxScatterColumns, ids.size());
  if (few_columns && rows.cols() * rows.cols() <= kMaxScatterColumns * rows.width()) {
    return principal_axes(rows.scatter_matrix(ids, group.mean), group, count);
  }
  const Index affordable =
      rows.is_dense() ? kMaxLanczosSteps : kSparseBudget / (rows.size() * rows.width() + 1);
  return converged_axes(product_by_passes(rows, ids, group), group, count,
                        std::clamp(affordable, kMinLanczosSteps, kMaxLanczosSteps));
}

std::vector<Vector> rough_axes(const Rows& rows, RowIds ids, const Group& group, Index count,
                               Index steps, Random& random) {
  return Lanczos(product_by_passes(rows, ids, group), group, random).leading(count, steps);
}

Vector rough_axis(const Rows& rows, RowIds ids, const Group& group, Index steps, Random& random) {
  auto axes = rough_axes(rows, ids, group, 1, steps, random);
  return axes.empty() ? Vector() : std::move(axes[0]);
}

Vector component_axis(const Rows& rows, RowIds ids, const Group& group, Index component) {
  auto axes =
      principal_axes(rows, ids, group, component == kAuto ? kComponentsCompared : component);
  if (axes.empty()) return {};
  if (component != kAuto) return std::move(axes.back());
  Vector indices;
  for (const Vector& axis : axes) {
    indices.push_back(shape_index(rows, ids, rows.project(ids, group.mean, axis)));
  }
  return std::move(axes[std::min_element(indices.begin(), indices.end()) - indices.begin()]);
}

}  // namespace fewfit::cluster
