// Adjusts all of a network's coefficients together.
#pragma once

#include <vector>

#include "gmdh/monotone/constraints.hpp"
#include "gmdh/monotone/slopes.hpp"
#include "gmdh/refinement/passes.hpp"

namespace fewfit::gmdh {

// A network being fitted to some parts of the rows.
struct Fitting {
  Fitting(Passes& passes, const Constraints& constraints, Parts parts, Network network);

  Passes* passes;
  const Constraints* constraints;
  Parts parts;
  double weight;  // of those parts
  Network network;
  double loss;
  std::vector<Point> points;  // where wrong slopes are penalised

  // What one useless coefficient would gain by chance: under squared loss, the variance that the
  // network leaves. It sets the scale of penalties and thresholds.
  double noise() const;
  // Added to the diagonal of normal equations, to keep steps where the linear model holds.
  double damping() const;
  // Normal equations of a network, with the penalties and the damping included.
  NormalEquations penalised(const Network& of, const std::vector<Index>& free) const;
  // Takes the network in place of the present one.
  void adopt(Network next);
  // Sets the scale of a robust loss, and the noise, from the present errors. Earlier losses may not
  // be compared with later ones.
  void adapt();
  // Lifts the nodes' clamps, unless some row needs them.
  void loosen();
  // Each bout takes up to `steps` steps on one Gram matrix. Stops early when a bout gains little.
  void refine(int bouts, int steps);
  // Only the bias and the weights.
  void refit_output();
  // Returns whether it gained much. `stiffness` is the price of breaking a constraint.
  bool descend(int steps, double stiffness);
  void draw_points(Index count, std::vector<Point>& to);

 private:
  // The penalty on the square of each coefficient.
  std::vector<double> ridge(const Network& of, const std::vector<Index>& free) const;
  void stabilise(std::vector<double>& gram, const std::vector<double>& ridge) const;
  void choose_precision();
  void refine_within_walls(int bouts, int steps);

  double noise_per_loss_ = 1;
  std::uint64_t points_drawn_ = 0;
};

// The best constant.
Network constant_network(Passes& passes, const Parts& parts);

}  // namespace fewfit::gmdh
