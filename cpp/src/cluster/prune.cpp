#include <algorithm>
#include <map>
#include <utility>

#include "cluster/partition.hpp"
#include "fewfit/cluster.hpp"
#include "support/check.hpp"

namespace fewfit::cluster {
namespace {

using Pair = std::pair<Label, Label>;

// The hyperplanes between centres, which give up their variables, the largest coefficient first.
class Hyperplanes {
 public:
  explicit Hyperplanes(MatrixView<double> centers) : centers_(centers), taken_(centers.cols, 0) {}

  // −1 if the pair's centres differ in no variable that is left.
  Index take_next(Pair pair) {
    const auto size = [&](Index j) {
      return std::abs(centers_(pair.first, j) - centers_(pair.second, j));
    };
    const auto [entry, is_new] = waiting_.try_emplace(pair);
    std::vector<std::int32_t>& waiting = entry->second;
    if (is_new) {
      waiting = first_numbers(centers_.cols);
      std::sort(waiting.begin(), waiting.end(),
                [&](Index a, Index b) { return std::pair(size(a), b) < std::pair(size(b), a); });
    }
    while (!waiting.empty() && taken_[waiting.back()]) waiting.pop_back();
    if (waiting.empty() || size(waiting.back()) == 0) return -1;
    taken_[waiting.back()] = 1;
    return waiting.back();
  }

 private:
  MatrixView<double> centers_;
  std::vector<char> taken_;
  std::map<Pair, std::vector<std::int32_t>> waiting_;
};

// The pairs of clusters that `found` mixes up, with the weight of the rows concerned, the most
// first.
std::vector<std::pair<double, Pair>> confusions(const Rows& rows, const std::vector<Label>& labels,
                                                const std::vector<Label>& found, Index clusters) {
  Vector table(clusters * clusters);
  for (const Row row : rows.all()) {
    if (labels[row] == found[row]) continue;
    table[std::min(labels[row], found[row]) * clusters + std::max(labels[row], found[row])] +=
        rows.weight(row);
  }
  std::vector<std::pair<double, Pair>> pairs;
  for (Index at = 0; at < table.size(); ++at) {
    if (table[at] > 0) pairs.push_back({table[at], {at / clusters, at % clusters}});
  }
  std::sort(pairs.rbegin(), pairs.rend());
  return pairs;
}

}  // namespace

Pruning prune(MatrixView<double> x, Span<double> weights, MatrixView<double> centers,
              const Execution& execution) {
  require(centers.rows > 0 && centers.cols == x.cols, "expected centres of ", x.cols,
          " columns, got ", centers.rows, " by ", centers.cols);
  Team team(execution);
  const auto rows = Rows::view(x, weights, team);
  const double total = rows->summary().weight;
  const Index clusters = centers.rows;
  Points points;
  for (Index c = 0; c < clusters; ++c) {
    for (Index j = 0; j < x.cols; ++j) points.push_back(centers(c, j));
  }
  require(std::isfinite(dot(points, points.data())), "a centre is not finite");
  const std::vector<Label> labels = nearest_labels(*rows, points);

  Pruning pruning;
  Hyperplanes hyperplanes(centers);
  // Each row's squared distance to each centre, in the variables taken so far.
  Vector squares(x.rows * clusters);
  std::vector<Label> found(x.rows, 0);
  auto confused = confusions(*rows, labels, found, clusters);
  while (!confused.empty()) {
    Index variable = -1;
    for (auto pair = confused.begin(); variable < 0 && pair != confused.end(); ++pair) {
      variable = hyperplanes.take_next(pair->second);
    }
    if (variable < 0) break;
    rows->for_parts(x.rows, 4 * clusters, [&](Index first, Index count) {
      for (Index row = first; row < first + count; ++row) {
        double* own = &squares[row * clusters];
        const double value = x(row, variable);
        for (Index c = 0; c < clusters; ++c) own[c] += std::pow(value - centers(c, variable), 2);
        found[row] = std::min_element(own, own + clusters) - own;
      }
    });
    confused = confusions(*rows, labels, found, clusters);
    double wrong = 0;
    for (const auto& pair : confused) wrong += pair.first;
    pruning.order.push_back(variable);
    pruning.agreement.push_back(1 - wrong / total);
    team.report(static_cast<double>(pruning.order.size()) / static_cast<double>(x.cols));
  }
  return pruning;
}

}  // namespace fewfit::cluster
