#include "equation/shapes.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

namespace fewfit::equation {
namespace {

constexpr Index kQuantileRows = 80;
constexpr Uses kAdded = {true, false, false}, kMultiplied = {false, true, false},
               kEither = {true, true, false}, kRaised = {false, false, true};

const Term kOne = term_of({1});

Term bracket(Term first, Term second, double power) {
  Sum sum(2);
  sum[0] = std::move(first);
  sum[1] = std::move(second);
  return function_of(Part::bracket, std::move(sum), {power});
}

Term of_one(Part part, Term argument, double power = 1) {
  Sum sum(1);
  sum[0] = std::move(argument);
  return function_of(part, std::move(sum), {power});
}

Term with_coefficient(Number coefficient, Term term) {
  term.coefficient = coefficient;
  return term;
}

class Catalogue {
 public:
  Catalogue(const Monomial& monomial, const Spread& spread, const Vocabulary& vocabulary)
      : monomial_(monomial), spread_(spread), vocabulary_(vocabulary) {}

  // Saturation and poles: (1 + c·m)ᵖ.
  void add_brackets() {
    std::vector<double> slopes;
    for (const double share : {0.5, 0.8, 0.97}) {
      if (spread_.high > 0) slopes.push_back(-share / spread_.high);
      if (spread_.low < 0) slopes.push_back(-share / spread_.low);
    }
    if (spread_.low >= 0) {
      for (const double c : {0.1, 0.4, 1.5, 6.0}) slopes.push_back(c / spread_.size);
    }
    add(kRaised, slopes, [&](double c) { return bracket(kOne, times(c), 1); });
    add(kEither, slopes, [&](double c) { return bracket(kOne, times(c), -1); });
    if (spread_.low <= 0) return;
    add(kRaised, {1.03, 1.25, 2.0},
        [&](double c) { return bracket(term_of({-1}), times(c / spread_.low), 1); });
  }

  // ln(1 + c·m), ln m, and 1 / ln(c·m) with no change of sign.
  void add_logarithms() {
    const double low = spread_.low, high = spread_.high, size = spread_.size;
    if (low < 0) return;
    add(kEither, {0.5 / size, 3 / size, 20 / size},
        [&](double c) { return function_of(Part::log, {kOne, times(c)}); });
    if (low == 0) return;
    add(kAdded, {1 / size}, [&](double c) { return of_one(Part::log, times(c)); });
    add(kMultiplied, {1.5 / low, 6 / low, 200 / low, 0.7 / high, 0.1 / high},
        [&](double c) { return of_one(Part::log, times(c), -1); });
  }

  // Growth and decay, the approach to a limit, and the Bose–Einstein and hyperbolic forms.
  void add_exponentials() {
    const double width = spread_.width(), size = spread_.size;
    const auto exp = [&](double c) { return of_one(Part::exp, times(c)); };
    add(kEither, {-0.7 / width, -2 / width, -5 / width, -12 / width}, exp);
    add(kEither, {0.7 / width, 2 / width, 5 / width}, exp);
    const double reach = std::max(-spread_.low, spread_.high);
    add(kEither, {1 / reach, 2.5 / reach, 6 / reach},
        [&](double c) { return of_one(Part::cosh, times(c)); });
    if (spread_.low < 0) return;
    const std::vector<double> rates = {0.3 / size, 1 / size, 3 / size};
    const auto less_one = [&](double c, double power) {
      const double sign = std::copysign(1.0, c);
      return bracket(term_of({-sign}), with_coefficient({sign}, exp(c)), power);
    };
    add(kMultiplied, rates, [&](double c) { return less_one(-c, 1); });
    if (spread_.low > 0) add(kRaised, rates, [&](double c) { return less_one(-c, 1); });
    add(kMultiplied, {0.3 / spread_.high, 1.5 / spread_.high, 5 / spread_.high},
        [&](double c) { return less_one(c, 1); });
    add(kMultiplied, rates, [&](double c) { return less_one(c, -1); });
    add(kEither, rates, [&](double c) { return of_one(Part::tanh, times(c)); });
    add(kMultiplied, rates, [&](double c) { return of_one(Part::cosh, times(c), -1); });
  }

  // Up to one cycle from 0, which is too slow for the scan over frequency to see.
  void add_slow_waves() {
    const double reach = std::max(-spread_.quantiles[0], spread_.quantiles[4]);
    const auto sine = [&](double angle) { return of_one(Part::sin, times(angle / reach)); };
    const auto cosine = [&](double angle) {
      return function_of(Part::sin, {times(angle / reach), term_of({kPi / 2})});
    };
    add(kEither, {1.5, 2.3, 3.0}, sine);
    add(kEither, {3.8, 4.7, 5.7}, sine);
    add(kEither, {1.2, 2.0, 2.9}, cosine);
    add(kEither, {3.8, 4.7, 5.7}, cosine);
    add(kRaised, {1.3, 2.2, 2.9}, [&](double angle) { return sine(angle * reach / spread_.high); });
    const double furthest = std::max(-spread_.low, spread_.high);
    add(kRaised, {0.9, 1.25, 1.45}, [&](double angle) { return cosine(angle * reach / furthest); });
  }

  // A zero inside the data, which no small change reaches.
  void add_zeros() {
    const std::vector<double> inside(spread_.quantiles, spread_.quantiles + 5);
    add(kEither, inside, [&](double centre) { return around(centre, 2); });
  }

  // Steps, kinks and peaks.
  void add_centred() {
    const double* q = spread_.quantiles;
    const double width = spread_.width();
    const std::vector<double> middle = {q[1], q[2], q[3]};
    for (const double sign : {-1.0, 1.0}) {
      const std::vector<double> corners = {(q[0] + q[1]) / 2, q[1], q[2], q[3], (q[3] + q[4]) / 2};
      add(kAdded, corners, [&](double corner) {
        return function_of(Part::hinge,
                           {term_of({sign}, monomial_), term_of(fitted(-sign * corner))});
      });
      add(kEither, middle, {5 * sign / width, 14 * sign / width}, [&](double centre, double rate) {
        const Number height = fitted(std::exp(-rate * centre));
        return bracket(kOne, with_coefficient(height, of_one(Part::exp, times(rate))), -1);
      });
    }
    const std::vector<double> centres = {q[1], q[2], q[3], spread_.dip, spread_.peak};
    if (spread_.low >= 0) add_rise_and_decay();
    if (spread_.low > 0) add_lognormal(centres);
    const double sharp = 1 / (width * width);
    add(kEither, centres, {10 * sharp, 60 * sharp, 400 * sharp}, [&](double centre, double c) {
      return of_one(Part::exp, with_coefficient(fitted(-c), around(centre, 2)));
    });
    add(kEither, centres, {20 * sharp, 200 * sharp}, [&](double centre, double c) {
      return bracket(kOne, with_coefficient(fitted(c), around(centre, 2)), -1);
    });
  }

  std::vector<Shape> shapes;

 private:
  // exp(−a·m) − exp(−b·m), as in any chain of two first-order steps.
  void add_rise_and_decay() {
    const double reach = spread_.quantiles[4];
    add(kMultiplied, {1 / reach, 3 / reach}, {3, 10, 40}, [&](double slow, double ratio) {
      return bracket(of_one(Part::exp, times(-slow)),
                     with_coefficient({-1}, of_one(Part::exp, times(-slow * ratio))), 1);
    });
  }

  void add_lognormal(const std::vector<double>& centres) {
    const double sharp = std::pow(std::log(spread_.quantiles[4] / spread_.quantiles[0]), -2);
    add(kMultiplied, centres, {4 * sharp, 30 * sharp}, [&](double centre, double c) {
      const Term square = of_one(Part::log, times(1 / centre), 2);
      return of_one(Part::exp, with_coefficient(fitted(-c), square));
    });
  }

  Term times(double c) const { return term_of(fitted(c), monomial_); }
  Term around(double centre, double power) const {
    return bracket(term_of({1}, monomial_), term_of(fitted(-centre)), power);
  }

  template <class Make>
  void add(Uses uses, const std::vector<double>& grid, const Make& make) {
    add(uses, grid, {0}, [&](double value, double) { return make(value); });
  }

  template <class Make>
  void add(Uses uses, const std::vector<double>& firsts, const std::vector<double>& seconds,
           const Make& make) {
    Shape shape{uses, {}};
    for (const double first : firsts) {
      for (const double second : seconds) shape.starts.push_back(make(first, second));
    }
    if (shape.starts.empty() || !vocabulary_.allows(Sum{shape.starts[0]})) return;
    shapes.push_back(std::move(shape));
  }

  const Monomial& monomial_;
  const Spread& spread_;
  const Vocabulary& vocabulary_;
};

}  // namespace

Spread::Spread(const double* values, const double* residuals, Rows rows,
               const Evaluator& evaluator) {
  evaluator.kernel.range(values, rows.length(), &low, &high);
  std::vector<double> some(values, values + std::min(rows.count, kQuantileRows));
  std::sort(some.begin(), some.end());
  constexpr double kShares[] = {0.05, 0.25, 0.5, 0.75, 0.95};
  for (int i = 0; i < 5; ++i) quantiles[i] = some[std::lround(kShares[i] * (some.size() - 1))];
  if (width() == 0) {
    quantiles[0] = low;
    quantiles[4] = high;
  }
  size = low >= 0 && quantiles[2] > 0 ? quantiles[2] : 0.3 * width();
  const auto [lowest, highest] = std::minmax_element(residuals, residuals + rows.count);
  dip = values[lowest - residuals];
  peak = values[highest - residuals];
}

std::vector<Shape> shapes_of(const Monomial& monomial, const Spread& spread, bool centred,
                             const Vocabulary& vocabulary) {
  if (!(spread.width() > 0) || !std::isfinite(spread.high - spread.low)) return {};
  Catalogue catalogue(monomial, spread, vocabulary);
  catalogue.add_brackets();
  catalogue.add_logarithms();
  catalogue.add_exponentials();
  catalogue.add_slow_waves();
  catalogue.add_zeros();
  if (centred) catalogue.add_centred();
  return std::move(catalogue.shapes);
}

}  // namespace fewfit::equation
