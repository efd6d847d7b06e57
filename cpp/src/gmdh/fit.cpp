#include <algorithm>
#include <cmath>
#include <utility>

#include "gmdh/data/wild_targets.hpp"
#include "gmdh/path/path.hpp"
#include "support/check.hpp"
#include "support/class_sample.hpp"
#include "support/decimals.hpp"

namespace fewfit::gmdh {
namespace {

void check_options(const Options& options, Index columns) {
  require(options.monotone.empty() || options.monotone.size() == columns,
          "expected a monotone direction for each of ", columns, " columns, got ",
          options.monotone.size());
  for (const int sign : options.monotone)
    require(std::abs(sign) <= 1, "a monotone direction must be 1, -1 or 0, got ", sign);
  for (const Index column : options.required)
    require(column >= 0 && column < columns, "column ", column, " is required, but there are ",
            columns, " columns");
  require(options.method == Method::additive || (!is_monotone(options) && options.required.empty()),
          "monotone and required columns need the additive method");
  require(options.bounds != Bounds::none || !is_monotone(options),
          "a bare polynomial cannot be kept monotone; it needs bounds");
  require(options.search_rows >= 100, "the search needs a sample of at least 100 rows");
  require(options.beam_width >= 1 && options.beam_width <= 1000,
          "beam_width must be from 1 to 1000");
  require(options.max_layers >= 1 && options.max_layers <= 1000,
          "max_layers must be from 1 to 1000");
  require(options.max_nodes >= 0 && options.max_nodes <= kMaxNodes, "max_nodes must be from 0 to ",
          kMaxNodes);
  require(options.folds == 0 || options.folds >= 2, "there must be at least 2 folds");
  require(options.holdout >= 0 && options.holdout < 1,
          "the held-out share must be between 0 and 1");
  require(options.criteria.size() <= 2, "at most two criteria can be applied in sequence");
  for (const Criterion& criterion : options.criteria) {
    const double* weights = criterion.weights;
    require(std::all_of(weights, weights + kMeasures,
                        [](double w) { return w >= 0 && w < kUnbounded; }) &&
                std::any_of(weights, weights + kCost, [](double w) { return w > 0; }),
            "a criterion needs weights that are not negative, and a positive one on an error");
  }
  if (options.method == Method::additive) {
    require(options.refine,
            "the additive method always refines; for the published algorithm use the selectional "
            "method");
    require(options.criteria.empty(),
            "the additive method is judged by held-out error alone; other criteria need one of the "
            "classic methods");
  } else {
    require(options.bounds != Bounds::smooth, "only the additive method has smooth nodes");
  }
}

void check_data(const Data& data, const Objective& objective) {
  require(data.x.rows >= 1, "there are no rows to fit");
  require(data.y.size() == data.x.rows, "x has ", data.x.rows, " rows, but y has ", data.y.size());
  require_weights(data.weights, data.x.rows);
  objective.check_targets(data.y, data.weights);
}

void shuffle(std::vector<Index>& rows, Random& random) {
  std::vector<Index> order = random.sample(rows.size(), rows.size());
  for (Index& row : order) row = rows[row];
  rows = std::move(order);
}

Fit search(const Data& data, const std::vector<Index>& rows, const Options& options, Random& random,
           Team& team) {
  Validation validation = plan_validation(rows, data, options);
  if (options.method == Method::additive || validation.splits.parts == 1) {
    // So that any few blocks are a fair sample of the rows.
    for (std::vector<Index>& part : validation.rows) shuffle(part, random);
    return fit_additive(data, validation, options, team);
  }
  Problem problem(data, validation, options, false, team);
  return finish(problem, by_terms(options) ? search_subsets(problem) : search_layers(problem));
}

// Searches a sample of a long table, and adjusts the coefficients on all of it.
Fit fit_rows(const Data& data, const Options& options, Team& team) {
  const std::vector<Index> rows = weighted_rows(data.x.rows, data.weights);
  Random random(options.seed + 1);
  if (options.method != Method::additive || rows.size() <= options.search_rows) {
    return search(data, rows, options, random, team);
  }
  const bool classes = options.loss == Loss::logistic;
  const auto class_of = [&](Index row) { return classes ? static_cast<Index>(data.y[row]) : 0; };
  const ClassSample sample =
      sample_by_class(rows, options.search_rows, classes ? 2 : 1, class_of, random);
  Fit found = search(data, sample.rows, options, random, team);
  if (classes) correct_for_sampling(found, std::vector{0.0, 1.0}, sample.factors);
  // Polishing knows no constraints.
  if (is_monotone(options)) return found;
  Network& network = found.path[found.chosen].network;
  network = polish(network, [&](const Network& trial, bool linearise) {
    return sum_rows(trial, found.loss, linearise, data, team);
  });
  return found;
}

WildTargets wild_targets_of(const Data& data, bool many, Team& team) {
  const auto predictable = [&](const std::vector<double>& flags) {
    Options options;
    options.loss = Loss::logistic;
    options.max_nodes = 4;
    options.folds = 5;
    options.search_rows = 5000;
    const Fit found = fit_rows({data.x, flags, data.weights}, options, team);
    options.max_nodes = 0;
    const Data blind{column_major<double>(nullptr, data.x.rows, 0), flags, data.weights};
    const double by_chance = fit_rows(blind, options, team).path[0].score;
    // Rows that are outliers in a column too are beyond the held-out score.
    const auto also_flagged = [&](const Outlier& outlier) { return flags[outlier.row] > 0; };
    return found.path[found.chosen].score < 0.9 * by_chance ||
           2 * std::count_if(found.outliers.begin(), found.outliers.end(), also_flagged) >
               std::count(flags.begin(), flags.end(), 1.0);
  };
  return find_wild_targets(data, weighted_rows(data.x.rows, data.weights), many, predictable);
}

Fit fit_table(Data data, const Options& options, const Execution& execution) {
  const Objective objective(options.loss, options.quantile);
  check_options(options, data.x.cols);
  check_data(data, objective);
  Team team(execution);
  const WildTargets wild = objective.link() == Link::identity
                               ? wild_targets_of(data, objective.robust(), team)
                               : WildTargets{};
  std::vector<double> changed;
  if (options.loss == Loss::quantile && !wild.one_value) {
    // They may be a true tail. A quantile that lies short of it asks only on which side they are.
    if (2.0 * wild.rows.size() < std::min(options.quantile, 1 - options.quantile) * data.x.rows) {
      for (const double y : data.y) changed.push_back(std::clamp(y, wild.low, wild.high));
      data.y = changed;
    }
    return fit_rows(data, options, team);
  }
  if (!wild.rows.empty()) {
    changed.assign(data.weights.begin(), data.weights.end());
    changed.resize(data.x.rows, 1.0);
    for (const Index row : wild.rows) changed[row] = 0;
    data.weights = changed;
  }
  Fit found = fit_rows(data, options, team);
  for (const Index row : wild.rows) found.outliers.push_back({row, Outlier::kTarget});
  return found;
}

}  // namespace

Fit fit(MatrixView<double> x, Span<double> y, Span<double> weights, const Options& options,
        const Execution& execution) {
  return fit_table({x, y, weights}, options, execution);
}

Fit fit(MatrixView<float> x, Span<double> y, Span<double> weights, const Options& options,
        const Execution& execution) {
  return fit_table({x, y, weights}, options, execution);
}

std::vector<Index> wild_targets(MatrixView<double> x, Span<double> y, Span<double> weights,
                                const Execution& execution) {
  const Data data{x, y, weights};
  check_data(data, Objective());
  Team team(execution);
  return wild_targets_of(data, false, team).rows;
}

void correct_for_sampling(Fit& fit, Span<double> y, Span<double> stands_for) {
  require(y.size() == stands_for.size(), "expected ", y.size(), " factors, got ",
          stands_for.size());
  double rows[2] = {}, sampled[2] = {};
  for (Index row = 0; row < y.size(); ++row) {
    rows[y[row] != 0] += stands_for[row];
    ++sampled[y[row] != 0];
  }
  const double shift = std::log(rows[1] / sampled[1] * sampled[0] / rows[0]);
  if (!std::isfinite(shift)) return;
  for (Step& step : fit.path) step.network.bias += rounded(shift, -3);
}

}  // namespace fewfit::gmdh
