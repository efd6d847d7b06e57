// Ordered if-then rules by Hamming Clustering (Muselli and Liberati 2002). Rows are coded as bits,
// a rule is a cube of that code, and a cube grows by freeing bits while that costs few errors.
#pragma once

#include <cstdint>
#include <limits>
#include <optional>
#include <vector>

#include "fewfit/common.hpp"
#include "fewfit/mdl.hpp"

namespace fewfit::rules {

struct Condition {
  enum class Test { within, one_of, none_of };

  Index column = 0;
  Test test = Test::within;
  // For `within`: low < value ≤ high.
  double low = -std::numeric_limits<double>::infinity();
  double high = std::numeric_limits<double>::infinity();
  // For the other tests. Ascending.
  std::vector<double> values;
  // A missing value fails every test, and meets the condition only by this.
  bool or_missing = false;

  bool holds(double value) const;
};

struct Rule {
  // At most one for each column.
  std::vector<Condition> conditions;
  // By class, the weight of the training rows that this rule was the first to match.
  std::vector<double> counts;

  // The class of largest count.
  Index label() const;
};

struct Options {
  // 0 sets no limit. The default rule does not count.
  Index max_rules = 0;
  // For each rule. 0 sets no limit.
  Index max_conditions = 0;
  // The training errors that are tolerated to save one condition. If not given, it is chosen by
  // cross-validation.
  std::optional<double> tolerance;
  std::uint64_t seed = 0;
};

// One tolerance that was tried.
struct Trial {
  double tolerance;
  Index rules;
  Index conditions;
  double training_error;
  // NaN if there was no need to validate.
  double validation_error;
};

struct Model {
  // The first match decides. The last rule is the default, and has no conditions.
  std::vector<Rule> rules;
  // By column, the share of training rows that become errors when its conditions are removed.
  std::vector<double> relevance;
  double tolerance = 0;
  std::vector<Trial> path;
};

// Weights are scaled to a mean of 1. The search sees them rounded to within 6%.
Model fit(const Inputs& inputs, const Labels& labels, const Options& options = {},
          const Execution& execution = {});

// For each row, the position of the first rule that matches. The last rule takes what is left.
std::vector<std::int64_t> first_match(const std::vector<Rule>& rules, MatrixView<double> x,
                                      const Execution& execution = {});

std::vector<std::int64_t> predict(const Model& model, MatrixView<double> x,
                                  const Execution& execution = {});

}  // namespace fewfit::rules
