#include "pwa/search.hpp"

#include <algorithm>
#include <cmath>
#include <optional>
#include <tuple>

#include "pwa/local_fits.hpp"
#include "pwa/splits.hpp"
#include "support/check.hpp"

namespace fewfit::pwa {
namespace {

// However many rows there are, a mode must lower the squared error by this share.
constexpr double kLeastGain = 0.02;

constexpr Schedule kSeparate{3, 1, 1};
constexpr Schedule kSeparateExactly{30, 1e-2, 1e-9};
constexpr Schedule kTrial{3, 1, 0.1};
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

}  // namespace

Candidate search(const Rows& rows, const Options& options, const Candidate& affine, Team& team) {
  return Search(rows, options, affine, team).run();
}

}  // namespace fewfit::pwa
