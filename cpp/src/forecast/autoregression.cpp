#include "forecast/autoregression.hpp"

#include <numeric>

#include "forecast/tuning.hpp"
#include "kernels/gram.hpp"
#include "support/decimals.hpp"
#include "support/isa.hpp"

namespace fewfit::forecast {
namespace {

// Whether every root lies within `radius`, by Levinson's recursion run backwards.
bool is_within(const std::vector<double>& weights, double radius) {
  std::vector<double> a = weights;
  for (std::size_t i = 0; i < a.size(); ++i) a[i] /= std::pow(radius, i + 1);
  while (!a.empty()) {
    const double last = a.back();
    if (!(std::abs(last) < 1)) return false;
    a.pop_back();
    const std::vector<double> reversed(a.rbegin(), a.rend());
    for (std::size_t i = 0; i < a.size(); ++i) {
      a[i] = (a[i] + last * reversed[i]) / (1 - last * last);
    }
  }
  return true;
}

// An undamped cycle has its roots on the unit circle, and stays.
void stabilise(const std::vector<Index>& lags, std::vector<double>& weights) {
  constexpr Index kLongestChecked = 1000;
  if (lags.empty() || lags.back() > kLongestChecked) return;
  std::vector<double> dense(lags.back(), 0.0);
  for (int round = 0; round < 1000; ++round) {
    for (std::size_t i = 0; i < lags.size(); ++i) dense[lags[i] - 1] = weights[i];
    if (is_within(dense, 1.0002)) return;
    for (std::size_t i = 0; i < lags.size(); ++i) weights[i] *= std::pow(0.998, lags[i]);
  }
}

}  // namespace

Autoregression::Autoregression(const Stretch& stretch, const Options& options)
    : stretch_(stretch), nested_(!options.lags) {
  const Index present = stretch.present();
  if (nested_) {
    lags_.resize(std::min(kTuning.most_lags, present / 6));
    std::iota(lags_.begin(), lags_.end(), 1);
  } else {
    lags_ = options.lags.value_or(lags_);
  }
  if (!lags_.empty() && present >= 8 * lags_.back()) warm_up_ = lags_.back();
  for (Index t = warm_up_; t < stretch.size(); ++t) {
    if (!stretch.has(t)) gaps_.push_back(t - warm_up_);
  }
  count_ = stretch.size() - warm_up_ - gaps_.size();
  columns_.assign(padded(stretch.size() - warm_up_) * (lags_.size() + 1), 0.0);
}

void Autoregression::factor(const double* rest, double floor) {
  const Index lags = lags_.size(), size = lags + 1;
  const Index rows = stretch_.size() - warm_up_, stride = padded(rows);
  for (Index j = 0; j < size; ++j) {
    const Index lag = j < lags ? lags_[j] : 0, unknown = std::clamp(lag - warm_up_, Index{0}, rows);
    double* column = columns_.data() + j * stride;
    if (unknown < rows)
      std::copy_n(rest + warm_up_ + unknown - lag, rows - unknown, column + unknown);
    for (const Index row : gaps_) column[row] = 0;
  }
  const auto& kernels = active<kernels::GramKernels>();
  gram_.assign(size * size, 0.0);
  kernels.f64.add_lower({columns_.data(), size, stride}, stride, gram_.data(), size);
  const double total = gram_.back(), ridge = 1e-11 * total + floor + 1e-300;
  for (Index j = 0; j < lags; ++j) gram_[j * (size + 1)] += ridge + 1e-13 * gram_[j * (size + 1)];
  if (!kernels.partial_cholesky(gram_.data(), size, lags)) gram_.assign(size * size, NAN);

  left_.assign(size, total + ridge);
  criteria_.assign(size, 0.0);
  for (Index k = 1; k < size; ++k) {
    const double share = gram_[(k - 1) * size + lags];
    left_[k] = std::max(left_[k - 1] - share * share, ridge);
    // With Hurvich and Tsai's correction for short series.
    const double price = kTuning.lag_price * k * count_ / std::max(count_ - k - 3.0, 0.5);
    criteria_[k] = count_ * std::log(left_[k] / left_[0]) + price;
  }
}

double Autoregression::gain(const double* rest, double floor) {
  factor(rest, floor);
  return -(nested_ ? *std::min_element(criteria_.begin(), criteria_.end()) : criteria_.back());
}

double Autoregression::fit(const double* rest, double floor, Model& model) {
  const double best = -gain(rest, floor);
  const Index lags = lags_.size(), size = lags + 1;
  std::vector<double> shares(size, 0.0);
  for (Index k = nested_ ? 0 : lags; k < size; ++k) {
    shares[k] = std::exp((best - criteria_[k]) / kTuning.lag_temperature);
  }
  // Long equations of little weight would only add clutter.
  Index kept = lags;
  double total = std::accumulate(shares.begin(), shares.end(), 0.0);
  const double least = 0.75 * total;
  while (kept > 0 && total - shares[kept] > least) total -= shares[kept--];

  // The mean of the nested fits is one back substitution, with each lag's part scaled by the weight
  // of the fits that have it.
  std::vector<double> weights(kept);
  double having = 0, spent = 0;
  for (Index j = kept - 1; j >= 0; --j) {
    spent += having += shares[j + 1] / total;
    double value = having * gram_[j * size + lags];
    for (Index i = j + 1; i < kept; ++i) value -= gram_[j * size + i] * weights[i];
    weights[j] = value / gram_[j * size + j];
  }
  model.lags.assign(lags_.begin(), lags_.begin() + kept);
  stabilise(model.lags, weights);
  const int exponent = decimal_exponent(1e-3 * std::sqrt(left_[kept] / left_[0]));
  for (double& weight : weights) weight = rounded(weight, exponent);
  while (nested_ && !weights.empty() && weights.back() == 0) weights.pop_back();
  model.lags.resize(weights.size());
  model.weights = weights;
  model.history.assign(weights.empty() ? 0 : model.lags.back(), 0.0);
  return spent;
}

}  // namespace fewfit::forecast
