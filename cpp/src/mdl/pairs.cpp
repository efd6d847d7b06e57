#include <algorithm>
#include <cmath>
#include <numeric>

#include "fewfit/mdl.hpp"
#include "mdl/code_length.hpp"
#include "mdl/column.hpp"
#include "mdl/labels.hpp"
#include "support/check.hpp"
#include "support/team.hpp"

namespace fewfit::mdl {
namespace {

constexpr Index kMaxNames = 30;
constexpr Index kMinAnchors = 2;

// A column on few levels. At resolution r, an ordered one's levels are merged in groups of 2^r.
struct Coarse {
  std::vector<std::uint8_t> levels;
  // By resolution: each level's group, and the code length given this column alone.
  std::vector<std::vector<Index>> groups;
  std::vector<double> lengths;

  Index size(Index resolution) const { return groups[resolution].back() + 1; }
};

Coarse coarsen(Column& column, bool nominal, Index resolutions, Index classes) {
  const Scale scale = column.even_scale(nominal ? kMaxNames : Index{1} << resolutions);
  const auto counts = column.count(scale);
  const auto& levels = column.levels();
  Coarse coarse{{levels.begin(), levels.end()}, {}, {}};
  const double pooled = pooled_code_length(counts.data(), scale.levels(), classes);
  const Index top = scale.missing_level() - 1;
  for (Index resolution = 0, shift = 0; resolution < resolutions; ++resolution) {
    if (resolution > 0 && !nominal && top >> (shift + 1) > 0) ++shift;
    std::vector<Index> groups(scale.levels(), (top >> shift) + 1);
    for (Index level = 0; level <= top; ++level) groups[level] = level >> shift;
    std::vector<double> merged((groups.back() + 1) * classes);
    for (Index i = 0; i < counts.size(); ++i) {
      merged[groups[i / classes] * classes + i % classes] += counts[i];
    }
    coarse.lengths.push_back(
        std::min(pooled, code_length(merged.data(), groups.back() + 1, classes)));
    coarse.groups.push_back(std::move(groups));
  }
  return coarse;
}

struct Partner {
  double saving = 0;
  Index column = -1;

  void offer(const Partner& other) {
    if (other.saving > saving || (other.saving == saving && other.column < column)) *this = other;
  }
};

// One thread's best partners so far.
class Matcher {
 public:
  Matcher(const std::vector<Coarse>& columns, const Labels& labels, double pair_bits)
      : best(columns.size()), columns_(columns), labels_(labels), pair_bits_(pair_bits) {}

  void set_anchor(Index anchor) {
    anchor_ = anchor;
    const auto& levels = columns_[anchor].levels;
    cells_.resize(levels.size());
    for (Index row = 0; row < levels.size(); ++row) {
      cells_[row] = static_cast<std::int32_t>(levels[row] * labels_.count + labels_.classes[row]);
    }
  }

  void match(Index other) {
    const Coarse& a = columns_[anchor_];
    const Coarse& b = columns_[other];
    count(a, b);
    for (Index r = 0; r < a.groups.size(); ++r) {
      if (r > 0 && a.size(r) == a.size(r - 1) && b.size(r) == b.size(r - 1)) break;
      const double joint = joint_length(a, b, r) + pair_bits_;
      best[anchor_].offer({b.lengths[r] - joint, other});
      best[other].offer({a.lengths[r] - joint, anchor_});
    }
  }

  std::vector<Partner> best;

 private:
  void count(const Coarse& a, const Coarse& b) {
    const Index stride = a.size(0) * labels_.count;
    counts_.assign(b.size(0) * stride, 0);
    double* counts = counts_.data();
    const auto rows = static_cast<Index>(cells_.size());
    for (Index row = 0; row < rows; ++row) {
      counts[b.levels[row] * stride + cells_[row]] += labels_.weight(row);
    }
  }

  double joint_length(const Coarse& a, const Coarse& b, Index r) {
    const Index classes = labels_.count;
    if (r == 0) return code_length(counts_.data(), a.size(0) * b.size(0), classes);
    merged_.assign(a.size(r) * b.size(r) * classes, 0);
    const double* from = counts_.data();
    for (const Index j : b.groups[r]) {
      for (const Index i : a.groups[r]) {
        double* to = &merged_[(j * a.size(r) + i) * classes];
        for (Index c = 0; c < classes; ++c) to[c] += *from++;
      }
    }
    return code_length(merged_.data(), a.size(r) * b.size(r), classes);
  }

  const std::vector<Coarse>& columns_;
  Labels labels_;
  double pair_bits_;
  Index anchor_ = 0;
  std::vector<std::int32_t> cells_;
  std::vector<double> counts_, merged_;
};

}  // namespace

Pairs pair_scores(const Inputs& inputs, const Labels& labels, Span<double> single_scores,
                  double max_work, const Execution& execution) {
  require_labelled(inputs, labels);
  const Index cols = inputs.x.cols;
  require(single_scores.size() == cols && std::all_of(single_scores.begin(), single_scores.end(),
                                                      [](double s) { return std::isfinite(s); }),
          "expected a finite score for each of the ", cols, " columns");
  require(max_work >= 0, "max_work must not be negative");
  const double rows = total_weight(labels);
  const Index resolutions = rows < 500 ? 2 : 3;

  Team team(execution);
  std::vector<Coarse> columns(cols);
  for_each_column(team, inputs.x, labels, [&](Index j, Column& column) {
    column.read_sorted(inputs, j);
    columns[j] = coarsen(column, inputs.is_nominal(j), resolutions, labels.count);
  });

  double levels = 0;
  for (const Coarse& column : columns) levels += static_cast<double>(column.size(0)) / cols;
  const double pair_work = inputs.x.rows + 4 * levels * levels * labels.count;
  Index anchors = 0;
  double pairs = 0;
  while (anchors + 1 < cols &&
         (anchors < kMinAnchors || (pairs + cols - anchors - 1) * pair_work <= max_work)) {
    pairs += static_cast<double>(cols - ++anchors);
  }
  std::vector<Index> order(cols);
  std::iota(order.begin(), order.end(), Index{0});
  std::stable_sort(order.begin(), order.end(),
                   [&](Index a, Index b) { return single_scores[a] > single_scores[b]; });

  // The message names the pair and its resolution.
  const double pair_bits = std::log2(std::max(pairs, 1.0) * resolutions);
  std::vector<Matcher> matchers(team.size(), Matcher(columns, labels, pair_bits));
  team.for_each(anchors, [&](Index anchor, int worker) {
    matchers[worker].set_anchor(order[anchor]);
    for (Index other = anchor + 1; other < cols; ++other) matchers[worker].match(order[other]);
    if (worker == 0) team.report(static_cast<double>(anchor) / anchors);
  });

  Pairs result;
  for (Index j = 0; j < cols; ++j) {
    Partner best;
    for (const Matcher& matcher : matchers) best.offer(matcher.best[j]);
    result.partners.push_back(best.column);
    result.scores.push_back(best.saving / rows);
  }
  return result;
}

}  // namespace fewfit::mdl
