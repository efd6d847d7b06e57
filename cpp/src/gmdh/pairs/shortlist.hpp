// The best few of many candidates, whatever the order in which they come.
#pragma once

#include <algorithm>
#include <vector>

#include "fewfit/gmdh.hpp"

namespace fewfit::gmdh {

// A Candidate has a `score`, lower for better, and an operator< that also breaks ties.
template <class Candidate>
class Shortlist {
 public:
  explicit Shortlist(Index capacity) : capacity_(capacity) {}

  // No candidate that scores above this can enter.
  double cutoff() const {
    return heap_.size() < capacity_ ? std::numeric_limits<double>::max() : heap_.front().score;
  }

  void consider(Candidate candidate) {
    if (!(candidate.score <= cutoff())) return;
    heap_.push_back(std::move(candidate));
    std::push_heap(heap_.begin(), heap_.end());
    if (heap_.size() <= capacity_) return;
    std::pop_heap(heap_.begin(), heap_.end());
    heap_.pop_back();
  }

  // The best of all the lists, best first.
  static std::vector<Candidate> merged(std::vector<Shortlist> lists) {
    for (std::size_t i = 1; i < lists.size(); ++i) {
      for (Candidate& candidate : lists[i].heap_) lists[0].consider(std::move(candidate));
    }
    std::sort_heap(lists[0].heap_.begin(), lists[0].heap_.end());
    return std::move(lists[0].heap_);
  }

 private:
  Index capacity_;
  std::vector<Candidate> heap_;
};

}  // namespace fewfit::gmdh
