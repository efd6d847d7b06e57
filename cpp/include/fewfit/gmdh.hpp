// Polynomial networks by the group method of data handling (Ivakhnenko 1968): a search over nodes
// of two inputs each, judged on rows that the fit has not seen. Inputs must be finite.
#pragma once

#include <cstdint>
#include <functional>
#include <limits>
#include <vector>

#include "fewfit/common.hpp"
#include "fewfit/loss.hpp"

namespace fewfit::gmdh {

constexpr double kUnbounded = std::numeric_limits<double>::infinity();
constexpr int kTerms = 6;
constexpr Index kMaxNodes = 500;

// With c = clamp(x, low, high), the input's value is (c − centre) / spread, or the asinh of that if
// compressed. It adds weight · value + trend · (x − c) / spread to the output.
struct Input {
  Index column = 0;
  double centre = 0;
  double spread = 1;
  bool compressed = false;
  double low = -kUnbounded;
  double high = kUnbounded;
  double weight = 0;
  double trend = 0;
};

// A node with a kink, which only monotone networks have, takes for t the lesser or the greater of
// a0 + a1·p and a2·q. Its other terms are 0.
enum class Kink { lesser = -1, none, greater };

// With t = a0 + a1·p + a2·q + a3·p·q + a4·p² + a5·q², the node's value is t / √(1 + t²/4) if
// smooth, and clamp(t, low, high) otherwise. It adds weight · value to the output.
struct Node {
  // Slots: the network's inputs come first, then its nodes. A node reads only earlier slots.
  Index p = 0;
  Index q = 0;
  double a[kTerms] = {};
  bool smooth = false;
  double low = -kUnbounded;
  double high = kUnbounded;
  double weight = 0;
  Kink kink = Kink::none;
};

struct Network {
  std::vector<Input> inputs;
  std::vector<Node> nodes;
  double bias = 0;
};

// Throws unless the network is well formed and reads only the first `columns` columns.
void check(const Network& network, Index columns);

// The output for each row: the prediction itself, its log-odds under Loss::logistic, or its
// logarithm under Loss::poisson and Loss::gamma.
std::vector<double> predict(const Network& network, MatrixView<double> x,
                            const Execution& execution = {});
std::vector<double> predict(const Network& network, MatrixView<float> x,
                            const Execution& execution = {});

// The coefficients that fitting adjusts: the bias, and every weight and term that is not zero.
std::vector<double> coefficients(const Network& network);

// One row at a time, with derivatives and without allocation, for simulation and control.
class Evaluator {
 public:
  explicit Evaluator(Network network);

  const Network& network() const { return network_; }
  // In the order of coefficients(network).
  void set_coefficients(Span<double> values);

  double evaluate(const double* row);
  // At the row last evaluated. Adds the output's derivatives to by_column, and writes those by
  // coefficients(network) to by_coefficient. Either may be null.
  void differentiate(double* by_column, double* by_coefficient);

 private:
  Network network_;
  std::vector<Index> free_;
  std::vector<double> inverse_spreads_, values_, slopes_, adjoints_;
  std::vector<double> by_place_;  // the derivatives by all coefficients, free or not
};

enum class Method { additive, selectional, mia, ria, combi, multi };
using fewfit::Loss;
enum class NodeForm { linear = 3, product = 4, quadratic = 6 };  // the number of terms
// automatic: validation chooses between clamp and smooth. none: the bare polynomial.
enum class Bounds { automatic, clamp, smooth, none };

enum Measure {
  kRegularity,
  kSymmetricRegularity,
  kStability,
  kSymmetricStability,
  kUnbiasedOutputs,
  kSymmetricUnbiasedOutputs,
  kUnbiasedCoefficients,
  kNoiseImmunity,
  kSymmetricNoiseImmunity,
  kPress,
  kCost,
  kMeasures
};

// A weighted sum of measures, each a mean over rows in units of the target's variance. The cost is
// the candidate's size as a share of the largest allowed.
struct Criterion {
  double weights[kMeasures] = {};
};

struct Split {
  std::vector<Index> train, test;
};

// The additive search needs no more rows than this.
constexpr Index kSearchRows = 50000;

struct Options {
  Method method = Method::additive;
  Loss loss = Loss::squared;
  // For COMBI and MULTI, the terms on offer: the inputs, their products too, or their squares too.
  NodeForm form = NodeForm::quadratic;
  Bounds bounds = Bounds::automatic;
  Index beam_width = 16;
  Index max_layers = 100;
  Index max_nodes = 60;
  // None means regularity. Of two, the first draws up a shortlist and the second ranks it.
  std::vector<Criterion> criteria;
  // Validation is by the first of these that is given. With none there are five folds, but the
  // additive method holds out a fifth of a table of over 500 rows or 200 columns.
  std::vector<Split> splits;
  Index folds = 0;
  double holdout = 0;
  // Adjust all coefficients together, and at the end on all rows.
  bool refine = true;
  std::uint64_t seed = 0;
  double quantile = 0.5;  // for Loss::quantile
  // The rest are for the additive method. Unless empty, a value for each column: 1 if the output
  // may only rise with it, −1 if only fall, or 0. That is then proved for all inputs.
  std::vector<int> monotone = {};
  // Columns that keep their weight, whatever they gain.
  std::vector<Index> required = {};
  // A longer table is searched on a sample of this size.
  Index search_rows = kSearchRows;
};

// The best network found at one size.
struct Step {
  Network network;
  Index size = 0;  // nodes; terms for COMBI and MULTI
  // Held out: the root mean squared error, log loss, mean absolute error (for Huber loss), mean
  // deviance or mean pinball loss.
  double score = 0;
  // Ascending absolute held-out errors. Of m, the i-th bounds a share i / (m + 1) of new errors.
  std::vector<double> error_quantiles;
};

// A value so far from the rest of its column that the search set its row aside.
struct Outlier {
  static constexpr Index kTarget = -1;

  Index row = 0;
  Index column = kTarget;
};

// A loss with the settings that a fit ended on.
struct FittedLoss {
  FittedLoss(Loss loss = Loss::squared, double quantile = 0.5, double scale = 1)
      : loss(loss), quantile(quantile), scale(scale) {}

  Loss loss;
  double quantile;
  double scale;  // the error at which Huber and quantile loss turn from quadratic to linear
};

struct Fit {
  std::vector<Step> path;  // by ascending size
  Index chosen = 0;
  std::vector<Outlier> outliers = {};
  FittedLoss loss = {};

  const Network& network() const { return path[chosen].network; }
};

// `weights` may be empty.
Fit fit(MatrixView<double> x, Span<double> y, Span<double> weights = {},
        const Options& options = {}, const Execution& execution = {});
Fit fit(MatrixView<float> x, Span<double> y, Span<double> weights = {}, const Options& options = {},
        const Execution& execution = {});

// The few rows whose target lies far from all others, for no reason that x shows. Under squared
// loss, fit leaves them out.
std::vector<Index> wild_targets(MatrixView<double> x, Span<double> y, Span<double> weights = {},
                                const Execution& execution = {});

// The least and the greatest value in each of the columns, in pairs.
std::vector<double> column_ranges(MatrixView<double> x, Span<Index> columns);
std::vector<double> column_ranges(MatrixView<float> x, Span<Index> columns);

// Rows in blocks. A table too large for memory is fitted on a sample of kSearchRows rows, and then
// polished on sums over all its blocks.

// A sample with more than its share of one class only shifts the log-odds. This shifts them back,
// given the sample's targets and how many of the table's rows each of its own stands for.
void correct_for_sampling(Fit& fit, Span<double> y, Span<double> stands_for);

// A block's loss, followed by its normal equations if `linearise`. They add up over blocks, and
// their length depends on the network alone.
std::vector<double> block_sums(const Network& network, FittedLoss loss, bool linearise,
                               MatrixView<double> x, Span<double> y, Span<double> weights = {},
                               const Execution& execution = {});

// total(network, linearise) returns block_sums added over all blocks.
Network polish(Network network,
               const std::function<std::vector<double>(const Network&, bool)>& total);

}  // namespace fewfit::gmdh
