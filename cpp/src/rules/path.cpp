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
  // Only searches that run one at a time can count stages. A long fit has about 60.
  if (shares_scans()) team_.report(1 - std::exp(static_cast<double>(++stages_done_) / -40));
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

Path PathSearch::follow(Index start, const Rows& held_out) {
  if (start < defaults_.size()) return relax(defaults_[start], held_out);
  return tighten(held_out, [](const Stage& /*stage*/) { return false; });
}

std::vector<Path> PathSearch::run(Index count, const std::function<Path(Index)>& path_of) {
  std::vector<Path> paths(count);
  if (shares_scans()) {
    for (Index i = 0; i < count; ++i) paths[i] = path_of(i);
  } else {
    team_.for_each(count, [&](Index i, int /*worker*/) { paths[i] = path_of(i); });
  }
  return paths;
}

// A list found at one tolerance may be the best at another.
Path PathSearch::best_stages(const Path& found) const {
  Path best;
  for (const double tolerance : tolerances_) {
    best.push_back(*std::min_element(found.begin(), found.end(), [&](auto& a, auto& b) {
      return a.cost(tolerance) < b.cost(tolerance) - kNegligible;
    }));
  }
  return best;
}

Path PathSearch::search(const Rows& held_out) {
  const auto paths = run(static_cast<Index>(defaults_.size()) + 1,
                         [&](Index start) { return best_stages(follow(start, held_out)); });
  Path found;
  std::vector<double> log_costs;
  for (const Path& path : paths) {
    found.insert(found.end(), path.begin(), path.end());
    double& log_cost = log_costs.emplace_back(0);
    for (Index t = 0; t < path.size(); ++t) log_cost += std::log1p(path[t].cost(tolerances_[t]));
  }
  best_start_ = std::min_element(log_costs.begin(), log_costs.end()) - log_costs.begin();
  return best_stages(found);
}

std::vector<Path> PathSearch::repeat(const std::vector<Rows>& folds) {
  return run(static_cast<Index>(folds.size()),
             [&](Index i) { return best_stages(follow(best_start_, folds[i])); });
}

RuleList PathSearch::refit(const RuleList& list, double tolerance) const {
  ListSearch search = search_without(Rows(coding_.words()));
  search.start_from(list);
  search.settle(tolerance);
  return search.list();
}

}  // namespace fewfit::rules
