// Fits the free numbers of an equation to some rows, by Levenberg–Marquardt steps.
#pragma once

#include <vector>

#include "equation/evaluator.hpp"
#include "objective/objective.hpp"
#include "support/levenberg.hpp"

namespace fewfit::equation {

// No exponent or power grows beyond this, so that a formula never holds x⁸⁶.
constexpr double kMostExponent = 6;
// But for one that starts beyond it, as in the laws of fatigue and creep.
constexpr double kMostSteepExponent = 20;

struct Model {
  Sum sum;
  // Whether the loss is the sum of squared differences of logarithms.
  bool relative = false;
  double loss = 0;
  // In nats: the code length of the formula, and that of the formula and its errors.
  double price = 0;
  double length = 0;
};

struct Parameter {
  enum class Kind { level, coefficient, log_coefficient, exponent, power };

  Kind kind;
  double* value;
  Index term;
  Index factor = 0;  // of a level or a power
  int variable = 0;  // of an exponent; the category of a level
  double limit = kMostExponent;

  double get() const { return kind == Kind::log_coefficient ? std::log(std::abs(*value)) : *value; }
  void set(double to, const Scaling& scaling) const;
};

// The levels come first, a category at a time. With `logarithms`, a coefficient that acts as an
// offset (in a logarithm, or before an exponential) is a log_coefficient, which converges sooner.
std::vector<Parameter> parameters_of(Sum& sum, bool logarithms = false);

// One for each thread.
class Fitter {
 public:
  explicit Fitter(const Objective& objective) : objective_(&objective) {}

  // The loss, or NaN where the equation is undefined.
  double loss(const Model& model, Rows rows);
  // After loss(): runs the backward pass, so that the evaluator's derivatives are those of a least
  // squares problem whose residuals are returned.
  const double* linearise(const Model& model, Rows rows);
  // After linearise(): the derivative by a parameter; for a level, that by the level of each row.
  void derivative(const Parameter& parameter, double* out);
  // After loss().
  NormalEquations normal_equations(const Model& model, const std::vector<Parameter>& parameters,
                                   Rows rows);

  // Sets the model's loss, and says whether it is finite.
  bool refine(Model& model, Rows rows, int steps, double tolerance = 1e-4);

  Evaluator evaluator;

 private:
  void add_levels(const std::vector<Parameter>& parameters, Index levels, const double* dense,
                  Rows rows, NormalEquations& equations);

  const Objective* objective_;
  const double* output_ = nullptr;
  double* residuals_ = nullptr;
  double loss_ = 0;
  std::vector<double> products_;
};

}  // namespace fewfit::equation
