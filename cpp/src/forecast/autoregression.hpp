// The equation of the rest in its own lags.
#pragma once

#include <vector>

#include "fewfit/forecast.hpp"
#include "forecast/stretch.hpp"
#include "support/aligned.hpp"

namespace fewfit::forecast {

class Autoregression {
 public:
  // With no lags in `options`, any number of the first few may be kept.
  Autoregression(const Stretch& stretch, const Options& options);

  // What lags take off the criterion of a fit that leaves `rest`. Squares below `floor` are 0.
  double gain(const double* rest, double floor);
  // Sets the model's lags and weights, with a history of zeros. Returns the coefficients spent.
  double fit(const double* rest, double floor, Model& model);

  // The rows that only start the lags. A short series cannot spare any.
  Index warm_up() const { return warm_up_; }

 private:
  // Factors the Gram matrix of the lags and the rest, and scores the first 0, 1, 2, … lags.
  void factor(const double* rest, double floor);

  Stretch stretch_;
  bool nested_;
  std::vector<Index> lags_;
  Index warm_up_ = 0;
  std::vector<Index> gaps_;
  Index count_ = 0;
  AlignedVector<double> columns_;
  std::vector<double> gram_, left_, criteria_;
};

}  // namespace fewfit::forecast
