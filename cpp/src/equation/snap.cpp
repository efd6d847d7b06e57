#include "equation/snap.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <utility>

#include "equation/canonical.hpp"
#include "equation/tuning.hpp"
#include "kernels/gram.hpp"
#include "support/isa.hpp"

namespace fewfit::equation {
namespace {

using Kind = Parameter::Kind;

constexpr double kInfinity = std::numeric_limits<double>::infinity();
constexpr double kMostAddedExponents = 42;
// An exponent's standard deviation before the data, which keeps the covariance finite.
constexpr double kExponentPrior = 3;
// The covariance holds only nearby, so the model is refitted once an exponent has moved this far.
constexpr double kTrustedMove = 0.3;
constexpr int kMostRefits = 8;
// When exponents must be fixed, the evidence counts as that of this many rows.
constexpr double kForcedRows = 40;

// A way to fix one parameter.
struct Choice {
  double value = 0;
  // The change in length, and how much worse the next simple value is.
  double change = kInfinity;
  double margin = 0;
};

// The Gaussian approximation to the parameters other than levels.
class Posterior {
 public:
  Posterior(NormalEquations equations, const std::vector<Parameter>& parameters,
            double dispersion) {
    const auto& kernel = active<kernels::GramKernels>();
    const Index all = parameters.size();
    for (Index i = 0; i < all; ++i) {
      const Kind kind = parameters[i].kind;
      first_ += kind == Kind::level;
      double& diagonal = equations.gram[i * all + i];
      diagonal += 1e-13 * diagonal + 1e-100;
      if (kind >= Kind::exponent) diagonal += dispersion / (kExponentPrior * kExponentPrior);
      mean.push_back(parameters[i].get());
    }
    size_ = all - first_;
    if (!kernel.cholesky(equations.gram.data(), all)) return;
    // The factor's last rows and columns are the factor with the levels eliminated.
    std::vector<double> factor(size_ * size_);
    for (Index j = 0; j < size_; ++j) {
      std::copy_n(&equations.gram[(first_ + j) * all + first_], size_, &factor[j * size_]);
    }
    covariance_.assign(size_ * size_, 0.0);
    for (Index j = 0; j < size_; ++j) {
      covariance_[j * size_ + j] = dispersion;
      kernel.cholesky_solve(factor.data(), size_, &covariance_[j * size_]);
    }
  }

  bool known() const { return !covariance_.empty(); }
  Index first() const { return first_; }
  double covariance(Index i, Index j) const {
    return covariance_[(i - first_) * size_ + j - first_];
  }

  void condition(Index fixed, double value) {
    const double* from = &covariance_[(fixed - first_) * size_];
    const std::vector<double> with(from, from + size_);
    const double variance = with[fixed - first_], shift = value - mean[fixed];
    for (Index i = 0; i < size_; ++i) {
      const double share = with[i] / variance;
      mean[first_ + i] += share * shift;
      for (Index j = 0; j < size_; ++j) covariance_[i * size_ + j] -= share * with[j];
    }
  }

  std::vector<double> mean;

 private:
  Index first_ = 0, size_ = 0;
  std::vector<double> covariance_;
};

// The simple values of a parameter, each with the change in price that fixing it there brings.
std::vector<SimpleValue> simple_values(const Parameter& parameter, const Place& place,
                                       const Context& context) {
  const Prices& prices = context.prices;
  const Term& term = place.term();
  std::vector<SimpleValue> values;
  if (parameter.kind == Kind::exponent || parameter.kind == Kind::power) {
    const bool of_variable = parameter.kind == Kind::exponent;
    const bool zeros =
        of_variable && context.variables()[parameter.variable].domain != Domain::positive;
    const double own = of_variable ? 0.7 * prices.variable()
                                   : prices.of(Term{{}, {}, {term.factors[parameter.factor]}}) -
                                         prices.exponent(fitted(0));
    const double free = prices.exponent(fitted(0));
    for (const auto& [value, price] : simple_exponents()) {
      if ((zeros && value < 0) || !context.vocabulary.allows(Number{value})) continue;
      values.push_back({value, price - free - (value == 0 ? own : 0)});
    }
    return values;
  }
  const Part part = place.owner != nullptr ? place.owner->part : Part::exp;
  if (part == Part::sin && term.constant()) {
    const double below = std::floor(*parameter.value / (kPi / 2));
    for (const double quarters : {below, below + 1}) {
      values.push_back({quarters * kPi / 2, -prices.constant()});
    }
    return values;
  }
  if (place.sum->size() > 1) values.push_back({0, -prices.of(term)});
  const bool beside_one =
      part == Part::log ||
      (place.owner != nullptr && place.owner->homogeneous() && dimensionless((*place.sum)[0]));
  if (beside_one && dimensionless(term)) {
    values.push_back({std::copysign(1.0, *parameter.value), -prices.constant()});
  }
  return values;
}

Choice best_choice(const std::vector<SimpleValue>& values, double mean, double variance) {
  Choice best;
  double second = kInfinity;
  for (const auto& [value, price] : values) {
    const double change = price + 0.5 * (value - mean) * (value - mean) / variance;
    second = std::min(second, std::max(change, best.change));
    if (change < best.change) best = {value, change, 0};
  }
  best.margin = std::min(second, 0.0) - best.change;
  if (second > 0 && values.size() > 2) best.margin = second - best.change;
  return best;
}

Number& number_of(const Parameter& parameter, Term& term) {
  if (parameter.kind == Kind::power) return term.factors[parameter.factor].power;
  for (Power& power : term.powers) {
    if (&power.exponent.value == parameter.value) return power.exponent;
  }
  return term.coefficient;
}

// Fixes as many numbers as the covariance can be trusted for, the best supported first, and refits.
// Returns false if none is worth fixing, or the result cannot be fitted.
bool snap_some(Model& model, const Context& context, Fitter& fitter, bool forced) {
  const Rows rows = context.sample;
  Model next = model;
  const std::vector<Parameter> parameters = parameters_of(next.sum);
  const std::vector<Place> terms = places(next.sum);
  fitter.loss(next, rows);
  const double tempering = forced ? std::max(1.0, rows.count / kForcedRows) : 1;
  Posterior posterior(fitter.normal_equations(next, parameters, rows), parameters,
                      tempering * context.prices.dispersion(next));
  if (!posterior.known()) return false;

  std::vector<std::vector<SimpleValue>> values(parameters.size());
  for (Index i = posterior.first(); i < parameters.size(); ++i) {
    if (forced && parameters[i].kind < Kind::exponent) continue;
    values[i] = simple_values(parameters[i], terms[parameters[i].term], context);
  }
  fitter.evaluator.work += 60.0 * parameters.size() * parameters.size();
  const std::vector<double> start = posterior.mean;
  bool changed = false;
  for (double moved = 0; moved < kTrustedMove;) {
    Index chosen = -1;
    Choice choice;
    for (Index i = posterior.first(); i < parameters.size(); ++i) {
      const double variance = posterior.covariance(i, i);
      if (values[i].empty() || !(variance > 0)) continue;
      const Choice own = best_choice(values[i], posterior.mean[i], variance);
      if ((forced || own.change < 0) && (chosen < 0 || own.margin > choice.margin)) {
        chosen = i;
        choice = own;
      }
    }
    if (chosen < 0) break;
    posterior.condition(chosen, choice.value);
    number_of(parameters[chosen], terms[parameters[chosen].term].term()) = {choice.value};
    values[chosen].clear();
    changed = true;
    // Dropping a term or a factor leaves the numbers in it without meaning.
    if (choice.value == 0 && parameters[chosen].kind != Kind::exponent) break;
    for (Index i = posterior.first(); i < parameters.size(); ++i) {
      if (parameters[i].kind < Kind::exponent) continue;
      moved = std::max(moved, std::abs(posterior.mean[i] - start[i]));
    }
  }
  if (!changed) return false;

  // Where the others' predicted move does harm, they start from where they were.
  Model unmoved = next;
  for (Index i = posterior.first(); i < parameters.size(); ++i) {
    const Parameter& parameter = parameters[i];
    if (number_of(parameter, terms[parameter.term].term()).free) {
      parameter.set(posterior.mean[i], rows->scaling());
    }
  }
  const auto loss_of = [&](Model& start) {
    const bool valid = simplify(start.sum, context.variables()) && !start.sum.empty();
    const double loss = valid ? fitter.loss(start, rows) : kInfinity;
    return std::isnan(loss) ? kInfinity : loss;
  };
  const double loss = loss_of(next);
  if (loss > 1.5 * model.loss) {
    const double other = loss_of(unmoved);
    if (std::min(loss, other) == kInfinity) return false;
    if (other < loss) next = std::move(unmoved);
  }
  if (!fitter.refine(next, rows, 6, 0.3 / rows.count)) return false;
  context.prices.rate(next);
  model = std::move(next);
  return true;
}

bool has_free_exponent(Model& model) {
  const std::vector<Parameter> parameters = parameters_of(model.sum);
  return std::any_of(parameters.begin(), parameters.end(),
                     [](const Parameter& parameter) { return parameter.kind >= Kind::exponent; });
}

void finish(Model& model, const Context& context, Fitter& fitter) {
  regroup(model.sum, context.variables(), context.prices);
  fitter.refine(model, context.sample, 12, 0.03 / context.sample.rows());
  context.prices.rate(model);
}

}  // namespace

void release(Model& model, const Context& context, Fitter& fitter) {
  const auto& variables = context.variables();
  const std::vector<Place> terms = places(model.sum);
  const Rows rows = context.sample;
  Monomial absent;
  for (int j = 0; j < variables.size(); ++j) {
    if (variables[j].domain == Domain::positive) absent.push_back({j, fitted(0)});
  }
  const auto varies = [](const Place& place) {
    const bool offset = place.owner != nullptr && place.owner->part >= Part::sin &&
                        !place.owner->homogeneous() && place.term().constant();
    return !place.anchor() && !offset;
  };
  const auto added = std::count_if(terms.begin(), terms.end(), varies) * absent.size();
  if (added > std::min<double>(kMostAddedExponents, rows.count / 3.0)) absent.clear();

  bool evaluated = false;
  for (Index t = 0; t < terms.size(); ++t) {
    for (Index i = 0; i < terms[t].term().factors.size(); ++i) {
      Factor& factor = terms[t].term().factors[i];
      if (factor.power.free || factor.part == Part::exp || factor.part >= Part::hinge) continue;
      if (!std::exchange(evaluated, true)) fitter.evaluator.forward(model.sum, rows);
      double low, high;
      fitter.evaluator.kernel.range(fitter.evaluator.base(t, i), rows.length(), &low, &high);
      factor.power.free = low > 0;
    }
  }
  for (const Place& place : terms) {
    if (!varies(place)) continue;
    Term& term = place.term();
    // The first exponent in a logarithm is the same number as the coefficient before it.
    const bool in_log = place.owner != nullptr && place.owner->part == Part::log &&
                        place.sum->size() == 1 && !term.powers.empty();
    const Power first = in_log ? term.powers[0] : Power{-1, {}};
    term.powers = times(term.powers, absent);
    for (auto& [variable, exponent] : term.powers) {
      exponent.free = variables[variable].domain <= Domain::not_negative;
      if (variable == first.variable) exponent = first.exponent;
    }
    if (!term.powers.empty() && !has_levels(term)) term.coefficient.free = true;
  }
}

std::optional<Model> steepened(const Model& limited, const Context& context, Fitter& fitter) {
  const auto has_factors = [](const Term& term) { return !term.factors.empty(); };
  if (limited.sum.size() > 2 || !context.vocabulary.roots ||
      std::any_of(limited.sum.begin(), limited.sum.end(), has_factors)) {
    return {};
  }
  Model model = limited;
  bool held_back = false;
  for (Term& term : model.sum) {
    for (auto& [variable, exponent] : term.powers) {
      if (std::abs(exponent.value) != kMostExponent) continue;
      if (context.variables()[variable].domain == Domain::any_sign) continue;
      exponent = fitted(1.05 * exponent.value);
      held_back = true;
    }
  }
  if (!held_back || !fitter.refine(model, context.sample, 30, 0.03 / context.sample.rows()) ||
      !(context.prices.unexplained(model) < Tuning::kMostUnexplainedIfSteep)) {
    return {};
  }
  context.prices.rate(model);
  return model;
}

std::vector<Model> snapped(Model model, const Context& context, Fitter& fitter) {
  context.prices.rate(model);
  Model shortest = model;
  for (int refit = 0; refit < kMostRefits && snap_some(model, context, fitter, false); ++refit) {
    if (model.length < shortest.length) shortest = model;
  }
  std::vector<Model> found = {shortest};
  finish(found[0], context, fitter);
  if (!has_free_exponent(shortest)) return found;
  for (int refit = 0; refit < kMostRefits && has_free_exponent(shortest); ++refit) {
    if (!snap_some(shortest, context, fitter, true)) return found;
  }
  snap_some(shortest, context, fitter, false);
  finish(shortest, context, fitter);
  found.push_back(std::move(shortest));
  return found;
}

}  // namespace fewfit::equation
