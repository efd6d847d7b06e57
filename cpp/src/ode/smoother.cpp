#include "ode/smoother.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <utility>

#include "kernels/gram.hpp"
#include "support/aligned.hpp"
#include "support/isa.hpp"

namespace fewfit::ode {
namespace {

using Vector = std::array<double, kMostStates>;
using Matrix = std::array<double, kMostStates * kMostStates>;

// Not a power of two, at which the columns would share their places in the cache.
constexpr Index kRowsInGram = 9 * kMaxLanes;

// A variance that decays for a whole run would become subnormal, and slow.
double flushed(double value) { return std::abs(value) < 1e-250 ? 0 : value; }

// symmetric ← a · symmetric · aᵀ, where a(i, k) = a[i · row + k · column].
template <class Size>
void sandwich(Size d, const double* a, Index row, Index column, Matrix& symmetric) {
  Matrix half;  // NOLINT(*-member-init)
  for (Index i = 0; i < d; ++i) {
    for (Index j = 0; j < d; ++j) {
      double sum = 0;
      for (Index k = 0; k < d; ++k) sum += a[i * row + k * column] * symmetric[k * d + j];
      half[i * d + j] = sum;
    }
  }
  for (Index i = 0; i < d; ++i) {
    for (Index j = 0; j <= i; ++j) {
      double sum = 0;
      for (Index k = 0; k < d; ++k) sum += half[i * d + k] * a[j * row + k * column];
      symmetric[i * d + j] = symmetric[j * d + i] = flushed(sum);
    }
  }
}

template <class Size>
double dot(Size d, const double* a, const double* b, Index stride = 1) {
  double sum = 0;
  for (Index k = 0; k < d; ++k) sum += a[k * stride] * b[k];
  return sum;
}

// Sums the outer products of rows that come one at a time.
class RowGram {
 public:
  explicit RowGram(Index width)
      : width_(width), columns_(width * kRowsInGram, 0.0), gram_(width * width, 0.0) {}

  void add(const double* row, double scale) {
    for (Index c = 0; c < width_; ++c) columns_[c * kRowsInGram + rows_] = scale * row[c];
    if (++rows_ == kRowsInGram) flush();
  }

  // The last column is minus the residual.
  NormalEquations equations() {
    flush();
    const Index size = width_ - 1;
    NormalEquations result{gram_.back(), std::vector<double>(size),
                           std::vector<double>(size * size)};
    for (Index j = 0; j < size; ++j) {
      std::copy_n(&gram_[j * width_], size, &result.gram[j * size]);
      result.descent[j] = -gram_[j * width_ + size];
    }
    return result;
  }

 private:
  void flush() {
    for (Index c = 0; c < width_; ++c) {
      std::fill_n(columns_.data() + c * kRowsInGram + rows_, padded(rows_) - rows_, 0.0);
    }
    active<kernels::GramKernels>().f64.add_lower({columns_.data(), width_, kRowsInGram},
                                                 padded(rows_), gram_.data(), width_);
    rows_ = 0;
  }

  Index width_;
  Index rows_ = 0;
  AlignedVector<double> columns_;
  std::vector<double> gram_;
};

}  // namespace

Smoother::Smoother(const Record& record, const formula::Evaluator& rates,
                   const std::vector<double>& parameters, std::vector<double> path, Team& team)
    : record_(&record),
      team_(&team),
      path_(std::move(path)),
      steps_(record, rates, parameters, path_, team),
      covariances_(steps_.by_state.size()),
      gains_(path_.size() * record.measured),
      precisions_(record.values.size()) {}

void Smoother::set_noise(const Noise& noise) {
  const Record& record = *record_;
  const Index m = record.measured;
  log_determinant_ = 0;
  with_size(steps_.states, [&](auto d) {
    Matrix p;  // NOLINT(*-member-init)
    double product = 1;
    for (Index node = 0; node < record.nodes(); ++node) {
      if (node % kNodesInBlock == 0) team_->poll();
      if (record.starts_run(node) || record.lost[node - 1]) {
        std::fill_n(p.begin(), d * d, 0.0);
        for (Index i = 0; i < d; ++i) p[i * d + i] = noise.start[i];
      }
      std::copy_n(p.begin(), d * d, &covariances_[node * d * d]);
      for (Index j = 0; j < m; ++j) {
        const Index at = node * m + j;
        precisions_[at] = 0;
        if (std::isnan(record.values[at])) continue;
        const double variance = noise.measurement[record.run[node] * m + j] * record.variances[at];
        const double total = std::max(p[j * d + j], 0.0) + variance;
        precisions_[at] = 1 / total;
        product *= total;
        if (!(product > 1e-100 && product < 1e100))
          log_determinant_ += std::log(std::exchange(product, 1));
        double* gain = &gains_[at * d];
        for (Index i = 0; i < d; ++i) gain[i] = p[j * d + i] * precisions_[at];
        for (Index i = 0; i < d; ++i) {
          for (Index k = 0; k < d; ++k) p[i * d + k] -= gain[i] * gain[k] * total;
        }
        // The same, without the cancellation.
        for (Index i = 0; i < d; ++i) p[i * d + j] = p[j * d + i] = gain[i] * variance;
      }
      sandwich(d, &steps_.by_state[node * d * d], d, 1, p);
      const double step = record.followed(node);
      for (Index i = 0; i < d; ++i) p[i * d + i] += step * noise.disturbance[i];
    }
    log_determinant_ += std::log(product);
  });
}

NormalEquations Smoother::equations(Index count, const Regressors& more) const {
  const Record& record = *record_;
  const Index m = record.measured;
  const Index own = steps_.parameters;
  const Index width = own + count + 1;
  RowGram gram(width);
  with_size(steps_.states, [&](auto d) {
    // What each regressor, and last the defects and measurements, predict of the state's change.
    std::vector<double> means(d * width), pushes(kNodesInPass * d * width), errors(width);
    for (Index node = 0; node < record.nodes(); ++node) {
      if (node % kNodesInPass == 0) {
        team_->poll();
        if (more) more(node, std::min(kNodesInPass, record.nodes() - node), width, &pushes[own]);
      }
      if (record.starts_run(node)) std::fill(means.begin(), means.end(), 0.0);
      for (Index j = 0; j < m; ++j) {
        const Index at = node * m + j;
        if (precisions_[at] == 0) continue;
        std::copy_n(&means[j * width], width, errors.begin());
        errors.back() -= record.values[at] - path_[node * d + j];
        gram.add(errors.data(), std::sqrt(precisions_[at]));
        for (Index i = 0; i < d; ++i) {
          const double gain = gains_[at * d + i];
          for (Index c = 0; c < width; ++c) means[i * width + c] -= gain * errors[c];
        }
      }
      double* next = &pushes[node % kNodesInPass * d * width];
      for (Index i = 0; i < d; ++i) {
        double* row = next + i * width;
        std::copy_n(steps_.by_parameter.data() + (node * d + i) * own, own, row);
        row[width - 1] = steps_.defects[node * d + i];
        for (Index k = 0; k < d; ++k) {
          const double slope = steps_.by_state[(node * d + i) * d + k];
          for (Index c = 0; c < width; ++c) row[c] += slope * means[k * width + c];
        }
      }
      std::copy_n(next, d * width, means.begin());
    }
  });
  NormalEquations result = gram.equations();
  if (!steps_.finite || !std::isfinite(result.loss + log_determinant_)) result.loss = INFINITY;
  return result;
}

Smoothed Smoother::smooth(const std::vector<double>& change) const {
  const Record& record = *record_;
  const Index m = record.measured;
  const Index own = steps_.parameters;
  Smoothed out{path_, std::vector<Balance>(record.runs * m), std::vector<Balance>(steps_.states),
               std::vector<double>(record.values.size(), 0.0)};
  std::vector<double>& innovations = out.surprises;
  with_size(steps_.states, [&](auto d) {
    Vector mean{}, moved{};
    for (Index node = 0; node < record.nodes(); ++node) {
      if (record.starts_run(node)) std::fill_n(mean.begin(), d + 0, 0.0);
      for (Index i = 0; i < d; ++i) out.path[node * d + i] += mean[i];
      for (Index j = 0; j < m; ++j) {
        const Index at = node * m + j;
        if (precisions_[at] == 0) continue;
        innovations[at] = record.values[at] - path_[node * d + j] - mean[j];
        for (Index i = 0; i < d; ++i) mean[i] += gains_[at * d + i] * innovations[at];
      }
      for (Index i = 0; i < d; ++i) {
        const Index at = node * d + i;
        moved[i] = steps_.defects[at] + dot(d, &steps_.by_state[at * d], mean.data()) +
                   dot(own, steps_.by_parameter.data() + at * own, change.data());
      }
      std::copy_n(moved.begin(), d + 0, mean.begin());
    }

    // The pull of all later measurements on the state, and its variance.
    Vector pull{};
    Matrix variance;  // NOLINT(*-member-init)
    std::fill_n(variance.begin(), d * d, 0.0);
    for (Index node = record.nodes() - 1; node >= 0; --node) {
      if (node % kNodesInBlock == 0) team_->poll();
      const double step = record.followed(node);
      const double* by_state = &steps_.by_state[node * d * d];
      for (Index i = 0; i < d; ++i) {
        out.disturbance[i].found += step * pull[i] * pull[i];
        out.disturbance[i].expected += step * variance[i * d + i];
        moved[i] = dot(d, by_state + i, pull.data(), d);
      }
      std::copy_n(moved.begin(), d + 0, pull.begin());
      sandwich(d, by_state, 1, d, variance);
      for (Index j = m - 1; j >= 0; --j) {
        const Index at = node * m + j;
        if (precisions_[at] == 0) continue;
        const double* gain = &gains_[at * d];
        for (Index i = 0; i < d; ++i) moved[i] = dot(d, &variance[i * d], gain);
        const double error = innovations[at] * precisions_[at] - dot(d, gain, pull.data());
        const double expected = precisions_[at] + std::max(0.0, dot(d, gain, moved.data()));
        Balance& balance = out.measurement[record.run[node] * m + j];
        balance.found += record.variances[at] * error * error;
        balance.expected += record.variances[at] * expected;
        out.surprises[at] = error / std::sqrt(expected);
        pull[j] += error;
        for (Index i = 0; i < d; ++i) {
          variance[i * d + j] -= moved[i];
          variance[j * d + i] -= moved[i];
        }
        variance[j * d + j] += expected;
      }
      for (Index i = 0; i < d; ++i) {
        out.path[node * d + i] += dot(d, &covariances_[(node * d + i) * d], pull.data());
      }
    }
  });
  return out;
}

}  // namespace fewfit::ode
