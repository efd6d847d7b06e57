// Seeded random numbers. The standard distributions differ between libraries, and a seed must give
// the same model everywhere, so only the engine comes from <random>.
#pragma once

#include <cstdint>
#include <numeric>
#include <random>
#include <utility>
#include <vector>

#include "fewfit/common.hpp"

namespace fewfit {

class Random {
 public:
  explicit Random(std::uint64_t seed) : engine_(seed) {}

  // Uniform on [0, 1).
  double uniform() { return static_cast<double>(engine_() >> 11) * 0x1.0p-53; }
  // Uniform on 0 … count − 1.
  Index below(Index count) { return static_cast<Index>(uniform() * static_cast<double>(count)); }

  // The first `count` of a random permutation of 0 … size − 1.
  std::vector<Index> sample(Index size, Index count) {
    std::vector<Index> order(size);
    std::iota(order.begin(), order.end(), Index{0});
    for (Index i = 0; i < count; ++i) std::swap(order[i], order[i + below(size - i)]);
    order.resize(count);
    return order;
  }

 private:
  std::mt19937_64 engine_;
};

}  // namespace fewfit
