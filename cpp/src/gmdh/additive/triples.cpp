#include "gmdh/additive/triples.hpp"

#include <algorithm>

#include "gmdh/additive/constants.hpp"
#include "gmdh/pairs/shortlist.hpp"
#include "kernels/gram.hpp"

namespace fewfit::gmdh {
namespace {

constexpr Index kMostColumns = 256;
constexpr Index kMostTriples = 200000;

struct Scored {
  double score;
  Triple columns;

  bool operator<(const Scored& other) const {
    return std::tie(score, columns) < std::tie(other.score, other.columns);
  }
};

// For each anchor a, and all p and q from it on: the matrices of Σ r·a·p·q and of Σ (a·p·q)².
void add_sums(const Fitting& fitting, const std::vector<Index>& columns, Index anchors,
              const Block& block, int worker, double* sums) {
  const auto add_products = active<kernels::GramKernels>().f32.add_products;
  const Index count = columns.size();
  const Evaluated<float> at =
      fitting.passes->evaluate<float>(fitting.network, block, worker, 3 * count);
  const auto column = [&](Index j) { return at.spare + j * at.stride; };
  for (Index j = 0; j < count; ++j) {
    copy_source(fitting.network, at, block, columns[j], column(j));
    std::transform(column(j), column(j) + block.length, column(count + j),
                   [](float v) { return v * v; });
  }
  std::vector<float> factor(block.length);
  for (Index a = 0; a < anchors; ++a) {
    const Index size = count - a;
    for (const auto& [first, weights] : {std::pair{a, at.residual}, {count + a, at.curvature}}) {
      std::transform(weights, weights + block.length, column(first), factor.begin(),
                     std::multiplies<>());
      for (Index j = 0; j < size; ++j) {
        std::transform(factor.begin(), factor.end(), column(first + j), column(2 * count + j),
                       std::multiplies<>());
      }
      // The lower triangle, in strips.
      constexpr Index kStrip = 12;
      for (Index j = 0; j < size; j += kStrip) {
        add_products({column(first + j), size - j, at.stride},
                     {column(2 * count + j), std::min(kStrip, size - j), at.stride}, block.length,
                     sums + j * size + j, size);
      }
      sums += size * size;
    }
  }
}

}  // namespace

std::vector<Triple> promising_triples(const Fitting& fitting, std::vector<Index> columns) {
  columns.resize(std::min<Index>(columns.size(), kMostColumns));
  const Index count = columns.size();
  Index anchors = 0, length = 0;
  for (; anchors < count && length < 2 * kMostTriples; ++anchors)
    length += 2 * (count - anchors) * (count - anchors);
  Passes& passes = *fitting.passes;
  const std::vector<double> sums =
      sum_blocks(passes.blocks(fitting.parts), length, passes.team,
                 [&](const Block& block, int worker, double* to) {
                   add_sums(fitting, columns, anchors, block, worker, to);
                 });

  Shortlist<Scored> best(kAdditive.triples);
  const double* matches = sums.data();
  for (Index a = 0; a < anchors; ++a) {
    const Index size = count - a;
    for (Index p = 0; p < size; ++p) {
      for (Index q = p; q < size; ++q) {
        const double match = matches[p * size + q];
        best.consider({-match * match / (matches[(size + p) * size + q] + 1),
                       {columns[a], columns[a + p], columns[a + q]}});
      }
    }
    matches += 2 * size * size;
  }
  std::vector<Triple> triples;
  for (const Scored& scored : Shortlist<Scored>::merged({best})) triples.push_back(scored.columns);
  return triples;
}

}  // namespace fewfit::gmdh
