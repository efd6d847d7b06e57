// A start from local fits: rows whose neighbourhoods have like equations and places share a mode.
#pragma once

#include "pwa/least_squares.hpp"
#include "support/random.hpp"

namespace fewfit::pwa {

class LocalFits {
 public:
  // Nearest neighbours say little in many dimensions, or with few rows.
  static bool suit(const Rows& rows);

  LocalFits(const Rows& rows, Random& random);

  // The rows at the middle of the neighbourhoods, weighted by confidence in their fits.
  const Rows& centres() const { return centres_; }
  // One for each centre.
  std::vector<Index> labels(Index modes, std::uint64_t seed) const;

 private:
  Rows centres_;
  // A row for each centre: its equation, then its neighbourhood's mean.
  std::vector<double> features_;
};

}  // namespace fewfit::pwa
