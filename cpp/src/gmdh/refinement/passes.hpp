// Passes of a network over rows. Each input's `column` is a column of the rows, already scaled.
#pragma once

#include <algorithm>
#include <tuple>
#include <vector>

#include "gmdh/data/blocks.hpp"
#include "gmdh/data/leverage.hpp"
#include "gmdh/network/network.hpp"
#include "objective/objective.hpp"
#include "support/aligned.hpp"
#include "support/isa.hpp"
#include "support/levenberg.hpp"

namespace fewfit::gmdh {

// A network on one block, valid until the same worker evaluates another.
template <class T>
struct Evaluated {
  Index stride;
  const T* values;  // by slot
  const T* slopes;  // by node
  const T* output;
  const T* curvature;
  const T* residual;  // the negative gradient
  double loss;
  T* spare;  // as many values as were asked for
};

// Of some rows, in their order.
struct Outputs {
  std::vector<double> values, y, weights;
};

class Passes {
 public:
  Passes(const Rows& rows, const Objective& objective, Team& team,
         const LeveragePoints* leverage = nullptr)
      : rows(rows), objective(objective), team(team), leverage_(leverage), buffers_(team.size()) {}

  const Rows& rows;
  Objective objective;
  Team& team;
  // Single precision is twice as fast, and enough until the residual is very small.
  bool precise = true;
  // The share of the rows that blocks() gives, for screening. It starts from block `turn`.
  double share = 1;
  Index turn = 0;

  std::vector<Block> blocks(const Parts& parts) const;

  double loss(const Network& network, const Parts& parts);
  NormalEquations linearise(const Network& network, const std::vector<Index>& free,
                            const Parts& parts);
  // From an evenly spread sample of about that many rows, scaled up to all, and the points of
  // high leverage.
  std::vector<double> sampled_gram(const Network& network, const std::vector<Index>& free,
                                   const Parts& parts, Index sample_rows);
  // The loss and the descent, without the Gram matrix.
  NormalEquations descend(const Network& network, const std::vector<Index>& free,
                          const Parts& parts);
  // Bounds each loose node to its range on the rows, widened on each side by `margin`
  // times that range.
  void clamp_nodes(Network& network, const Parts& parts, double margin);
  Outputs outputs(const Network& network, const Parts& parts);

  template <class T>
  Evaluated<T> evaluate(const Network& network, const Block& block, int worker,
                        Index spare_columns = 0, Index spare_values = 0);

 private:
  NormalEquations linearise(const Network& network, const std::vector<Index>& free,
                            const std::vector<Block>& blocks);
  template <class T>
  void add_descent(const Network& network, const Block& block, int worker, double* sums);
  template <class T>
  void add_normal_equations(const Network& network, const std::vector<Index>& free,
                            const Block& block, int worker, double* sums);

  const LeveragePoints* leverage_;
  std::vector<std::tuple<AlignedVector<float>, AlignedVector<double>>> buffers_;
  Index next_sampled_ = 0;
};

// The member of a kernel family for the precision T.
template <class T, class Kernels>
const auto& in_precision(const Kernels& kernels) {
  if constexpr (sizeof(T) == sizeof(float)) {
    return kernels.f32;
  } else {
    return kernels.f64;
  }
}

// A column of the block, or a node's values on it.
template <class T>
void copy_source(const Network& network, const Evaluated<T>& at, const Block& block, Source source,
                 T* to) {
  if (source >= 0) {
    in_precision<T>(active<kernels::NetworkKernels>())
        .convert(block.column(source), to, block.length);
  } else {
    std::copy_n(at.values + (network.inputs.size() + ~source) * at.stride, block.length, to);
  }
}

}  // namespace fewfit::gmdh
