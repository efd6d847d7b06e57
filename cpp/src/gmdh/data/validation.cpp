#include "gmdh/data/validation.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "support/check.hpp"
#include "support/random.hpp"

namespace fewfit::gmdh {
namespace {

using kernels::kTest;
using kernels::kTrain;
using kernels::kUnused;

constexpr Index kMaxParts = 256;

Parts with_role(const Splits& splits, Index split, Role role) {
  Parts parts;
  for (Index part = 0; part < splits.parts; ++part) {
    if (splits.roles[split * splits.parts + part] == role) parts.push_back(part);
  }
  return parts;
}

Validation gathered(const std::vector<Index>& rows, const std::vector<Index>& part_of,
                    Splits splits) {
  Validation validation{std::vector<std::vector<Index>>(splits.parts), std::move(splits)};
  for (std::size_t i = 0; i < rows.size(); ++i) validation.rows[part_of[i]].push_back(rows[i]);
  return validation;
}

// Positions in `rows`, by rising target, near enough: counted into bins, each in random order.
std::vector<Index> order_by_target(const std::vector<Index>& rows, Span<double> y, Random& random) {
  constexpr Index kBins = 256;
  const auto [low, high] =
      std::minmax_element(rows.begin(), rows.end(), [&](Index a, Index b) { return y[a] < y[b]; });
  const double width = y[*high] / kBins - y[*low] / kBins;
  const auto bin = [&, lowest = y[*low]](Index i) {
    const double position = (y[rows[i]] - lowest) / width;
    return position < kBins ? static_cast<Index>(position) : kBins - 1;
  };
  std::vector<Index> starts(kBins + 1, 0);
  for (Index i = 0; i < rows.size(); ++i) ++starts[bin(i) + 1];
  std::partial_sum(starts.begin(), starts.end(), starts.begin());
  std::vector<Index> order(rows.size());
  for (const Index i : random.sample(rows.size(), rows.size())) order[starts[bin(i)]++] = i;
  return order;
}

Validation at_random(const std::vector<Index>& rows, Span<double> y, Index folds, double holdout,
                     std::uint64_t seed) {
  const Index count = rows.size();
  require(folds <= std::min(count, kMaxParts), folds,
          " folds need at least as many rows, and at most ", kMaxParts,
          " folds are allowed; there are ", count, " rows");
  Random random(seed);
  const std::vector<Index> order = order_by_target(rows, y, random);
  std::vector<Index> part_of(count);
  if (folds == 0) {
    const Index held = std::clamp<Index>(std::lround(holdout * count), 1, count - 1);
    for (Index i = 0; i < held; ++i) {
      const Index first = i * count / held;
      part_of[order[first + random.below((i + 1) * count / held - first)]] = 1;
    }
    return gathered(rows, part_of, {2, {kTrain, kTest}});
  }
  for (Index i = 0; i < count; ++i) part_of[order[i]] = i % folds;
  Splits splits{folds, std::vector<Role>(folds * folds, kTrain)};
  for (Index fold = 0; fold < folds; ++fold) splits.roles[fold * folds + fold] = kTest;
  return gathered(rows, part_of, splits);
}

Validation as_given(const std::vector<Index>& rows, Index all_rows,
                    const std::vector<Split>& given) {
  std::vector<Index> part_of(rows.size(), 0);
  std::vector<std::vector<Role>> histories(1);
  for (const Split& split : given) {
    std::vector<Role> role_of(all_rows, kUnused);
    for (const auto& [listed, role] : {std::pair{&split.train, kTrain}, {&split.test, kTest}}) {
      for (const Index row : *listed) {
        require(row >= 0 && row < all_rows, "a split lists row ", row, " of ", all_rows);
        require(role_of[row] == kUnused || role_of[row] == role,
                "a split both trains and tests on row ", row);
        role_of[row] = role;
      }
    }
    std::vector<Index> successor(3 * histories.size(), -1);
    std::vector<std::vector<Role>> longer;
    for (std::size_t i = 0; i < rows.size(); ++i) {
      Index& next = successor[3 * part_of[i] + role_of[rows[i]]];
      if (next < 0) {
        next = longer.size();
        longer.emplace_back(histories[part_of[i]]).push_back(role_of[rows[i]]);
      }
      part_of[i] = next;
    }
    histories = std::move(longer);
    require(histories.size() <= kMaxParts && histories[0].size() <= kMaxParts,
            "the splits cut the rows into more than ", kMaxParts, " parts; use fewer splits");
  }
  Splits splits{Index(histories.size()), {}};
  for (std::size_t split = 0; split < given.size(); ++split) {
    for (const auto& history : histories) splits.roles.push_back(history[split]);
  }
  splits = splits.within(splits.all());
  require(splits.count() > 0, "no split has both rows to train on and rows to test on");
  return gathered(rows, part_of, splits);
}

}  // namespace

Parts Splits::all() const {
  Parts every(parts);
  std::iota(every.begin(), every.end(), Index{0});
  return every;
}

Parts Splits::training(Index split) const { return with_role(*this, split, kTrain); }

Parts Splits::testing(Index split) const {
  const Parts tested = with_role(*this, split, kTest);
  return tested.empty() ? training(split) : tested;
}

Splits Splits::within(const Parts& kept) const {
  Splits inner{Index(kept.size()), {}};
  for (Index split = 0; split < count(); ++split) {
    std::vector<Role> row;
    for (const Index part : kept) row.push_back(roles[split * parts + part]);
    const auto has = [&](Role role) {
      return std::find(row.begin(), row.end(), role) != row.end();
    };
    if (has(kTrain) && has(kTest)) inner.roles.insert(inner.roles.end(), row.begin(), row.end());
  }
  return inner;
}

Validation plan_validation(const std::vector<Index>& rows, const Data& data,
                           const Options& options) {
  if (!options.splits.empty()) return as_given(rows, data.y.size(), options.splits);
  if (options.folds > 0) return at_random(rows, data.y, options.folds, 0, options.seed);
  if (rows.size() < kRowsToValidate) return {{rows}, {1, {kTrain}}};
  if (options.holdout > 0) return at_random(rows, data.y, 0, options.holdout, options.seed);
  // A fifth of few rows is too noisy a judge, and with few columns folds cost little. The classic
  // methods get theirs from one pass, and would otherwise stop by the rows that chose their nodes.
  const bool folds =
      options.method != Method::additive || (rows.size() <= 500 && data.x.cols <= 200);
  return at_random(rows, data.y, folds ? 5 : 0, 0.2, options.seed);
}

}  // namespace fewfit::gmdh
