// Clustering by Principal Direction Divisive Partitioning (Boley 1998), its cascade into k-means
// (Savaresi and Boley 2004), and the pruning of variables from the hyperplanes between clusters
// (Garatti, Bittanti, Liberati and Maffezzoli 2007).
//
// Distances are Euclidean, in the columns' own units. Row weights are optional. Where the rows hold
// fewer distinct points than the clusters asked for, each point is a cluster.
#pragma once

#include <cstdint>
#include <variant>
#include <vector>

#include "fewfit/common.hpp"

namespace fewfit::cluster {

using Label = std::int32_t;

// Compressed sparse rows: row i holds the entries from starts[i] up to starts[i + 1], with
// ascending columns.
struct SparseView {
  Span<double> values;
  Span<std::int32_t> columns;
  Span<std::int64_t> starts;
  Index cols = 0;
};

// A dense matrix is copied unless its rows are contiguous. A sparse one is never made dense.
using Data = std::variant<MatrixView<double>, MatrixView<float>, SparseView>;

// The leaf to split next: that with the most scatter, the most weight, or the best split.
enum class Leaf { scatter, size, gain };

constexpr Index kAuto = 0;

struct Options {
  // kAuto finds the groups that gaps in the density separate, up to max_clusters.
  Index clusters = 8;
  Index max_clusters = 50;
  // false gives Boley's plain algorithm.
  bool refine = true;
  // The principal component to split along, from 1. kAuto takes the best separated of the first
  // four. With any but the first, refinement stays local: it neither merges nor splits.
  Index component = 1;
  Leaf leaf = Leaf::scatter;
  std::uint64_t seed = 0;
};

// Rows with direction · (x − origin) > 0 belong to the right. A child c ≥ 0 is a later split, and
// c < 0 is the cluster −c − 1.
struct Split {
  Index left = 0;
  Index right = 0;
  std::vector<double> origin;
  std::vector<double> direction;  // of length 1, its largest entry positive
  double explained = 0;           // the share of the total sum of squares that the split removes
};

struct Model {
  Index clusters = 0;
  std::vector<double> centers;  // one row a cluster
  // The root comes first. After refinement this is the tree that joins the final clusters by
  // Ward's criterion.
  std::vector<Split> tree;
  // Whether a row belongs to the leaf that it descends to, or else to the nearest centre.
  bool descends = false;
};

struct Result : Model {
  std::vector<Label> labels;
  std::vector<double> weights;  // of each cluster
  double inertia = 0;           // the weighted sum of squared distances to the centres
};

Result pddp(const Data& x, Span<double> weights, const Options& options,
            const Execution& execution = {});

struct KMeansOptions {
  Index clusters = 8;
  Index starts = 1;
  std::uint64_t seed = 0;
};

// The best of several runs from k-means++ seeds (Arthur and Vassilvitskii 2007), each of Lloyd's
// steps and then, on dense data, Hartigan's moves of single rows.
Result kmeans(const Data& x, Span<double> weights, const KMeansOptions& options,
              const Execution& execution = {});

std::vector<Label> predict(const Model& model, const Data& x, const Execution& execution = {});

struct Pruning {
  // The variables in the order in which they are taken, until every row is in its cluster.
  std::vector<Index> order;
  // Entry i is the share of the weight whose nearest centre, in the first i + 1 variables of
  // `order`, is the same as in all of them.
  std::vector<double> agreement;
};

// Each step takes the pair of clusters that is most confused, and the variable not yet taken with
// the largest coefficient in the hyperplane between them.
Pruning prune(MatrixView<double> x, Span<double> weights, MatrixView<double> centers,
              const Execution& execution = {});

}  // namespace fewfit::cluster
