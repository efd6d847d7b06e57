#include "gmdh/refinement/passes.hpp"

#include <algorithm>
#include <array>
#include <cmath>

#include "kernels/gram.hpp"
#include "support/isa.hpp"

namespace fewfit::gmdh {

template <class T>
Evaluated<T> Passes::evaluate(const Network& network, const Block& block, int worker,
                              Index spare_columns, Index spare_values) {
  const auto& math = in_precision<T>(active<kernels::NetworkKernels>());
  const kernels::Graph graph = graph_of(network);
  // An odd number of cache lines, as in the blocks.
  constexpr Index kLine = 64 / sizeof(T);
  const Index stride = (block.length / kLine | 1) * kLine;
  auto& buffer = std::get<AlignedVector<T>>(buffers_[worker]);
  const Index size =
      (graph.input_count + 2 * graph.node_count + 3 + spare_columns) * stride + spare_values;
  if (buffer.size() < size) buffer = AlignedVector<T>(size + size / 2);

  T* values = buffer.data();
  T* slopes = values + (graph.input_count + graph.node_count) * stride;
  T* output = slopes + graph.node_count * stride;
  for (Index slot = 0; slot < graph.input_count; ++slot) {
    math.convert(block.column(network.inputs[slot].column), values + slot * stride, block.length);
  }
  math.forward(graph, values, spare_columns > 0 ? slopes : nullptr, stride, block.length, output);
  const double loss = objective.evaluate<T>(output, block.y, block.weights(), block.length,
                                            output + 2 * stride, output + stride);
  return {stride,
          values,
          slopes,
          output,
          output + stride,
          output + 2 * stride,
          loss,
          output + 3 * stride};
}

template Evaluated<float> Passes::evaluate(const Network&, const Block&, int, Index, Index);
template Evaluated<double> Passes::evaluate(const Network&, const Block&, int, Index, Index);

std::vector<Block> Passes::blocks(const Parts& parts) const {
  std::vector<Block> all = rows.blocks(parts);
  // Even, so that two threads share them equally.
  const Index wanted = 2 * static_cast<Index>(std::ceil(share * all.size() / 2));
  if (wanted >= all.size()) return all;
  std::rotate(all.begin(), all.begin() + turn * wanted % all.size(), all.end());
  all.resize(wanted);
  return all;
}

double Passes::loss(const Network& network, const Parts& parts) {
  return sum_blocks(rows.blocks(parts), 1, team, [&](const Block& block, int worker, double* sum) {
    *sum += precise ? evaluate<double>(network, block, worker).loss
                    : evaluate<float>(network, block, worker).loss;
  })[0];
}

// The Gram matrix of the Jacobian with the residual as a last column, and then the loss.
template <class T>
void Passes::add_normal_equations(const Network& network, const std::vector<Index>& free,
                                  const Block& block, int worker, double* sums) {
  const Index size = free.size() + 1;
  const Evaluated<T> at = evaluate<T>(network, block, worker, size + network.nodes.size());
  in_precision<T>(active<kernels::NetworkKernels>())
      .jacobian(graph_of(network), free.data(), free.size(), at.values, at.slopes, at.curvature,
                at.residual, at.stride, block.length, at.spare + size * at.stride, at.spare);
  in_precision<T>(active<kernels::GramKernels>())
      .add_lower({at.spare, size, at.stride}, block.length, sums, size);
  sums[size * size] += at.loss;
}

NormalEquations Passes::linearise(const Network& network, const std::vector<Index>& free,
                                  const std::vector<Block>& blocks) {
  const Index count = free.size();
  const Index size = count + 1;
  const auto add =
      precise ? &Passes::add_normal_equations<double> : &Passes::add_normal_equations<float>;
  std::vector<double> sums =
      sum_blocks(blocks, size * size + 1, team, [&](const Block& block, int worker, double* to) {
        (this->*add)(network, free, block, worker, to);
      });
  NormalEquations equations{sums.back(), std::vector<double>(count), {}};
  for (Index j = 0; j < count; ++j) {
    equations.descent[j] = sums[j * size + count];
    if (j > 0) std::copy(&sums[j * size + j], &sums[j * size + count], &sums[j * count + j]);
  }
  sums.resize(count * count);
  equations.gram = std::move(sums);
  return equations;
}

NormalEquations Passes::linearise(const Network& network, const std::vector<Index>& free,
                                  const Parts& parts) {
  return linearise(network, free, rows.blocks(parts));
}

std::vector<double> Passes::sampled_gram(const Network& network, const std::vector<Index>& free,
                                         const Parts& parts, Index sample_rows) {
  const std::vector<Block> blocks = rows.blocks(parts);
  const Index all_rows = rows.count(parts);
  const Index wanted =
      std::min<Index>(blocks.size(), 2 * divide_up(sample_rows * blocks.size(), 2 * all_rows));
  std::vector<Block> sample;
  Index taken = 0;
  for (Index i = 0; i < wanted; ++i) {
    const Index place = (next_sampled_ + i * blocks.size() / wanted) % blocks.size();
    const Block& block = blocks[place];
    // Only with the points of high leverage at hand is part of a block enough.
    const Index length =
        leverage_ != nullptr ? padded(divide_up(sample_rows, wanted)) : block.length;
    const Index room = std::max<Index>(0, block.rows - length) / kMaxLanes;
    const Index start = kMaxLanes * (next_sampled_ * 7 % (room + 1));
    taken +=
        sample.emplace_back(block.slice(start, length < 0.8 * block.rows ? length : block.length))
            .rows;
  }
  ++next_sampled_;
  const double factor = static_cast<double>(all_rows) / static_cast<double>(taken);
  std::vector<AlignedVector<double>> copies;
  if (leverage_ != nullptr && factor > 1) {
    // They stand for themselves alone, so their weights undo the factor.
    for (Block block : leverage_->blocks(parts)) {
      block.y = copies.emplace_back(block.y, block.column(rows.columns())).data();
      for (Index row = 0; row < block.rows; ++row) block.weights()[row] /= factor;
      sample.push_back(block);
    }
  }
  std::vector<double> gram = linearise(network, free, sample).gram;
  for (double& entry : gram) entry *= factor;
  return gram;
}

template <class T>
void Passes::add_descent(const Network& network, const Block& block, int worker, double* sums) {
  // A slice's values, slopes and adjoints stay in the second-level cache.
  constexpr Index kSliceRows = 384;
  for (Index start = 0; start < block.length; start += kSliceRows) {
    const Block slice = block.slice(start, kSliceRows);
    const Evaluated<T> at = evaluate<T>(network, slice, worker, network.nodes.size() + 1);
    sums[0] += at.loss;
    in_precision<T>(active<kernels::NetworkKernels>())
        .add_descent(graph_of(network), at.values, at.slopes, at.residual, at.stride, slice.length,
                     at.spare, sums + 1);
  }
}

NormalEquations Passes::descend(const Network& network, const std::vector<Index>& free,
                                const Parts& parts) {
  const Index slots = network.inputs.size() + network.nodes.size();
  const auto add = precise ? &Passes::add_descent<double> : &Passes::add_descent<float>;
  const std::vector<double> sums = sum_blocks(rows.blocks(parts), 2 + slots * kPlaces, team,
                                              [&](const Block& block, int worker, double* to) {
                                                (this->*add)(network, block, worker, to);
                                              });
  NormalEquations equations{sums[0], {}, {}};
  for (const Index number : free) equations.descent.push_back(sums[2 + number]);
  return equations;
}

void Passes::clamp_nodes(Network& network, const Parts& parts, double margin) {
  std::vector<Index> loose;
  for (Index k = 0; k < network.nodes.size(); ++k) {
    const Node& node = network.nodes[k];
    if (!node.smooth && node.low == -kLooseBound && node.high == kLooseBound) loose.push_back(k);
  }
  if (loose.empty()) return;
  const Index count = loose.size();
  const std::vector<Block> blocks = rows.blocks(parts);
  std::vector<std::array<double, 2>> ranges(team.size() * count, {kUnbounded, -kUnbounded});
  team.for_each(blocks.size(), [&](Index b, int worker) {
    const Evaluated<double> at = evaluate<double>(network, blocks[b], worker);
    for (Index k = 0; k < count; ++k) {
      active<kernels::NetworkKernels>().widen_range(
          at.values + (network.inputs.size() + loose[k]) * at.stride, blocks[b].weights(),
          blocks[b].length, ranges[worker * count + k].data());
    }
  });
  for (Index k = 0; k < count; ++k) {
    Node& node = network.nodes[loose[k]];
    auto [low, high] = ranges[k];
    for (int worker = 1; worker < team.size(); ++worker) {
      low = std::min(low, ranges[worker * count + k][0]);
      high = std::max(high, ranges[worker * count + k][1]);
    }
    if (low > high) continue;
    node.low = low - margin * (high - low);
    node.high = high + margin * (high - low);
  }
}

Outputs Passes::outputs(const Network& network, const Parts& parts) {
  Outputs all;
  for (const Block& block : rows.blocks(parts)) {
    const double* output = evaluate<double>(network, block, 0).output;
    all.values.insert(all.values.end(), output, output + block.rows);
    all.y.insert(all.y.end(), block.y, block.y + block.rows);
    all.weights.insert(all.weights.end(), block.weights(), block.weights() + block.rows);
    team.poll();
  }
  return all;
}

}  // namespace fewfit::gmdh
