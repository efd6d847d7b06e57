#include "equation/prices.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

namespace fewfit::equation {
namespace {

// Relative errors below this are rounding.
constexpr double kLeastError = 1e-10;
// Prices in nats. They were chosen so that the forms of known laws come out cheaper than their
// imitations. A constant costs ½·ln(rows) besides, and a variable the choice among the columns.
struct Price {
  // Of anything but a constant, which keeps noise from buying a column.
  static constexpr double kAnyVariable = 3;
  static constexpr double kConstant = 1, kVariable = 0.7, kTerm = 0.7, kInnerTerm = 0.5;
  // On top of a constant's.
  static constexpr double kFreeExponent = 3;
  // Of (a + c·x·y)ᵖ, which can stand in for xᵖ·yᵖ with an a that does nothing.
  static constexpr double kFreePowerOfProduct = 3;
  // Of a power of a monomial that has come before.
  static constexpr double kRepeat = 1.5;
  // For each level of nesting, and for an exponent there other than ±1 and ±2.
  static constexpr double kDepth = 1.5, kUnusualExponent = 1.5;
  // Of a named bracket with its power. Such brackets are commoner below the line.
  static constexpr double kNamed = 0.5, kNamedDivisor = -0.2;
  // For each e-fold of a wave's rate, for each oddity in its angle, and for a wave in an exponent.
  static constexpr double kRate = 2, kOddity = 3, kWaveInExponent = 3;
  // Past this price, a formula's price doubles its growth every so many nats on 1,000 rows.
  static constexpr double kLong = 58, kDoubling = 100;
  // Relative errors must earn this much in every row. Where they are only a little more likely,
  // absolute ones predict the mean better.
  static constexpr double kRelativePerRow = 0.15;
};

// Up to this many rows, each parameter takes a whole row's evidence away.
constexpr double kShortTable = 40;

double price_of(Part part) {
  switch (part) {
    case Part::bracket:
      return 0.0;
    case Part::exp:
      return 2.5;
    case Part::log:
      return 3.5;
    case Part::sin:
      return 4.0;
    case Part::tanh:
      return 5.0;
    case Part::hinge:
      return 4.5;
    case Part::cosh:
      return 5.0;
    case Part::levels:
      return 2.0;
  }
  return 0;
}

// The brackets that every science knows: the root of a sum of squares, 1 ± exp(u) and
// exp(u) − exp(v).
bool is_named(const Factor& bracket) {
  const Sum& sum = bracket.argument;
  if (bracket.power.free) return false;
  const auto is_exponential = [](const Term& term) {
    return term.powers.empty() && term.factors.size() == 1 && term.factors[0].part == Part::exp;
  };
  if (std::abs(bracket.power.value) == 1) {
    return sum.size() == 2 && (sum[0].constant() || is_exponential(sum[0])) &&
           is_exponential(sum[1]);
  }
  return std::abs(bracket.power.value) == 0.5 &&
         std::all_of(sum.begin(), sum.end(), [&](const Term& term) {
           return std::all_of(term.powers.begin(), term.powers.end(),
                              [&](const Power& power) { return is_even(power.exponent); }) &&
                  std::all_of(term.factors.begin(), term.factors.end(),
                              [&](const Factor& factor) { return is_even(factor.power); });
         });
}

// A fast wave needs more digits, and was one of more that were tried. One whose angle is not a
// plain product is seldom more than a bump that happens to fit.
double of_angle(const Sum& angle, double rate) {
  double oddities = 0;
  for (const Term& term : angle) {
    oddities += term.factors.size();
    for (const Power& power : term.powers) oddities += std::abs(power.exponent.value) != 1;
  }
  return Price::kRate * std::log(std::max(1.0, rate / 4)) + Price::kOddity * oddities;
}

// Whether it holds a bracket such as (x − c)², which is near 0 at the typical values.
bool is_centred(const Term& term) {
  return std::any_of(term.factors.begin(), term.factors.end(), [](const Factor& factor) {
    return factor.part == Part::bracket && factor.power.is(2) && factor.argument.size() == 2 &&
           std::abs(factor.argument[0].coefficient.value + factor.argument[1].coefficient.value) <
               0.5;
  });
}

bool holds_product(const Sum& sum) {
  return std::any_of(sum.begin(), sum.end(),
                     [](const Term& term) { return term.powers.size() > 1; });
}

// The p for which a = bᵖ, or 0.
double power_between(const Monomial& a, const Monomial& b) {
  if (a.size() != b.size()) return 0;
  const double ratio = a[0].exponent.value / b[0].exponent.value;
  for (Index i = 0; i < a.size(); ++i) {
    if (a[i].variable != b[i].variable || b[i].exponent.free ||
        !a[i].exponent.is(ratio * b[i].exponent.value)) {
      return 0;
    }
  }
  return ratio;
}

}  // namespace

const std::vector<SimpleValue>& simple_exponents() {
  static const std::vector<SimpleValue> values = [] {
    std::vector<SimpleValue> both = {{0, 0}, {1, 0.3}, {-1, 0.7}};
    const SimpleValue sizes[] = {{2, 1.6},    {0.5, 2.0},     {3, 2.8},       {4, 3.4},
                                 {1.5, 3.6},  {5, 4.4},       {2.5, 5.2},     {6, 5.2},
                                 {0.25, 5.4}, {1.0 / 3, 5.2}, {2.0 / 3, 5.6}, {0.75, 5.8}};
    for (const auto& [size, price] : sizes) {
      both.push_back({size, price});
      both.push_back({-size, price + 0.2});
    }
    return both;
  }();
  return values;
}

Prices::Prices(const Sample& sample, const Objective& objective, Index choices)
    : sample_(&sample),
      objective_(&objective),
      rows_(sample.rows()),
      constant_(0.5 * std::log(rows_) + Price::kConstant) {
  subsets_.push_back(0);
  for (Index k = 1; k <= sample.variables().size() + 1; ++k) {
    const double ways = static_cast<double>(std::max(choices, k) - k + 1) / k;
    subsets_.push_back(subsets_.back() + std::max(0.0, std::log(ways)) + Price::kVariable);
  }
  const Span<double> y(sample.target(), sample.rows()), weights(sample.weights(), sample.rows());
  const std::vector<double> start(sample.rows(), objective.start(y, weights));
  absolute_spread_ = objective.evaluate(start.data(), y.data(), weights.data(), y.size()) / rows_;
  if (!sample.scaling().positive_target) return;
  for (Index i = 0; i < y.size(); ++i) log_sum_ += weights[i] * sample.log_target()[i];
  for (Index i = 0; i < y.size(); ++i) {
    relative_spread_ += weights[i] * std::pow(sample.log_target()[i] - log_sum_ / rows_, 2) / rows_;
  }
}

double Prices::exponent(Number exponent) const {
  if (!exponent.free) {
    for (const SimpleValue& simple : simple_exponents()) {
      if (simple.value == exponent.value) return simple.price;
    }
  }
  return constant_ + Price::kFreeExponent;
}

double Prices::variable() const { return subsets_[1] + exponent({}); }

double Prices::of(const Monomial& monomial) const { return of(monomial, {}, 0); }

double Prices::of(const Monomial& monomial, const Monomial& common, int depth) const {
  // (v/c)² is one square, not two.
  double plain = 0, squared = exponent({2}), rooted = exponent({0.5}), unusual = 0;
  for (const auto& [variable, power] : monomial) {
    if (exponent_of(common, variable) != 0) continue;
    plain += exponent(power);
    squared += exponent({power.value / 2, power.free});
    rooted += exponent({power.value * 2, power.free});
    if (depth > 0 && !power.free && (!power.whole() || std::abs(power.value) > 2)) {
      unusual += Price::kUnusualExponent;
    }
  }
  return subsets_[monomial.size() - common.size()] + std::min({plain, squared, rooted}) + unusual;
}

double Prices::of(const Term& term) const {
  Reading reading;
  return of(term, {}, reading);
}

// A formula that is longer than laws are is no law, and its reader's patience runs out.
double Prices::of(const Sum& sum) const {
  Reading reading;
  const bool constant = sum.size() == 1 && sum[0].constant();
  const double price =
      of(sum, reading) + (constant ? 0 : Price::kAnyVariable) + constant_ * reading.origins.size();
  const double excess = std::max(0.0, price - level_prices(sum) - Price::kLong);
  return price + excess * excess * std::sqrt(rows_ / 1000) / (2 * Price::kDoubling);
}

double Prices::of(const Sum& sum, Reading& reading) const {
  const Monomial common = common_powers(sum);
  double price = of(common, {}, reading.depth);
  const bool takes_shifts = reading.in_exponent || std::any_of(sum.begin(), sum.end(), is_constant);
  for (const Term& term : sum) {
    price += of(term, common, reading);
    if (takes_shifts && is_column(term)) continue;
    for (const Power& power : term.powers) {
      if (sample_->variables()[power.variable].origin != 0) reading.origins.insert(power.variable);
    }
  }
  return price;
}

double Prices::of(const Term& term, const Monomial& common, Reading& reading) const {
  double powers = of(term.powers, common, reading.depth);
  if (term.powers.size() > 1) {
    for (const Monomial* earlier : reading.seen) {
      const double power = power_between(term.powers, *earlier);
      if (power != 0) powers = std::min(powers, Price::kRepeat + exponent({power}));
    }
    reading.seen.push_back(&term.powers);
  }
  double price = (reading.depth > 0 ? Price::kInnerTerm : Price::kTerm) + powers +
                 (term.coefficient.free ? constant_ : 0);
  for (const Factor& factor : term.factors) price += of(factor, reading);
  return price;
}

double Prices::of(const Factor& factor, Reading& reading) const {
  if (factor.part == Part::levels) return price_of(factor.part) + subsets_[1] + of_levels(factor);
  double price = price_of(factor.part) + exponent(factor.power);
  price += Price::kDepth * std::max(0, reading.depth - (factor.part == Part::bracket));
  if (factor.part == Part::sin && reading.in_exponent) price += Price::kWaveInExponent;
  if (factor.part == Part::bracket && is_named(factor))
    price = factor.power.value < 0 ? Price::kNamedDivisor : Price::kNamed;
  double rate = 0, steepness = 0;
  for (const Term& term : factor.argument) {
    rate += term.constant() ? 0 : std::abs(term.coefficient.value);
    steepness += term.constant() || is_centred(term) ? 0 : std::abs(term.coefficient.value);
  }
  // A steep exponential has a coefficient such as 1e-129, unless it is a narrow peak.
  if (factor.part == Part::exp) price += 0.1 * std::max(0.0, steepness - 50);
  if (factor.part == Part::bracket && factor.power.free && holds_product(factor.argument))
    price += Price::kFreePowerOfProduct;
  // It is a wave of twice the rate, and must not be the cheaper way to write that.
  const bool is_squared_wave = factor.part == Part::sin && is_even(factor.power);
  if (factor.part >= Part::sin && factor.part <= Part::cosh)
    price += of_angle(factor.argument, is_squared_wave ? 2 * rate : rate);
  const int depth = reading.depth;
  const bool in_exponent = std::exchange(reading.in_exponent, factor.part == Part::exp);
  reading.depth += !(factor.part == Part::bracket && is_tied(factor));
  price += of(factor.argument, reading);
  reading.depth = depth;
  reading.in_exponent = in_exponent;
  return price;
}

double Prices::of_levels(const Factor& factor) const {
  const auto levels = static_cast<double>(factor.levels.size());
  return levels == 0 ? 0 : levels * (0.5 * std::log(1 + rows_ / levels) + 0.5);
}

double Prices::level_prices(const Sum& sum) const {
  double price = 0;
  for_each_term(sum, [&](const Term& term) {
    for (const Factor& factor : term.factors) price += of_levels(factor);
  });
  return price;
}

double Prices::least_loss(const Model& model) const {
  const bool squares = model.relative || objective_->loss() != Loss::quantile;
  return squares ? kLeastError * kLeastError : kLeastError;
}

double Prices::dispersion(const Model& model) const {
  const double spare = std::max(1.0, rows_ - count_parameters(model.sum));
  return objective_->dispersion(std::max(model.loss / spare, least_loss(model)));
}

double Prices::unexplained(const Model& model) const {
  return model.loss / (rows_ * (model.relative ? relative_spread_ : absolute_spread_));
}

bool Prices::exact(const Model& model) const { return model.loss <= rows_ * least_loss(model); }

double Prices::of_errors(const Model& model, Index rows) const {
  const auto fitted = static_cast<double>(count_parameters(model.sum));
  // The loss of a few rows flatters a model with many parameters.
  const double spare = std::max(1.0, rows - fitted * (1 - rows / rows_));
  const double mean_loss = std::max(model.loss / spare, least_loss(model));
  if (objective_->loss() == Loss::logistic) return 0.5 * rows_ * mean_loss;
  // Each parameter can match one row exactly, so a short table has only the others as evidence.
  const double spread = std::max(mean_loss, model.relative ? relative_spread_ : absolute_spread_);
  const double spent = std::min(rows_ - 1, fitted * std::min(1.0, kShortTable / rows_));
  const double code = rows_ * std::log(spread) + (rows_ - spent) * std::log(mean_loss / spread);
  if (model.relative) return 0.5 * code + log_sum_ + Price::kRelativePerRow * rows_;
  return objective_->loss() == Loss::quantile ? code : 0.5 * code;
}

void Prices::rate(Model& model) const {
  model.price = of(model.sum);
  model.length = model.price + of_errors(model, sample_->rows());
}

}  // namespace fewfit::equation
