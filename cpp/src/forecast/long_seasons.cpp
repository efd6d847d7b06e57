#include "forecast/long_seasons.hpp"

#include "forecast/recursion.hpp"
#include "forecast/short_season.hpp"
#include "forecast/tuning.hpp"
#include "support/decimals.hpp"
#include "support/linalg.hpp"

namespace fewfit::forecast {
namespace {

using Values = std::vector<double>;

// A longer season is kept if at least this share of its profile is not noise.
constexpr double kLeastFactor = 0.4;

// Least squares on what the seasons and a slow level leave of both z and the inputs.
Values input_slopes(const Stretch& stretch, const Values& z, const LongShape& shape, Team& team) {
  const Index rows = stretch.size(), inputs = stretch.x.cols;
  if (inputs == 0) return {};
  Values left, column(rows);
  for (Index j = 0; j <= inputs; ++j) {
    team.poll();
    for (Index t = 0; t < rows; ++t) {
      column[t] = j < inputs && stretch.has(t) ? stretch.x(t, j) : z[t];
    }
    column = detrended(column, shape.seasons.back().period);
    for (const LongSeason& season : shape.seasons) take_profile(column, season.period);
    for (const double value : column) left.push_back(std::isnan(value) ? 0 : value);
    // A slight ridge, for an input that the seasons explain in full.
    for (Index i = 0; i < inputs; ++i) left.push_back(i == j ? 1e-4 : 0);
  }
  const Index height = rows + inputs;
  return least_squares(column_major(left.data(), height, inputs), left.data() + inputs * height);
}

// Fits the model's slopes and seasons, and returns what they leave of z.
Values take_seasons(const Stretch& stretch, LongShape& shape, bool choose_smoothers, Model& model,
                    Team& team) {
  Values left = transformed(stretch.y, shape.power);
  model.slopes = input_slopes(stretch, left, shape, team);
  const Values driven = fixed_part(model, stretch.size(), stretch.x);
  for (Index t = 0; t < stretch.size(); ++t) left[t] -= driven[t];
  const Values whole = left;
  // With gaps the first moving mean still holds some of the seasons, so it is taken again.
  for (int pass = 0; pass < (stretch.present() < stretch.size() ? 3 : 1); ++pass) {
    Values swings = detrended(left, shape.seasons.back().period);
    for (Index t = 0; t < stretch.size(); ++t) swings[t] += whole[t] - left[t];
    left = whole;
    model.seasons.clear();
    // Without any of the shorter seasons, of which smoothing leaves a little.
    Values unshared = swings;
    for (LongSeason& season : shape.seasons) {
      team.poll();
      if (choose_smoothers) {
        season.smoother = choose_smoother(swings, season.period);
        season.is_shown = choose_smoother(unshared, season.period).factor >= kLeastFactor;
        take_profile(unshared, season.period);
      }
      const Values profile = take_profile(swings, season.period, season.smoother);
      for (Index t = 0; t < stretch.size(); ++t) left[t] -= profile[t % season.period];
      model.seasons.push_back({season.gamma, profile});
    }
  }
  return left;
}

// The drift and the waves come from the series of each cycle's mean, which is short and has no
// season.
void fit_slow_part(const Values& left, const LongShape& shape, const Options& options, Model& model,
                   Team& team) {
  const Index rows = left.size(), longest = shape.seasons.back().period;
  const Index width = rows >= 8 * longest ? longest : shape.seasons.front().period;
  const Index skipped = rows % width;
  Values means;
  for (Index first = skipped; first < rows; first += width) {
    means.push_back(mean_of(left, first, width));
  }
  const Stretch slow = {means, {}};
  if (slow.present() < 3) return;
  Options coarse;
  coarse.trend = options.trend;
  coarse.fixed_cycles = options.fixed_cycles;
  coarse.wave_period = options.wave_period / width;
  const Start found = solve(slow, choose_shape(slow, {{1, 0}}, {1}, coarse, team), coarse);
  model.drift = found.model.drift / width;
  model.uncertainty.drift_error = found.model.uncertainty.drift_error / width;
  if (found.model.waves.cosines.empty()) return;
  model.waves = found.model.waves;
  model.waves.period = options.wave_period;
  model.waves.time = -skipped - (width - 1) / 2.0;
}

// The mean of the rows that a level with this rate remembers.
double starting_level(const Values& left, double alpha, Index cycle) {
  const Index rows = left.size();
  const double level =
      mean_of(left, 0, alpha * rows > 1 ? std::max<Index>(1 / alpha, cycle) : rows);
  return std::isnan(level) ? mean_of(left, 0, rows) : level;
}

// Scores rates by their forecasts of the stretch's end, from a start that was fitted before it.
class RateTrial {
 public:
  RateTrial(const Stretch& stretch, LongShape shape, const Options& options, Team& team)
      : longest_(shape.seasons.back().period) {
    const Index rows = stretch.size();
    const Index held = std::min(rows / 2, std::max<Index>(3000, 4 * longest_));
    const Index first = std::max<Index>(rows - 2 * held, 0);
    shape.alpha = 0;
    for (LongSeason& season : shape.seasons) season.gamma = 0;
    const Stretch head = stretch.part(0, rows - held);
    const bool is_enough = 4 * head.present() > stretch.present();
    model_ = solve(is_enough ? head : stretch, shape, options, team).model;
    const Values errors = observe(model_, transformed(stretch.y, shape.power), stretch.x).errors;
    left_.assign(errors.begin() + first, errors.end());
    first_held_ = left_.size() - held;
    model_.drift = 0;
    for (Season& season : model_.seasons) season.values.assign(season.values.size(), 0.0);
    log_slope_ = stretch.part(rows - held, held).log_slope(shape.power);
    reach_ = std::min(std::max(longest_, 2 * shape.seasons.front().period), first_held_);
    cycles_ = static_cast<double>(held) / shape.seasons.front().period;
  }

  // Of the shortest season in the held rows: about the number of independent errors.
  double cycles() const { return cycles_; }

  // The mean, over horizons, of the logarithm of the mean absolute error.
  double score(double alpha, double first_gamma, double last_gamma) {
    model_.alpha = alpha;
    model_.seasons.front().gamma = first_gamma;
    model_.seasons.back().gamma = last_gamma;
    const Values head(left_.begin(), left_.begin() + first_held_);
    const double level = starting_level(head, alpha, longest_);
    model_.level = std::isnan(level) ? 0 : level;
    // The state at an origin lacks the rests since then: the level all of them, and a season those
    // at its own place. So running sums give the error at any horizon.
    const Index rows = left_.size();
    Baseline baseline(model_);
    Values rest(rows), sums(rows);
    for (Index t = 0; t < rows; ++t) {
      baseline.absorb(rest[t] = std::isnan(left_[t]) ? 0 : left_[t] - baseline.expected());
      sums[t] = rest[t] + (t > 0 ? sums[t - 1] : 0);
    }
    double total = 0;
    const std::array<double, 6> shares = {0.06, 0.13, 0.27, 0.5, 0.75, 1};
    for (const double share : shares) {
      const Index horizon = std::max<Index>(share * reach_, 1);
      Values errors(rest.begin() + first_held_, rest.end());
      for (Index t = first_held_; t < rows; ++t) {
        errors[t - first_held_] += alpha * (sums[t - 1] - sums[t - horizon]);
      }
      for (const Season& season : model_.seasons) {
        const Index period = season.values.size();
        for (Index back = period; back < horizon && season.gamma > 0; back += period) {
          for (Index t = first_held_; t < rows; ++t) {
            errors[t - first_held_] += season.gamma * rest[t - back];
          }
        }
      }
      double sum = 1e-300;
      for (Index t = first_held_; t < rows; ++t) {
        sum += std::isnan(left_[t]) ? 0 : std::abs(errors[t - first_held_]);
      }
      total += std::log(sum);
    }
    return total / shares.size() - log_slope_;
  }

 private:
  Index longest_, first_held_, reach_;
  double log_slope_, cycles_;
  Model model_;
  Values left_;
};

// Sets the shape's rates, and returns their best score.
double blend_rates(RateTrial trial, LongShape& shape, bool adaptive, Team& team) {
  if (!adaptive) return trial.score(0, 0, 0);
  const double slowest = 0.15 / shape.seasons.back().period;
  const bool several = shape.seasons.size() > 1;
  Values alphas = {0, 1};
  for (int step = 1; slowest * std::pow(3, step) < 0.7; ++step) {
    alphas.push_back(slowest * std::pow(3, step));
  }
  Blend<3> blend;
  for (const double alpha : alphas) {
    for (const double first : several ? Values{0, 0.04, 0.12, 0.3} : Values{0}) {
      for (const double last : {0.0, 0.06, 0.15, 0.3, 0.6}) {
        team.poll();
        blend.add(trial.score(alpha, first, last), {std::log(alpha + slowest), first, last});
      }
    }
  }
  const auto [log_alpha, first, last] = blend.mean(0.25 / trial.cycles());
  const double alpha = std::exp(log_alpha) - slowest;
  shape.alpha = alpha < slowest / 10 ? 0 : rounded(alpha, decimal_exponent(alpha) - 1);
  shape.seasons.front().gamma = rounded(first, -2);
  shape.seasons.back().gamma = rounded(last, -2);
  return blend.best();
}

}  // namespace

LongShape choose_long_shape(const Stretch& stretch, const std::vector<Index>& periods,
                            const Values& powers, const Options& options, Team& team) {
  LongShape chosen;
  double best = INFINITY;
  for (const double power : powers) {
    LongShape shape = {power, 0, {}};
    for (const Index period : periods) shape.seasons.push_back({period, {}});
    Model unused;
    take_seasons(stretch, shape, true, unused, team);
    // The first power settles the seasons, so that all are scored at the same horizons.
    std::vector<LongSeason> kept;
    for (const LongSeason& season : shape.seasons) {
      const auto is_same = [&](const LongSeason& other) { return other.period == season.period; };
      const bool is_shown = season.period == periods[0] || season.is_shown;
      if (chosen.seasons.empty()
              ? is_shown || options.fixed_cycles
              : std::any_of(chosen.seasons.begin(), chosen.seasons.end(), is_same)) {
        kept.push_back(season);
      }
    }
    shape.seasons = kept;
    const double score =
        blend_rates(RateTrial(stretch, shape, options, team), shape, options.adaptive, team);
    // A transform has to show a gain.
    if (chosen.seasons.empty() || score < best - 0.005) {
      best = score;
      chosen = shape;
    }
  }
  return chosen;
}

Start solve(const Stretch& stretch, const LongShape& shape, const Options& options, Team& team) {
  Start start;
  Model& model = start.model;
  model.power = shape.power;
  model.alpha = shape.alpha;
  LongShape settled = shape;
  Values left = take_seasons(stretch, settled, false, model, team);
  fit_slow_part(left, shape, options, model, team);
  Model slow;
  slow.waves = model.waves;
  const Values waves = fixed_part(slow, stretch.size(), {});
  for (Index t = 0; t < stretch.size(); ++t) left[t] -= waves[t] + model.drift * t;
  model.level = starting_level(left, shape.alpha, shape.seasons.back().period);
  start.spent = stretch.x.cols + 3.0;
  for (const LongSeason& season : shape.seasons) {
    const auto [reach, factor] = season.smoother;
    start.spent += std::min(factor, 1.0) * season.period / (2 * reach + 1);
  }
  return start;
}

}  // namespace fewfit::forecast
