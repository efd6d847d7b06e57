// Adjusts all of a network's coefficients together.
#pragma once

#include <vector>

#include "gmdh/refinement/passes.hpp"

namespace fewfit::gmdh {

// A network being fitted to some parts.
struct Fitting {
  Fitting(Passes& passes, Parts parts, Network network);

  Passes* passes;
  Parts parts;
  double weight;  // of those parts
  Network network;
  double loss;

  // The variance that the network leaves, which sets the scale of penalties and thresholds.
  double noise() const;
  // Added to the diagonal of normal equations, to keep steps where the linear model holds.
  double damping() const;
  // Normal equations of a network, with the ridge penalty and the damping included.
  NormalEquations penalised(const Network& of, const std::vector<Index>& free) const;
  // Takes the network in place of the present one.
  void adopt(Network next);
  // Lifts the nodes' clamps, unless some row needs them.
  void loosen();
  // Each round takes up to 40 steps on one Gram matrix. Stops early when a round gains little.
  void refine(int rounds);
  // Only the bias and the weights.
  void refit_output();

 private:
  // The penalty on the square of each coefficient.
  std::vector<double> ridge(const Network& of, const std::vector<Index>& free) const;
  void stabilise(std::vector<double>& gram, const std::vector<double>& ridge) const;
};

// The best constant.
Network constant_network(const Passes& passes, const Parts& parts);

}  // namespace fewfit::gmdh
