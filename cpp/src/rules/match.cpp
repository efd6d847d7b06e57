#include <algorithm>
#include <cmath>

#include "fewfit/rules.hpp"
#include "support/aligned.hpp"
#include "support/check.hpp"
#include "support/team.hpp"

namespace fewfit::rules {

bool Condition::holds(double value) const {
  if (std::isnan(value)) return or_missing;
  if (test == Test::within) return low < value && value <= high;
  return std::binary_search(values.begin(), values.end(), value) == (test == Test::one_of);
}

Index Rule::label() const {
  return std::max_element(counts.begin(), counts.end()) - counts.begin();
}

std::vector<std::int64_t> first_match(const std::vector<Rule>& rules, MatrixView<double> x,
                                      const Execution& execution) {
  require(!rules.empty(), "there must be at least a default rule");
  for (const Rule& rule : rules) {
    for (const Condition& condition : rule.conditions) {
      require(condition.column >= 0 && condition.column < x.cols, "a rule reads column ",
              condition.column, ", but the table has ", x.cols, " columns");
    }
  }
  constexpr Index kBlock = 8192;
  std::vector<std::int64_t> matches(x.rows);
  Team(execution).for_each(divide_up(x.rows, kBlock), [&](Index block, int /*worker*/) {
    for (Index row = block * kBlock; row < std::min(x.rows, (block + 1) * kBlock); ++row) {
      const auto holds = [&](const Condition& c) { return c.holds(x(row, c.column)); };
      const auto applies = [&](const Rule& rule) {
        return std::all_of(rule.conditions.begin(), rule.conditions.end(), holds);
      };
      matches[row] = std::find_if(rules.begin(), rules.end() - 1, applies) - rules.begin();
    }
  });
  return matches;
}

std::vector<std::int64_t> predict(const Model& model, MatrixView<double> x,
                                  const Execution& execution) {
  auto result = first_match(model.rules, x, execution);
  for (auto& entry : result) entry = model.rules[entry].label();
  return result;
}

}  // namespace fewfit::rules
