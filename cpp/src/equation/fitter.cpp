#include "equation/fitter.hpp"

#include <algorithm>
#include <cmath>

#include "kernels/gram.hpp"
#include "support/isa.hpp"

namespace fewfit::equation {
namespace {

// 0 to a power nearer 0 would be a step.
constexpr double kLeastExponentOfZero = 0.1;
constexpr double kFirstDamping = 1e-5;

bool acts_as_offset(const Place& place) {
  if (place.owner != nullptr && place.owner->part == Part::log) return place.sum->size() == 1;
  const auto& factors = place.term().factors;
  return std::any_of(factors.begin(), factors.end(),
                     [](const Factor& factor) { return factor.part == Part::exp; });
}

}  // namespace

void Parameter::set(double to, const Scaling& scaling) const {
  if (kind == Kind::log_coefficient) {
    to = std::copysign(std::exp(std::clamp(to, -300.0, 300.0)), *value);
  } else if (kind == Kind::exponent || kind == Kind::power) {
    const bool zeros =
        kind == Kind::exponent && scaling.variables[variable].domain != Domain::positive;
    to = std::clamp(to, zeros ? kLeastExponentOfZero : -limit, limit);
  }
  *value = to;
}

std::vector<Parameter> parameters_of(Sum& sum, bool logarithms) {
  using Kind = Parameter::Kind;
  std::vector<Parameter> levels, others;
  others.reserve(32);
  Index index = 0;
  for (const Place& place : places(sum)) {
    Term& term = place.term();
    if (term.coefficient.free) {
      const bool offset = logarithms && term.coefficient.value != 0 && acts_as_offset(place);
      others.push_back(
          {offset ? Kind::log_coefficient : Kind::coefficient, &term.coefficient.value, index});
    }
    for (auto& [variable, exponent] : term.powers) {
      if (!exponent.free) continue;
      others.push_back({Kind::exponent, &exponent.value, index, 0, variable});
      if (std::abs(exponent.value) > kMostExponent) others.back().limit = kMostSteepExponent;
    }
    for (Index i = 0; i < term.factors.size(); ++i) {
      Factor& factor = term.factors[i];
      if (factor.power.free) others.push_back({Kind::power, &factor.power.value, index, i});
      for (double& level : factor.levels) {
        levels.push_back({Kind::level, &level, index, i, factor.category});
      }
    }
    ++index;
  }
  others.insert(others.begin(), levels.begin(), levels.end());
  return others;
}

double Fitter::loss(const Model& model, Rows rows) {
  const auto& kernel = evaluator.kernel;
  const Index length = rows.length();
  output_ = evaluator.forward(model.sum, rows);
  residuals_ = evaluator.scratch();
  if (model.relative) {
    kernel.log(output_, length, residuals_);
    loss_ =
        kernel.residual(rows->log_target(), residuals_, rows->root_weights(), length, residuals_);
  } else if (objective_->quadratic()) {
    loss_ = kernel.residual(rows->target(), output_, rows->root_weights(), length, residuals_);
  } else {
    loss_ = objective_->evaluate(output_, rows->target(), rows->weights(), rows.count);
  }
  evaluator.work += (model.relative || !objective_->quadratic() ? 2.5 : 0.3) * length;
  return loss_;
}

const double* Fitter::linearise(const Model& model, Rows rows) {
  const auto& kernel = evaluator.kernel;
  const Index length = rows.length();
  if (!model.relative && objective_->quadratic()) {
    evaluator.backward(rows->root_weights());
    return residuals_;
  }
  double* adjoint = evaluator.scratch();
  if (model.relative) {
    kernel.inverse(output_, length, adjoint);
    const double* operands[] = {adjoint, rows->root_weights()};
    kernel.product(1, operands, 2, length, adjoint);
  } else {
    objective_->evaluate(output_, rows->target(), rows->weights(), length, residuals_, adjoint);
    kernel.sqrt(adjoint, length, adjoint);
    for (Index i = 0; i < length; ++i) residuals_[i] /= std::max(adjoint[i], 1e-150);
    evaluator.work += 6.0 * length;
  }
  evaluator.backward(adjoint);
  return residuals_;
}

void Fitter::derivative(const Parameter& parameter, double* out) {
  switch (parameter.kind) {
    case Parameter::Kind::level:
      return evaluator.by_factor(parameter.term, parameter.factor, out);
    case Parameter::Kind::coefficient:
      return evaluator.by_coefficient(parameter.term, 1, out);
    case Parameter::Kind::log_coefficient:
      return evaluator.by_coefficient(parameter.term, *parameter.value, out);
    case Parameter::Kind::exponent:
      return evaluator.by_exponent(parameter.term, parameter.variable, out);
    case Parameter::Kind::power:
      return evaluator.by_power(parameter.term, parameter.factor, out);
  }
}

NormalEquations Fitter::normal_equations(const Model& model,
                                         const std::vector<Parameter>& parameters, Rows rows) {
  const Index size = parameters.size(), length = rows.length();
  const Index levels = std::count_if(parameters.begin(), parameters.end(), [](const Parameter& p) {
    return p.kind == Parameter::Kind::level;
  });
  const Index dense = size - levels;
  const double* residuals = linearise(model, rows);
  double* columns = evaluator.scratch(dense + 1);
  for (Index j = 0; j < dense; ++j) derivative(parameters[levels + j], columns + j * length);
  std::copy_n(residuals, length, columns + dense * length);

  products_.assign((dense + 1) * (dense + 1), 0.0);
  active<kernels::GramKernels>().f64.add_lower({columns, dense + 1, length}, length,
                                               products_.data(), dense + 1);
  NormalEquations equations{loss_, std::vector<double>(size), std::vector<double>(size * size)};
  for (Index j = 0; j < dense; ++j) {
    const double* column = &products_[j * (dense + 1)];
    std::copy(column + j, column + dense, &equations.gram[(levels + j) * size + levels + j]);
    equations.descent[levels + j] = column[dense];
  }
  if (levels > 0) add_levels(parameters, levels, columns, rows, equations);
  const auto tiles = static_cast<double>((dense + 6) * (dense + 6));
  evaluator.work += 1500 + tiles * (4 + length / 24.0) + size * size * (4 + size / 20.0);
  return equations;
}

// A level's derivative is 0 in the rows of every other level, so its sums are scattered.
void Fitter::add_levels(const std::vector<Parameter>& parameters, Index levels, const double* dense,
                        Rows rows, NormalEquations& equations) {
  const Index size = parameters.size(), length = rows.length();
  struct Block {
    Index first;
    const int* level;
    const double* derivative;
  };
  std::vector<Block> blocks;
  for (Index first = 0; first < levels;) {
    const int category = parameters[first].variable;
    double* column = evaluator.scratch();
    derivative(parameters[first], column);
    blocks.push_back({first, rows->levels(category), column});
    first += rows->scaling().categories[category].levels;
  }
  for (auto block = blocks.begin(); block != blocks.end(); ++block) {
    for (Index row = 0; row < rows.count; ++row) {
      const Index own = block->first + block->level[row];
      const double slope = block->derivative[row];
      double* sums = &equations.gram[own * size];
      for (auto later = block; later != blocks.end(); ++later) {
        sums[later->first + later->level[row]] += slope * later->derivative[row];
      }
      for (Index j = levels; j < size; ++j) sums[j] += slope * dense[(j - levels) * length + row];
      equations.descent[own] += slope * dense[(size - levels) * length + row];
    }
    evaluator.work += 2.0 * rows.count * (size - levels + blocks.size() + 2);
  }
}

bool Fitter::refine(Model& model, Rows rows, int steps, double tolerance) {
  model.loss = loss(model, rows);
  const std::vector<Parameter> parameters = parameters_of(model.sum, true);
  if (!std::isfinite(model.loss) || parameters.empty()) return std::isfinite(model.loss);

  std::vector<double> values, evaluated;
  values.reserve(parameters.size());
  for (const Parameter& parameter : parameters) values.push_back(parameter.get());
  evaluated = values;
  const auto assign = [&](const std::vector<double>& to) {
    for (Index i = 0; i < parameters.size(); ++i) parameters[i].set(to[i], rows->scaling());
  };
  DescentProblem problem;
  problem.loss = [&](const std::vector<double>& at) {
    assign(evaluated = at);
    return loss(model, rows);
  };
  problem.linearise = [&](const std::vector<double>& at) {
    if (at != evaluated) problem.loss(at);
    return normal_equations(model, parameters, rows);
  };
  DescentOptions options;
  options.steps = steps;
  options.tolerance = tolerance;
  options.damping = kFirstDamping;
  model.loss = levenberg_marquardt(problem, options, values).loss;
  assign(values);
  return std::isfinite(model.loss);
}

}  // namespace fewfit::equation
