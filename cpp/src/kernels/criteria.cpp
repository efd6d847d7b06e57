#include "kernels/criteria.hpp"

#include "kernels/vector_math.hpp"

namespace fewfit::kernels {
namespace {

using namespace gmdh;

#define FEWFIT_SMALL_LOOP _Pragma("GCC unroll 6")

// Fixed is the number of terms where the compiler should know it, and 0 otherwise.
template <int Fixed>
class Scorer {
 public:
  Scorer(Index size, const Scoring& scoring, Doubles* scratch)
      : size_(size), scoring_(scoring), scratch_(scratch) {
    for (int m = 0; m < kMeasures; ++m) {
      wanted_[m] = scoring.first.weights[m] != 0 || scoring.second.weights[m] != 0;
    }
    for (int m = kSymmetricRegularity; m <= kSymmetricNoiseImmunity; ++m) compares_ |= wanted_[m];
  }

  void run(const SumSource* sums, Index first, double* out, Index out_stride) {
    Doubles* a = system(0);
    Doubles* b = system(1);
    Doubles* on_a = solution(0);
    Doubles measures[kMeasures] = {};
    Doubles tested = {};
    for (Index split = 0; split < scoring_.splits; ++split) {
      const Role* roles = scoring_.roles + split * scoring_.parts;
      gather(sums, first, roles, kTrain, a);
      const Doubles unexplained = solve(a, on_a);
      if (wanted_[kPress]) measures[kPress] += unexplained / a[0] / double(scoring_.splits);
      if (!wanted_[kRegularity] && !compares_) continue;
      gather(sums, first, roles, kTest, b);
      // Pooled, so that each row counts once whatever the size of its fold.
      measures[kRegularity] += error(b, on_a);
      tested += b[0];
      if (compares_) compare(measures);
    }
    if (wanted_[kRegularity]) measures[kRegularity] /= tested;
    if (scoring_.splits > 1) {
      gather(sums, first, nullptr, kTrain, a);
      measures[kPress] = solve(a, on_a) / a[0];
    }
    Doubles scores[2] = {};
    for (int m = 0; m < kCost; ++m) {
      if (!wanted_[m]) continue;
      scores[0] += scoring_.first.weights[m] * measures[m];
      scores[1] += scoring_.second.weights[m] * measures[m];
    }
    store(out + first, scores[0]);
    store(out + out_stride + first, scores[1]);
    for (Index i = 0; i < size(); ++i) store(out + (2 + i) * out_stride + first, on_a[i]);
  }

 private:
  Index size() const { return Fixed != 0 ? Fixed : size_; }
  static Index at(Index row, Index col) { return row * (row + 1) / 2 + col; }
  Index length() const { return at(size(), size()) + 1; }
  Doubles* system(int i) const { return scratch_ + i * length(); }
  Doubles* solution(int i) const { return system(4) + i * size(); }

  // Adds the parts that have the role, or all parts if there are no roles.
  void gather(const SumSource* sums, Index first, const Role* roles, Role role, Doubles* to) const {
    bool started = false;
    for (Index part = 0; part < scoring_.parts; ++part) {
      if (roles != nullptr && roles[part] != role) continue;
      for (Index e = 0; e < length(); ++e) {
        const double* from = sums[e].data + part * sums[e].part_stride;
        const Doubles value = sums[e].shared ? broadcast(*from) : load(from + first);
        to[e] = started ? to[e] + value : value;
      }
      started = true;
    }
  }

  // By L·D·Lᵀ, with the target as a last row. Returns the sum of squares left.
  Doubles solve(const Doubles* __restrict sums, Doubles* __restrict x) const {
    const Index n = size();
    Doubles* __restrict factor = system(3);
    Doubles* __restrict scaled = solution(3);
    Doubles* __restrict pivots = solution(4);
    Doubles left = sums[at(n, n)];
    FEWFIT_SMALL_LOOP for (Index j = 0; j < n; ++j) {
      Doubles pivot = sums[at(j, j)];
      FEWFIT_SMALL_LOOP for (Index k = 0; k < j; ++k) {
        scaled[k] = factor[at(j, k)] * pivots[k];
        pivot -= factor[at(j, k)] * scaled[k];
      }
      pivots[j] = pivot;
      const Doubles inverse = pivot > scoring_.tolerance * sums[at(j, j)] ? 1 / pivot : Doubles{};
      FEWFIT_SMALL_LOOP for (Index i = j + 1; i <= n; ++i) {
        Doubles value = sums[at(i, j)];
        FEWFIT_SMALL_LOOP for (Index k = 0; k < j; ++k) value -= factor[at(i, k)] * scaled[k];
        factor[at(i, j)] = value * inverse;
      }
      left -= factor[at(n, j)] * factor[at(n, j)] * pivot;
    }
    FEWFIT_SMALL_LOOP for (Index j = n - 1; j >= 0; --j) {
      Doubles value = factor[at(n, j)];
      FEWFIT_SMALL_LOOP for (Index i = j + 1; i < n; ++i) value -= factor[at(i, j)] * x[i];
      x[j] = value;
    }
    return left;
  }

  // uᵀ·G·v.
  Doubles product(const Doubles* sums, const Doubles* u, const Doubles* v) const {
    Doubles result = {};
    for (Index i = 0; i < size(); ++i) {
      result += sums[at(i, i)] * u[i] * v[i];
      for (Index j = 0; j < i; ++j) result += sums[at(i, j)] * (u[i] * v[j] + u[j] * v[i]);
    }
    return result;
  }

  Doubles error(const Doubles* sums, const Doubles* x) const {
    const Index n = size();
    Doubles result = sums[at(n, n)];
    FEWFIT_SMALL_LOOP for (Index i = 0; i < n; ++i) {
      Doubles half = 0.5 * sums[at(i, i)] * x[i] - sums[at(n, i)];
      FEWFIT_SMALL_LOOP for (Index j = 0; j < i; ++j) half += sums[at(i, j)] * x[j];
      result += 2 * half * x[i];
    }
    return result;
  }

  // The measures that also fit on the test part B, or on the whole W.
  void compare(Doubles* measures) const {
    const Doubles* a = system(0);
    const Doubles* b = system(1);
    Doubles* w = system(2);
    for (Index e = 0; e < length(); ++e) w[e] = a[e] + b[e];
    const Doubles* on_a = solution(0);
    Doubles* on_b = solution(1);
    Doubles* on_w = solution(2);
    solve(b, on_b);
    solve(w, on_w);
    const auto add = [&](Measure m, Doubles value) {
      measures[m] += value / double(scoring_.splits);
    };
    add(kSymmetricRegularity, (error(b, on_a) + error(a, on_b)) / w[0]);
    add(kStability, error(w, on_a) / w[0]);
    add(kSymmetricStability, (error(w, on_a) + error(w, on_b)) / (2 * w[0]));

    Doubles* u = solution(3);
    Doubles* v = solution(4);
    for (Index i = 0; i < size(); ++i) {
      u[i] = on_a[i] - on_b[i];
      add(kUnbiasedCoefficients, u[i] * u[i]);
    }
    add(kUnbiasedOutputs, product(b, u, u) / b[0]);
    add(kSymmetricUnbiasedOutputs, product(w, u, u) / w[0]);
    for (Index i = 0; i < size(); ++i) {
      u[i] = on_w[i] - on_a[i];
      v[i] = on_b[i] - on_w[i];
    }
    add(kNoiseImmunity, product(b, u, v) / b[0]);
    add(kSymmetricNoiseImmunity, product(w, u, v) / w[0]);
  }

  Index size_;
  const Scoring& scoring_;
  Doubles* scratch_;
  bool wanted_[kMeasures] = {};
  bool compares_ = false;
};

template <int Fixed>
void score_all(const SumSource* sums, Index size, Index count, const Scoring& scoring,
               double* scratch, double* out, Index out_stride) {
  Scorer<Fixed> scorer(size, scoring, reinterpret_cast<Doubles*>(scratch));
  for (Index first = 0; first < count; first += kLanes<double>) {
    scorer.run(sums, first, out, out_stride);
  }
}

void score(const SumSource* sums, Index size, Index count, const Scoring& scoring, double* scratch,
           double* out, Index out_stride) {
  const auto run = size == kTerms ? score_all<kTerms> : score_all<0>;
  run(sums, size, count, scoring, scratch, out, out_stride);
}

}  // namespace

const CriteriaKernels CriteriaKernels::FEWFIT_ISA = {kernels::score};

}  // namespace fewfit::kernels
