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

inline bool is_cheaper(const Candidate& a, const Candidate& b) {
  return a.model.price < b.model.price;
}

class Pool {
 public:
  void add(Candidate candidate);
  // The next to grow from, or null. It is one of those that fewest cheaper ones beat.
  const Model* next();

  // The shortest eligible one, of which there must be one.
  const Candidate& best() const { return candidates_[best_]; }
  const std::vector<Candidate>& candidates() const { return candidates_; }

 private:
  std::vector<Candidate> candidates_;
  // For each candidate, how many are cheaper and shorter.
  std::vector<double> beaten_;
  std::unordered_multimap<std::uint64_t, Index> by_structure_;
  Index best_ = -1;
  Index turns_ = 0;
};

}  // namespace fewfit::equation
