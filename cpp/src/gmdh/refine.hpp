// Adjusts all of a network's coefficients together.
#pragma once

#include <vector>

#include "gmdh/passes.hpp"

namespace fewfit::gmdh {

// A network being fitted to some cells.
struct Fitting {
  Fitting(Passes& passes, Cells cells, Network network);

  Passes* passes;
  Cells cells;
  double weight;  // of those cells
  Network network;
  double loss;
  double damping = 1e-3;

  // The variance that the network leaves, which sets the scale of penalties and thresholds.
  double noise() const;
  // The penalty on the square of each coefficient.
  std::vector<double> ridge(const Network& of, const std::vector<Index>& free) const;
  // Normal equations with that penalty included, and a little damping, so that they can be solved.
  NormalEquations penalised(const Network& of, const std::vector<Index>& free) const;
  // Takes the network in place of the present one.
  void adopt(Network next);
  void refine(int steps, double tolerance);
  void refine(const std::vector<Index>& free, int steps, double tolerance);
};

// The best constant.
Network constant_network(const Passes& passes, const Cells& cells);

}  // namespace fewfit::gmdh
