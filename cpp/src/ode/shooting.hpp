// Fits a system's parameters, its path through the nodes, and the sizes of the noise.
#pragma once

#include <cmath>
#include <vector>

#include "ode/smoother.hpp"

namespace fewfit::ode {

struct Estimate {
  std::vector<double> parameters;
  std::vector<double> path;  // nodes × states
  Noise noise;
  // −2 · log-likelihood, with a price for each state that needs a disturbance.
  double deviance = INFINITY;
  std::vector<double> gram;  // the inverse of the parameters' covariance
  bool converged = false;

  bool disturbed() const;
};

struct Refinement {
  int rounds = 15;
  // The least noise that is believed, as a share of a state's spread. Below it, errors of
  // integration and of rounding would be bought with terms.
  double least_noise = 1e-3;
  // Gives up once the deviance is unlikely to come below this.
  double goal = INFINITY;
};

// The measured states come first, and disturbances act on as many of the last.
void refine(const Record& record, const formula::Evaluator& rates, Estimate& estimate,
            const Refinement& refinement, Team& team);

// Looks at what a fit leaves: shortens the steps whose own error shows, sets outliers aside, and
// lets the noise grow with the level where it clearly does. Returns whether the record changed.
bool review(Record& record, const formula::Evaluator& rates, Estimate& estimate, Team& team);

// The mean squared error, in spreads, of free simulations over long stretches that start on the
// path. Infinite if one of them diverges.
double free_run_error(const Record& record, const System& system, const std::vector<double>& path,
                      Team& team);

// Refines and reviews in turn, with no floor to speak of under the noise.
Fit conclude(Record record, const formula::Formula& rates, Estimate estimate, Team& team);

}  // namespace fewfit::ode
