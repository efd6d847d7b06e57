#include "fewfit/cascade.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "dynamics/stepper.hpp"
#include "support/check.hpp"
#include "support/levenberg.hpp"

namespace fewfit::dynamics {
namespace {

// The rows of `y_init` that show the first filter's start.
constexpr Index kStartingRows = 300;
// A level is looked for in so many growing steps to each side of a guess.
constexpr int kSearchSteps = 240;

// A stage's change in one step, after both its signals have rested at some levels.
class Drift {
 public:
  explicit Drift(const System& stage)
      : structure_(stage.structure),
        equation_(stage.functions[0]),
        terms_(structure_.terms.size()) {}

  double operator()(double own, double source) {
    for (std::size_t i = 0; i < terms_.size(); ++i) {
      const Term& term = structure_.terms[i];
      terms_[i] = term.change ? 0 : term.signal == 0 ? own : source;
    }
    return equation_.evaluate(terms_.data()) - own;
  }

 private:
  const Structure& structure_;
  Equation equation_;
  std::vector<double> terms_;
};

struct Point {
  double x, value;
};

// Between points whose values differ in sign, by the Illinois method (Dowell and Jarratt 1971).
template <class Function>
double root_between(Function& function, Point a, Point b) {
  for (int step = 0; step < 100 && b.value != 0; ++step) {
    const double x = b.x - (b.x - a.x) * (b.value / (b.value - a.value));
    if (!(std::abs(x - b.x) > 1e-15 * std::abs(x))) break;
    const Point next{x, function(x)};
    a = next.value * b.value < 0 ? b : Point{a.x, a.value / 2};
    b = next;
  }
  return b.x;
}

// Or the point that comes nearest to being one. NaN marks a point that may not be taken.
template <class Function>
double nearest_root(Function function, double guess, double range) {
  Point best{guess, function(guess)}, reached[] = {best, best};
  for (int step = 1; step <= kSearchSteps; ++step) {
    const double distance = range * std::sinh(0.1 * step) / 20;
    for (const int side : {0, 1}) {
      const double x = side == 0 ? guess - distance : guess + distance;
      const Point next{x, function(x)};
      if (next.value * reached[side].value <= 0) return root_between(function, reached[side], next);
      const bool is_first = std::isnan(best.value) && !std::isnan(next.value);
      if (is_first || std::abs(next.value) < std::abs(best.value)) best = next;
      reached[side] = next;
    }
  }
  return best.x;
}

Index feedback_of(const System& stage) {
  Index lags = 0;
  for (const Term& term : stage.structure.terms) lags = std::max(lags, term.signal ? 0 : term.lag);
  return lags;
}

MatrixView<double> as_column(Span<double> values) {
  return row_major(values.begin(), values.size(), 1);
}

double sum_of_products(const std::vector<double>& a, const std::vector<double>& b) {
  return std::inner_product(a.begin(), a.end(), b.begin(), 0.0);
}

// The first filter's first values that best explain the outputs, drawn toward rest.
std::vector<double> start_of(const Cascade& cascade, MatrixView<double> u, MatrixView<double> y) {
  const double rest = resting_level(cascade, u(0, 0), y(0, 0));
  const Index count = std::min(feedback_of(cascade.front), u.rows);
  std::vector<Index> compared;
  for (Index t = cascade.back.structure.order(); t < y.rows; ++t) {
    if (!std::isnan(y(t, 0))) compared.push_back(t);
  }
  if (count == 0 || cascade.back.noise.empty() || compared.empty()) return {rest};
  const auto [sensor, process] = cascade.back.noise[0].predicting;
  const double error = std::sqrt(sensor + process);

  const auto start_after = [&](const std::vector<double>& moves) {
    std::vector<double> start(count);
    std::partial_sum(moves.begin(), moves.end(), start.begin());
    for (double& x : start) x = rest + (cascade.high - cascade.low) / 4 * x;
    return start;
  };
  const auto misses = [&](const std::vector<double>& moves) {
    std::vector<double> signals = curved(cascade, u, start_after(moves), {1, {}}), found;
    signals.insert(signals.begin(), y.rows, 0.0);
    copy_rows(y, 0, y.rows, signals.data());
    const auto ahead = predict(cascade.back, column_major(signals.data(), y.rows, 2), 1, {1, {}});
    for (const Index t : compared) {
      const double miss = (y(t, 0) - ahead[t]) / error;
      found.push_back(std::isnan(miss) ? 0 : std::clamp(miss, -1e50, 1e50));
    }
    return found;
  };
  DescentProblem problem;
  problem.ridge.assign(count, 1.0);
  problem.loss = [&](const std::vector<double>& moves) {
    const std::vector<double> found = misses(moves);
    return sum_of_products(found, found);
  };
  problem.linearise = [&](std::vector<double> moves) {
    constexpr double kNudge = 1e-7;
    const std::vector<double> found = misses(moves);
    std::vector<std::vector<double>> slopes;
    for (double& move : moves) {
      move += kNudge;
      std::vector<double>& slope = slopes.emplace_back(misses(moves));
      for (std::size_t i = 0; i < slope.size(); ++i) slope[i] = (found[i] - slope[i]) / kNudge;
      move -= kNudge;
    }
    NormalEquations equations{sum_of_products(found, found), {}, {}};
    for (const std::vector<double>& slope : slopes) {
      equations.descent.push_back(sum_of_products(slope, found));
      for (const auto& other : slopes) equations.gram.push_back(sum_of_products(slope, other));
    }
    return equations;
  };
  std::vector<double> moves(count, 0.0);
  levenberg_marquardt(problem, {8, 1e-3, 1e-9}, moves);
  return start_after(moves);
}

}  // namespace

void check(const Cascade& cascade) {
  for (const System* stage : {&cascade.front, &cascade.curve, &cascade.back}) {
    check(*stage);
    const Structure& structure = stage->structure;
    require(structure.outputs == 1 && structure.inputs == 1 && !structure.increments,
            "each stage of a cascade has one input and one output, in levels");
  }
  require(std::holds_alternative<gmdh::Network>(cascade.curve.functions[0]),
          "a cascade's curve must be a network");
  require(cascade.curve.structure.order() == 0 && cascade.curve.structure.terms.size() == 1 &&
              cascade.low < cascade.high && std::isfinite(cascade.high - cascade.low),
          "a cascade's curve must be static, and have a range");
}

double settled_level(const Cascade& cascade, double u) {
  check(cascade);
  Drift front(cascade.front);
  return nearest_root([&](double x) { return front(x, u); }, (cascade.low + cascade.high) / 2,
                      cascade.high - cascade.low);
}

double resting_level(const Cascade& cascade, double u, double y) {
  const double settled = settled_level(cascade, u);
  if (feedback_of(cascade.front) == 0) return settled;
  Drift curve(cascade.curve), back(cascade.back);
  const double low = std::min(cascade.low, settled), high = std::max(cascade.high, settled);
  const auto drift = [&](double x) { return x >= low && x <= high ? back(y, curve(0, x)) : NAN; };
  return nearest_root(drift, settled, cascade.high - cascade.low);
}

std::vector<double> curved(const Cascade& cascade, MatrixView<double> u, Span<double> start,
                           const Execution& execution) {
  check(cascade);
  require(u.rows > 0 && u.cols == 1 && !start.empty(), "expected one input and a start");
  std::vector<double> x;
  if (feedback_of(cascade.front) > 0) {
    x = simulate(cascade.front, u, as_column(start), execution);
  } else {
    // With no feedback the first row too follows from the input, so a row is put before it.
    std::vector<double> longer(u.rows + 1, u(0, 0));
    copy_rows(u, 0, u.rows, &longer[1]);
    x = simulate(cascade.front, as_column(longer), as_column({start.begin(), 1}), execution);
    x.erase(x.begin());
  }
  return gmdh::predict(std::get<gmdh::Network>(cascade.curve.functions[0]), as_column(x), {1, {}});
}

std::vector<double> simulate(const Cascade& cascade, MatrixView<double> u,
                             MatrixView<double> y_init, const Execution& execution) {
  require(u.cols == 1 && y_init.cols == 1, "a cascade has one input and one output");
  require(y_init.rows >= 1 && y_init.rows <= u.rows, "y_init needs from 1 to ", u.rows,
          " rows, one for each of the first rows of u; got ", y_init.rows);
  const Index given = std::min(y_init.rows, kStartingRows);
  const std::vector<double> start =
      start_of(cascade, rows_of(u, 0, given), rows_of(y_init, 0, given));
  return simulate(cascade.back, as_column(curved(cascade, u, start, execution)), y_init, execution);
}

}  // namespace fewfit::dynamics
