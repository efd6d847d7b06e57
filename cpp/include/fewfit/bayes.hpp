// Adaptive Bayesian networks, after Yarmus (2003): naive Bayes whose features may be small trees
// over several columns, chosen by description length.
#pragma once

#include <cstdint>
#include <vector>

#include "fewfit/common.hpp"
#include "fewfit/mdl.hpp"
#include "fewfit/rules.hpp"

namespace fewfit::bayes {

enum class Kind {
  // Features of one column each, all of weight 1.
  naive,
  // One tree.
  single,
  // Columns and trees, with fitted weights.
  multi
};

struct Options {
  Kind kind = Kind::multi;
  // The most columns on one branch of a tree.
  Index max_depth = 4;
  // 0 sets no limit.
  Index max_features = 0;
  // For the rows on which features are compared, if there are too many to use all.
  std::uint64_t seed = 0;
};

struct Feature {
  // The leaves, which do not overlap, then a default that is no evidence for any class.
  std::vector<rules::Rule> branches;
  // The power to which its likelihood is raised. Below 1, it discounts what other features repeat.
  double weight = 1;
};

struct Model {
  std::vector<double> class_counts;
  std::vector<Feature> features;
};

// A weight counts as that many rows.
Model fit(const Inputs& inputs, const Labels& labels, const Options& options = {},
          const Execution& execution = {});

// The logarithm of each class's share. A class's score is this plus the evidence of each feature.
std::vector<double> log_prior(Span<double> class_counts);

// Branches × classes: weight · log(P(branch | class) / P(branch)), smoothed toward 0.
std::vector<double> evidence(const Feature& feature, Span<double> class_counts);

// Rows × classes, before they are normalised.
std::vector<double> scores(const Model& model, MatrixView<double> x,
                           const Execution& execution = {});

std::vector<double> probabilities(const Model& model, MatrixView<double> x,
                                  const Execution& execution = {});

}  // namespace fewfit::bayes
