#include "forecast/short_season.hpp"

#include "forecast/autoregression.hpp"
#include "forecast/tuning.hpp"
#include "support/check.hpp"
#include "support/decimals.hpp"

namespace fewfit::forecast {
namespace {

using Values = std::vector<double>;

// Fewer cycles than this cannot tell waves from a wandering level.
constexpr double kLeastWaveCycles = 1.5;

// A power that is nearly the logarithm, or nearly none, reads better as that.
double readable(double power) { return power < 0.1 ? 0 : power > 0.9 ? 1 : rounded(power, -2); }

struct Search {
  Stretch stretch;
  const Options& options;
  Team& team;

  Values rates(const Values& values) const { return options.adaptive ? values : Values{0}; }

  static double alpha_price(const Shape& shape) {
    return shape.period > 1 ? 0 : kTuning.alpha_price * shape.alpha;
  }

  // The power, and the season's rate and ridge.
  void blend_season(Shape& shape, const Values& powers) const {
    const bool seasonal = shape.period > 1;
    const double power_price = seasonal && stretch.x.cols == 0 ? 0 : kTuning.power_price;
    const Values ridges = seasonal ? Values{10, 2.5, 0.6, 0.15, 0.03, 4e-3, 2e-4, 1e-8} : Values{1};
    Regression regression(stretch, shape, powers, options.trend);
    Blend<3> blend;
    Shape trial = shape;
    for (const double alpha : rates({0, 0.1, 0.25, 0.45, 0.7, 1})) {
      for (const double gamma : rates(seasonal ? Values{0, 0.12, 0.3, 0.6} : Values{0})) {
        team.poll();
        trial.alpha = alpha;
        trial.gamma = gamma * (1 - alpha / 2);
        regression.filter(trial);
        for (const double ridge : ridges) {
          trial.season_ridge = ridge;
          if (!regression.factor(trial)) continue;
          for (std::size_t p = 0; p < powers.size(); ++p) {
            const double price = alpha_price(trial) + power_price * powers[p];
            blend.add(regression.evidence(p).criterion + price,
                      {powers[p], trial.gamma, std::log(ridge)});
          }
        }
      }
    }
    const auto settings = blend.mean(kTuning.temperature);
    const double power = blend.mean(kTuning.power_temperature)[0];
    shape.power = powers.size() > 1 ? readable(power) : powers[0];
    shape.gamma = rounded(settings[1], -2);
    shape.season_ridge = std::exp(settings[2]);
  }

  // Waves compete with a level that wanders and a rest that lingers, which both look like them.
  void choose_waves(Shape& shape) const {
    Shape trial = shape;
    trial.wave_period = options.wave_period;
    trial.harmonics = std::min<Index>(24, (options.wave_period - 1) / 2);
    const Index most = trial.harmonics;
    Regression regression(stretch, trial, {shape.power}, options.trend);
    double best = INFINITY;
    for (const double alpha : rates({0, 0.02, 0.08, 0.3, 1})) {
      for (const double rho : {0.0, 0.45, 0.8}) {
        team.poll();
        trial.alpha = alpha;
        trial.rho = rho;
        regression.filter(trial);
        for (const Index harmonics : {0, 1, 2, 3, 4, 6, 10, 16, 24}) {
          trial.harmonics = std::min(harmonics, most);
          if (harmonics == 0 && options.fixed_cycles) continue;
          for (const double ridge : {10.0, 1.0, 0.1, 3e-3, 1e-7}) {
            trial.wave_ridge = ridge;
            if (!regression.factor(trial)) continue;
            const double criterion =
                regression.evidence(0).criterion + (harmonics > 0 ? kTuning.waves_price : 0);
            if (criterion < best) {
              best = criterion;
              shape = trial;
            }
          }
        }
      }
    }
  }

  // The rates of the level and the momentum, allowing for lags. Returns the best criterion.
  double blend_level(Shape& shape) const {
    Regression regression(stretch, shape, {shape.power}, options.trend);
    Autoregression autoregression(stretch, options);
    Blend<2> blend;
    Shape trial = shape;
    trial.rho = 0;
    for (const double alpha : rates({0, 0.03, 0.1, 0.2, 0.3, 0.45, 0.6, 0.8, 1})) {
      for (const double share : {0.0, 0.1, 0.3}) {
        if (share > 0 && (alpha == 0 || !options.trend.value_or(true))) continue;
        team.poll();
        trial.alpha = alpha;
        trial.beta = share * alpha;
        regression.filter(trial);
        if (!regression.factor(trial)) continue;
        const Regression::Evidence evidence = regression.evidence(0);
        const double gain =
            autoregression.gain(regression.rest(0, evidence.drift), regression.floor());
        blend.add(evidence.criterion - gain + alpha_price(trial) + kTuning.beta_price * share,
                  {alpha, trial.beta});
      }
    }
    const auto [alpha, beta] = blend.mean(kTuning.temperature);
    shape.alpha = rounded(alpha, -2);
    shape.beta = rounded(beta, -2);
    return blend.best();
  }
};

}  // namespace

Shape choose_shape(const Stretch& stretch, const std::vector<PricedPeriod>& periods,
                   const Values& powers, const Options& options, Team& team) {
  const Index longest_lag = options.lags && !options.lags->empty() ? options.lags->back() : 0;
  const Index rows =
      std::max({kTuning.grid_rows, 4 * longest_lag, static_cast<Index>(4 * options.wave_period)});
  const Search search = {stretch.last(rows), options, team};
  const bool may_wave =
      options.wave_period >= 3 && stretch.size() >= kLeastWaveCycles * options.wave_period;
  Shape chosen;
  double best = INFINITY;
  for (const auto& [period, price] : periods) {
    Shape shape;
    shape.period = period;
    search.blend_season(shape, powers);
    if (may_wave) search.choose_waves(shape);
    if (shape.harmonics > 0) search.blend_season(shape, powers);
    const double criterion = search.blend_level(shape) + price;
    if (criterion < best) {
      best = criterion;
      chosen = shape;
    }
  }
  return chosen;
}

Start solve(const Stretch& stretch, const Shape& shape, const Options& options) {
  Regression regression(stretch, shape, {shape.power}, options.trend);
  Shape trial = shape;
  const auto factor = [&](double rho) {
    trial.rho = rho;
    regression.filter(trial);
    require(regression.factor(trial), "the series and its inputs are too extreme to fit");
  };
  factor(0);
  // A rest that lingers is weaker evidence of a drift or of waves than its length suggests.
  Model lagged;
  Autoregression(stretch, options)
      .fit(regression.rest(0, regression.evidence(0).drift), regression.floor(), lagged);
  double lingering = 0;
  for (const double weight : lagged.weights) lingering += weight;
  if (lingering > 0.2) factor(std::min(lingering, 0.95));
  return regression.start(trial, 0);
}

}  // namespace fewfit::forecast
