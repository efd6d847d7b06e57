#include "equation/polish.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <utility>

#include "equation/proof.hpp"
#include "equation/translate.hpp"
#include "equation/written.hpp"
#include "kernels/gram.hpp"
#include "support/covariance.hpp"
#include "support/isa.hpp"

namespace fewfit::equation {
namespace {

constexpr Index kBlockRows = 4096;
// The scores of this many groups are enough to measure their spread.
constexpr Index kMostGroups = 4096;

std::vector<double> values_of(const std::vector<Parameter>& parameters) {
  std::vector<double> values;
  values.reserve(parameters.size());
  for (const Parameter& parameter : parameters) values.push_back(parameter.get());
  return values;
}

// a · middle · aᵀ, where `a` has rows of `size` values.
std::vector<double> sandwich(const std::vector<double>& a, const std::vector<double>& middle,
                             Index size) {
  const Index rows = size == 0 ? 0 : a.size() / size;
  std::vector<double> half(a.size()), product(rows * rows);
  for (Index i = 0; i < rows; ++i) {
    for (Index k = 0; k < size; ++k) {
      if (a[i * size + k] == 0) continue;
      for (Index l = 0; l < size; ++l) half[i * size + l] += a[i * size + k] * middle[k * size + l];
    }
  }
  for (Index j = 0; j < rows; ++j) {
    for (Index l = 0; l < size; ++l) {
      if (a[j * size + l] == 0) continue;
      for (Index i = 0; i < rows; ++i)
        product[j * rows + i] += half[i * size + l] * a[j * size + l];
    }
  }
  return product;
}

// The eigendecomposition is slow for many levels, whose ridge keeps the matrix regular.
std::vector<double> covariance_of(std::vector<double> gram, Index size, double dispersion) {
  constexpr Index kMostDecomposed = 64;
  const auto& kernel = active<kernels::GramKernels>();
  if (size <= kMostDecomposed) return invert_gram(gram, size, 1e-15).covariance(dispersion);
  std::vector<double> covariance(size * size, std::nan(""));
  if (!kernel.cholesky(gram.data(), size)) return covariance;
  std::fill(covariance.begin(), covariance.end(), 0.0);
  for (Index j = 0; j < size; ++j) {
    covariance[j * size + j] = dispersion;
    kernel.cholesky_solve(gram.data(), size, &covariance[j * size]);
  }
  return covariance;
}

}  // namespace

// A block's columns are made anew each time, as all of them would outweigh the table.
template <class Visit>
std::vector<double> Polisher::sum_blocks(const Model& model, Index length, const Visit& visit) {
  std::vector<bool> used(scaling_.variables.size() + 1);
  for_each_term(model.sum, [&](const Term& term) {
    for (const Power& power : term.powers) used[power.variable] = true;
  });
  while (fitters_.size() < team_.size()) fitters_.emplace_back(objective_);
  return team_.sum(
      divide_up(rows_.size(), kBlockRows), length, [&](Index task, int worker, double* sums) {
        const Index first = task * kBlockRows;
        const Span<Index> rows(rows_.data() + first, std::min(kBlockRows, rows_.size() - first));
        const Sample block(table_, rows, scaling_, used);
        Fitter& fitter = fitters_[worker];
        sums[0] += fitter.loss(model, block);
        visit(fitter, block, rows, sums + 1);
      });
}

double Polisher::loss(const Model& model) {
  return sum_blocks(model, 1, [](Fitter&, const Sample&, Span<Index>, double*) {})[0];
}

NormalEquations Polisher::normal_equations(Model& model, bool logarithms) {
  const std::vector<Parameter> parameters = parameters_of(model.sum, logarithms);
  const Index size = parameters.size();
  const std::vector<double> sums =
      sum_blocks(model, 1 + size + size * size,
                 [&](Fitter& fitter, const Sample& block, Span<Index>, double* to) {
                   const NormalEquations part = fitter.normal_equations(model, parameters, block);
                   for (Index i = 0; i < size; ++i) to[i] += part.descent[i];
                   for (Index i = 0; i < size * size; ++i) to[size + i] += part.gram[i];
                 });
  return {
      sums[0], {sums.begin() + 1, sums.begin() + 1 + size}, {sums.begin() + 1 + size, sums.end()}};
}

void Polisher::add_shrinkage(const std::vector<double>& values, NormalEquations& equations) const {
  for (Index i = 0; i < level_means_.size(); ++i) {
    const double off = level_means_[i] - values[i];
    equations.loss += level_ridges_[i] * off * off;
    if (equations.gram.empty()) continue;
    equations.descent[i] += level_ridges_[i] * off;
    equations.gram[i * values.size() + i] += level_ridges_[i];
  }
}

void Polisher::refit(Model& model) {
  const std::vector<Parameter> parameters = parameters_of(model.sum, true);
  std::vector<double> values = values_of(parameters);
  const auto assign = [&](const std::vector<double>& to) {
    for (Index i = 0; i < parameters.size(); ++i) parameters[i].set(to[i], scaling_);
  };
  DescentProblem problem;
  problem.loss = [&](const std::vector<double>& at) {
    assign(at);
    NormalEquations only_loss{loss(model), {}, {}};
    add_shrinkage(at, only_loss);
    return only_loss.loss;
  };
  problem.linearise = [&](const std::vector<double>& at) {
    assign(at);
    NormalEquations equations = normal_equations(model, true);
    add_shrinkage(at, equations);
    return equations;
  };
  DescentOptions options;
  options.steps = rows_.size() > 8 * kBlockRows ? 10 : 40;
  options.tolerance = 1e-3 / rows_.size();
  options.damping = 1e-9;
  levenberg_marquardt(problem, options, values);
  assign(values);
}

// The levels of a category are taken as draws from one distribution, whose variance comes from the
// method of DerSimonian and Laird (1986). A level with few rows is then pulled to the mean.
void Polisher::choose_shrinkage(Model& model) {
  const std::vector<Parameter> parameters = parameters_of(model.sum);
  if (parameters.empty() || parameters[0].kind != Parameter::Kind::level) return;
  const Index size = parameters.size();
  const NormalEquations equations = normal_equations(model, false);
  const double noise =
      objective_.dispersion(equations.loss / std::max<Index>(1, rows_.size() - size));
  for (Index first = 0; first < size && parameters[first].kind == Parameter::Kind::level;) {
    const Index count = scaling_.categories[parameters[first].variable].levels;
    double weights = 0, squared_weights = 0, mean = 0, scatter = 0;
    const auto weight = [&](Index i) { return equations.gram[i * size + i]; };
    for (Index i = first; i < first + count; ++i) {
      weights += weight(i);
      squared_weights += weight(i) * weight(i);
      mean += weight(i) * *parameters[i].value;
    }
    mean /= weights;
    for (Index i = first; i < first + count; ++i)
      scatter += weight(i) * std::pow(*parameters[i].value - mean, 2);
    const double variance = std::max(scatter - (count - 1) * noise, 0.1 * scatter) /
                            (weights - squared_weights / weights);
    const double ridge = std::isfinite(noise / variance) ? noise / variance : 0;
    level_means_.insert(level_means_.end(), count, mean);
    level_ridges_.insert(level_ridges_.end(), count, std::max(ridge, 1e-14 * weights));
    first += count;
  }
}

// A fit of logarithms gives the median. This factor makes it the mean (Duan 1983).
double Polisher::mean_ratio(const Model& model) {
  const std::vector<double> sums =
      sum_blocks(model, 3, [&](Fitter& fitter, const Sample& block, Span<Index>, double* to) {
        const double* values = fitter.evaluator.forward(model.sum, block);
        for (Index i = 0; i < block.rows(); ++i) {
          to[0] += block.weights()[i] * block.target()[i] / values[i];
          to[1] += block.weights()[i];
        }
      });
  return sums[1] / sums[2];
}

// The covariance of Liang and Zeger (1986), where it is the larger.
void Polisher::allow_for_groups(Model& model, std::vector<double>& covariance, double dispersion) {
  const std::vector<Parameter> parameters = parameters_of(model.sum);
  const Index size = parameters.size();
  const Index groups =
      std::min(kMostGroups, 1 + *std::max_element(options_.groups.begin(), options_.groups.end()));
  // A level's own rows are often those of one group, whose score is then 0.
  if (groups < 2 || size == 0 || !level_means_.empty() || !(dispersion > 0)) return;
  const std::vector<double> scores = sum_blocks(
      model, 1 + size * groups,
      [&](Fitter& fitter, const Sample& block, Span<Index> rows, double* to) {
        const double* residuals = fitter.linearise(model, block);
        double* column = fitter.evaluator.scratch();
        for (Index j = 0; j < size; ++j) {
          fitter.derivative(parameters[j], column);
          for (Index i = 0; i < rows.size(); ++i) {
            to[j * groups + options_.groups[rows[i]] % groups] += column[i] * residuals[i];
          }
        }
      });
  std::vector<double> middle(size * size);
  for (Index i = 0; i < size * size; ++i) {
    const double *a = &scores[1 + i / size * groups], *b = &scores[1 + i % size * groups];
    middle[i] = std::inner_product(a, a + groups, b, 0.0) * groups / (groups - 1) /
                (dispersion * dispersion);
  }
  std::vector<double> robust = sandwich(covariance, middle, size);
  for (Index i = 0; i < size; ++i)
    robust[i * size + i] = std::max(robust[i * size + i], covariance[i * size + i]);
  covariance = std::move(robust);
}

// The covariance follows by the delta method.
Equation Polisher::in_table_units(Model model, const std::vector<double>& covariance) const {
  Equation equation;
  const auto translate = [&](std::vector<double>& constants) {
    return table_formula(written(model.sum, scaling_), scaling_, table_.x.cols, constants);
  };
  equation.formula = translate(equation.constants);
  const std::vector<Parameter> parameters = parameters_of(model.sum);
  const Index size = parameters.size(), count = equation.constants.size();
  std::vector<double> slopes(count * size), moved;
  for (Index j = 0; j < size; ++j) {
    team_.poll();
    double& value = *parameters[j].value;
    const double before = value, step = 1e-7 * (value != 0 ? std::abs(value) : 1e-9);
    // Away from 0, as the written form depends on signs.
    value += std::copysign(step, value);
    translate(moved);
    for (Index i = 0; i < count && moved.size() == count; ++i) {
      slopes[i * size + j] = (moved[i] - equation.constants[i]) / (value - before);
    }
    value = before;
  }
  equation.covariance = sandwich(slopes, covariance, size);
  equation.size = count_constants(written(model.sum, scaling_));
  if (options_.non_negative && !proved_not_negative(model.sum, scaling_)) {
    formula::Formula& formula = equation.formula;
    formula.outputs[0] = formula.call(formula::Op::max, {formula.exact(0), formula.outputs[0]});
  }
  return equation;
}

Equation Polisher::polish(Model model, bool finite, Span<Index> rows) {
  rows_ = rows;
  level_means_.clear();
  level_ridges_.clear();
  const Model searched = model;
  refit(model);
  choose_shrinkage(model);
  if (!level_means_.empty()) refit(model);
  if ((finite && !proved_finite(model.sum, scaling_, 0)) || !proved_monotone(model.sum, scaling_)) {
    model = searched;
  }

  NormalEquations equations = normal_equations(model, false);
  const double total_loss = equations.loss;
  const Index size = equations.descent.size();
  const double spare = rows.size() > size ? rows.size() - size : std::nan("");
  const double dispersion = objective_.dispersion(total_loss / spare);
  add_shrinkage(values_of(parameters_of(model.sum)), equations);
  std::vector<double> covariance = covariance_of(std::move(equations.gram), size, dispersion);
  if (!options_.groups.empty()) allow_for_groups(model, covariance, dispersion);
  if (model.relative) {
    const double ratio = mean_ratio(model);
    for (Term& term : model.sum) {
      scale(term, std::isfinite(ratio) ? ratio : 1);
      absorb_coefficient(term);
    }
  }

  Equation equation = in_table_units(model, covariance);
  equation.relative = model.relative;
  equation.finite = finite;
  equation.rows = rows.size();
  const double unit = model.relative ? 1 : std::abs(scaling_.target_unit);
  const bool linear = options_.loss == Loss::quantile || options_.loss == Loss::poisson;
  equation.mean_loss = total_loss / rows.size() *
                       (options_.loss == Loss::gamma ? 1
                        : linear                     ? unit
                                                     : unit * unit);
  return equation;
}

}  // namespace fewfit::equation
