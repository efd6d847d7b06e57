#include "gmdh/additive/shapes.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "gmdh/additive/constants.hpp"
#include "gmdh/additive/marginal.hpp"
#include "kernels/gram.hpp"

namespace fewfit::gmdh {
namespace {

// Two sources' values in one row, and their directions.
struct Place {
  double p, q;
  int along_p, along_q;
};

double directed(double slope, int direction) {
  return direction == 0 ? slope : direction * std::abs(slope);
}

double draw_angle(Random& random) { return 6.283185307179586 * random.uniform(); }

void draw_step_or_bump(const Place& at, NodeForm form, Random& random, double* a) {
  const auto [p, q, along_p, along_q] = at;
  const double sharpness = 3 * std::pow(6, random.uniform());
  const double angle = draw_angle(random);
  // Two in five lie along one source alone.
  const double tilt = random.uniform() < 0.4 ? 0.05 : 1;
  const double u = directed(sharpness * (tilt < 1 ? 1 : std::cos(angle)), along_p);
  const double v = directed(sharpness * tilt * std::sin(angle), along_q);

  // A fifth are bumps round the row, and the rest steps through it.
  if (form == NodeForm::quadratic && along_p == 0 && along_q == 0 && random.uniform() < 0.2) {
    a[4] = -u * u * 0.5;
    a[5] = -v * v * 0.5;
    a[1] = -2 * a[4] * p;
    a[2] = -2 * a[5] * q;
    a[0] = 1 + a[4] * p * p + a[5] * q * q;
  } else {
    a[1] = u;
    a[2] = v;
    a[0] = -u * p - v * q;
  }
  for (int term = 0; term < static_cast<int>(form); ++term) a[term] += kAlmostZero;
}

void draw_kink(const Place& at, Random& random, ShapedNode& shape) {
  const double angle = draw_angle(random);
  shape.kink = random.uniform() < 0.5 ? Kink::lesser : Kink::greater;
  shape.a[1] = directed(std::cos(angle), at.along_p);
  shape.a[2] = directed(std::sin(angle), at.along_q);
  shape.a[0] = shape.a[2] * at.q - shape.a[1] * at.p + kAlmostZero;
}

// Calls draw(place, shape) for each, once it has its sources.
template <class Draw>
std::vector<ShapedNode> draw_shapes(const Fitting& fitting, Network network,
                                    const std::vector<Source>& sources, Index count, Random& random,
                                    const Draw& draw) {
  if (sources.empty()) return {};
  const std::vector<Block> blocks = fitting.passes->rows.blocks(fitting.parts);
  const Block& block = blocks[random.below(blocks.size())];
  const Evaluated<double> at = fitting.passes->evaluate<double>(network, block, 0);
  std::vector<double> running(block.rows);
  std::transform(at.residual, at.residual + block.rows, running.begin(),
                 [](double residual) { return std::abs(residual); });
  std::partial_sum(running.begin(), running.end(), running.begin());

  const Index first_input =
      std::find_if(sources.begin(), sources.end(), [](Source s) { return s >= 0; }) -
      sources.begin();
  const auto draw_source = [&] {
    // Half are inputs, however many nodes there are.
    const bool input = first_input < sources.size() && random.uniform() < 0.5;
    return input ? sources[first_input + random.below(sources.size() - first_input)]
                 : sources[random.below(sources.size())];
  };
  std::vector<ShapedNode> shapes(count);
  const std::vector<int> directions = fitting.constraints->slot_directions(network);

  for (ShapedNode& shape : shapes) {
    const Index row =
        std::lower_bound(running.begin(), running.end() - 1, random.uniform() * running.back()) -
        running.begin();
    shape.p = draw_source();
    shape.q = draw_source();
    const Index p = slot_of(network, shape.p), q = slot_of(network, shape.q);
    draw(Place{at.values[p * at.stride + row], at.values[q * at.stride + row], directions[p],
               directions[q]},
         shape);
  }
  return shapes;
}

// Most of a shape's scatter is already held by the present inputs and nodes, and only the rest can
// gain anything. That share is measured on one block, for the last `count` nodes. Before them
// come `helpers` that are not present yet.
std::vector<double> novel_shares(Passes& passes, const Network& network, const Block& block,
                                 Index helpers, Index count) {
  const auto& gram = active<kernels::GramKernels>();
  const Index size = 1 + network.inputs.size() + network.nodes.size() - helpers;
  const Index known = size - count;
  const Evaluated<float> at = passes.evaluate<float>(network, block, 0, size);
  const auto column = [&](Index j) { return at.spare + j * at.stride; };
  std::transform(at.curvature, at.curvature + block.length, column(0),
                 [](float c) { return std::sqrt(c); });
  for (Index j = 1; j < size; ++j) {
    const Index slot = j - 1 + (j < known ? 0 : helpers);
    std::transform(column(0), column(0) + block.length, at.values + slot * at.stride, column(j),
                   std::multiplies<>());
  }
  std::vector<double> products(size * size);
  gram.f32.add_products({column(0), size, at.stride}, {column(0), known, at.stride}, block.length,
                        products.data(), size);
  const double weight = products[0];
  std::vector<double> shares(count);
  std::vector<double> squares(count), scatters(count);
  for (Index j = 0; j < count; ++j) {
    squares[j] = std::transform_reduce(column(known + j), column(known + j) + block.length,
                                       column(known + j), 0.0F);
    scatters[j] = squares[j] - std::pow(products[known + j], 2) / weight;
  }
  for (Index j = 0; j < known; ++j) products[j * size + j] += 1e-4 * weight;
  if (!gram.partial_cholesky(products.data(), size, known)) return std::vector<double>(count, 1.0);
  // Two rows' worth guards against a shape that this block happens to miss.
  const double floor = 2 * weight / block.rows;
  for (Index j = 0; j < count; ++j) {
    shares[j] = (squares[j] + products[(known + j) * (size + 1)] + floor) / (scatters[j] + floor);
  }
  return shares;
}

std::vector<ShapedNode> best_of(const std::vector<ShapedNode>& shapes, const Fitting& fitting,
                                Network network) {
  if (shapes.empty()) return {};
  const Index helpers = network.nodes.size() - fitting.network.nodes.size();
  std::vector<Source> drawn;
  for (const ShapedNode& shape : shapes) {
    drawn.push_back(~Index(network.nodes.size()));
    shape.copy_to(add_node(network, shape.p, shape.q));
  }
  Passes& passes = *fitting.passes;
  std::vector<MarginalTerm> found = marginal_terms(passes, network, fitting.parts, drawn);
  const std::vector<double> shares = novel_shares(
      passes, network, passes.blocks(fitting.parts)[0].slice(0, 384), helpers, drawn.size());
  const std::vector<int> directions = fitting.constraints->slot_directions(network);
  for (std::size_t i = 0; i < found.size(); ++i) {
    found[i].scatter *= shares[i];
    if (directions[directions.size() - found.size() + i] * found[i].covariance < 0)
      found[i].covariance = 0;
  }
  std::vector<ShapedNode> best;
  for (const Index i : best_terms(found, kAdditive.shapes)) best.push_back(shapes[i]);
  return best;
}

}  // namespace

std::vector<ShapedNode> promising_shapes(const Fitting& fitting, const std::vector<Source>& sources,
                                         NodeForm form, Random& random) {
  const auto draw = [&](const Place& at, ShapedNode& shape) {
    draw_step_or_bump(at, form, random, shape.a);
  };
  return best_of(
      draw_shapes(fitting, fitting.network, sources, kAdditive.shapes_drawn, random, draw), fitting,
      fitting.network);
}

void add_kinks(const Fitting& fitting, std::vector<Source> sources, bool may_nest, Random& random,
               Candidates& candidates) {
  Network& base = candidates.base;
  const auto kinks = [&](Index count) {
    std::vector<ShapedNode> found;
    draw_shapes(fitting, base, sources, count, random, [&](const Place& at, ShapedNode shape) {
      if (at.along_p == 0 && at.along_q == 0) return;
      draw_kink(at, random, shape);
      found.push_back(shape);
    });
    return found;
  };
  candidates.shapes = best_of(kinks(kAdditive.shapes_drawn), fitting, base);
  if (!may_nest) return;
  // As in the median of three values, where no single kink gains anything.
  for (const ShapedNode& helper : kinks(kAdditive.inner_kinks_drawn)) {
    sources.insert(sources.begin(), ~Index(base.nodes.size()));
    helper.copy_to(add_node(base, helper.p, helper.q));
  }
  for (const ShapedNode& nested : best_of(kinks(kAdditive.outer_kinks_drawn), fitting, base))
    candidates.shapes.push_back(nested);
}

}  // namespace fewfit::gmdh
