#include <functional>
#include <numeric>

#include "forecast/autoregression.hpp"
#include "forecast/backtest.hpp"
#include "forecast/long_seasons.hpp"
#include "forecast/periods.hpp"
#include "forecast/recursion.hpp"
#include "forecast/tuning.hpp"
#include "support/check.hpp"

namespace fewfit::forecast {
namespace {

using Values = std::vector<double>;
// From a stretch to the start of a model whose settings are settled.
using Solver = std::function<Start(const Stretch&)>;

constexpr Index kKeptErrors = 500;

void check(const Series& series) {
  const auto& [y, x, options] = series;
  const Index present = Stretch{y, x}.present();
  require(present >= kLeastValues, "a forecast needs at least ", kLeastValues, " values, got ",
          present);
  require(x.cols == 0 || x.rows == y.size(), "expected ", y.size(), " rows of inputs, got ",
          x.rows);
  const double power = options.power.value_or(1);
  require(power >= 0 && power <= 1, "the power must be from 0 to 1");
  for (Index t = 0; t < y.size(); ++t) {
    require(!(std::abs(y[t]) > kLargestValue), "the value of row ", t, " is too large");
    require(power == 1 || !(y[t] <= 0), "a power below 1 needs positive values");
    for (Index j = 0; j < x.cols; ++j) {
      require(std::abs(x(t, j)) <= kLargestValue, "input ", j, " is not finite in row ", t);
    }
  }
  Index shorter = 0;
  for (const Index period : options.periods) {
    require(period > shorter, "the periods must be positive and ascending");
    require(!options.fixed_cycles || period <= y.size() / 2, "a season needs two cycles");
    shorter = period;
  }
  require(options.wave_period >= 0 && options.wave_period < 1e12,
          "the wave period is out of range");
  shorter = 0;
  for (const Index lag : options.lags.value_or(std::vector<Index>())) {
    require(lag > shorter && lag < y.size(), "the lags must ascend, within the series' length");
    shorter = lag;
  }
}

// The first is 1, if it is there at all.
Values candidate_powers(const Stretch& stretch, const Options& options) {
  if (options.power) return {*options.power};
  const auto [low, high] = range_of(stretch.y);
  // A level that hardly changes cannot show whether swings grow with it.
  return low > 0 && 1.05 * low < high ? Values{1, 0.5, 0} : Values{1};
}

// Errors on the fitted rows, enlarged for what fitting took out and what it got wrong.
Values typical_errors(const Values& errors, Index first, double spent) {
  Values known;
  std::copy_if(errors.begin() + first, errors.end(), std::back_inserter(known),
               [](double error) { return !std::isnan(error); });
  if (known.empty()) return {0};
  std::sort(known.begin(), known.end());
  const double count = known.size(), used = std::min(spent, count / 2);
  const double scale = std::sqrt((count + used) / (count - used));
  Values kept(std::min<Index>(known.size(), kKeptErrors));
  for (std::size_t i = 0; i < kept.size(); ++i) {
    kept[i] = scale * known[static_cast<Index>((i + 0.5) * count / kept.size())];
  }
  return kept;
}

// Adds the lags, and runs the model to the stretch's end.
Fit finish(const Start& start, const Stretch& stretch, const Options& options) {
  const Values z = transformed(stretch.y, start.model.power);
  Model plain = start.model;
  const Values rest = observe(plain, z, stretch.x).rest;
  double rounding = 0;
  for (const double value : z) rounding += std::isnan(value) ? 0 : 1e-28 * value * value;

  Fit fit = {start.model, {}};
  Model& model = fit.model;
  Autoregression autoregression(stretch, options);
  const double spent = start.spent + autoregression.fit(rest.data(), rounding, model);
  Pass pass = observe(model, z, stretch.x);
  model.uncertainty.errors = typical_errors(pass.errors, autoregression.warm_up(), spent);
  for (Season& season : model.seasons) {
    Values& values = season.values;
    const double mean = std::accumulate(values.begin(), values.end(), 0.0) / values.size();
    for (double& value : values) value -= mean;
    model.level += mean;
  }
  fit.rest = std::move(pass.rest);
  for (Index t = 0; t < stretch.size(); ++t) fit.rest[t] = stretch.has(t) ? fit.rest[t] : NAN;
  return fit;
}

Fit naive_fit(const Stretch& stretch, Index cycle) {
  Fit fit = {naive_model(stretch, cycle), {}};
  fit.rest = observe(fit.model, stretch.y, stretch.x).errors;
  fit.model.uncertainty.errors = typical_errors(fit.rest, cycle, 0);
  fit.is_naive = true;
  return fit;
}

struct Contender {
  Solver solver;
  Index cycle;
  bool is_long;
};

Fit fit_stretch(const Stretch& stretch, const Candidates& candidates, Options options, Team& team) {
  const Values powers = candidate_powers(stretch, options);
  std::vector<Contender> contenders;
  bool has_long_profile = false;
  options.wave_period = candidates.wave_period;
  if (!candidates.long_periods.empty()) {
    const LongShape shape =
        choose_long_shape(stretch, candidates.long_periods, powers, options, team);
    const auto solver = [&, shape](const Stretch& s) { return solve(s, shape, options, team); };
    has_long_profile = shape.seasons[0].smoother.factor > 0;
    contenders.push_back({solver, shape.seasons.back().period, true});
  }
  if (!candidates.short_periods.empty()) {
    // Waves of so many steps are too costly here, and the long seasons have their own.
    Options plain = options;
    if (!contenders.empty() && options.wave_period > kTuning.grid_rows) plain.wave_period = 0;
    const Shape shape = choose_shape(stretch, candidates.short_periods, powers, plain, team);
    const auto solver = [&, shape](const Stretch& s) { return solve(s, shape, options); };
    contenders.push_back({solver, shape.period, false});
  }

  const Plan plan = plan_backtest(stretch, contenders[0].cycle);
  Fit fit;
  Backtest best;
  for (const Contender& contender : contenders) {
    Fit own = finish(contender.solver(stretch), stretch, options);
    Backtest result;
    if (plan.head > 0) {
      const Stretch head = stretch.part(0, plan.head);
      const Model earlier = finish(contender.solver(head), head, options).model;
      result = backtest(earlier, own.model, stretch, plan, team);
    }
    // The later contender is the simpler, and wins a tie.
    if (result.error > 1.01 * best.error) continue;
    if (std::isnan(result.error) && has_long_profile && !contender.is_long) continue;
    if (contender.is_long) {
      own.model.uncertainty.horizons = result.horizons;
      own.model.uncertainty.ratios = result.ratios;
    }
    fit = std::move(own);
    best = result;
  }
  const auto [low, high] = range_of(stretch.y);
  const double rounding = 1e-6 * (high - low);
  // Absolute errors alone would favour repeating the zeros of a series of rare events.
  if (options.naive_fallback && best.lost >= kTuning.losing_share && best.excess_squares > 0 &&
      best.error > kTuning.losing_ratio * best.naive_error + rounding) {
    fit = naive_fit(stretch, plan.cycle);
  }
  fit.backtest_error = best.error;
  fit.naive_error = best.naive_error;
  return fit;
}

Fit fit_series(const Series& series, Team& team) {
  const Options& options = series.options;
  const Stretch whole = {series.y, series.x};
  const Candidates candidates = candidate_periods(whole, options);
  const Index longest = candidates.long_periods.empty() ? 1 : candidates.long_periods.back();
  const Index lag = options.lags && !options.lags->empty() ? options.lags->back() : 0;
  Stretch stretch = whole.last(std::max(
      {kTuning.fitted_rows, 10 * longest, 4 * lag, static_cast<Index>(4 * options.wave_period)}));

  // The searches take inputs of mean 0 and variance 1.
  const Index rows = stretch.size(), inputs = stretch.x.cols;
  Values standard(rows * inputs), centres(inputs, 0.0), scales(inputs, 0.0);
  for (Index j = 0; j < inputs; ++j) {
    const auto x = [&](Index t) { return stretch.x(t, j) - stretch.x(0, j); };
    double mean = 0;
    for (Index t = 0; t < rows; ++t) mean += x(t) / rows;
    for (Index t = 0; t < rows; ++t) scales[j] += (x(t) - mean) * (x(t) - mean) / rows;
    scales[j] = scales[j] > 0 ? std::sqrt(scales[j]) : INFINITY;
    for (Index t = 0; t < rows; ++t) standard[j * rows + t] = (x(t) - mean) / scales[j];
    centres[j] = stretch.x(0, j) + mean;
  }
  stretch.x = column_major(standard.data(), rows, inputs);

  Fit fit = fit_stretch(stretch, candidates, options, team);
  for (Index j = 0; j < inputs; ++j) {
    fit.model.slopes[j] /= scales[j];
    fit.model.level -= fit.model.slopes[j] * centres[j];
  }
  return fit;
}

}  // namespace

std::vector<Fit> fit(Span<Series> series, const Execution& execution) {
  for (const Series& each : series) check(each);
  std::vector<Fit> fits(series.size());
  Team team(execution);
  team.for_each(series.size(),
                [&](Index i, int /*worker*/) { fits[i] = fit_series(series[i], team); });
  return fits;
}

}  // namespace fewfit::forecast
