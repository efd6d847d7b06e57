#include <algorithm>
#include <cmath>
#include <limits>
#include <numeric>

#include "fewfit/rules.hpp"
#include "mdl/code_length.hpp"
#include "mdl/column.hpp"
#include "rules/read_back.hpp"
#include "rules/rule_list.hpp"
#include "support/check.hpp"

namespace fewfit::rules {
namespace {

constexpr double kToleranceStep = 1.7;
constexpr double kLeastTolerance = 0.2;
constexpr Index kFolds = 4;
// In validation errors for each condition. It settles the many near ties for the shorter list.
constexpr double kPriceOfLength = 0.15;
// With more rows than this, fitting the noise takes long enough to be worth avoiding.
constexpr double kRowsToScout = 5000;
// With more than this, one fold validates well enough.
constexpr double kRowsForOneFold = 20000;
// With more words of code times classes, one search is long enough to need every thread, and a way
// to cancel it.
constexpr Index kWordsToShareScans = 1 << 19;

// A rule list at one tolerance. To save memory, its cubes do not hold their rows.
struct Stage {
  RuleList list;
  double errors;
  double held_out_errors;

  double cost(double tolerance) const { return errors + tolerance * list.length(); }
};

using Stages = std::vector<Stage>;

class Learner {
 public:
  Learner(const Coding& coding, const Options& options, Team& team)
      : coding_(coding),
        options_(options),
        team_(team),
        rows_(coding.weigh(coding.all, coding.all)) {
    for (const Rows& rows : coding.of_class) class_weights_.push_back(coding.weigh(rows, rows));
    list_tolerances();
  }

  // Chooses a tolerance, records the trials, and returns the list for it.
  RuleList learn(Model& model) {
    if (!options_.tolerance && rows_ > kRowsToScout) skip_tolerances_that_fit_noise();
    team_.report(0.2);
    const Stages best = search({Rows(coding_.words())}).front();
    team_.report(0.5);
    const auto steps = static_cast<Index>(tolerances_.size());
    std::vector<double> validation(steps, std::numeric_limits<double>::quiet_NaN());
    Index chosen = options_.tolerance ? steps - 1 : last_plainly_right(best);
    if (chosen < 0) chosen = validate(best, validation);
    for (Index t = 0; t < steps; ++t) {
      const RuleList& list = best[t].list;
      model.path.push_back({tolerances_[t], static_cast<Index>(list.entries.size()), list.sides(),
                            best[t].errors / rows_, validation[t]});
    }
    model.tolerance = tolerances_[chosen];
    return best[chosen].list;
  }

 private:
  void list_tolerances() {
    // Chance gains grow with the root of the rows, but a rare class must stay within reach.
    double rarest = rows_;
    for (const double weight : class_weights_)
      rarest = weight > 0 ? std::min(rarest, weight) : rarest;
    const double lowest = std::max(kLeastTolerance, std::min(std::sqrt(rows_) / 80, rarest / 10));
    const double errors = rows_ - *std::max_element(class_weights_.begin(), class_weights_.end());
    // At the last one no rule is worth having.
    const double highest = options_.tolerance.value_or(errors);
    for (int step = 0; lowest * std::pow(kToleranceStep, step) < std::min(highest, errors);
         ++step) {
      tolerances_.push_back(lowest * std::pow(kToleranceStep, step));
    }
    tolerances_.push_back(highest);
  }

  // Which class needs no rules of its own is not known until the others' rules are.
  std::vector<Index> default_candidates() const {
    std::vector<Index> labels(class_weights_.size());
    std::iota(labels.begin(), labels.end(), Index{0});
    std::stable_sort(labels.begin(), labels.end(),
                     [&](Index a, Index b) { return class_weights_[a] > class_weights_[b]; });
    labels.resize(std::min<Index>(2, static_cast<Index>(labels.size())));
    return labels;
  }

  bool shares_scans() const {
    const auto classes = static_cast<Index>(class_weights_.size());
    return coding_.tiles() * Coding::kTile * coding_.words() * classes > kWordsToShareScans;
  }

  // For each set of rows to hold out, the best list at each tolerance from any start.
  std::vector<Stages> search(const std::vector<Rows>& held_out) const {
    const auto defaults = default_candidates();
    const auto starts = static_cast<Index>(defaults.size()) + 1;
    std::vector<Stages> found(held_out.size() * starts);
    const auto run = [&](Index task, int /*worker*/) {
      const Index start = task % starts;
      const Rows& rows = held_out[task / starts];
      found[task] = start < defaults.size() ? relax(defaults[start], rows)
                                            : tighten(rows, [](const Stage&) { return false; });
    };
    if (shares_scans()) {
      for (Index task = 0; task < found.size(); ++task) run(task, 0);
    } else {
      team_.for_each(static_cast<Index>(found.size()), run);
    }
    std::vector<Stages> best(held_out.size());
    for (Index i = 0; i < best.size(); ++i) {
      for (const double tolerance : tolerances_) {
        const Stage* winner = &found[i * starts].front();
        for (Index start = 0; start < starts; ++start) {
          for (const Stage& stage : found[i * starts + start]) {
            if (stage.cost(tolerance) < winner->cost(tolerance) - kNegligible) winner = &stage;
          }
        }
        best[i].push_back(*winner);
      }
    }
    return best;
  }

  ListSearch search_without(const Rows& held_out) const {
    Rows training = coding_.all;
    leave_out(training, held_out);
    return {coding_, training, options_.max_rules, options_.max_conditions,
            shares_scans() ? &team_ : nullptr};
  }

  Stage settle(ListSearch& search, double tolerance, const Rows& held_out) const {
    search.settle(tolerance);
    team_.poll();
    Rows wrong = coding_.all;
    leave_out(wrong, search.list().right(coding_));
    Stage stage{{{}, search.list().default_label}, 0, coding_.weigh(wrong, held_out)};
    stage.errors = coding_.weigh(wrong, wrong) - stage.held_out_errors;
    for (const auto& [cube, label] : search.list().entries) {
      stage.list.entries.push_back({{cube.sides, {}, cube.length}, label});
    }
    return stage;
  }

  // Covers the classes with nearly pure cubes, then lets them grow at each tolerance in turn.
  Stages relax(Index default_label, const Rows& held_out) const {
    ListSearch search = search_without(held_out);
    search.cover_classes(default_label, tolerances_.front());
    Stages path;
    for (const double tolerance : tolerances_) path.push_back(settle(search, tolerance, held_out));
    return path;
  }

  // Starts from no rule, and adds some at each lower tolerance until `is_enough`.
  template <class IsEnough>
  Stages tighten(const Rows& held_out, const IsEnough& is_enough) const {
    ListSearch search = search_without(held_out);
    Stages path;
    for (auto tolerance = tolerances_.rbegin(); tolerance != tolerances_.rend(); ++tolerance) {
      path.push_back(settle(search, *tolerance, held_out));
      if (is_enough(path.back())) break;
    }
    return path;
  }

  // Finds the tolerance at which many more rules have brought nothing, and drops those below it.
  void skip_tolerances_that_fit_noise() {
    double least_errors = rows_;
    double length_at_least = 0;
    const Stages tried = tighten(coding_.fold(0, kFolds), [&](const Stage& stage) {
      if (stage.held_out_errors < least_errors - std::sqrt(least_errors) / 2) {
        least_errors = stage.held_out_errors;
        length_at_least = stage.list.length();
      }
      return stage.list.length() > 2 * length_at_least + 40;
    });
    tolerances_.erase(tolerances_.begin(), tolerances_.end() - static_cast<Index>(tried.size()));
  }

  // The last stage with no errors, if it owes nothing to single rows and its rules take under half
  // the bits of the classes themselves. Chance does not bring that about. Otherwise −1.
  Index last_plainly_right(const Stages& path) const {
    const double class_bits =
        mdl::code_length(class_weights_.data(), 1, static_cast<Index>(class_weights_.size()));
    const double condition_bits = std::log2(2 * coding_.column_of_bit.size() + 2);
    for (auto t = static_cast<Index>(path.size()) - 1; t >= 0; --t) {
      if (path[t].errors > 0) continue;
      return tolerances_[t] >= 2 && path[t].list.length() * condition_bits <= class_bits / 2 ? t
                                                                                             : -1;
    }
    return -1;
  }

  // Fills in the error rates, and returns the position of the best tolerance.
  Index validate(const Stages& full, std::vector<double>& rates) const {
    std::vector<Rows> folds(rows_ > kRowsForOneFold ? 1 : kFolds);
    double held_out = 0;
    for (Index i = 0; i < folds.size(); ++i) {
      folds[i] = coding_.fold(i, kFolds);
      held_out += coding_.weigh(folds[i], folds[i]);
    }
    const auto paths = search(folds);
    std::fill(rates.begin(), rates.end(), 0);
    for (const Stages& path : paths) {
      for (Index t = 0; t < rates.size(); ++t) rates[t] += path[t].held_out_errors / held_out;
    }
    const auto loss = [&](Index t) {
      return rates[t] + kPriceOfLength * full[t].list.length() / rows_;
    };
    Index chosen = 0;
    for (Index t = 1; t < rates.size(); ++t) chosen = loss(t) <= loss(chosen) ? t : chosen;
    return chosen;
  }

  const Coding& coding_;
  Options options_;
  Team& team_;
  double rows_;
  std::vector<double> class_weights_;
  // Ascending.
  std::vector<double> tolerances_;
};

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
  read_back(Learner(coding, options, team).learn(model), coding, inputs.x, labels, model);
  return model;
}

}  // namespace fewfit::rules
