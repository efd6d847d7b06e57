#include <algorithm>
#include <cmath>
#include <numeric>
#include <optional>
#include <tuple>

#include "pwa/local_fits.hpp"
#include "pwa/row.hpp"
#include "pwa/splits.hpp"
#include "support/check.hpp"
#include "support/linalg.hpp"

namespace fewfit::pwa {
namespace {

// The search runs on a sample of this many rows for each coefficient of one equation.
constexpr Index kSearchRowsPerCoefficient = 200;
constexpr Index kLeastSearchRows = 5000;
// However many rows there are, a mode must lower the squared error by this share.
constexpr double kLeastGain = 0.02;

constexpr Schedule kSeparate{3, 1, 1};
constexpr Schedule kSeparateExactly{30, 1e-2, 1e-9};
constexpr Schedule kTrial{3, 1, 0.1};
constexpr Schedule kPolish{4, 1e-6, 1e-8};
constexpr int kSharpeningRounds = 7;

// One row on the wrong side of a jump can outweigh all the noise.
bool has_stray_rows(const Candidate& candidate) {
  return candidate.variance > 1.1 * candidate.shared_variance;
}

class Search {
 public:
  Search(const Rows& rows, const Options& options, const Candidate& affine, Team& team)
      : rows_(rows),
        options_(options),
        team_(team),
        random_(options.seed),
        alternation_(rows, affine.model.equations, team),
        least_rows_(options.modes > 0 ? 1 : 2 * rows.width() + 2),
        path_{affine} {
    alternation_.settle(path_[0]);
  }

  Candidate run() {
    const bool automatic = options_.modes == 0;
    // One mode too many, and then one removed, often mends a poor early split.
    const Index most =
        std::min(automatic ? options_.max_modes : options_.modes + 1, kMaxRank / rows_.width());
    while (size() < most && !(automatic && has_levelled_off())) {
      std::optional<Candidate> next = grow(path_.back());
      if (!next) break;
      path_.push_back(std::move(*next));
      team_.report(0.8 * size() / most);
    }
    require(size() >= options_.modes, "the rows fill only ", size(), " of the ", options_.modes,
            " modes asked for; each needs a distinct point of its own");
    if (!automatic) {
      if (size() > options_.modes) try_smaller(size());
      return path_[options_.modes - 1];
    }
    for (Index modes = best(); modes > 2 && modes == best(); --modes) try_smaller(modes);
    return path_[best() - 1];
  }

 private:
  Index size() const { return path_.size(); }

  // What one more mode must take off the logarithm of the variance.
  double price() const {
    const double count = rows_.count;
    return std::max(kLeastGain, 2 * rows_.width() * std::log(count) / count);
  }

  bool has_levelled_off() const {
    if (path_.back().variance <= kLeastVariance || size() - best() > 2) return true;
    return size() > 2 &&
           std::log(path_[size() - 2].variance / path_.back().variance) < price() / 2 &&
           !has_stray_rows(path_.back());
  }

  Index best() const {
    const auto criterion = [&](const Candidate& candidate) {
      return std::log(candidate.variance) + price() * candidate.model.modes();
    };
    const auto better = [&](const Candidate& a, const Candidate& b) {
      return criterion(a) < criterion(b);
    };
    return std::min_element(path_.begin(), path_.end(), better)->model.modes();
  }

  void keep_better(std::optional<Candidate>& kept, Candidate candidate) const {
    if (candidate.smallest_mode() < least_rows_) return;
    if (!kept || candidate.variance < kept->variance) kept = std::move(candidate);
  }

  Candidate refined(Candidate candidate, const Schedule& schedule) {
    alternation_.refine(candidate, schedule);
    return candidate;
  }

  Candidate as_labelled(const std::vector<Index>& labels, Index modes) {
    Candidate candidate = alternation_.from_labels(labels, modes, kSeparateExactly);
    alternation_.settle(candidate);
    return candidate;
  }

  std::optional<Candidate> sharpened(std::optional<Candidate> kept) {
    if (!kept) return kept;
    Candidate current = *kept;
    double ridge = kTrial.last_ridge;
    for (int round = 0; round < kSharpeningRounds; ++round, ridge /= 100) {
      const double before = kept->variance;
      alternation_.refine(current, {4, ridge / 10, ridge / 100});
      keep_better(kept, current);
      if (current.variance > 0.99 * before && !has_stray_rows(current)) break;
    }
    return kept;
  }

  std::optional<Candidate> grow(const Candidate& last) {
    const Index modes = last.model.modes() + 1;
    const auto split = [&](Index least_rows) {
      return split_labels(rows_, last, alternation_.ridge(last.variance), least_rows, team_);
    };
    std::vector<Index> labels = split(2 * rows_.width() + 2);
    if (labels.empty() && modes <= options_.modes) labels = split(1);
    if (labels.empty()) return std::nullopt;

    std::optional<Candidate> kept;
    keep_better(kept, refined(alternation_.from_labels(labels, modes, kSeparate), kTrial));
    if (LocalFits::suit(rows_)) {
      if (!local_fits_) local_fits_.emplace(rows_, random_);
      Alternation on_centres(local_fits_->centres(), path_[0].model.equations, team_);
      const std::vector<Index> clusters = local_fits_->labels(modes, options_.seed);
      keep_better(kept, refined(on_centres.from_labels(clusters, modes, kSeparate), kTrial));
    }
    // Refinement empties a mode that gains nothing, so then keep the cut as it was made.
    if (!kept) keep_better(kept, as_labelled(labels, modes));
    return sharpened(std::move(kept));
  }

  // Joins the two of a model's modes that differ least, and keeps that if it beats the path's.
  void try_smaller(Index modes) {
    const Candidate& larger = path_[modes - 1];
    const Index width = rows_.width(), size = rows_.sums_size();
    Ridge ridge = alternation_.ridge(larger.variance);
    std::vector<double> both(size), equation(width), errors;
    for (Index k = 0; k < modes; ++k) {
      errors.push_back(ridge.solve(&larger.sums[k * size], equation.data()));
    }
    double least = INFINITY;
    Index gone = 1, heir = 0;
    for (Index k = 0; k < modes; ++k) {
      for (Index l = 0; l < k; ++l) {
        for (Index i = 0; i < size; ++i)
          both[i] = larger.sums[k * size + i] + larger.sums[l * size + i];
        const double loss = ridge.solve(both.data(), equation.data()) - errors[k] - errors[l];
        if (loss < least) std::tie(least, gone, heir) = std::tuple(loss, k, l);
      }
    }
    const double promised = (larger.variance + least / rows_.count) / path_[modes - 2].variance;
    if (promised > 2) return;
    std::vector<Index> labels = larger.labels;
    for (Index& label : labels) label = label == gone ? heir : label - (label > gone);
    std::optional<Candidate> kept;
    keep_better(kept, refined(alternation_.from_labels(labels, modes - 1, kSeparate), kTrial));
    kept = sharpened(std::move(kept));
    // The extra mode may have served only to reach a row that soft borders lose sight of.
    if (promised < 1) keep_better(kept, as_labelled(labels, modes - 1));
    if (kept && kept->variance < path_[modes - 2].variance) path_[modes - 2] = std::move(*kept);
  }

  const Rows& rows_;
  const Options& options_;
  Team& team_;
  Random random_;
  Alternation alternation_;
  Index least_rows_;
  std::optional<LocalFits> local_fits_;
  std::vector<Candidate> path_;  // with 1, 2, … modes
};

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

// The shortest equation that passes through every row.
Model interpolate(const Rows& rows) {
  const MatrixView<double> x{rows.column(0), rows.count, rows.width(), 1, rows.stride};
  return {rows.features, least_squares(x, rows.column(rows.width())),
          std::vector<double>(rows.width(), 0.0)};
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
  Alternation(rows, zeros, team).settle(candidate);
  const bool searched = options.modes != 1 && rows.features > 0;
  Alternation alternation(rows, searched ? candidate.model.equations : zeros, team);
  if (searched) {
    const Index count = std::max(kLeastSearchRows, kSearchRowsPerCoefficient * rows.width());
    std::optional<Rows> sample;
    if (rows.count > count) sample = rows.subset(Random(options.seed).sample(rows.count, count));
    Candidate found = Search(sample ? *sample : rows, options, candidate, team).run();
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
