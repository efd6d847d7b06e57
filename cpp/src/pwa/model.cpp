#include <algorithm>

#include "pwa/row.hpp"
#include "support/aligned.hpp"
#include "support/check.hpp"
#include "support/team.hpp"

namespace fewfit::pwa {
namespace {

template <class T, class Answer>
std::vector<T> for_rows(const Model& model, MatrixView<double> x, const Execution& execution,
                        const Answer& answer) {
  constexpr Index kTaskRows = 8192;
  check(model);
  require(x.cols == model.features, "expected ", model.features, " columns, got ", x.cols);
  std::vector<T> answers(x.rows);
  Team(execution).for_each(divide_up(x.rows, kTaskRows), [&](Index task, int /*worker*/) {
    std::vector<double> row(x.cols);
    for (Index i = task * kTaskRows; i < std::min(x.rows, (task + 1) * kTaskRows); ++i) {
      for (Index j = 0; j < x.cols; ++j) {
        row[j] = x(i, j);
        require(std::isfinite(row[j]), "row ", i, " of column ", j, " is not finite");
      }
      answers[i] = answer(mode_of(model, row), row);
    }
  });
  return answers;
}

}  // namespace

void check(const Model& model) {
  require(model.features >= 0 && !model.equations.empty() &&
              model.equations.size() % (model.features + 1) == 0 &&
              model.scores.size() == model.equations.size(),
          "a piecewise-affine model needs an equation and a score for each mode");
  for (std::size_t i = 0; i < model.scores.size(); ++i) {
    require(std::isfinite(model.equations[i]) && std::isfinite(model.scores[i]),
            "a coefficient of the piecewise-affine model is not finite");
  }
}

std::vector<double> predict(const Model& model, MatrixView<double> x, const Execution& execution) {
  return for_rows<double>(model, x, execution, [&](Index mode, const std::vector<double>& row) {
    return affine(equation_of(model, mode), model.features, row);
  });
}

std::vector<Index> predict_mode(const Model& model, MatrixView<double> x,
                                const Execution& execution) {
  return for_rows<Index>(model, x, execution,
                         [](Index mode, const std::vector<double>& /*row*/) { return mode; });
}

}  // namespace fewfit::pwa
