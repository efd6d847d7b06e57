#include "rules/read_back.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <map>
#include <numeric>
#include <set>

#include "mdl/labels.hpp"
#include "support/decimals.hpp"

namespace fewfit::rules {
namespace {

constexpr double kInfinity = std::numeric_limits<double>::infinity();

Condition condition_of(const Side& side, const Variable& variable) {
  Condition condition;
  condition.column = side.column;
  condition.or_missing = side.levels[variable.levels];
  const auto& points = variable.scale.points;
  const auto admitted = static_cast<Index>((side.levels & first_levels(variable.levels)).count());
  if (admitted == 0) {
    condition.test = Condition::Test::one_of;
  } else if (variable.scale.nominal) {
    // The shorter list is given, but the level of all rare names has no list.
    const auto& levels = variable.level_of_name;
    const auto names =
        std::count_if(levels.begin(), levels.end(), [&](auto l) { return side.levels[l]; });
    const bool negated =
        levels.size() > points.size() ? side.levels[levels.back()] : 2 * names > levels.size();
    condition.test = negated ? Condition::Test::none_of : Condition::Test::one_of;
    for (Index i = 0; i < points.size(); ++i) {
      if (side.levels[levels[i]] != negated) condition.values.push_back(points[i]);
    }
  } else {
    Index first = 0;
    while (!side.levels[first]) ++first;
    const Index last = first + admitted - 1;
    if (first > 0) condition.low = points[first - 1];
    if (last + 1 < variable.levels) condition.high = points[last];
  }
  return condition;
}

// A rule's conditions, with the rows that meet each.
struct Reading {
  std::vector<Condition> conditions;
  std::vector<Rows> rows;

  // With the condition on one column left out, or with all for −1.
  Rows rows_without(Index column, Rows all) const {
    for (Index i = 0; i < rows.size(); ++i) {
      if (conditions[i].column != column) keep_only(all, rows[i]);
    }
    return all;
  }
};

class Reader {
 public:
  Reader(const Coding& coding, MatrixView<double> x, const Labels& labels)
      : coding_(coding), x_(x), labels_(labels) {}

  Reading read(const Cube& cube, const Goal& goal) {
    Reading reading;
    for (const Side& side : cube.sides) {
      reading.conditions.push_back(condition_of(side, coding_.variables[side.column]));
      coding_.find_rows(side, reading.rows.emplace_back());
    }
    for (Index i = 0; i < reading.rows.size(); ++i) {
      Condition& condition = reading.conditions[i];
      if (std::isinf(condition.low) && std::isinf(condition.high)) continue;
      const Rows others = reading.rows_without(condition.column, coding_.all);
      if (!std::isinf(condition.low)) condition.low = place_bound(condition, false, others, goal);
      if (!std::isinf(condition.high)) condition.high = place_bound(condition, true, others, goal);
      reading.rows[i] = rows_meeting(condition);
    }
    return reading;
  }

  // With the exact weights.
  std::vector<double> class_counts(const Rows& a, const Rows& b) const {
    std::vector<double> counts(labels_.count);
    for (Index c = 0; c < labels_.count && labels_.weights.empty(); ++c) {
      Rows own = coding_.of_class[c];
      keep_only(own, a);
      counts[c] = coding_.weigh(own, b);
    }
    if (labels_.weights.empty()) return counts;
    for_each_place(a, b, [&](Index place) {
      const Index row = coding_.row_at[place];
      counts[labels_.classes[row]] += labels_.weight(row);
    });
    return counts;
  }

 private:
  // By place. Fetching them is the slow part, and rules share their columns.
  const std::vector<double>& values_of(Index column) {
    std::vector<double>& values = values_[column];
    if (values.empty()) {
      values.reserve(coding_.row_at.size());
      for (const Index row : coding_.row_at) values.push_back(row < 0 ? 0 : x_(row, column));
    }
    return values;
  }

  Rows rows_meeting(const Condition& condition) {
    Rows rows(coding_.words());
    const std::vector<double>& values = values_of(condition.column);
    for_each_place(coding_.all, coding_.all, [&](Index place) {
      rows[place / 64] |= static_cast<Word>(condition.holds(values[place])) << place % 64;
    });
    return rows;
  }

  double place_bound(const Condition& condition, bool is_upper, const Rows& others,
                     const Goal& goal) {
    const double bound = is_upper ? condition.high : condition.low;
    const auto& cuts = coding_.variables[condition.column].scale.points;
    const auto at = std::lower_bound(cuts.begin(), cuts.end(), bound);
    const double from = at == cuts.begin() ? -kInfinity : at[-1];
    const double to = at + 1 == cuts.end() ? kInfinity : at[1];

    // The values between the neighbouring cuts, each with the gain if it is below the bound, and
    // the nearest value beyond each of those cuts.
    std::vector<std::pair<double, double>> points = {{-kInfinity, 0}, {kInfinity, 0}};
    const std::vector<double>& values = values_of(condition.column);
    for (const bool wanted : {true, false}) {
      for_each_place(wanted ? goal.wanted : goal.unwanted, others, [&](Index place) {
        const double value = values[place];
        if (!(is_upper ? value > condition.low : value <= condition.high)) return;
        if (value <= from) {
          points[0].first = std::max(points[0].first, value);
        } else if (value > to) {
          points[1].first = std::min(points[1].first, value);
        } else {
          points.emplace_back(value, (wanted == is_upper ? 1 : -1) * coding_.weights[place / 64]);
        }
      });
    }
    std::sort(points.begin(), points.end());

    // Of equally good gaps, the widest.
    double gain = 0;
    double best = -kInfinity;
    std::pair<double, double> gap;
    for (Index i = 0; i + 1 < points.size(); ++i) {
      gain += points[i].second;
      const double low = points[i].first;
      const double high = points[i + 1].first;
      if (low == high || std::isinf(low) || std::isinf(high)) continue;
      const bool wider = high - low > gap.second - gap.first;
      if (gain > best + kNegligible || (gain > best - kNegligible && wider)) {
        best = gain;
        gap = {low, high};
      }
    }
    const double placed = std::isinf(best) ? bound : short_number_between(gap.first, gap.second);
    return (is_upper ? placed > condition.low : placed < condition.high) ? placed : bound;
  }

  const Coding& coding_;
  MatrixView<double> x_;
  Labels labels_;
  std::map<Index, std::vector<double>> values_;
};

}  // namespace

void read_back(RuleList list, const Coding& coding, MatrixView<double> x, const Labels& labels,
               Model& model) {
  Reader reader(coding, x, labels);
  list.find_rows(coding);
  Walk walk(coding, list, coding.all);
  Goal goal;
  std::vector<Reading> readings;
  RuleList read;
  const auto add_rule = [&](std::vector<Condition> conditions, std::vector<double> counts) {
    model.rules.push_back({std::move(conditions), std::move(counts)});
    return model.rules.back().label();
  };
  for (Index i = 0; i < list.entries.size(); ++i) {
    Cube& cube = list.entries[i].cube;
    walk.aim(list.entries[i].label, i + 1, goal);
    Reading reading = reader.read(cube, goal);
    cube.rows = reading.rows_without(-1, coding.all);
    if (coding.weigh(cube.rows, walk.reached()) == 0) continue;
    const Index label =
        add_rule(reading.conditions, reader.class_counts(cube.rows, walk.reached()));
    walk.pass(cube);
    read.entries.push_back({std::move(cube), label});
    readings.push_back(std::move(reading));
  }
  read.default_label = add_rule({}, reader.class_counts(walk.reached(), coding.all));

  const auto weight_right = [&] {
    const auto counts = reader.class_counts(read.right(coding), coding.all);
    return std::accumulate(counts.begin(), counts.end(), 0.0);
  };
  const double total = mdl::total_weight(labels);
  const double with_all = weight_right();
  std::set<Index> used;
  for (const Reading& reading : readings) {
    for (const Condition& condition : reading.conditions) used.insert(condition.column);
  }
  model.relevance.assign(x.cols, 0);
  for (const Index column : used) {
    for (Index i = 0; i < readings.size(); ++i) {
      read.entries[i].cube.rows = readings[i].rows_without(column, coding.all);
    }
    model.relevance[column] = std::max(0.0, with_all - weight_right()) / total;
  }
}

}  // namespace fewfit::rules
