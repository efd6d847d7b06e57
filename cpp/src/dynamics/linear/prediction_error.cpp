#include "dynamics/linear/prediction_error.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <utility>

#include "dynamics/normal_equations.hpp"
#include "kernels/gram.hpp"
#include "support/isa.hpp"

namespace fewfit::dynamics::linear {
namespace {

const kernels::GramKernels& kernel() { return active<kernels::GramKernels>(); }

Index transient_count(const Transfer& model) {
  return (model.noise_at_output ? degree(model.a) : 0) + std::max(degree(model.c), degree(model.d));
}

// Adds what is left of a Gram matrix without its first `count` columns to `total`.
void add_remainder(std::vector<double> gram, Index size, Index count, double* total) {
  eliminate(gram, size, count);
  const Index rest = size - count;
  for (Index j = 0; j < rest; ++j) {
    for (Index i = j; i < rest; ++i) total[j * rest + i] += gram[(count + j) * size + count + i];
  }
}

double sum_of_squares(const double* values, Index length) {
  double sum = 0;
  kernel().f64.add_lower({values, 1, length}, length, &sum, 1);
  return sum;
}

void add_driven(Signal& sum, const Numerator& numerator, const Signal& u, Index first) {
  for (Index k = 0; k < numerator.count(); ++k) {
    const double weight = numerator.weights[k];
    const Index lag = numerator.delay + k;
    for (Index t = first; t < static_cast<Index>(sum.size()); ++t) sum[t] += weight * u[t - lag];
  }
}

Signal filtered(Signal signal, const Polynomial& numerator, const Polynomial& denominator) {
  multiply(signal, numerator);
  divide(signal, denominator);
  return signal;
}

// Each missing output is replaced by its prediction, so the steps cannot be separate filters.
void predict_over_gaps(const Transfer& model, const Segment& segment, Index reach,
                       const Signal& drive, Prediction& p) {
  auto gap = segment.missing.begin();
  for (Index t = reach; t < static_cast<Index>(drive.size()); ++t) {
    double plant = drive[t], noise = 0;
    for (Index k = degree(model.a); k > 0; --k) plant -= model.a[k] * p.fed_back[t - k];
    for (Index k = std::min(degree(model.d), t); k > 0; --k) noise -= model.d[k] * p.noise[t - k];
    for (Index k = std::min(degree(model.c), t); k > 0; --k) noise += model.c[k] * p.errors[t - k];
    const bool is_missing = gap != segment.missing.end() && *gap == t;
    gap += is_missing;
    p.errors[t] = is_missing ? 0 : segment.y[t] - plant - noise;
    p.noise[t] = noise + p.errors[t];
    p.fed_back[t] = model.noise_at_output ? plant : plant + p.noise[t];
  }
}

// Started from the measured outputs before the first prediction, and from no noise.
Prediction from_measured_start(const Transfer& model, const Segment& segment, Index reach) {
  const Index length = segment.y.size();
  Signal drive(length, model.constant);
  for (std::size_t i = 0; i < model.b.size(); ++i) {
    add_driven(drive, model.b[i], segment.u[i], reach);
  }
  Prediction p{segment.y, Signal(length, 0.0), Signal(length, 0.0)};
  if (!segment.missing.empty()) {
    predict_over_gaps(model, segment, reach, drive, p);
    return p;
  }
  for (Index t = reach; t < length; ++t) p.noise[t] = -drive[t];
  add_driven(p.noise, {0, model.a}, segment.y, reach);
  if (model.noise_at_output) {
    divide(p.noise, model.a);
    for (Index t = reach; t < length; ++t) p.fed_back[t] -= p.noise[t];
  }
  p.errors = filtered(p.noise, model.d, model.c);
  return p;
}

}  // namespace

PredictionError::Basis::Basis(const Transfer& model, Free free) {
  counts.push_back(free.poles ? degree(model.a) - model.integrates : 0);
  for (const Numerator& b : model.b) counts.push_back(free.numerators ? b.count() : 0);
  counts.push_back(free.noise ? degree(model.c) : 0);
  counts.push_back(free.noise ? degree(model.d) : 0);
  lattices.resize(counts.size());
  for (const Index count : counts) size += count;
}

Transfer PredictionError::Basis::moved(Transfer model, const std::vector<double>& changes) const {
  model.constant += changes[0];
  const double* next = changes.data() + 1;
  std::size_t group = 0;
  const auto move = [&](Polynomial& p, Index first, double sign, bool is_differenced) {
    Polynomial change = lattices[group].on_lags(next, counts[group]);
    next += counts[group++];
    if (is_differenced && !change.empty()) change = product(change, {1, -1});
    for (std::size_t k = 0; k < change.size(); ++k) p[first + k] += sign * change[k];
  };
  move(model.a, 1, -1, model.integrates);
  for (Numerator& numerator : model.b) move(numerator.weights, 0, 1, false);
  move(model.c, 1, 1, false);
  move(model.d, 1, -1, false);
  return model;
}

Index PredictionError::degrees_of_freedom(const Transfer& model) const {
  Index left = 0;
  for (const Segment& segment : record_.segments) {
    const Index measured = segment.y.size() - record_.reach - segment.missing.size();
    left += std::max<Index>(0, measured - transient_count(model));
  }
  return left;
}

void PredictionError::set_column(Index j, const Segment& segment, const double* by_row) {
  const Index reach = record_.reach, rows = segment.y.size() - reach;
  std::fill(std::copy_n(by_row + reach, rows, column(j)), column(j + 1), 0.0);
  for (const Index row : segment.missing) column(j)[row - reach] = 0;
}

std::vector<double> PredictionError::gram(Index count, Index rows) {
  constexpr Index kBlock = 1024;
  std::vector<double> sums(count * count, 0.0);
  for (Index first = 0; first < rows; first += kBlock) {
    kernel().f64.add_lower({columns_.data() + first, count, stride_},
                           padded(std::min(kBlock, rows - first)), sums.data(), count);
  }
  return sums;
}

// Returns the rows after which they are 0.
Index PredictionError::fill_transients(const Transfer& model, const Segment& segment, Index spare) {
  const Index rows = segment.y.size() - record_.reach, count = transient_count(model);
  stride_ = padded(rows) + 8;
  columns_.resize(std::max<Index>(columns_.size(), (count + spare) * stride_ + 1));
  Signal response = impulse_response(model.error_denominator(), rows);
  const Index length = std::min<Index>(rows, response.size() + count);
  response.resize(length, 0.0);
  transients_.clear();
  Lattice().run(response, count, 0, [&](Index k, const double* values) {
    std::fill(std::copy_n(values, length, column(k)), column(k + 1), 0.0);
    for (const Index row : segment.missing) column(k)[row - record_.reach] = 0;
    transients_.emplace_back(values, values + length);
  });
  return length;
}

// With the best starting state. The column after the transients holds the errors.
Prediction PredictionError::corrected(const Transfer& model, const Segment& segment, Index spare) {
  team_.poll();
  const Index reach = record_.reach, count = transient_count(model);
  Prediction p = from_measured_start(model, segment, reach);
  const Index length = fill_transients(model, segment, spare);
  set_column(count, segment, p.errors.data());
  if (count == 0) return p;
  std::vector<double> sums = gram(count + 1, length);
  const std::vector<double> weights = regress_last(sums, count + 1);
  Signal change(length, 0.0);
  for (Index k = 0; k < count; ++k) {
    for (Index t = 0; t < length; ++t) change[t] -= weights[k] * transients_[k][t];
  }
  for (Index t = 0; t < length; ++t) p.errors[reach + t] += change[t];
  for (const Index row : segment.missing) p.errors[row] = 0;
  set_column(count, segment, p.errors.data());
  if (spare == 1) return p;
  const Index rows = segment.y.size() - reach;
  change.resize(std::min<Index>(rows, length + impulse_response(model.d, rows).size()), 0.0);
  change = filtered(change, model.c, model.d);
  for (std::size_t t = 0; t < change.size(); ++t) {
    p.noise[reach + t] += change[t];
    if (model.noise_at_output) p.fed_back[reach + t] -= change[t];
  }
  return p;
}

Prediction PredictionError::predict(const Transfer& model, const Segment& segment) {
  return corrected(model, segment, 2);
}

double PredictionError::loss(const Transfer& model) {
  const Polynomial poles = model.integrates ? without_integrator(model.a) : model.a;
  const bool is_stable = has_poles_within(model.c, radius()) &&
                         has_poles_within(model.d, radius()) &&
                         (!model.noise_at_output || has_poles_within(poles, radius()));
  if (!is_stable || degrees_of_freedom(model) == 0) return INFINITY;
  double sum = 0;
  for (const Segment& segment : record_.segments) {
    corrected(model, segment, 1);
    sum += sum_of_squares(column(transient_count(model)), stride_ - 8);
  }
  return std::isnan(sum) ? INFINITY : sum / degrees_of_freedom(model);
}

Index PredictionError::fill_columns(const Transfer& model, const Segment& segment, Basis& basis,
                                    Index spare) {
  Prediction p = corrected(model, segment, basis.size + 1 + spare);
  const Polynomial denominator = model.error_denominator();
  Index next = transient_count(model);
  std::size_t group = 0;
  const auto add_lags = [&](Signal signal, const Polynomial& top, const Polynomial& bottom,
                            Index lag) {
    if (const Index count = basis.counts[group]; count > 0) {
      signal.insert(signal.begin(), lag, 0.0);
      basis.lattices[group].run(
          filtered(std::move(signal), top, bottom), count, record_.reach + lag,
          [&](Index /*k*/, const double* values) { set_column(next++, segment, values); });
    }
    ++group;
  };
  set_column(next++, segment, filtered(Signal(segment.y.size(), 1.0), model.d, denominator).data());
  add_lags(std::move(p.fed_back), model.integrates ? product(model.d, {1, -1}) : model.d,
           denominator, 1);
  for (std::size_t i = 0; i < model.b.size(); ++i) {
    add_lags(segment.u[i], model.d, denominator, model.b[i].delay);
  }
  add_lags(p.errors, {1}, model.c, 1);
  add_lags(std::move(p.noise), {1}, model.c, 1);
  set_column(next++, segment, p.errors.data());
  return next;
}

NormalEquations PredictionError::linearise(const Transfer& model, Basis& basis) {
  const Index size = basis.size, width = size + 1;
  std::vector<double> total(width * width, 0.0);
  for (const Segment& segment : record_.segments) {
    const Index count = fill_columns(model, segment, basis, 0);
    add_remainder(gram(count, segment.y.size() - record_.reach), count, count - width,
                  total.data());
  }
  const double rows = std::max<Index>(1, degrees_of_freedom(model));
  NormalEquations equations{total.back() / rows, {}, {}};
  for (Index j = 0; j < size; ++j) {
    for (Index i = 0; i < size; ++i) equations.gram.push_back(total[j * width + i] / rows);
    equations.descent.push_back(total[j * width + size] / rows);
  }
  return equations;
}

double PredictionError::descend(Transfer& model, int steps, double tolerance) {
  const double start = loss(model);
  if (std::isinf(start) || start < kExact * kExact) return start;
  Basis basis(model, {});
  DescentProblem problem;
  problem.linearise = [&](const std::vector<double>& changes) {
    // The first call fits the lattices, and has nothing to move.
    const bool is_start =
        std::all_of(changes.begin(), changes.end(), [](double change) { return change == 0; });
    return linearise(is_start ? model : basis.moved(model, changes), basis);
  };
  problem.loss = [&](const std::vector<double>& changes) {
    return loss(basis.moved(model, changes));
  };
  std::vector<double> changes(basis.size, 0.0);
  const double end = levenberg_marquardt(problem, {steps, tolerance, 1e-5}, changes).loss;
  if (!(end < start)) return start;
  model = basis.moved(model, changes);
  return end;
}

double PredictionError::step(Transfer& model, Free free) {
  Basis basis(model, free);
  const NormalEquations equations = linearise(model, basis);
  std::vector<double> factor = equations.gram, changes = equations.descent;
  eliminate(factor, basis.size, basis.size);
  kernel().cholesky_solve(factor.data(), basis.size, changes.data());
  double expected = equations.loss;
  for (Index j = 0; j < basis.size; ++j) expected -= changes[j] * equations.descent[j];
  if (!std::isfinite(expected)) return INFINITY;
  model = basis.moved(model, changes);
  return expected;
}

std::vector<double> PredictionError::scan(const Transfer& model, Index input, Index first,
                                          Index last, Index most) {
  Basis basis(model, {true, false});
  basis.size -= std::exchange(basis.counts[1 + input], 0);
  // The errors' column comes before the moving ones, as it is made first.
  const Index reach = record_.reach, width = basis.size + 1 + most, delays = last - first + 1;
  std::vector<double> totals(delays * width * width, 0.0);
  Lattice lattice;
  for (const Segment& segment : record_.segments) {
    const Index length = segment.y.size(), rows = length - reach;
    const Index fixed = fill_columns(model, segment, basis, most), size = fixed + most;
    const Signal u = filtered(segment.u[input], model.d, model.error_denominator());
    Signal target(length, 0.0);
    std::copy_n(column(fixed - 1), rows, &target[reach]);
    add_driven(target, model.b[input], u, reach);
    set_column(fixed - 1, segment, target.data());
    const std::vector<double> shared = gram(fixed, rows);
    std::vector<Signal> mixtures;
    lattice.run(u, most, reach, [&](Index /*k*/, const double* values) {
      mixtures.emplace_back(last, 0.0).insert(mixtures.back().end(), values, values + length);
    });
    for (Index delay = first; delay <= last; ++delay) {
      team_.poll();
      for (Index k = 0; k < most; ++k) set_column(fixed + k, segment, &mixtures[k][last - delay]);
      std::vector<double> sums(size * size, 0.0);
      for (Index j = 0; j < fixed; ++j) std::copy_n(&shared[j * fixed], fixed, &sums[j * size]);
      kernel().f64.add_products({column(fixed), most, stride_}, {column(0), size, stride_},
                                padded(rows), &sums[fixed], size);
      add_remainder(sums, size, size - width, &totals[(delay - first) * width * width]);
    }
  }
  std::vector<Index> order(width);
  std::iota(order.begin(), order.end(), 0);
  std::rotate(order.begin() + basis.size, order.begin() + basis.size + 1, order.end());
  std::vector<double> losses(delays * (most + 1), INFINITY);
  const double rows = std::max<Index>(1, degrees_of_freedom(model));
  for (Index delay = first; delay <= last; ++delay) {
    std::vector<double> factor = sub_gram(&totals[(delay - first) * width * width], width, order);
    eliminate(factor, width, width - 1);
    double left = std::max(factor.back(), 0.0);
    for (Index count = most; count >= 0; --count) {
      if (delay + count - 1 <= reach && !std::isnan(left)) {
        losses[(delay - first) * (most + 1) + count] = left / rows;
      }
      if (count > 0) left += std::pow(factor[(basis.size + count) * width - 1], 2);
    }
  }
  return losses;
}

std::vector<Transfer> PredictionError::neighbours(const Transfer& model, double memory) {
  Basis basis(model, {});
  NormalEquations equations = linearise(model, basis);
  eliminate(equations.gram, basis.size, basis.size);
  const double left = std::max<Index>(1, degrees_of_freedom(model) - basis.size);
  std::vector<Transfer> found;
  for (Index j = 0; j < basis.size; ++j) {
    std::vector<double> changes(basis.size, 0.0);
    changes[j] = std::sqrt(std::max(equations.loss, 0.0) * memory / left);
    solve_transposed(equations.gram, basis.size, changes);
    found.push_back(basis.moved(model, changes));
  }
  return found;
}

}  // namespace fewfit::dynamics::linear
