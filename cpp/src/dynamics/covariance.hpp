// The covariance of a Kalman filter's variables, which come and go as lags do.
#pragma once

#include <algorithm>
#include <vector>

#include "fewfit/common.hpp"

namespace fewfit::dynamics {

// U·D·Uᵀ with U unit upper triangular (Bierman 1977). Unlike the matrix itself, these factors stay
// accurate when the lags of a smooth output are nearly one variable.
class Covariance {
 public:
  explicit Covariance(Index capacity)
      : capacity_(capacity), u_(capacity * capacity), d_(capacity), f_(capacity), gain_(capacity) {}

  void clear() { size_ = 0; }

  // Adds a first variable: these slopes times the others, plus noise of its own.
  void push_front(const double* slopes, double variance) {
    project(slopes);
    for (Index j = size_++; j > 0; --j) {
      std::copy_n(column(j - 1), j - 1, column(j) + 1);
      column(j)[0] = f_[j - 1];
      d_[j] = d_[j - 1];
    }
    d_[0] = variance;
  }

  // By the rank-one update of Agee and Turner.
  void remove(Index k) {
    double* spread = column(k);
    double weight = d_[k];
    for (Index j = k - 1; j >= 0; --j) {
      const double share = spread[j], total = d_[j] + weight * share * share;
      const double ratio = total > 0 ? weight / total : 0;
      if (total > 0) weight = ratio * d_[j];
      d_[j] = total;
      for (Index i = 0; i < j; ++i)
        column(j)[i] += ratio * share * (spread[i] -= share * column(j)[i]);
    }
    for (Index j = k + 1; j < size_; ++j) {
      std::copy(column(j) + k + 1, column(j) + j, std::copy_n(column(j), k, column(j - 1)));
      d_[j - 1] = d_[j];
    }
    --size_;
  }

  // Takes in a measurement of these slopes times the variables, and returns its error's variance.
  double measure(const double* slopes, double variance) {
    project(slopes);
    for (Index j = 0; j < size_; ++j) {
      const double shared = d_[j] * f_[j], before = variance, turn = -f_[j] / before;
      variance += f_[j] * shared;
      d_[j] *= before / variance;
      for (Index i = 0; i < j; ++i) {
        const double entry = column(j)[i];
        column(j)[i] += gain_[i] * turn;
        gain_[i] += entry * shared;
      }
      gain_[j] = shared;
    }
    return variance;
  }

  // Each variable's covariance with the last measurement.
  const std::vector<double>& gain() const { return gain_; }

 private:
  double* column(Index j) { return &u_[j * capacity_]; }

  void project(const double* slopes) {
    for (Index j = 0; j < size_; ++j) {
      double sum = slopes[j];
      for (Index i = 0; i < j; ++i) sum += slopes[i] * column(j)[i];
      f_[j] = sum;
    }
  }

  Index capacity_, size_ = 0;
  std::vector<double> u_, d_, f_, gain_;
};

}  // namespace fewfit::dynamics
