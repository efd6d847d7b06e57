#include <numeric>

#include "bayes/likelihood.hpp"
#include "fewfit/bayes.hpp"
#include "support/aligned.hpp"
#include "support/check.hpp"
#include "support/team.hpp"

namespace fewfit::bayes {

std::vector<double> log_prior(Span<double> class_counts) {
  require(!class_counts.empty(), "there must be at least one class");
  require_weights(class_counts, class_counts.size());
  const double total = std::accumulate(class_counts.begin(), class_counts.end(), 0.0);
  std::vector<double> logs;
  // A class with no rows keeps a finite score.
  for (const double count : class_counts) logs.push_back(std::log(std::max(count / total, 1e-100)));
  return logs;
}

std::vector<double> evidence(const Feature& feature, Span<double> class_counts) {
  const auto prior = log_prior(class_counts);
  std::vector<double> table;
  for (const rules::Rule& branch : feature.branches) {
    require(branch.counts.size() == prior.size(), "a branch has ", branch.counts.size(),
            " counts for ", prior.size(), " classes");
    const double rows = std::accumulate(branch.counts.begin(), branch.counts.end(), 0.0);
    for (Index c = 0; c < prior.size(); ++c) {
      table.push_back(feature.weight * log_lift(branch.counts[c], rows, prior[c]));
    }
  }
  return table;
}

std::vector<double> scores(const Model& model, MatrixView<double> x, const Execution& execution) {
  const auto prior = log_prior(model.class_counts);
  const auto classes = static_cast<Index>(prior.size());
  std::vector<std::vector<double>> tables;
  tables.reserve(model.features.size());
  for (const Feature& feature : model.features)
    tables.push_back(evidence(feature, model.class_counts));

  // A block stays in cache while every feature reads it.
  constexpr Index kBlock = 1024;
  std::vector<double> result(x.rows * classes);
  Team(execution).for_each(divide_up(x.rows, kBlock), [&](Index task, int /*worker*/) {
    MatrixView<double> block = x;
    block.data += task * kBlock * x.row_stride;
    block.rows = std::min(kBlock, x.rows - task * kBlock);
    double* out = &result[task * kBlock * classes];
    for (Index row = 0; row < block.rows; ++row)
      std::copy_n(prior.begin(), classes, out + row * classes);
    for (Index f = 0; f < tables.size(); ++f) {
      const auto branch = rules::first_match(model.features[f].branches, block, {1, {}});
      for (Index row = 0; row < block.rows; ++row) {
        for (Index c = 0; c < classes; ++c)
          out[row * classes + c] += tables[f][branch[row] * classes + c];
      }
    }
  });
  return result;
}

std::vector<double> probabilities(const Model& model, MatrixView<double> x,
                                  const Execution& execution) {
  auto result = scores(model, x, execution);
  const auto classes = static_cast<Index>(model.class_counts.size());
  for (Index row = 0; row < x.rows; ++row) softmax(&result[row * classes], classes);
  return result;
}

}  // namespace fewfit::bayes
