#include "mdl/splitting.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <numeric>

#include "mdl/code_length.hpp"
#include "support/aligned.hpp"

namespace fewfit::mdl {
namespace {

// A band in the middle of a range pays only after its second cut, so a cut that does not pay is
// still followed this far.
constexpr int kUnpaidCuts = 1;

class Splitter {
 public:
  Splitter(const Scale& scale, const double* counts, Index classes)
      : classes_(classes),
        cut_bits_(std::log2(std::max<Index>(scale.distinct - 1, 1)) + 1),
        below_(classes) {
    below_.reserve(scale.levels() * classes);
    ends_.reserve(scale.levels());
    for (Index level = 0; level < scale.missing_level(); ++level) {
      const double* own = counts + level * classes;
      if (std::accumulate(own, own + classes, 0.0) == 0) continue;
      for (Index c = 0; c < classes; ++c)
        below_.push_back(below_[below_.size() - classes] + own[c]);
      ends_.push_back(level < scale.points.size() ? scale.points[level] : 0);
    }
  }

  // Levels that hold rows.
  Index size() const { return static_cast<Index>(ends_.size()); }

  double length(Index first, Index last) const {
    const double* low = &below_[first * classes_];
    const double* high = &below_[last * classes_];
    return code_length(classes_, [&](Index c) { return high[c] - low[c]; });
  }

  // The length of these levels with at least one cut, which it appends to `cuts`.
  double cut(Index first, Index last, int unpaid, std::vector<double>& cuts) const {
    double shortest = std::numeric_limits<double>::infinity();
    Index at = first + 1;
    for (Index i = first + 1; i < last; ++i) {
      const double bits = length(first, i) + length(i, last);
      if (bits < shortest - 1e-9) shortest = bits, at = i;
    }
    unpaid = shortest + cut_bits_ < length(first, last) ? 0 : unpaid + 1;
    const double left = cut_if_shorter(first, at, unpaid, cuts);
    cuts.push_back(ends_[at - 1]);
    return left + cut_bits_ + cut_if_shorter(at, last, unpaid, cuts);
  }

 private:
  double cut_if_shorter(Index first, Index last, int unpaid, std::vector<double>& cuts) const {
    const double whole = length(first, last);
    if (last - first < 2 || unpaid > kUnpaidCuts || whole <= cut_bits_) return whole;
    const auto before = cuts.size();
    const double parts = cut(first, last, unpaid, cuts);
    if (parts < whole) return parts;
    cuts.resize(before);
    return whole;
  }

  Index classes_;
  // Where the cut is, and one bit to say that it is there.
  double cut_bits_;
  // Class counts below each level.
  std::vector<double> below_;
  std::vector<double> ends_;
};

}  // namespace

Splitting split(const Scale& scale, const double* counts, Index classes) {
  const double pooled = pooled_code_length(counts, scale.levels(), classes);
  if (scale.nominal) return {{}, pooled - code_length(counts, scale.levels(), classes)};

  const Splitter splitter(scale, counts, classes);
  const double* missing = counts + scale.missing_level() * classes;
  const double available = pooled - code_length(missing, 1, classes);
  Splitting uncut{{}, available - splitter.length(0, splitter.size())};
  if (splitter.size() < 2) return uncut;

  Splitting best;
  // That there is a first cut goes without saying, which saves its one bit.
  best.saving = available - splitter.cut(0, splitter.size(), 0, best.cuts) + 1;
  const bool some_missing = std::accumulate(missing, missing + classes, 0.0) > 0;
  return some_missing && uncut.saving > best.saving ? uncut : best;
}

Scale search_scale(Column& column, const Inputs& inputs, Index j, Index classes) {
  if (inputs.is_nominal(j)) return column.even_scale(kMaxSearchLevels - 2);
  // A wide table gets fewer levels a column.
  const Index levels = std::clamp<Index>(16384 / inputs.x.cols, 4, 32);
  Scale scale = column.even_scale(levels);
  if (scale.distinct <= levels) return scale;
  const Scale fine = column.fine_scale();
  const Splitting splitting = split(fine, column.count(fine).data(), classes);
  // These cuts have seen the rows that will validate them, so they must beat all columns' luck.
  if (splitting.saving <= std::log2(inputs.x.cols)) return scale;
  auto& points = scale.points;
  const auto cuts = static_cast<Index>(splitting.cuts.size());
  const Index step = divide_up(cuts, kMaxSearchLevels / 2);
  for (Index i = 0; i < cuts; i += step) points.push_back(splitting.cuts[i]);
  std::sort(points.begin(), points.end());
  points.erase(std::unique(points.begin(), points.end()), points.end());
  return scale;
}

}  // namespace fewfit::mdl
