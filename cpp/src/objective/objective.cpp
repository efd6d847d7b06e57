#include "objective/objective.hpp"

#include <algorithm>
#include <cmath>
#include <utility>
#include <vector>

#include "support/check.hpp"
#include "support/isa.hpp"

namespace fewfit {
namespace {

using kernels::Targets;

// The median absolute value of a standard normal variable.
constexpr double kNormalMedian = 0.6744897501960817;

double weight_of(Span<double> weights, Index row) { return weights.empty() ? 1 : weights[row]; }

double weighted_mean(Span<double> values, Span<double> weights) {
  double sum = 0, total = 0;
  for (Index row = 0; row < values.size(); ++row) {
    if (weight_of(weights, row) == 0) continue;
    sum += weight_of(weights, row) * values[row];
    total += weight_of(weights, row);
  }
  return sum / total;
}

// The least value with this share of the weight at or below it, by repeated selection.
double weighted_quantile(Span<double> values, Span<double> weights, double share) {
  std::vector<std::pair<double, double>> rows;
  double wanted = 0;
  for (Index row = 0; row < values.size(); ++row) {
    if (weight_of(weights, row) == 0 || std::isnan(values[row])) continue;
    wanted += share * rows.emplace_back(values[row], weight_of(weights, row)).second;
  }
  auto first = rows.begin(), last = rows.end();
  while (last - first > 1) {
    const auto middle = first + (last - first) / 2;
    std::nth_element(first, middle, last);
    double below = 0;
    for (auto row = first; row != middle; ++row) below += row->second;
    if (below >= wanted) {
      last = middle;
    } else {
      first = middle;
      wanted -= below;
    }
  }
  return rows.empty() ? 0 : first->first;
}

// Null if the target is allowed.
const char* demand_on(double y, Targets targets) {
  if (targets == Targets::binary) return y == 0 || y == 1 ? nullptr : "be 0 or 1";
  if (!std::isfinite(y)) return "be finite";
  if (targets == Targets::non_negative && y < 0) return "not be negative";
  return targets == Targets::positive && y <= 0 ? "be positive" : nullptr;
}

}  // namespace

double apply_link(Link link, double prediction) {
  if (link == Link::logit) return std::log(prediction / (1 - prediction));
  return link == Link::log ? std::log(prediction) : prediction;
}

double invert_link(Link link, double output) {
  if (link == Link::logit) return 1 / (1 + std::exp(-output));
  return link == Link::log ? std::exp(output) : output;
}

Objective::Objective(Loss loss, double quantile, Output output) : loss_(loss) {
  const int position = static_cast<int>(loss);
  require(position >= 0 && position < kernels::kLosses, "there is no loss number ", position);
  require(quantile > 0 && quantile < 1, "the quantile must be between 0 and 1, got ", quantile);
  entry_ = &active<kernels::LossKernels>().losses[position];
  parameters_.quantile = loss == Loss::quantile ? quantile : 0.5;
  parameters_.linked = output == Output::linked;
}

Link Objective::link() const {
  const Link usual = entry_->traits.link;
  return usual == Link::log && !parameters_.linked ? Link::identity : usual;
}

void Objective::check_targets(Span<double> y, Span<double> weights) const {
  const Targets targets = entry_->traits.targets;
  for (Index row = 0; row < y.size(); ++row) {
    if (const char* demand = demand_on(y[row], targets)) {
      refuse("the target is ", y[row], " in row ", row, "; it must ", demand);
    }
  }
  require(targets != Targets::non_negative || weighted_mean(y, weights) != 0,
          "the target is 0 in every row; some must be positive");
}

double Objective::start(Span<double> y, Span<double> weights) const {
  if (robust()) return weighted_quantile(y, weights, parameters_.quantile);
  const double mean = weighted_mean(y, weights);
  if (link() == Link::logit) return apply_link(link(), std::clamp(mean, 1e-9, 1 - 1e-9));
  return apply_link(link(), link() == Link::log ? std::max(mean, 1e-300) : mean);
}

void Objective::adapt(Span<double> output, Span<double> y, Span<double> weights) {
  if (entry_->traits.targets == Targets::non_negative) {
    parameters_.scale = std::max(1e-4 * weighted_mean(y, weights), 1e-300);
  }
  if (!robust()) return;
  std::vector<double> errors(y.begin(), y.end());
  for (Index row = 0; row < output.size(); ++row) errors[row] -= output[row];
  const double centre = weighted_quantile(errors, weights, 0.5);
  for (double& error : errors) error = std::abs(error - centre);
  double typical = weighted_quantile(errors, weights, 0.5);
  // Most rows may be fitted exactly, as where most targets are 0.
  if (typical == 0) typical = weighted_mean(errors, weights);
  if (!std::isfinite(typical)) return;
  parameters_.scale = std::max(entry_->traits.threshold * typical / kNormalMedian, 1e-150);
}

}  // namespace fewfit
