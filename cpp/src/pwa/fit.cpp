#include <algorithm>
#include <cmath>
#include <numeric>
#include <optional>

#include "pwa/row.hpp"
#include "pwa/search.hpp"
#include "support/check.hpp"
#include "support/linalg.hpp"
#include "support/random.hpp"

namespace fewfit::pwa {
namespace {

// The search runs on a sample of this many rows for each coefficient of one equation.
constexpr Index kSearchRowsPerCoefficient = 200;
constexpr Index kLeastSearchRows = 5000;
constexpr Schedule kPolish{4, 1e-6, 1e-8};

// Remote rows count as far as they can without spoiling a mode's fit to its other rows.
void admit_remote(Candidate& candidate, const Rows& remote, const Alternation& alternation) {
  constexpr double kTolerated = 1.05;
  const Index width = remote.width(), size = remote.sums_size();
  std::vector<std::vector<Index>> members(candidate.model.modes());
  std::vector<double> row(remote.features), equation(width), both(size);
  for (Index i = 0; i < remote.count; ++i) {
    for (Index j = 0; j < remote.features; ++j) row[j] = remote.column(j)[i];
    members[mode_of(candidate.model, row)].push_back(i);
  }
  Ridge ridge = alternation.ridge(candidate.variance);
  for (std::size_t k = 0; k < members.size(); ++k) {
    std::vector<double> extra(size, 0.0);
    Summer(remote).add(members[k].data(), members[k].size(), extra.data());
    const double* sums = &candidate.sums[k * size];
    double* current = &candidate.model.equations[k * width];
    const double limit = kTolerated * squared_error(sums, current, width);
    for (const double share : {1.0, 0.3, 0.1, 0.03, 0.01, 1e-3}) {
      for (Index i = 0; i < size; ++i) both[i] = sums[i] + share * extra[i];
      ridge.solve(both.data(), equation.data());
      if (!(squared_error(sums, equation.data(), width) <= limit)) continue;
      std::copy(equation.begin(), equation.end(), current);
      break;
    }
  }
}

Model in_order(const Candidate& candidate, const Rows& rows) {
  const Index width = rows.width();
  const auto place = [&](Index k) {
    const double* sums = &candidate.sums[k * rows.sums_size()];
    return sums[rows.features] / sums[rows.features * (width + 2)];
  };
  std::vector<Index> order(candidate.model.modes());
  std::iota(order.begin(), order.end(), Index{0});
  std::stable_sort(order.begin(), order.end(),
                   [&](Index a, Index b) { return place(a) < place(b); });
  Model model{rows.features, {}, {}};
  for (const Index k : order) {
    for (Index j = 0; j < width; ++j) {
      model.equations.push_back(candidate.model.equations[k * width + j]);
      model.scores.push_back(candidate.model.scores[k * width + j] -
                             candidate.model.scores[order[0] * width + j]);
    }
  }
  return model;
}

// As many columns as the limit on coefficients allows: the intercept's, and the features that
// correlate most with the target.
std::vector<Index> strongest_columns(const Rows& rows) {
  std::vector<Index> columns(rows.width());
  std::iota(columns.begin(), columns.end(), Index{0});
  if (rows.width() <= kMaxRank) return columns;
  std::vector<double> strength(rows.width(), INFINITY);
  const double* target = rows.column(rows.width());
  for (Index j = 0; j < rows.features; ++j) {
    strength[j] = std::abs(std::inner_product(target, target + rows.count, rows.column(j), 0.0));
  }
  std::stable_sort(columns.begin(), columns.end(),
                   [&](Index a, Index b) { return strength[a] > strength[b]; });
  columns.resize(kMaxRank);
  return columns;
}

// The shortest equation that passes through every row.
Model interpolate(const Rows& rows) {
  const std::vector<Index> columns = strongest_columns(rows);
  const Index count = columns.size();
  std::vector<double> values;
  values.reserve(count * rows.count);
  for (const Index j : columns)
    values.insert(values.end(), rows.column(j), rows.column(j) + rows.count);
  const std::vector<double> solved =
      least_squares({values.data(), rows.count, count, 1, rows.count}, rows.column(rows.width()));
  const std::vector<double> zeros(rows.width(), 0.0);
  Model model{rows.features, zeros, zeros};
  for (Index k = 0; k < count; ++k) model.equations[columns[k]] = solved[k];
  return model;
}

}  // namespace

Model fit(MatrixView<double> x, Span<double> y, Span<double> weights, const Options& options,
          const Execution& execution) {
  require(x.rows > 0, "fitting needs at least 1 row");
  require(y.size() == x.rows, "expected ", x.rows, " targets, got ", y.size());
  require(std::min(x.rows, x.cols) <= kMaxRank, "a piecewise-affine fit takes at most ", kMaxRank,
          " columns, unless there are at most that many rows; got ", x.cols);
  require(options.modes >= 0 && options.max_modes >= 1 &&
              std::max(options.modes, options.max_modes) <= kMaxModes,
          "the number of modes must be from 1 to ", kMaxModes);
  require(options.modes <= 1 || options.modes * (x.cols + 1) <= kMaxRank, options.modes,
          " modes of ", x.cols, " features exceed the limit of ", kMaxRank, " coefficients");
  require_weights(weights, x.rows);
  const Prepared prepared = prepare(x, y, weights);
  const Rows& rows = prepared.ordinary;
  require(options.modes <= 1 || (rows.features > 0 && rows.count >= options.modes * rows.width()),
          options.modes, " modes of ", rows.features, " features need at least ",
          options.modes * rows.width(), " rows; got ", rows.count);
  if (rows.count <= rows.features) return prepared.in_original_units(interpolate(rows));

  Team team(execution);
  const std::vector<double> zeros(rows.width(), 0.0);
  Candidate candidate{{rows.features, zeros, zeros}, 1, {}, {}};
  // Unless rows are scarce this is least squares, whose slopes on correlated columns may be huge.
  Alternation(rows, zeros, team, rows.count >= 2 * rows.width() ? 1e4 : 1).settle(candidate);
  const bool searched = options.modes != 1 && rows.features > 0;
  Alternation alternation(rows, candidate.model.equations, team);
  if (searched) {
    const Index count = std::max(kLeastSearchRows, kSearchRowsPerCoefficient * rows.width());
    std::optional<Rows> sample;
    if (rows.count > count) sample = rows.subset(Random(options.seed).sample(rows.count, count));
    Candidate found = search(sample ? *sample : rows, options, candidate, team);
    if (found.model.modes() > 1) {
      alternation.settle(candidate = found);
      alternation.refine(found, kPolish);
      const bool no_worse = found.variance <= candidate.variance * (1 + 10.0 / rows.count);
      if (no_worse && found.smallest_mode() > 0) candidate = std::move(found);
    }
  }
  if (prepared.remote.count > 0) admit_remote(candidate, prepared.remote, alternation);
  return prepared.in_original_units(in_order(candidate, rows));
}

}  // namespace fewfit::pwa
