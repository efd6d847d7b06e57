#include "rules/path.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

namespace fewfit::rules {
namespace {

constexpr double kToleranceStep = 1.7;
constexpr double kLeastTolerance = 0.2;
// With more words of code times classes, one search is long enough to need every thread, and a way
// to cancel it.
constexpr Index kWordsToShareScans = 1 << 19;

}  // namespace

PathSearch::PathSearch(const Coding& coding, const Options& options, Team& team)
    : coding_(coding), options_(options), team_(team), defaults_(coding.of_class.size()) {
  const auto& weights = coding.class_weights;
  std::iota(defaults_.begin(), defaults_.end(), Index{0});
  std::stable_sort(defaults_.begin(), defaults_.end(),
                   [&](Index a, Index b) { return weights[a] > weights[b]; });
  while (weights[defaults_.back()] == 0) defaults_.pop_back();
  const double rarest = weights[defaults_.back()];
  defaults_.resize(std::min<std::size_t>(2, defaults_.size()));

  const double rows = coding.weigh(coding.all, coding.all);
  const double errors = rows - weights[defaults_.front()];
  // Chance gains grow with the root of the rows, but a rare class must stay within reach.
  double tolerance = std::max({kLeastTolerance, std::min(std::sqrt(rows) / 80, rarest / 10),
                               options.tolerance.value_or(0) / 8});
  const double highest = options.tolerance.value_or(errors);
  while (tolerance < std::min(highest, errors)) {
    tolerances_.push_back(tolerance);
    tolerance *= kToleranceStep;
  }
  tolerances_.push_back(highest);
}

bool PathSearch::shares_scans() const {
  const auto classes = static_cast<Index>(coding_.of_class.size());
  return coding_.tiles() * Coding::kTile * coding_.words() * classes > kWordsToShareScans;
}

ListSearch PathSearch::search_without(const Rows& held_out) const {
  Rows training = coding_.all;
  leave_out(training, held_out);
  return {coding_, training, options_.max_rules, options_.max_conditions,
          shares_scans() ? &team_ : nullptr};
}

Stage PathSearch::settle(ListSearch& search, double tolerance, const Rows& held_out) {
  search.settle(tolerance);
  // How many stages there will be is not known; a long fit has about 60.
  shares_scans() ? team_.report(1 - std::exp(static_cast<double>(++stages_done_) / -40))
                 : team_.poll();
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
Path PathSearch::relax(Index default_label, const Rows& held_out) {
  ListSearch search = search_without(held_out);
  search.cover_classes(default_label, tolerances_.front());
  Path path;
  for (const double tolerance : tolerances_) path.push_back(settle(search, tolerance, held_out));
  return path;
}

// Starts from no rule, and adds some at each lower tolerance until `is_enough`.
template <class IsEnough>
Path PathSearch::tighten(const Rows& held_out, const IsEnough& is_enough) {
  if (held_out == scouted_rows_) return scouted_;
  ListSearch search = search_without(held_out);
  Path path;
  for (auto tolerance = tolerances_.rbegin(); tolerance != tolerances_.rend(); ++tolerance) {
    path.push_back(settle(search, *tolerance, held_out));
    if (is_enough(path.back())) break;
  }
  return path;
}

void PathSearch::skip_tolerances_that_fit_noise(const Rows& held_out) {
  double least_errors = coding_.weigh(held_out, held_out);
  double length_at_least = 0;
  scouted_ = tighten(held_out, [&](const Stage& stage) {
    if (stage.held_out_errors < least_errors - std::sqrt(least_errors) / 2) {
      least_errors = stage.held_out_errors;
      length_at_least = stage.list.length();
    }
    return stage.list.length() > 2 * length_at_least + 40;
  });
  scouted_rows_ = held_out;
  tolerances_.erase(tolerances_.begin(), tolerances_.end() - static_cast<Index>(scouted_.size()));
}

std::vector<Path> PathSearch::search(const std::vector<Rows>& held_out) {
  const auto starts = static_cast<Index>(defaults_.size()) + 1;
  std::vector<Path> found(held_out.size() * starts);
  const auto run = [&](Index task, int /*worker*/) {
    const Index start = task % starts;
    const Rows& rows = held_out[task / starts];
    found[task] = start < defaults_.size() ? relax(defaults_[start], rows)
                                           : tighten(rows, [](const Stage&) { return false; });
  };
  if (shares_scans()) {
    for (Index task = 0; task < found.size(); ++task) run(task, 0);
  } else {
    team_.for_each(static_cast<Index>(found.size()), run);
  }
  std::vector<Path> best(held_out.size());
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

RuleList PathSearch::refit(const RuleList& list, double tolerance) const {
  ListSearch search = search_without(Rows(coding_.words()));
  search.start_from(list);
  search.settle(tolerance);
  return search.list();
}

}  // namespace fewfit::rules
