// The equations of forecast.hpp, a step at a time. Fitting, forecasting and updating all run these.
#pragma once

#include <algorithm>
#include <vector>

#include "fewfit/forecast.hpp"

namespace fewfit::forecast {

constexpr double kTurn = 6.283185307179586;

// The parts that adapt: level, momentum and seasons.
class Baseline {
 public:
  explicit Baseline(const Model& model)
      : level_(model.level),
        momentum_(model.momentum),
        alpha_(model.alpha),
        drift_(model.drift),
        beta_(model.beta),
        damping_(model.damping) {
    for (const Season& season : model.seasons) cycles_.push_back({season, 0});
  }

  double expected() const {
    double sum = level_;
    for (const Cycle& cycle : cycles_) sum += cycle.season.values[cycle.place];
    return sum;
  }

  void absorb(double rest) {
    level_ += drift_ + momentum_ + alpha_ * rest;
    momentum_ = damping_ * momentum_ + beta_ * rest;
    for (Cycle& cycle : cycles_) {
      cycle.season.values[cycle.place] += cycle.season.gamma * rest;
      if (++cycle.place == cycle.season.values.size()) cycle.place = 0;
    }
  }

  void store(Model& model) const {
    model.level = level_;
    model.momentum = momentum_;
    for (std::size_t k = 0; k < cycles_.size(); ++k) {
      const std::vector<double>& values = cycles_[k].season.values;
      std::rotate_copy(values.begin(), values.begin() + cycles_[k].place, values.end(),
                       model.seasons[k].values.begin());
    }
  }

 private:
  struct Cycle {
    Season season;
    std::size_t place;
  };

  double level_, momentum_, alpha_, drift_, beta_, damping_;
  std::vector<Cycle> cycles_;
};

// waves(t) + slopes·x[t], for the next steps.
std::vector<double> fixed_part(const Model& model, Index steps, MatrixView<double> x);

struct Pass {
  std::vector<double> rest;
  std::vector<double> errors;  // NaN in gaps, where the rest is its own prediction
};

// Runs the model over z, and leaves it in the state after the last row.
Pass observe(Model& model, Span<double> z, MatrixView<double> x);

// Writes z for each of the next steps' `errors`. `fixed` is from fixed_part.
void project(const Model& model, Span<double> fixed, Span<double> errors, double* z);

std::vector<double> transformed(Span<double> y, double power);

// What an error of 1 adds to z, in its own step and the following ones.
std::vector<double> impulse_response(const Model& model, Index steps);

// The standard deviation of z at each of the next steps, as the equations imply it.
std::vector<double> implied_spreads(const Model& model, Span<double> response);

}  // namespace fewfit::forecast
