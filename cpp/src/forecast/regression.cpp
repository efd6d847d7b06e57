#include "forecast/regression.hpp"

#include "forecast/recursion.hpp"
#include "forecast/tuning.hpp"
#include "kernels/gram.hpp"
#include "support/isa.hpp"

namespace fewfit::forecast {
namespace {

// A model with these rates, whose state is all 0.
Model at_rest(const Shape& shape) {
  Model model;
  model.power = shape.power;
  model.alpha = shape.alpha;
  model.beta = shape.beta;
  model.damping = kTuning.damping;
  if (shape.period > 1) model.seasons = {{shape.gamma, std::vector<double>(shape.period, 0.0)}};
  return model;
}

}  // namespace

Regression::Regression(const Stretch& stretch, const Shape& shape,
                       const std::vector<double>& powers, std::optional<bool> trend)
    : stretch_(stretch),
      trend_(trend),
      count_(stretch.present()),
      stride_(padded(stretch.size())),
      places_(shape.period > 1 ? shape.period : 0),
      first_wave_(1 + places_ + stretch.x.cols),
      time_(first_wave_ + 2 * shape.harmonics),
      columns_(time_ + 1 + powers.size()),
      raw_(columns_ * stride_, 0.0),
      filtered_(raw_) {
  for (Index t = 0; t < stretch.size(); ++t) {
    raw(0)[t] = 1;
    if (places_ > 0) raw(1 + t % places_)[t] = 1;
    for (Index j = 0; j < stretch.x.cols; ++j) raw(1 + places_ + j)[t] = stretch.x(t, j);
    for (Index k = 0; k < shape.harmonics; ++k) {
      const double angle = kTurn * (k + 1) * t / shape.wave_period;
      raw(first_wave_ + 2 * k)[t] = std::cos(angle);
      raw(first_wave_ + 2 * k + 1)[t] = std::sin(angle);
    }
    raw(time_)[t] = t;
  }
  for (const double power : powers) {
    const std::vector<double> z = transformed(stretch.y, power);
    const auto [low, high] = range_of(z);
    const Target target = {(low + high) / 2, high > low ? (high - low) / 2 : 1e-100,
                           stretch.log_slope(power)};
    double* column = raw(time_ + 1 + targets_.size());
    for (Index t = 0; t < stretch.size(); ++t) column[t] = (z[t] - target.centre) / target.scale;
    targets_.push_back(target);
  }
}

void Regression::filter(const Shape& shape) {
  const Model model = at_rest(shape);
  const Index rows = stretch_.size();
  for (Index j = 0; j < columns_; ++j) {
    double* out = filtered(j);
    if (j > 1 && j <= places_ && count_ == rows) {
      // Without gaps, each place's column is the one before, a step later.
      out[0] = 0;
      std::copy_n(filtered(j - 1), rows - 1, out + 1);
      continue;
    }
    const double* in = raw(j);
    Baseline baseline(model);
    double previous = 0;
    for (Index t = 0; t < rows; ++t) {
      double rest = stretch_.has(t) ? in[t] - baseline.expected() : shape.rho * previous;
      // A start that has died away would end as subnormal numbers, which are slow.
      if (std::abs(rest) < 1e-30) rest = 0;
      out[t] = rest - shape.rho * previous;
      baseline.absorb(previous = rest);
    }
  }
  gram_.assign(columns_ * columns_, 0.0);
  active<kernels::GramKernels>().f64.add_lower({filtered_.data(), columns_, stride_}, stride_,
                                               gram_.data(), columns_);
}

bool Regression::factor(const Shape& shape) {
  solved_ = first_wave_ + 2 * shape.harmonics;
  used_.clear();
  for (Index j = 0; j < columns_; ++j) {
    if (j < solved_ || j >= time_) used_.push_back(j);
  }
  const Index size = used_.size();
  factor_.resize(size * size);
  std::vector<double> priors(solved_, 1.0);
  for (Index j = 0; j < size; ++j) {
    double* column = factor_.data() + j * size;
    for (Index i = j; i < size; ++i) column[i] = gram_[used_[j] * columns_ + used_[i]];
    if (j == 0 || j >= solved_) continue;
    if (j > places_ && j < first_wave_) {
      column[j] += 1e-9 * column[j] + 1e-12;
    } else {
      const Index harmonic = (j - first_wave_) / 2 + 1;
      column[j] += priors[j] = j <= places_ ? shape.season_ridge : shape.wave_ridge * harmonic;
    }
  }
  if (!active<kernels::GramKernels>().partial_cholesky(factor_.data(), size, solved_)) return false;
  log_determinant_ = 0;
  for (Index j = 0; j < solved_; ++j) {
    log_determinant_ += std::log(factored(j, j) * factored(j, j) / priors[j]);
  }
  return true;
}

Regression::Evidence Regression::evidence(Index power) const {
  const Index z = solved_ + 1 + power;
  const double tt = std::max(factored(solved_, solved_), 0.0), tz = factored(z, solved_);
  const double zz = std::max(factored(z, z), 0.0);
  const double freedom = std::max<Index>(count_ - 1 - stretch_.x.cols, 1);
  Blend<2> blend;
  const auto add = [&](double ridge, double price) {
    const double drift = tz / (tt + ridge), squares = std::max(zz - drift * tz, 0.0) + floor();
    blend.add(freedom * std::log(squares) + std::log1p(tt / ridge) + price,
              {drift, drift * drift + squares / freedom / (tt + ridge)});
  };
  if (!trend_.value_or(false)) add(INFINITY, kTuning.no_drift_price);
  if (trend_.value_or(true)) {
    for (const DriftPrior& prior : kTuning.drift_priors) add(prior.ridge, prior.price);
  }
  const auto [drift, second_moment] = blend.mean(2);
  const Target& target = targets_[power];
  const double units = 2 * freedom * (std::log(target.scale) - target.log_slope);
  return {blend.best() + log_determinant_ + units, drift,
          std::max(second_moment - drift * drift, 0.0)};
}

std::vector<double> Regression::coefficients(Index power, double drift) const {
  std::vector<double> values(solved_);
  for (Index j = solved_ - 1; j >= 0; --j) {
    double value = factored(solved_ + 1 + power, j) - drift * factored(solved_, j);
    for (Index i = j + 1; i < solved_; ++i) value -= factored(i, j) * values[i];
    values[j] = value / factored(j, j);
  }
  return values;
}

const double* Regression::rest(Index power, double drift) {
  const double* target = filtered(time_ + 1 + power);
  rest_.assign(target, target + stride_);
  const auto subtract = [&](const double* column, double coefficient) {
    for (Index t = 0; t < stride_; ++t) rest_[t] -= coefficient * column[t];
  };
  subtract(filtered(time_), drift);
  const std::vector<double> values = coefficients(power, drift);
  for (Index j = 0; j < solved_; ++j) subtract(filtered(j), values[j]);
  return rest_.data();
}

Start Regression::start(const Shape& shape, Index power) const {
  const Evidence found = evidence(power);
  const Target& target = targets_[power];
  std::vector<double> values = coefficients(power, found.drift);
  for (double& value : values) value *= target.scale;

  Start start = {at_rest(shape)};
  Model& model = start.model;
  model.level = target.centre + values[0];
  model.drift = found.drift * target.scale;
  model.uncertainty.drift_error = std::sqrt(found.drift_variance) * target.scale;
  if (places_ > 0) model.seasons[0].values.assign(&values[1], &values[1] + places_);
  model.slopes.assign(values.begin() + 1 + places_, values.begin() + first_wave_);
  if (shape.harmonics > 0) model.waves.period = shape.wave_period;
  for (Index j = first_wave_; j < solved_; j += 2) {
    model.waves.cosines.push_back(values[j]);
    model.waves.sines.push_back(values[j + 1]);
  }
  start.spent = solved_ + 2.0;
  return start;
}

}  // namespace fewfit::forecast
