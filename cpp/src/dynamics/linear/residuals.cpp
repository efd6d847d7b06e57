#include "dynamics/linear/residuals.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

namespace fewfit::dynamics::linear {
namespace {

constexpr Index kLongestMemory = 400;
constexpr std::size_t kMostPairedSignals = 8;

double lagged_product(const Signal& signal, Index lag) {
  return std::inner_product(signal.begin() + lag, signal.end(), signal.begin(), 0.0);
}

Signal delayed(const Signal& signal, Index lag) {
  Signal result(signal.size(), signal[0]);
  std::copy(signal.begin(), signal.end() - lag, result.begin() + lag);
  return result;
}

template <class Function>
Signal combined(const Signal& a, const Signal& b, const Function& function) {
  Signal result(a.size());
  std::transform(a.begin(), a.end(), b.begin(), result.begin(), function);
  return result;
}

// Each is known before the output of its row is measured.
std::vector<Signal> nonlinear_terms(const Transfer& model, const Segment& segment,
                                    const Prediction& p) {
  const Signal level = delayed(p.fed_back, 1);
  const Signal rate = combined(level, delayed(level, 1), std::minus<>());
  std::vector<Signal> signals{level, rate}, terms;
  for (std::size_t i = 0; i < model.b.size(); ++i) {
    const Numerator& b = model.b[i];
    if (b.count() > 0) signals.push_back(delayed(segment.u[i], b.delay));
    if (b.count() > 1) signals.push_back(delayed(segment.u[i], b.delay + b.count() - 1));
  }
  for (std::size_t i = 0; i < signals.size(); ++i) {
    terms.push_back(combined(signals[i], signals[i], [](double x, double) { return x * x * x; }));
    for (std::size_t j = 0; j <= i; ++j) {
      if (i < kMostPairedSignals || j == 0 || j == i) {
        terms.push_back(combined(signals[i], signals[j], std::multiplies<>()));
      }
    }
  }
  // Friction, and a curved sensor.
  terms.push_back(combined(rate, rate, [](double x, double) { return std::copysign(1.0, x); }));
  const Signal predicted =
      model.noise_at_output ? p.fed_back : combined(segment.y, p.errors, std::minus<>());
  terms.push_back(combined(predicted, predicted, std::multiplies<>()));
  terms.push_back(combined(terms.back(), predicted, std::multiplies<>()));
  for (const Index back : {1, 2}) multiply(terms[terms.size() - back], model.a);
  return terms;
}

}  // namespace

double smoothing_pole(const Record& record) {
  const Signal& y = record.segments[0].y;
  const Index length = y.size();
  const auto change_over = [&](Index lag) {
    double sum = 0;
    for (Index t = lag; t < length; ++t) sum += std::pow(y[t] - y[t - lag], 2);
    return sum / (length - lag);
  };
  // Changes over one step hold the sensor's noise, which the filter is to remove.
  const double noise = change_over(1);
  Index lag = 1;
  while (lag < length / 16 && change_over(lag) < 0.5 + noise / 2) lag += 1 + lag / 2;
  return std::exp(-3.0 / lag);
}

double error_memory(PredictionError& errors, const Transfer& model) {
  const Signal e = errors.predict(model, errors.record().segments[0]).errors;
  const double variance = lagged_product(e, 0), rows = e.size();
  double memory = 1;
  for (Index lag = 1; lag <= std::min<Index>(kLongestMemory, e.size() / 8) && variance > 0; ++lag) {
    memory += 2 * (std::pow(lagged_product(e, lag) / variance, 2) - 1 / rows);
  }
  return std::max(memory, 1.0);
}

double nonlinearity(PredictionError& errors, const Transfer& model) {
  // With the noise model free too, smooth terms would seem to explain more than they do.
  Transfer same = model, wider = model;
  const double before = errors.step(same, {true, false});
  if (!(before > kExact)) return 0;
  Record record = errors.record();
  for (Segment& segment : record.segments) {
    for (Signal& term : nonlinear_terms(model, segment, errors.predict(model, segment))) {
      segment.u.push_back(std::move(term));
    }
  }
  const double added = record.inputs() - model.b.size();
  wider.b.resize(record.inputs(), {0, {0.0}});
  const double share =
      1 - PredictionError(record, errors.team()).step(wider, {true, false}) / before;
  const double rows = errors.degrees_of_freedom(model);
  // Chance gives χ² with `added` degrees of freedom, and passes this about once in a thousand.
  const bool is_clear = share * rows > added + 4 * std::sqrt(2 * added);
  return is_clear ? std::min(share, 1.0) - added / rows : 0;
}

}  // namespace fewfit::dynamics::linear
