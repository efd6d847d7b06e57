#include "dynamics/linear/search.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <numeric>

#include "dynamics/linear/residuals.hpp"
#include "dynamics/stepper.hpp"
#include "support/check.hpp"

namespace fewfit::dynamics::linear {
namespace {

constexpr struct {
  Index rows = 8000;  // that the structure is chosen on
  Index highest_order = 12;
  Index highest_noise_order = 4;
  Index longest_delay = 400;
  // Lags that stay open to the search once the dead times are roughly known.
  Index spare_lags = 24;
  // Of a coefficient, in the logarithm of the loss. Beyond about 10,000 rows the criterion's own
  // price would buy coefficients that make no visible difference.
  double least_price = 1e-3;
  // Orders in a row that bring nothing before the search ends. A resonance takes two.
  int patience = 2;
  int steiglitz_steps = 5;
  int descent_steps = 12;
} kSearch;

constexpr Index kEveryRow = std::numeric_limits<Index>::max();

struct Fit {
  Transfer model;
  double loss = INFINITY;
  double score = INFINITY;
};

bool keep_better(Fit& best, Fit other) {
  if (!(other.score < best.score)) return false;
  best = std::move(other);
  return true;
}

Transfer without_noise_model(Transfer model) {
  model.c = model.d = {1};
  model.noise_at_output = true;
  return model;
}

class Search {
 public:
  Search(const Problem& problem, const Record& record, Team& team)
      : problem_(problem), record_(record), errors_(record, team) {
    set_memory(1);
  }

  // The longest first lag that two quick fits find.
  Index rough_delay() {
    Index longest = 0;
    Transfer lags = plain_start(6), smooth = lowpass_start(2);
    for (Numerator& b : lags.b) b.weights.resize(std::min<Index>(b.count(), 3));
    place_numerators(lags);
    place_numerators(smooth);
    for (const Transfer& model : {lags, steiglitz(smooth, 2)}) {
      for (const Numerator& b : model.b) longest = std::max(longest, b.delay);
    }
    return longest;
  }

  Found run() {
    Fit best = over_orders();
    Found found;
    found.nonlinearity = nonlinearity(errors_, best.model);
    const Polynomial& a = best.model.a;
    found.is_unstable =
        !has_poles_within(best.model.integrates ? without_integrator(a) : a, errors_.radius());
    if (!problem_.is_closed_loop && !found.is_unstable && found.nonlinearity > 0)
      prefer_simulation(best);
    for (Index input = 0; input < record_.inputs(); ++input) {
      found.delay_errors.push_back(delay_error(best, input));
    }
    found.model = best.model;
    return found;
  }

  // The steps for which the errors of the model that `run` found last.
  double memory() const { return memory_; }

 private:
  void set_memory(double steps) {
    memory_ = steps;
    const double rows = std::max(8.0, record_.count / steps);
    price_ = std::max(std::log(rows) / rows, kSearch.least_price);
  }

  std::optional<LagRange> given_lags(Index input) const {
    return problem_.options.input_lags.empty() ? std::nullopt : problem_.options.input_lags[input];
  }
  Index first_lag() const { return problem_.is_closed_loop; }

  // Whether a pole is so near 1 that the record might not tell them apart.
  bool is_slow(const Transfer& model) const {
    const auto at_one = [](const Polynomial& p) {
      return std::accumulate(p.begin(), p.end(), 0.0);
    };
    return degree(model.a) > 0 && std::abs(at_one(model.a)) * record_.count <
                                      12 * std::abs(at_one(without_integrator(model.a)));
  }

  // The Bayesian information criterion for each row. An input's delay counts as a coefficient, and
  // a pole as a little more than one, so that none stands in for a zero. A slow one, which can
  // follow any drift, counts as several.
  double score(const Transfer& model, double loss) const {
    const Index fitted = model.plant_parameters() + degree(model.c) + degree(model.d);
    const double rows = errors_.degrees_of_freedom(model);
    if (rows < 2 * fitted && fitted > 1) return INFINITY;
    const Index delays = std::count_if(model.b.begin(), model.b.end(),
                                       [](const Numerator& b) { return b.count() > 0; });
    return std::log(loss * rows / (rows - fitted) + kExact) +
           price_ * (fitted + delays + 0.5 * degree(model.a) + 3 * is_slow(model));
  }

  Fit judged(Transfer model) {
    const double loss = errors_.loss(model), value = score(model, loss);
    return {std::move(model), loss, value};
  }

  Fit descended(Transfer model) {
    const double loss = errors_.descend(model, kSearch.descent_steps, price_ / 10);
    const double value = score(model, loss);
    return {std::move(model), loss, value};
  }

  // An equation error, which is linear in the coefficients, filtered by 1/c.
  Transfer plain_start(Index order) const {
    Transfer model;
    model.noise_at_output = false;
    model.a.resize(order + 1, 0.0);
    const Index count = std::clamp<Index>(order, 1, record_.reach);
    for (Index input = 0; input < record_.inputs(); ++input) {
      const LagRange lags = given_lags(input).value_or(LagRange{1, count});
      model.b.push_back({lags.first, Polynomial(lags.count, 0.0)});
    }
    return model;
  }

  // With every pole of the filter where it keeps the band in which the output moves.
  Transfer lowpass_start(Index order) const {
    Transfer model = plain_start(order);
    for (Index k = 0; k < order; ++k) model.c = product(model.c, {1, -smoothing_});
    model.a = model.c;
    return model;
  }

  // One pole more than `lower`, and its noise model.
  Transfer grown_start(const Transfer& lower) {
    Transfer model = plain_start(degree(lower.a) + 1);
    model.a = product(with_poles_within(lower.a, 1), {1, -smoothing_ * smoothing_});
    model.c = product(model.a, lower.noise_at_output ? lower.c : Polynomial{1});
    model.d = lower.d;
    for (Index input = 0; input < record_.inputs(); ++input) {
      Numerator& b = model.b[input];
      if (!given_lags(input))
        b.delay = std::min(lower.b[input].delay, record_.reach - b.count() + 1);
    }
    if (degree(lower.a) < 2) place_numerators(model);
    return model;
  }

  // Moves each numerator, as long as it is, to where it fits best.
  void place_numerators(Transfer& model) {
    for (Index input = 0; input < record_.inputs(); ++input) {
      if (given_lags(input)) continue;
      Numerator& numerator = model.b[input];
      const Index count = numerator.count(), last = record_.reach - count + 1;
      const std::vector<double> losses = errors_.scan(model, input, first_lag(), last, count);
      // An input that does nothing stays at lag 1.
      double least = losses[0] * std::exp(-price_ * (count + 1));
      numerator = {1, Polynomial(count, 0.0)};
      for (Index delay = first_lag(); delay <= last; ++delay) {
        const double loss = losses[(delay - first_lag() + 1) * (count + 1) - 1];
        if (loss < least) {
          least = loss;
          numerator.delay = delay;
        }
      }
      if (input + 1 < record_.inputs()) errors_.step(model, {true, false});
    }
  }

  // Filters the equation error by the last denominator, over and over, which makes it the output
  // error. `whitening` is the numerator of the noise model, if the start has one.
  Transfer steiglitz(Transfer model, int steps, const Polynomial& whitening = {1}) {
    for (int round = 0; round < steps; ++round) {
      if (round == steps / 2) place_numerators(model);
      errors_.step(model, {true, false});
      model.c = product(with_poles_within(model.a, 1), whitening);
    }
    model.a = with_poles_within(model.a, 1);
    model.c = whitening;
    model.noise_at_output = true;
    errors_.step(model, {false, false});
    return model;
  }

  // From an autoregression of the noise, if that finds any colour.
  Fit with_noise_model(const Fit& white) {
    Transfer model = white.model;
    model.d.resize(3, 0.0);
    if (!(errors_.step(model, {false, true, false}) < white.loss * (1 - price_))) return {};
    model.d = with_poles_within(model.d, 1);
    model.c.resize(3, 0.0);
    return descended(model);
  }

  Fit over_orders() {
    const std::optional<Index> given = problem_.options.order;
    // The best with the noise at the output, and with it in the equation.
    Fit best[2], last_white, last;
    int misses = 0;
    for (Index order = 0; order <= given.value_or(std::min(kSearch.highest_order, record_.reach));
         ++order) {
      Transfer arx = plain_start(order);
      place_numerators(arx);
      errors_.step(arx, {});
      Fit white = descended(steiglitz(arx, order > 0 ? kSearch.steiglitz_steps : 0));
      if (order > 0) {
        keep_better(white,
                    descended(steiglitz(grown_start(last_white.model), kSearch.steiglitz_steps)));
      }
      Fit fits[2] = {white, judged(arx)};
      if (order == 0 && std::isinf(white.score)) {
        for (Numerator& numerator : arx.b) numerator.weights.clear();
        fits[0] = white = descended(without_noise_model(arx));
      }
      const bool is_coloured = keep_better(fits[0], with_noise_model(white));
      if (is_coloured && order > 0) {
        if (last.model.noise_at_output && degree(last.model.d) > 0) {
          keep_better(fits[0], descended(steiglitz(grown_start(last.model), kSearch.steiglitz_steps,
                                                   last.model.c)));
        }
        arx.c.resize(order + 1, 0.0);
        keep_better(fits[1], descended(arx));
      }
      Fit& leader = fits[fits[1].score < fits[0].score];
      improve_numerators(leader);
      last = leader;
      last_white = is_coloured || &leader != fits ? white : leader;
      output_errors_.push_back(last_white);
      if (given && order < *given) continue;
      misses = leader.score < std::min(best[0].score, best[1].score) ? 0 : misses + 1;
      for (const int kind : {0, 1}) keep_better(best[kind], fits[kind]);
      if (!given && (misses >= kSearch.patience + (order < 4) || leader.loss < kExact)) break;
    }
    const double leading = std::min(best[0].score, best[1].score);
    require(std::isfinite(leading), "The record's ", record_.count,
            " outputs are too few for these lags.");
    for (Fit& fit : best) {
      if (fit.score < leading + 0.1) polish(fit);
    }
    return best[best[1].score < best[0].score];
  }

  // The poles and the noise model stay, and the numerators are fitted afresh.
  Fit with_numerator(Transfer model, Index input, Index delay, Index count) {
    if (delay < first_lag() || count < 0 || delay + count - 1 > record_.reach) return {};
    model.b[input] = {delay, Polynomial(count, 0.0)};
    errors_.step(model, {false, false});
    return descended(model);
  }

  // Tries each length of numerator at the delay where a scan expects it to do best.
  void improve_numerators(Fit& fit) {
    if (std::isinf(fit.score)) return;
    for (Index input = 0; input < record_.inputs(); ++input) {
      for (int round = 0; round < 4 && !given_lags(input); ++round) {
        const Numerator now = fit.model.b[input];
        const Index most =
            std::min(std::max(degree(fit.model.a), now.count()) + 1, record_.reach + 1);
        const std::vector<double> losses =
            errors_.scan(fit.model, input, first_lag(), record_.reach, most);
        std::vector<std::pair<double, LagRange>> proposals;
        for (Index count = 0; count <= most; ++count) {
          Index place = 0;
          for (Index i = 0; count > 0 && i <= record_.reach - first_lag(); ++i) {
            if (losses[i * (most + 1) + count] < losses[place * (most + 1) + count]) place = i;
          }
          Transfer model = fit.model;
          model.b[input].weights.resize(count);
          // The scan's sums cannot tell a smaller loss from 0.
          const double loss = losses[place * (most + 1) + count];
          const double expected = score(model, loss < 1e-10 ? std::min(loss, fit.loss) : loss);
          const bool is_new =
              count != now.count() || (count > 0 && place + first_lag() != now.delay);
          if (is_new && expected < fit.score)
            proposals.push_back({expected, {place + first_lag(), count}});
        }
        std::stable_sort(proposals.begin(), proposals.end(),
                         [](const auto& a, const auto& b) { return a.first < b.first; });
        proposals.resize(std::min<Index>(proposals.size(), 3));
        const bool has_improved =
            std::any_of(proposals.begin(), proposals.end(), [&](const auto& proposal) {
              return keep_better(fit, with_numerator(fit.model, input, proposal.second.first,
                                                     proposal.second.count));
            });
        if (!has_improved) break;
      }
    }
  }

  // Small changes of structure, for as long as one pays.
  void polish(Fit& fit) {
    for (int round = 0; round < 6; ++round) {
      const double before = fit.score;
      improve_noise_model(fit);
      improve_numerators(fit);
      for (Index input = 0; input < record_.inputs(); ++input) {
        for (const auto& [later, longer] : {std::pair{1, -1}, {0, -1}, {-1, 0}, {1, 0}}) {
          const Numerator now = fit.model.b[input];
          if (given_lags(input) || now.count() == 0) break;
          keep_better(fit,
                      with_numerator(fit.model, input, now.delay + later, now.count() + longer));
        }
      }
      try_integrator(fit);
      if (!(fit.score < before - price_ / 4)) break;
    }
  }

  void improve_noise_model(Fit& fit) {
    for (const auto& [more_c, more_d] :
         {std::pair{-1, -1}, {-1, 0}, {0, -1}, {0, 1}, {1, 0}, {1, 1}}) {
      Transfer model = fit.model;
      const Index c = degree(model.c) + more_c, d = degree(model.d) + more_d;
      const Index most_c =
          kSearch.highest_noise_order + (model.noise_at_output ? 0 : degree(model.a));
      if (std::min(c, d) < 0 || c > most_c || d > kSearch.highest_noise_order) continue;
      if (more_c > 0 && more_d > 0) {
        // A slow pole that a zero nearly cancels, as a drifting load gives.
        model.c = product(model.c, {1, -0.94});
        model.d = product(model.d, {1, -0.95});
      } else {
        model.c.resize(c + 1, 0.0);
        model.d.resize(d + 1, 0.0);
      }
      if (more_c < 0) model.c = with_poles_within(model.c, 1);
      if (more_d < 0) model.d = with_poles_within(model.d, 1);
      keep_better(fit, descended(model));
    }
  }

  // If the record could not show that the slowest pole differs from 1, it is 1.
  void try_integrator(Fit& fit) {
    Transfer model = fit.model;
    if (model.integrates || !is_slow(model)) return;
    model.a = product(without_integrator(model.a), {1, -1});
    model.integrates = true;
    keep_better(fit, descended(model));
  }

  // A noise model weighs the errors for predicting one step. Where no linear model is right, that
  // can spoil the free run, so output error replaces it if it runs better by more than chance.
  void prefer_simulation(Fit& best) {
    const bool is_white =
        best.model.noise_at_output && degree(best.model.c) + degree(best.model.d) == 0;
    if (is_white) return;
    Transfer plain = without_noise_model(best.model);
    errors_.step(plain, {false, false, false});
    const double own = errors_.loss(plain);
    Fit rival = descended(plain);
    if (std::isinf(rival.score) || std::isinf(own)) return;
    set_memory(error_memory(errors_, plain));
    rival.score = score(rival.model, rival.loss);
    for (const Fit& fit : output_errors_) {
      const Index order = degree(fit.model.a);
      if (order == problem_.options.order.value_or(order))
        keep_better(rival, {fit.model, fit.loss, score(fit.model, fit.loss)});
    }
    const double chance = rival.model.plant_parameters() * memory_ / record_.count;
    // A slow pole can fit a run through its starting state alone, which a new record does not
    // share.
    if (own <= rival.loss * (1 + chance) || is_slow(rival.model)) return set_memory(1);
    improve_numerators(rival);
    best = std::move(rival);
  }

  // The spread of the delays by their likelihoods, and what rounding to whole steps adds.
  double delay_error(const Fit& fit, Index input) {
    const Numerator& now = fit.model.b[input];
    if (now.count() == 0 || given_lags(input)) return NAN;
    const Index count = now.count();
    const std::vector<double> losses =
        errors_.scan(fit.model, input, first_lag(), record_.reach, count);
    double total = 1, squares = 0;
    for (Index delay = first_lag(); delay <= record_.reach; ++delay) {
      if (delay == now.delay) continue;
      const double ratio =
          losses[(delay - first_lag() + 1) * (count + 1) - 1] / (fit.loss + kExact);
      const double weight = std::pow(std::max(ratio, 1.0), -0.5 * record_.count / memory_);
      total += weight;
      squares += weight * std::pow(delay - now.delay, 2);
    }
    return std::sqrt(squares / total + 1.0 / 12);
  }

  const Problem& problem_;
  const Record& record_;
  PredictionError errors_;
  double smoothing_ = smoothing_pole(record_);
  double memory_ = 1, price_ = 0;
  // The best of each order with no noise model.
  std::vector<Fit> output_errors_;
};

// The length of the stretch that the median row lies in.
Index typical_length(const Problem& problem) {
  std::vector<Index> lengths;
  for (const auto [first, last] : stretches(problem.signals, problem.outputs))
    lengths.push_back(last - first);
  std::sort(lengths.begin(), lengths.end());
  Index left = std::accumulate(lengths.begin(), lengths.end(), Index{0}) / 2;
  for (const Index length : lengths) {
    left -= length;
    if (left < 0) return length;
  }
  return 0;
}

Record checked_record(const Problem& problem, Index reach, Index most_rows) {
  Record record = problem.record(reach, most_rows);
  require(record.count >= 4, "With lags up to ", reach, ", the record leaves only ", record.count,
          " outputs to predict.");
  return record;
}

Transfer refitted_on(Transfer model, PredictionError& errors) {
  errors.descend(model, 30, 1e-7);
  // A slow noise model leaves the level loose, so the free run's mean error sets it.
  if (degree(model.d) > 0 && !model.integrates && has_poles_within(model.a, 1)) {
    Transfer plain = without_noise_model(model);
    errors.step(plain, {false, false, false});
    model.constant = plain.constant;
  }
  return model;
}

}  // namespace

Transfer refitted(Transfer model, const Problem& problem, Team& team) {
  const Record record = problem.record(model.longest_lag(), kEveryRow);
  if (record.count == 0) return model;
  PredictionError errors(record, team);
  return refitted_on(std::move(model), errors);
}

Found search(const Problem& problem, Team& team) {
  const IdentifyOptions& options = problem.options;
  Index needed = std::max<Index>(1, options.order.value_or(0));
  bool is_any_open = options.input_lags.empty();
  for (const std::optional<LagRange>& lags : options.input_lags) {
    if (lags) needed = std::max(needed, lags->first + lags->count - 1);
    is_any_open |= !lags;
  }
  Index reach = std::min(typical_length(problem) / 8,
                         is_any_open ? kSearch.longest_delay : kSearch.highest_order);
  if (reach > 2 * kSearch.spare_lags) {
    const Record wide = checked_record(problem, std::max(reach, needed), kSearch.rows);
    reach = std::min(reach, Search(problem, wide, team).rough_delay() * 5 / 4 + kSearch.spare_lags);
  }
  const Record part = checked_record(problem, std::max(reach, needed), kSearch.rows);
  Search search(problem, part, team);
  Found found = search.run();

  const Record whole = checked_record(problem, found.model.longest_lag(), kEveryRow);
  PredictionError errors(whole, team);
  found.model = refitted_on(found.model, errors);
  found.neighbours = errors.neighbours(found.model, search.memory());
  return found;
}

}  // namespace fewfit::dynamics::linear
