#include "formula/regression.hpp"

#include <algorithm>
#include <cmath>

#include "formula/starts.hpp"
#include "kernels/gram.hpp"
#include "support/aligned.hpp"
#include "support/isa.hpp"

namespace fewfit::formula {
namespace {

constexpr Index kBlock = 1024;
// Below this the logarithm goes on along its tangent, which leads a wrong sign back.
constexpr double kLeastRatio = 1e-3;

double continued_log(double ratio) {
  return ratio > kLeastRatio ? std::log(ratio) : std::log(kLeastRatio) + ratio / kLeastRatio - 1;
}

MatrixView<double> block_of(MatrixView<double> x, Index block) {
  x.data += block * kBlock * x.row_stride;
  x.rows = std::min(kBlock, x.rows - block * kBlock);
  return x;
}

double or_infinity(double loss) { return std::isnan(loss) ? INFINITY : loss; }

}  // namespace

Regression::Regression(const Formula& formula, MatrixView<double> x, Span<double> y,
                       Span<double> weights, Objective objective, bool relative, Team& team)
    : evaluator_(formula),
      linear_(linear_parameters(formula)),
      x_(x),
      y_(y),
      weights_(weights),
      target_(y.begin(), y.end()),
      objective_(objective),
      relative_(relative),
      team_(team) {
  objective_.adapt({}, y, weights);
  if (relative) target_.assign(y.size(), 0.0);
  for (Index i = 0; i < y.size(); ++i)
    least_loss_ += 1e-28 * weights[i] * (relative ? 1 : y[i] * y[i]);
}

std::vector<double> Regression::outputs(const Parameters& parameters) const {
  std::vector<double> result(x_.rows);
  team_.for_each(divide_up(x_.rows, kBlock), [&](Index block, int /*worker*/) {
    Index row = block * kBlock;
    for (const double value : evaluator_.values(block_of(x_, block), parameters, {1, {}})) {
      result[row] = relative_ ? continued_log(value / y_[row]) : value;
      ++row;
    }
  });
  return result;
}

double Regression::loss(const Parameters& parameters) const {
  return or_infinity(
      objective_.evaluate(outputs(parameters).data(), target_.data(), weights_.data(), x_.rows));
}

NormalEquations Regression::linearise(const Parameters& parameters) const {
  return linearise(parameters, objective_, true);
}

NormalEquations Regression::linearise(const Parameters& parameters, const Objective& objective,
                                      bool logarithms) const {
  const Index size = parameters.size();
  const auto add_block = [&](Index block, int /*worker*/, double* sums) {
    const MatrixView<double> x = block_of(x_, block);
    const Index first = block * kBlock;
    Jacobian local = evaluator_.jacobian(x, parameters, By::parameters, {1, {}});
    std::vector<double> slope(x.rows, 1.0), pull(x.rows), curvature(x.rows);
    for (Index i = 0; relative_ && i < x.rows; ++i) {
      const double ratio = local.values[i] / y_[first + i];
      local.values[i] = logarithms ? continued_log(ratio) : ratio - 1;
      slope[i] = 1 / (y_[first + i] * (logarithms ? std::max(ratio, kLeastRatio) : 1));
    }
    sums[0] = objective.evaluate(local.values.data(), &target_[first], &weights_[first], x.rows,
                                 pull.data(), curvature.data());
    const Index stride = padded(x.rows);
    AlignedVector<double> columns(stride * size, 0.0);
    for (Index i = 0; i < x.rows; ++i) {
      const double root = std::sqrt(curvature[i]);
      for (Index p = 0; p < size; ++p) {
        // A row such as x = 0 in √(b·x) has a value, and no derivative.
        const double raw = local.derivatives[i * size + p] * slope[i];
        const double derivative = std::isfinite(raw) ? raw : 0;
        sums[1 + p] += pull[i] * derivative;
        columns[p * stride + i] = root * derivative;
      }
    }
    active<kernels::GramKernels>().f64.add_lower({columns.data(), size, stride}, stride,
                                                 sums + 1 + size, size);
  };
  const auto sums = team_.sum(divide_up(x_.rows, kBlock), 1 + size + size * size, add_block);
  const auto gram = sums.begin() + 1 + size;
  return {or_infinity(sums[0]), {sums.begin() + 1, gram}, {gram, sums.end()}};
}

void Regression::adapt(const Parameters& parameters) {
  if (objective_.robust()) objective_.adapt(outputs(parameters), target_, weights_);
}

double Regression::descend(Parameters& parameters, int steps, double tolerance) const {
  const DescentProblem problem{[&](const Parameters& at) { return linearise(at); },
                               [&](const Parameters& at) { return loss(at); },
                               {}};
  return levenberg_marquardt(problem, {steps, tolerance}, parameters).loss;
}

double Regression::project(Parameters& parameters) const {
  if (linear_.empty()) return loss(parameters);
  // From 0, as a step from a far start would lose the answer in rounding.
  Parameters moved = parameters;
  for (const Index p : linear_) moved[p] = 0;
  const bool logistic = objective_.loss() == Loss::logistic;
  const NormalEquations at = linearise(moved, logistic ? objective_ : Objective(), false);
  const Index count = linear_.size();
  std::vector<double> gram(count * count), step(count);
  for (Index j = 0; j < count; ++j) {
    step[j] = at.descent[linear_[j]];
    for (Index i = j; i < count; ++i) {
      gram[j * count + i] = at.gram[linear_[j] * parameters.size() + linear_[i]];
    }
    gram[j * count + j] = gram[j * count + j] > 0 ? gram[j * count + j] * (1 + 1e-13) : 1;
  }
  const auto& kernel = active<kernels::GramKernels>();
  if (!kernel.cholesky(gram.data(), count)) return loss(parameters);
  kernel.cholesky_solve(gram.data(), count, step.data());
  for (Index j = 0; j < count; ++j) moved[linear_[j]] = step[j];
  const double after = loss(moved);
  // Only under plain least squares is the step sure to be the best.
  if (relative_ || !objective_.quadratic()) {
    if (const double before = loss(parameters); before < after) return before;
  }
  parameters = moved;
  return after;
}

double Regression::descend_projected(Parameters& parameters, int steps, double tolerance) const {
  const Index size = parameters.size();
  const Index solved = linear_.size();
  const Index rest = size - solved;
  const double start = project(parameters);
  if (rest == 0 || !std::isfinite(start)) return start;
  std::vector<Index> order = linear_;
  Parameters others;
  for (Index p = 0; p < size; ++p) {
    if (std::binary_search(linear_.begin(), linear_.end(), p)) continue;
    order.push_back(p);
    others.push_back(parameters[p]);
  }
  double lowest = start;
  const auto loss_at = [&](const Parameters& values) {
    Parameters trial = parameters;
    for (Index i = 0; i < rest; ++i) trial[order[solved + i]] = values[i];
    const double found = project(trial);
    if (found < lowest) {
      lowest = found;
      parameters = trial;
    }
    return found;
  };
  // The descent linearises only at the best point so far, which `parameters` holds. Eliminating
  // the linear parameters from the normal equations gives Kaufman's (1975) approximation.
  const auto reduced = [&](const Parameters& /*values*/) {
    const NormalEquations full = linearise(parameters);
    const Index width = size + 1;
    std::vector<double> matrix(width * width, 0.0);
    for (Index j = 0; j < size; ++j) {
      for (Index i = j; i < size; ++i) {
        const auto [column, row] = std::minmax(order[i], order[j]);
        matrix[j * width + i] = full.gram[column * size + row];
      }
      double& diagonal = matrix[j * width + j];
      diagonal = diagonal > 0 ? diagonal * (1 + 1e-13) : 1;
      matrix[j * width + size] = full.descent[order[j]];
    }
    NormalEquations part{lowest, Parameters(rest, 0.0), Parameters(rest * rest, 0.0)};
    if (!active<kernels::GramKernels>().partial_cholesky(matrix.data(), width, solved)) return part;
    for (Index j = 0; j < rest; ++j) {
      const double* column = &matrix[(solved + j) * width + solved];
      std::copy(column + j, column + rest, &part.gram[j * rest + j]);
      part.descent[j] = column[rest];
    }
    return part;
  };
  levenberg_marquardt({reduced, loss_at, {}}, {steps, tolerance}, others);
  return lowest;
}

Regression::Information Regression::information(const Parameters& parameters) const {
  const Index rows = x_.rows;
  const double spare = rows > parameters.size() ? rows - parameters.size() : NAN;
  const std::vector<double> fitted = outputs(parameters);
  std::vector<double> pull(rows), curvature(rows);
  const auto pull_at = [&](double shift) {
    std::vector<double> moved = fitted;
    for (double& value : moved) value += shift;
    objective_.evaluate(moved.data(), target_.data(), weights_.data(), rows, pull.data(),
                        curvature.data());
  };
  if (!objective_.robust()) {
    std::vector<double> gram = linearise(parameters).gram;
    if (objective_.loss() == Loss::logistic) return {1, gram};
    pull_at(0);
    double pearson = 0;
    for (Index i = 0; i < rows; ++i)
      pearson += curvature[i] > 0 ? pull[i] * pull[i] / curvature[i] : 0;
    return {pearson / spare, gram};
  }
  // Huber's (1981) variance of an M-estimate: the mean squared pull over its squared mean slope. A
  // quantile's pull is a step, so the slope is taken across a window that narrows as n^(−1/5).
  std::vector<double> errors(rows);
  for (Index i = 0; i < rows; ++i) errors[i] = std::abs(fitted[i] - target_[i]);
  std::nth_element(errors.begin(), errors.begin() + rows / 2, errors.end());
  const double window = std::max(1.5 * errors[rows / 2] * std::pow(rows, -0.2), 1e-150);
  double slope = 0;
  double squares = 0;
  double weight = 0;
  for (const double side : {-1, 1}) {
    pull_at(side * window);
    for (const double value : pull) slope -= side * value / (2 * window);
  }
  pull_at(0);
  for (Index i = 0; i < rows; ++i) {
    squares += pull[i] * pull[i] / weights_[i];
    weight += weights_[i];
  }
  return {squares / spare * std::pow(weight / slope, 2),
          linearise(parameters, Objective(), true).gram};
}

bool Regression::signs_agree(const Parameters& parameters) const {
  if (!relative_) return true;
  const std::vector<double> fitted = outputs(parameters);
  return *std::min_element(fitted.begin(), fitted.end()) > continued_log(0);
}

}  // namespace fewfit::formula
