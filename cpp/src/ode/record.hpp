// All runs, end to end, on the nodes between which one Runge–Kutta step is taken.
#pragma once

#include <type_traits>
#include <vector>

#include "fewfit/ode.hpp"

namespace fewfit::ode {

struct Record {
  // Checks the runs. Each sample is a node, and long gaps get more.
  Record(const std::vector<Run>& runs, const std::vector<Hold>& holds);

  Index nodes() const { return times.size(); }
  bool starts_run(Index node) const { return node == 0 || run[node] != run[node - 1]; }
  // To the next node, or 0 at the end of a run.
  double step(Index node) const {
    return node + 1 < nodes() && !starts_run(node + 1) ? times[node + 1] - times[node] : 0;
  }
  // The step over which the equations are followed: none where the run starts anew after it.
  double followed(Index node) const { return lost[node] ? 0 : step(node); }
  // An input, at a share of the step after a node.
  double input(Index node, Index which, double share) const {
    const double here = drive[node * inputs + which];
    if (holds[which] == Hold::previous || step(node) == 0) return here;
    return here + share * (drive[(node + 1) * inputs + which] - here);
  }
  Index observations() const;

  // The same nodes, with one measured state and no input.
  Record only(Index state) const;
  // With the step after each node cut into so many pieces.
  Record subdivided(const std::vector<Index>& pieces) const;
  // A path, with a row for each node, on the nodes of a subdivided record.
  std::vector<double> interpolated(const std::vector<double>& path, const Record& finer) const;

  Index runs = 0;
  Index measured = 0;
  Index inputs = 0;
  std::vector<Hold> holds;
  double usual_step = 0;
  // What one more constant costs, in units of the deviance (Schwarz 1978).
  double constant_price = 0;
  // Multiplies the prices of terms.
  double thrift = 1;
  std::vector<double> spread;  // of each measured state

  // By node.
  std::vector<double> times;
  std::vector<Index> run;
  std::vector<bool> lost;         // in a gap too long to follow the state through
  std::vector<Index> row;         // in the caller's run, or −1 between samples
  std::vector<double> values;     // × measured, NaN where there is no measurement
  std::vector<double> variances;  // × measured, relative to the state's usual noise
  std::vector<double> drive;      // × inputs

  std::vector<Outlier> outliers;
};

void require_rising(Span<double> times);
void require_inputs(MatrixView<double> inputs, Index rows, Index count);

// Calls body(size) with a constant for small sizes, so that loops over the states unroll.
template <class Body>
void with_size(Index size, const Body& body) {
  if (size == 1) return body(std::integral_constant<Index, 1>());
  if (size == 2) return body(std::integral_constant<Index, 2>());
  if (size == 3) return body(std::integral_constant<Index, 3>());
  return body(size);
}

// In a system of second order.
inline constexpr Index kMostStates = 2 * kMaxStates;

}  // namespace fewfit::ode
