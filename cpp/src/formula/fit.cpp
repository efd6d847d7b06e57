#include <algorithm>
#include <cmath>

#include "fewfit/formula_fit.hpp"
#include "formula/regression.hpp"
#include "formula/starts.hpp"
#include "support/check.hpp"
#include "support/covariance.hpp"

namespace fewfit::formula {
namespace {

constexpr Index kSearchRows = 500;
constexpr int kDrawsPerRound = 128;
constexpr int kDescentsPerRound = 8;
constexpr int kMostRounds = 60;
constexpr double kTwoPi = 6.283185307179586;

struct Candidate {
  Parameters parameters;
  double loss = INFINITY;
};

// A row-major copy of some rows.
struct Rows {
  Rows(MatrixView<double> all_x, Span<double> all_y, Span<double> all_weights,
       const std::vector<Index>& rows)
      : columns(all_x.cols) {
    for (const Index row : rows) {
      for (Index j = 0; j < columns; ++j) values.push_back(all_x(row, j));
      y.push_back(all_y[row]);
      weights.push_back(all_weights.empty() ? 1 : all_weights[row]);
    }
  }
  MatrixView<double> x() const { return row_major(values.data(), y.size(), columns); }

  Index columns;
  std::vector<double> values, y, weights;
};

bool clearly_lower(double loss, double other, const Regression& problem) {
  return loss < other * (1 - 1e-6) - problem.least_loss();
}

// Rounds of random starts. Half of them keep a part of the best so far, so that one peak or wave
// can be looked for while the others stay. It ends after several rounds without a better minimum.
Candidate search(const Regression& problem, StartDrawer& drawer, const Parameters& given,
                 Random& random, Team& team) {
  const Index size = given.size();
  Candidate best;
  for (int round = 0, idle = 0; round < kMostRounds && idle < 2 + size; ++round) {
    std::vector<Candidate> draws[2];
    for (int draw = 0; draw < kDrawsPerRound; ++draw) {
      team.poll();
      const bool keeps = draw % 2 == 1 && std::isfinite(best.loss);
      Parameters values = given;
      for (Index p = 0; keeps && p < size; ++p) {
        if (std::isnan(given[p]) && random.uniform() < 0.6) values[p] = best.parameters[p];
      }
      values = drawer.complete(values);
      const double loss = problem.project(values);
      const bool is_new = std::abs(loss - best.loss) > 1e-4 * loss;
      if (std::isfinite(loss) && is_new) draws[keeps ? 1 : 0].push_back({values, loss});
    }
    idle += std::isfinite(best.loss) ? 1 : 0;
    for (std::vector<Candidate>& kind : draws) {
      // The lowest draws often share one valley, so as many again are taken as they came.
      const Index count = std::min<Index>(kind.size(), kDescentsPerRound / 2);
      std::stable_sort(kind.begin() + count / 2, kind.end(),
                       [](const Candidate& a, const Candidate& b) { return a.loss < b.loss; });
      for (Index k = 0; k < count; ++k) {
        Candidate& found = kind[k];
        found.loss = problem.descend_projected(found.parameters, 30, 1e-4);
        if (!(found.loss < 1.2 * best.loss)) continue;
        found.loss = problem.descend_projected(found.parameters, 200, 1e-9);
        if (!clearly_lower(found.loss, best.loss, problem)) continue;
        if (found.loss < 0.999 * best.loss) idle = 0;
        best = found;
      }
    }
  }
  return best;
}

// A formula may fit alike with a sign changed, a phase turned, or two like terms exchanged. This
// takes the signs and the order of the given start, and else positive values within one turn.
void tidy(const Regression& problem, const Parameters& given, Parameters& best) {
  const double loss = problem.loss(best);
  const auto offer = [&](Parameters trial, bool projects, const auto& is_wanted) {
    const double other = projects ? problem.project(trial) : problem.loss(trial);
    if (!clearly_lower(loss, other, problem) && is_wanted(trial)) best = trial;
  };
  for (std::size_t p = 0; p < given.size(); ++p) {
    for (const bool turns : {true, false}) {
      const double origin = std::isnan(given[p]) ? 0 : given[p];
      Parameters trial = best;
      trial[p] = turns ? origin + std::remainder(best[p] - origin, kTwoPi)
                       : std::copysign(best[p], origin);
      if (std::abs(trial[p] - best[p]) <= 1e-9 * std::abs(best[p])) continue;
      offer(trial, !turns, [&](const Parameters& found) { return found[p] == trial[p]; });
    }
    for (std::size_t q = 0; q < p; ++q) {
      if (!((given[p] - given[q]) * (best[p] - best[q]) < 0)) continue;
      Parameters trial = best;
      std::swap(trial[p], trial[q]);
      offer(trial, true, [&](const Parameters& found) { return found[p] == trial[p]; });
    }
  }
}

Fit finish(Regression& problem, const Objective& objective, const Parameters& given,
           Parameters parameters) {
  Fit result;
  result.loss = problem.loss(parameters);
  if (!std::isfinite(result.loss)) return result;
  for (int round = 0; round < (objective.robust() ? 6 : 2); ++round) {
    problem.adapt(parameters);
    result.loss = problem.descend(parameters, 300, objective.robust() ? 1e-10 : 1e-14);
    if (round == 0) tidy(problem, given, parameters);
  }
  const Index size = parameters.size();
  const auto [dispersion, gram] = problem.information(parameters);
  const GramInverse inverse = invert_gram(gram, size);
  const NormalEquations last = problem.linearise(parameters);
  const double left = invert_gram(last.gram, size).gain(last.descent);
  result.converged = left <= 1e-6 * result.loss + problem.least_loss();
  result.covariance = inverse.covariance(dispersion);
  result.confounded = inverse.confounded;
  result.parameters = std::move(parameters);
  return result;
}

std::vector<Index> weighted_rows(Span<double> y, Span<double> weights, bool relative) {
  std::vector<Index> rows;
  for (Index i = 0; i < y.size(); ++i) {
    if (!weights.empty() && weights[i] == 0) continue;
    rows.push_back(i);
    require(!relative || (y[i] != 0 && (y[i] > 0) == (y[rows[0]] > 0)),
            "relative errors need targets of one sign, but that of row ", i, " is ", y[i]);
  }
  return rows;
}

}  // namespace

Fit fit(const Formula& formula, MatrixView<double> x, Span<double> y, Span<double> weights,
        const FitOptions& options, const Execution& execution) {
  check(formula);
  const Index size = formula.parameters;
  require(formula.outputs.size() == 1, "expected one output, got ", formula.outputs.size());
  require(x.cols == formula.inputs, "expected ", formula.inputs, " columns, got ", x.cols);
  require(y.size() == x.rows, "expected ", x.rows, " targets, got ", y.size());
  require_weights(weights, x.rows);
  const Objective objective(options.loss, options.quantile, Objective::Output::mean);
  objective.check_targets(y, weights);
  require(!options.relative || objective.quadratic() || objective.robust(),
          "relative errors need squared, Huber or quantile loss");
  const Parameters given = options.start.empty() ? Parameters(size, NAN) : options.start;
  require(given.size() == size, "expected ", size, " starting values, got ", given.size());

  const Rows all(x, y, weights, weighted_rows(y, weights, options.relative));
  const Index rows = all.y.size();
  require(rows >= std::max<Index>(size, 1), "a formula of ", size,
          " constants needs as many rows; got ", rows);
  Team team(execution);
  Regression problem(formula, all.x(), all.y, all.weights, objective, options.relative, team);
  Random random(options.seed);
  const Rows sample(all.x(), all.y, all.weights, random.sample(rows, std::min(rows, kSearchRows)));
  Regression small(formula, sample.x(), sample.y, sample.weights, objective, options.relative,
                   team);

  Fit best;
  best.loss = INFINITY;
  const auto offer = [&](const Parameters& start) {
    // A robust loss has the scale of the last fit, at which the best so far is measured again.
    const Fit found = finish(problem, objective, given, start);
    const double held = std::isfinite(best.loss) ? problem.loss(best.parameters) : INFINITY;
    if (clearly_lower(found.loss, held, problem)) best = found;
  };
  const auto is_sound = [&] { return best.converged && best.confounded.empty(); };
  const auto is_open = [](double value) { return std::isnan(value); };
  const bool complete = std::none_of(given.begin(), given.end(), is_open);
  if (complete) {
    offer(given);
    if (Parameters start = given; !is_sound()) {
      small.descend_projected(start, 500, 1e-10);
      offer(start);
    }
  }
  if (!is_sound() && size > 0) {
    StartDrawer drawer(formula, sample.x(), sample.y, random);
    const Parameters kept = complete ? Parameters(size, NAN) : given;
    Candidate found = search(small, drawer, kept, random, team);
    if (std::isfinite(found.loss) && !std::isfinite(problem.loss(found.parameters))) {
      found = search(problem, drawer, kept, random, team);
    }
    if (std::isfinite(found.loss)) offer(found.parameters);
  }
  require(std::isfinite(best.loss),
          "no constants were found at which the formula is defined on every row");
  require(problem.signs_agree(best.parameters),
          "no constants were found at which the formula has the target's sign on every row, which "
          "relative errors need");
  return best;
}

}  // namespace fewfit::formula
