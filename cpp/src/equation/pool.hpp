// The equations that a search has found, and the order in which it grows from them.
#pragma once

#include <cstdint>
#include <unordered_map>
#include <vector>

#include "equation/fitter.hpp"

namespace fewfit::equation {

struct Candidate {
  Model model;
  Index size = 0;
  // Whether it may be an answer. The others may still lead to one.
  bool eligible = false;
  bool finite = false;
  bool expanded = false;
};

class Pool {
 public:
  void add(Candidate candidate);
  // Marks them as expanded. Those that fewest cheaper ones beat come first, then the shortest.
  std::vector<Model> next(Index count);

  // The shortest eligible one, of which there must be one.
  const Candidate& best() const { return candidates_[best_]; }
  const std::vector<Candidate>& candidates() const { return candidates_; }

 private:
  std::vector<Candidate> candidates_;
  // For each candidate, how many are cheaper and shorter.
  std::vector<double> beaten_;
  std::unordered_multimap<std::uint64_t, Index> by_structure_;
  Index best_ = -1;
};

}  // namespace fewfit::equation
