#include "rules/rule_list.hpp"

#include <algorithm>
#include <limits>
#include <utility>

namespace fewfit::rules {
namespace {

// Nobody reads more rules than this, unless there are many classes.
constexpr Index kMostRules = 200;
// A nearly pure cube holds this many rows of its class for each one of another.
constexpr double kPenaltyForPurity = 8;

// `right` holds the rows that the rest of a list gets right, and `out` those with `entry` before
// it.
void put_before(const Entry& entry, const Coding& coding, const Word* right, Word* out) {
  const Rows& covered = entry.cube.rows;
  const Rows& own = coding.of_class[entry.label];
  for (Index w = 0; w < covered.size(); ++w)
    out[w] = (covered[w] & own[w]) | (~covered[w] & right[w]);
}

}  // namespace

double RuleList::length() const {
  double total = 0;
  for (const Entry& entry : entries) total += entry.cube.length;
  return total;
}

Index RuleList::sides() const {
  Index total = 0;
  for (const Entry& entry : entries) total += static_cast<Index>(entry.cube.sides.size());
  return total;
}

void RuleList::find_rows(const Coding& coding) {
  Rows admitted;
  for (Entry& entry : entries) {
    entry.cube.rows = coding.all;
    for (const Side& side : entry.cube.sides) {
      coding.find_rows(side, admitted);
      keep_only(entry.cube.rows, admitted);
    }
  }
}

Rows RuleList::right(const Coding& coding) const {
  Rows rows = coding.of_class[default_label];
  for (auto entry = entries.rbegin(); entry != entries.rend(); ++entry) {
    put_before(*entry, coding, rows.data(), rows.data());
  }
  return rows;
}

Walk::Walk(const Coding& coding, const RuleList& list, Rows rows)
    : coding_(coding),
      reached_(std::move(rows)),
      right_from_((list.entries.size() + 1) * coding.words()) {
  const Rows& last = coding.of_class[list.default_label];
  Word* right = &right_from_[list.entries.size() * coding.words()];
  std::copy(last.begin(), last.end(), right);
  for (auto entry = list.entries.rbegin(); entry != list.entries.rend(); ++entry) {
    put_before(*entry, coding, right, right - coding.words());
    right -= coding.words();
  }
}

void Walk::aim(Index label, Index next, Goal& goal) const {
  const Index words = coding_.words();
  const Word* right = &right_from_[next * words];
  const Rows& own = coding_.of_class[label];
  goal.wanted.resize(words);
  goal.unwanted.resize(words);
  for (Index w = 0; w < words; ++w) goal.wanted[w] = reached_[w] & own[w] & ~right[w];
  for (Index w = 0; w < words; ++w) goal.unwanted[w] = reached_[w] & ~own[w] & right[w];
}

ListSearch::ListSearch(const Coding& coding, Rows training, Index max_rules, Index max_sides,
                       Team* team)
    : coding_(coding),
      training_(std::move(training)),
      most_built_(
          std::max({kMostRules, 2 * static_cast<Index>(coding.of_class.size()), max_rules})),
      cubes_(coding, max_sides, team) {
  max_rules_ = max_rules > 0 ? max_rules : most_built_;
  choose_default();
}

void ListSearch::start_from(const RuleList& list) {
  list_ = list;
  list_.find_rows(coding_);
}

void ListSearch::cover_classes(Index default_label, double tolerance) {
  std::vector<std::pair<double, Index>> rarest_first;
  for (Index label = 0; label < coding_.of_class.size(); ++label) {
    if (label == default_label) continue;
    rarest_first.emplace_back(coding_.weigh(training_, coding_.of_class[label]), label);
  }
  std::sort(rarest_first.begin(), rarest_first.end());
  list_ = {{}, default_label};
  goal_.penalty = kPenaltyForPurity;
  goal_.tolerance = tolerance;
  Rows left = training_;
  Index classes_left = static_cast<Index>(rarest_first.size());
  for (const auto& [weight, label] : rarest_first) {
    Index allowed = (most_built_ - static_cast<Index>(list_.entries.size())) / classes_left--;
    for (Cube cube; allowed > 0; --allowed) {
      goal_.wanted = goal_.unwanted = left;
      keep_only(goal_.wanted, coding_.of_class[label]);
      leave_out(goal_.unwanted, coding_.of_class[label]);
      if (cubes_.find(goal_, cube) <= 0 || cube.sides.empty()) break;
      leave_out(left, cube.rows);
      list_.entries.push_back({cube, label});
    }
  }
}

void ListSearch::choose_default() {
  Rows left = training_;
  for (const Entry& entry : list_.entries) leave_out(left, entry.cube.rows);
  double most = coding_.weigh(left, coding_.of_class[list_.default_label]);
  for (Index label = 0; label < coding_.of_class.size(); ++label) {
    const double weight = coding_.weigh(left, coding_.of_class[label]);
    if (weight > most) most = weight, list_.default_label = label;
  }
}

// Improves or drops each rule, given the others. Returns whether any changed.
bool ListSearch::revise(bool other_variables) {
  Walk walk(coding_, list_, training_);
  auto& entries = list_.entries;
  bool changed = false;
  Index kept = 0;
  for (Index i = 0; i < entries.size(); ++i) {
    Cube& cube = entries[i].cube;
    walk.aim(entries[i].label, i + 1, goal_);
    const double before = cubes_.worth(cube, goal_);
    const double worth = cubes_.improve(goal_, cube, other_variables);
    changed |= worth > before + kNegligible || worth <= kNegligible;
    if (worth <= kNegligible) continue;
    if (cube.sides.empty()) {
      list_.default_label = entries[i].label;
      changed = true;
      break;
    }
    walk.pass(cube);
    std::swap(entries[kept++], entries[i]);
  }
  entries.resize(kept);
  return changed;
}

// Tries each class at the top of the list and at the bottom.
void ListSearch::add_rules() {
  auto& entries = list_.entries;
  Cube cube;
  for (const bool at_top : {false, true}) {
    for (Index label = 0; label < coding_.of_class.size(); ++label) {
      while (entries.size() < max_rules_ && (at_top || label != list_.default_label)) {
        const Index place = at_top ? 0 : static_cast<Index>(entries.size());
        Walk walk(coding_, list_, training_);
        for (Index i = 0; i < place; ++i) walk.pass(entries[i].cube);
        walk.aim(label, place, goal_);
        if (cubes_.find(goal_, cube) <= kNegligible || cube.sides.empty()) break;
        entries.insert(entries.begin() + place, {cube, label});
      }
    }
  }
}

void ListSearch::drop_weakest() {
  Walk walk(coding_, list_, training_);
  auto& entries = list_.entries;
  std::vector<double> worths;
  for (Index i = 0; i < entries.size(); ++i) {
    walk.aim(entries[i].label, i + 1, goal_);
    worths.push_back(cubes_.worth(entries[i].cube, goal_));
    walk.pass(entries[i].cube);
  }
  entries.erase(entries.begin() +
                (std::min_element(worths.begin(), worths.end()) - worths.begin()));
}

void ListSearch::settle(double tolerance) {
  goal_.penalty = 1;
  goal_.tolerance = tolerance;
  // A higher tolerance makes no new rule worthwhile, unless it changes an old one.
  const bool is_higher = tolerance > std::exchange(settled_at_, tolerance);
  if (!revise(false) && is_higher) return;
  while (list_.entries.size() > max_rules_) {
    drop_weakest();
    revise(false);
  }
  choose_default();
  revise(true);
  add_rules();
}

}  // namespace fewfit::rules
