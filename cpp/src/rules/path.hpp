// The best rule list at each of a range of tolerances.
#pragma once

#include <functional>
#include <vector>

#include "fewfit/rules.hpp"
#include "rules/rule_list.hpp"

namespace fewfit::rules {

// A rule list at one tolerance. To save memory, its cubes do not hold their rows.
struct Stage {
  RuleList list;
  double errors;
  double held_out_errors;

  double cost(double tolerance) const { return errors + tolerance * list.length(); }
};

using Path = std::vector<Stage>;

class PathSearch {
 public:
  // The range ends at the options' tolerance, or else where no rule is worth having.
  PathSearch(const Coding& coding, const Options& options, Team& team);

  // Ascending.
  const std::vector<double>& tolerances() const { return tolerances_; }

  // Finds the tolerance at which many more rules have done nothing for the rows held out, and drops
  // those below it.
  void skip_tolerances_that_fit_noise(const Rows& held_out);

  // The best list at each tolerance, from any start.
  Path search(const Rows& held_out);
  // The same with each fold held out, from the one start that did best in `search`.
  std::vector<Path> repeat(const std::vector<Rows>& folds);

  // Adjusts a list to all rows.
  RuleList refit(const RuleList& list, double tolerance) const;

 private:
  bool shares_scans() const;
  ListSearch search_without(const Rows& held_out) const;
  Stage settle(ListSearch& search, double tolerance, const Rows& held_out);
  Path relax(Index default_label, const Rows& held_out);
  template <class IsEnough>
  Path tighten(const Rows& held_out, const IsEnough& is_enough);
  Path follow(Index start, const Rows& held_out);
  std::vector<Path> run(Index count, const std::function<Path(Index)>& path_of);
  Path best_stages(const Path& found) const;

  const Coding& coding_;
  Options options_;
  Team& team_;
  std::vector<double> tolerances_;
  // Which class needs no rules of its own is not known until the others' rules are, so the two
  // commonest are tried.
  std::vector<Index> defaults_;
  // A position in `defaults_`, or one more for the start from no rule.
  Index best_start_ = 0;
  Rows scouted_rows_;
  Path scouted_;
  Index stages_done_ = 0;
};

}  // namespace fewfit::rules
