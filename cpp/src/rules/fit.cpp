#include <algorithm>
#include <cmath>
#include <limits>

#include "fewfit/rules.hpp"
#include "mdl/code_length.hpp"
#include "mdl/labels.hpp"
#include "rules/path.hpp"
#include "rules/read_back.hpp"
#include "support/check.hpp"

namespace fewfit::rules {
namespace {

constexpr Index kFolds = 4;
// With more rows than this, fitting the noise takes long enough to be worth avoiding.
constexpr double kRowsToScout = 5000;
// With more than this, one fold validates well enough, and its list only needs adjusting.
constexpr double kRowsForOneFold = 20000;

// The last stage with no errors, if it owes nothing to single rows and its rules take under half
// the bits of the classes themselves. Chance does not bring that about. Otherwise −1.
Index last_plainly_right(const Path& path, const std::vector<double>& tolerances,
                         const Coding& coding) {
  auto t = static_cast<Index>(path.size()) - 1;
  while (t >= 0 && path[t].errors > 0) --t;
  if (t < 0 || tolerances[t] < 2) return -1;
  const auto& classes = coding.class_weights;
  const double class_bits = mdl::code_length(classes.data(), 1, static_cast<Index>(classes.size()));
  const double condition_bits = std::log2(2 * coding.column_of_bit.size() + 2);
  return path[t].list.length() * condition_bits <= class_bits / 2 ? t : -1;
}

// The position of the best tolerance, given the errors on `held_out` of all `rows`.
Index choose_tolerance(const Path& path, const std::vector<double>& errors, double held_out,
                       double rows) {
  const auto no_rules = static_cast<Index>(path.size()) - 1;
  // In errors for each condition. It settles the many near ties for the shorter list, but must not
  // outweigh a rare class.
  const double within_reach = std::min(std::sqrt(rows) / 400, path[no_rules].errors / 40);
  const double price = std::max(0.15, within_reach) * held_out / rows;
  const auto loss = [&](Index t) { return errors[t] + price * path[t].list.length(); };
  Index chosen = 0;
  for (Index t = 1; t <= no_rules; ++t) chosen = loss(t) <= loss(chosen) ? t : chosen;
  const double standard_error = std::sqrt(errors[no_rules] * (1 - errors[no_rules] / held_out));
  return errors[chosen] <= errors[no_rules] - standard_error ? chosen : no_rules;
}

// Records the tolerance and the trials in the model, and returns the list to use.
RuleList learn(const Coding& coding, const Options& options, Team& team, Model& model) {
  const double rows = coding.weigh(coding.all, coding.all);
  const bool one_fold = !options.tolerance && rows > kRowsForOneFold;
  std::vector<Rows> folds;
  double held_out = 0;
  for (Index i = 0; i < (one_fold ? 1 : kFolds); ++i) {
    folds.push_back(coding.fold(i, kFolds));
    held_out += coding.weigh(folds[i], folds[i]);
  }
  PathSearch search(coding, options, team);
  if (!options.tolerance && rows > kRowsToScout) search.skip_tolerances_that_fit_noise(folds[0]);
  const auto& tolerances = search.tolerances();
  const auto steps = static_cast<Index>(tolerances.size());
  const Path path = search.search(one_fold ? folds[0] : Rows(coding.words()));

  Index chosen = options.tolerance ? steps - 1 : -1;
  if (chosen < 0 && !one_fold) chosen = last_plainly_right(path, tolerances, coding);
  std::vector<double> errors(steps, chosen < 0 ? 0 : std::numeric_limits<double>::quiet_NaN());
  if (chosen < 0) {
    for (const Path& fold : one_fold ? std::vector<Path>{path} : search.repeat(folds)) {
      for (Index t = 0; t < steps; ++t) errors[t] += fold[t].held_out_errors;
    }
    chosen = choose_tolerance(path, errors, held_out, rows);
  }

  for (Index t = 0; t < steps; ++t) {
    const RuleList& list = path[t].list;
    model.path.push_back({tolerances[t], static_cast<Index>(list.entries.size()), list.sides(),
                          path[t].errors / (one_fold ? rows - held_out : rows),
                          errors[t] / held_out});
  }
  model.tolerance = tolerances[chosen];
  return one_fold ? search.refit(path[chosen].list, model.tolerance) : path[chosen].list;
}

}  // namespace

Model fit(const Inputs& inputs, const Labels& labels, const Options& options,
          const Execution& execution) {
  mdl::require_labelled(inputs, labels);
  require(options.max_rules >= 0 && options.max_conditions >= 0,
          "max_rules and max_conditions must not be negative");
  const double tolerance = options.tolerance.value_or(0);
  require(std::isfinite(tolerance) && tolerance >= 0, "tolerance must be finite and not negative");
  Team team(execution);
  const Coding coding(inputs, labels, options.seed, team);
  Model model;
  read_back(learn(coding, options, team, model), coding, inputs.x, labels, model);
  return model;
}

}  // namespace fewfit::rules
