#include "equation/few_rows.hpp"

#include <algorithm>
#include <cmath>
#include <functional>
#include <utility>

namespace fewfit::equation {
namespace {

struct Fitted {
  const Model* model = nullptr;
  // Of each row's error.
  std::vector<double> squares;
};

Fitted with_squares(const Model& model, const Sample& sample, Fitter& fitter) {
  fitter.loss(model, sample);
  const double* residuals = fitter.linearise(model, sample);
  Fitted fitted{&model, {residuals, residuals + sample.rows()}};
  for (double& value : fitted.squares) value *= value;
  return fitted;
}

// In nats: what `dearer` gains in its few best rows, beyond what chance gives some row.
double owed_to_few_rows(const Fitted& dearer, const Fitted& cheaper, const Prices& prices) {
  const Index rows = dearer.squares.size();
  std::vector<double> gains(rows);
  for (Index i = 0; i < rows; ++i) gains[i] = cheaper.squares[i] - dearer.squares[i];
  const Index further = count_parameters(dearer.model->sum) - count_parameters(cheaper.model->sum);
  const Index few = std::min(std::max<Index>(further, 1), rows / 4);
  std::partial_sort(gains.begin(), gains.begin() + few, gains.end(), std::greater<>());
  // The largest square of n normal errors is about 2·ln n variances.
  const double by_chance = 2 * std::log(rows) * prices.dispersion(*dearer.model);
  Model forgiven = *cheaper.model;
  for (Index i = 0; i < few; ++i) forgiven.loss -= std::max(0.0, gains[i] - by_chance);
  return prices.of_errors(*cheaper.model, rows) - prices.of_errors(forgiven, rows);
}

}  // namespace

void discount_few_rows(std::vector<Candidate>& candidates, const Context& context) {
  if (!context.objective.quadratic()) return;
  std::stable_sort(candidates.begin(), candidates.end(), is_cheaper);
  Fitter fitter(context.objective);
  // So far, under absolute errors and under relative ones.
  Fitted shortest[2];
  for (Candidate& candidate : candidates) {
    Model& model = candidate.model;
    Fitted& best = shortest[model.relative];
    if (best.model != nullptr && model.length >= best.model->length) continue;
    Fitted own = with_squares(model, context.sample, fitter);
    const double owed = best.model == nullptr ? 0 : owed_to_few_rows(own, best, context.prices);
    if (best.model == nullptr || model.length + owed < best.model->length) {
      best = std::move(own);
    } else {
      model.price += owed;
      model.length += owed;
    }
  }
}

}  // namespace fewfit::equation
