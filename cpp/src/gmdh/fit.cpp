#include <algorithm>
#include <cmath>
#include <utility>

#include "gmdh/path/path.hpp"
#include "support/check.hpp"
#include "support/class_sample.hpp"
#include "support/decimals.hpp"

namespace fewfit::gmdh {
namespace {

void check_options(const Options& options) {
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

void check_data(const Data& data, Loss loss) {
  require(data.x.rows >= 1, "there are no rows to fit");
  require(data.y.size() == data.x.rows, "x has ", data.x.rows, " rows, but y has ", data.y.size());
  require_weights(data.weights, data.x.rows);
  for (Index row = 0; row < data.x.rows; ++row) {
    const double y = data.y[row];
    require(loss == Loss::squared ? std::isfinite(y) : y == 0 || y == 1, "the target is ", y,
            " in row ", row, loss == Loss::squared ? "; it must be finite" : "; it must be 0 or 1");
  }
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

}  // namespace

Fit fit(MatrixView<double> x, Span<double> y, Span<double> weights, const Options& options,
        const Execution& execution) {
  const Data data{x, y, weights};
  check_options(options);
  check_data(data, options.loss);
  const std::vector<Index> rows = weighted_rows(x.rows, weights);
  Team team(execution);
  Random random(options.seed + 1);
  if (options.method != Method::additive || rows.size() <= kSearchRows) {
    return search(data, rows, options, random, team);
  }
  const bool logistic = options.loss == Loss::logistic;
  const auto class_of = [&](Index row) { return logistic ? static_cast<Index>(y[row]) : 0; };
  const ClassSample sample = sample_by_class(rows, kSearchRows, logistic ? 2 : 1, class_of, random);
  Fit found = search(data, sample.rows, options, random, team);
  // Taking more than its share of one class only shifts the log-odds.
  for (Step& step : found.path)
    step.network.bias += rounded(std::log(sample.factors.back() / sample.factors.front()), -3);
  Network& network = found.path[found.chosen].network;
  network = polish(network, [&](const Network& trial, bool linearise) {
    return sum_rows(trial, options.loss, linearise, data, team);
  });
  return found;
}

}  // namespace fewfit::gmdh
