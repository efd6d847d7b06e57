// The search for one output's order, dead times and noise model.
#pragma once

#include <optional>
#include <vector>

#include "dynamics/linear/transfer.hpp"
#include "support/team.hpp"

namespace fewfit::dynamics::linear {

struct Problem {
  MatrixView<double> signals;
  Index outputs;
  Index output;
  const Scaling& scaling;
  const IdentifyOptions& options;
  // Then no input acts at lag 0, where it would give away the output, and errors are never
  // simulated ones.
  bool is_closed_loop;

  Record record(Index reach, Index most_rows) const {
    return record_of(signals, outputs, output, scaling, reach, most_rows);
  }
};

struct Found {
  // Fitted to every row.
  Transfer model;
  // One standard deviation away.
  std::vector<Transfer> neighbours;
  std::vector<double> delay_errors;
  double nonlinearity = 0;
  bool is_unstable = false;
};

Found search(const Problem& problem, Team& team);

// The same structure, with its coefficients fitted to all of the problem's rows.
Transfer refitted(Transfer model, const Problem& problem, Team& team);

}  // namespace fewfit::dynamics::linear
