#include "gmdh/shapes.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "gmdh/knob.hpp"
#include "kernels/pairs.hpp"
#include "support/isa.hpp"

namespace fewfit::gmdh {
namespace {

std::vector<ShapedNode> draw_shapes(const Fitting& fitting, const std::vector<Source>& sources,
                                    NodeForm form, Random& random) {
  const std::vector<Block> blocks = fitting.passes->rows.blocks(fitting.cells);
  const Block& block = blocks[random.below(blocks.size())];
  Network network = fitting.network;
  const Evaluated<double> at = fitting.passes->evaluate<double>(network, block, 0);
  std::vector<double> running(block.rows);
  std::transform(at.pull, at.pull + block.rows, running.begin(), [](double pull) { return std::abs(pull); });
  std::partial_sum(running.begin(), running.end(), running.begin());

  const Index first_input = std::find_if(sources.begin(), sources.end(), [](Source s) { return s >= 0; }) - sources.begin();
  const auto draw_source = [&] {
    const bool input = first_input < sources.size() && random.uniform() < KNOB(shapein, 0.5);
    return input ? sources[first_input + random.below(sources.size() - first_input)] : sources[random.below(sources.size())];
  };
  std::vector<ShapedNode> shapes(KNOB(draws, 256));
  for (ShapedNode& shape : shapes) {
    const Index row = std::lower_bound(running.begin(), running.end() - 1, random.uniform() * running.back()) - running.begin();
    shape.p = draw_source();
    shape.q = draw_source();
    const double p = at.values[slot_of(network, shape.p) * at.stride + row];
    const double q = at.values[slot_of(network, shape.q) * at.stride + row];
    const double sharpness = KNOB(sharp, 2) * std::pow(KNOB(sharpr, 4), random.uniform());
    const double angle = 6.283185307179586 * random.uniform();
    const double tilt = random.uniform() < KNOB(axis, 0.5) ? 0.05 : 1;
    const double u = sharpness * (tilt < 1 ? 1 : std::cos(angle));
    const double v = sharpness * tilt * std::sin(angle);
    double* a = shape.a;
    if (form == NodeForm::quadratic && random.uniform() < KNOB(bump, 0.4)) {
      a[4] = -u * u * KNOB(bumpk, 0.5);
      a[5] = -v * v * KNOB(bumpk, 0.5);
      a[1] = -2 * a[4] * p;
      a[2] = -2 * a[5] * q;
      a[0] = 1 + a[4] * p * p + a[5] * q * q;
    } else {
      a[1] = u;
      a[2] = v;
      a[0] = -u * p - v * q;
    }
    // Not zero, so that refinement may use them.
    for (int term = 0; term < static_cast<int>(form); ++term) a[term] += 1e-9;
  }
  return shapes;
}

}  // namespace

std::vector<ShapedNode> promising_shapes(const Fitting& fitting, const std::vector<Source>& sources,
                                         NodeForm form, Random& random) {
  if (sources.empty()) return {};
  const std::vector<ShapedNode> shapes = draw_shapes(fitting, sources, form, random);
  const Index count = shapes.size();
  Network network = fitting.network;
  const Index first = network.inputs.size() + network.nodes.size();
  for (const ShapedNode& shape : shapes) {
    Node& node = add_node(network, shape.p, shape.q);
    std::copy_n(shape.a, kTerms, node.a);
    node.smooth = true;
  }
  Passes& passes = *fitting.passes;
  const std::vector<double> sums = sum_blocks(
      passes.rows.blocks(fitting.cells), kernels::kColumnSums * count + 1, passes.team,
      [&](const Block& block, int worker, double* to) {
        const Evaluated<float> at = passes.evaluate<float>(network, block, worker);
        active<kernels::PairKernels>().f32.add_column_sums({at.values + first * at.stride, count, at.stride},
                                                           at.curvature, at.pull, block.length, to, count);
        for (Index row = 0; row < block.rows; ++row) to[kernels::kColumnSums * count] += at.curvature[row];
      });
  std::vector<std::pair<double, Index>> ranked;
  for (Index j = 0; j < count; ++j) {
    const double scatter = sums[count + j] - sums[j] * sums[j] / sums.back();
    ranked.emplace_back(-std::pow(sums[4 * count + j], 2) / (scatter + 1), j);
  }
  std::sort(ranked.begin(), ranked.end());
  std::vector<ShapedNode> best;
  for (Index i = 0; i < std::min<Index>(count, KNOB(shapes, 16)); ++i) best.push_back(shapes[ranked[i].second]);
  return best;
}

}  // namespace fewfit::gmdh
