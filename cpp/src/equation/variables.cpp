#include "equation/variables.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <utility>

#include "support/check.hpp"
#include "support/decimals.hpp"
#include "support/random.hpp"

namespace fewfit::equation {
namespace {

// Medians and means of columns come from this many rows.
constexpr Index kTypicalRows = 2048;
// A category with no more levels also gets a variable for each.
constexpr Index kMostFlaggedLevels = 8;
// A column whose range is below this share of its size is read from an origin near its values.
constexpr double kNarrow = 1e-3;
// One that is below this share may be, if that gives a shorter equation.
constexpr double kFar = 0.2;
// Gaps that shift the target by this many standard errors say something themselves.
constexpr double kTellingGaps = 4;
constexpr Index kRareClassRows = 4096;

struct Summary {
  double low = HUGE_VAL, high = -HUGE_VAL;
  Index gaps = 0;
  double target_at_gaps = 0;
  bool binary = true;
};

std::vector<Summary> summarise(const Table& table, const std::vector<Index>& rows) {
  constexpr Index kBlock = 512;
  std::vector<Summary> summaries(table.x.cols);
  for (Index first = 0; first < rows.size(); first += kBlock) {
    for (Index j = 0; j < table.x.cols; ++j) {
      Summary& summary = summaries[j];
      for (Index i = first; i < std::min<Index>(first + kBlock, rows.size()); ++i) {
        const double value = table.x(rows[i], j);
        if (std::isnan(value)) {
          ++summary.gaps;
          summary.target_at_gaps += table.y[rows[i]];
          continue;
        }
        if (std::isinf(value)) refuse("column ", j, " holds infinity in row ", rows[i]);
        summary.low = std::min(summary.low, value);
        summary.high = std::max(summary.high, value);
        summary.binary &= value == 0 || value == 1;
      }
    }
  }
  return summaries;
}

// Without overflow, whatever the units.
double root_mean_square(const std::vector<double>& values, double origin = 0) {
  double largest = 0, squares = 0;
  for (const double value : values) largest = std::max(largest, std::abs(value - origin));
  if (largest == 0) return 0;
  for (const double value : values) squares += std::pow((value - origin) / largest, 2);
  return largest * std::sqrt(squares / values.size());
}

Variable number_variable(Index input, const Summary& summary, std::vector<double> values,
                         bool shifts) {
  Variable variable;
  variable.input = input;
  const double range = summary.high - summary.low;
  if (values.empty()) values.push_back(summary.low);
  std::nth_element(values.begin(), values.begin() + values.size() / 2, values.end());
  variable.fill = values[values.size() / 2];
  if (variable.fill != 0 && range > 0) {
    const double digits = std::min(range, std::abs(variable.fill));
    variable.fill =
        std::clamp(rounded(variable.fill, decimal_exponent(digits) - 2), summary.low, summary.high);
  }
  variable.remoteness = kFar * std::abs(summary.low) / range;
  if (range > 0 && (shifts || range < kNarrow * std::abs(summary.low))) {
    const int exponent = decimal_exponent(range);
    variable.origin = rounded(summary.low - 0.5 * std::pow(10.0, exponent), exponent);
    variable.origin = std::min(variable.origin, summary.low);
  }
  const double low = summary.low - variable.origin, high = summary.high - variable.origin;
  variable.domain = summary.binary ? Domain::binary
                    : low > 0      ? Domain::positive
                    : low == 0     ? Domain::not_negative
                                   : Domain::any_sign;
  if (variable.domain == Domain::positive) {
    double logs = 0;
    for (const double value : values) logs += std::log(value - variable.origin);
    variable.unit = std::exp(logs / values.size());
  } else if (variable.domain != Domain::binary) {
    variable.unit = root_mean_square(values, variable.origin);
    if (variable.unit == 0) variable.unit = std::max(high, -low);
  }
  variable.low = low / variable.unit;
  variable.high = high / variable.unit;
  return variable;
}

Variable flag(Index input, Variable::Kind kind, Index level = 0) {
  Variable variable;
  variable.input = input;
  variable.kind = kind;
  variable.level = level;
  variable.domain = Domain::binary;
  variable.high = 1;
  return variable;
}

void add_category(const Table& table, Index input, Index levels, const Summary& summary,
                  Prepared& prepared) {
  require(levels <= kMaxLevels, "column ", input, " has ", levels, " levels; the most is ",
          kMaxLevels);
  Category category{input, levels + (summary.gaps > 0), summary.gaps > 0 ? levels : -1, {}};
  category.shares.resize(category.levels);
  for (const Index row : prepared.rows) {
    const double code = table.x(row, input);
    require(std::isnan(code) || (code >= 0 && code < levels && code == std::floor(code)), "column ",
            input, " holds ", code, " in row ", row, ", which is not one of its ", levels,
            " levels");
    category.shares[std::isnan(code) ? levels : static_cast<Index>(code)] +=
        1.0 / prepared.rows.size();
  }
  const auto seen = [](double share) { return share > 0; };
  if (std::count_if(category.shares.begin(), category.shares.end(), seen) < 2) return;
  for (Index level = category.levels == 2; level < category.levels; ++level) {
    if (category.levels > kMostFlaggedLevels || category.shares[level] == 0) continue;
    const bool gap = level == category.gap;
    prepared.scaling.variables.push_back(
        flag(input, gap ? Variable::Kind::gap : Variable::Kind::level, level));
  }
  prepared.scaling.categories.push_back(std::move(category));
}

void scale_target(const Table& table, const Options& options, Prepared& prepared) {
  std::vector<double> targets;
  double weights = 0;
  for (const Index row : prepared.rows) {
    targets.push_back(table.y[row]);
    weights += table.weights.empty() ? 1 : table.weights[row];
  }
  Scaling& scaling = prepared.scaling;
  scaling.weight_unit = weights / targets.size();
  if (options.loss == Loss::logistic) return;
  const auto [low, high] = std::minmax_element(targets.begin(), targets.end());
  if (*high - *low < kNarrow * std::abs(*low) && options.errors != Errors::relative &&
      options.loss != Loss::poisson && options.loss != Loss::gamma) {
    scaling.target_origin = *low / 2 + *high / 2;
  }
  const double size = root_mean_square(targets, scaling.target_origin);
  scaling.target_unit = size > 0 ? size : 1;
  if (scaling.target_origin != 0 || options.loss != Loss::squared) return;
  scaling.positive_target = *low > 0 || *high < 0;
  if (*high < 0) scaling.target_unit = -scaling.target_unit;
}

// A column gets a flag for its gaps if they shift the target, and otherwise is listed as gappy.
void sort_gaps(const Table& table, const std::vector<Summary>& summaries, const Options& options,
               Prepared& prepared) {
  const auto count = static_cast<double>(prepared.rows.size());
  std::vector<double> targets;
  targets.reserve(prepared.rows.size());
  for (const Index row : prepared.rows) targets.push_back(table.y[row]);
  const double mean = std::accumulate(targets.begin(), targets.end(), 0.0) / count;
  const double spread = root_mean_square(targets, mean);
  std::vector<Index> gappy;
  for (Index j = 0; j < summaries.size(); ++j) {
    const bool category = !options.levels.empty() && options.levels[j] > 0;
    if (!category && summaries[j].gaps > 0 && summaries[j].gaps < count) gappy.push_back(j);
  }
  std::stable_sort(gappy.begin(), gappy.end(),
                   [&](Index a, Index b) { return summaries[a].gaps < summaries[b].gaps; });
  for (const Index j : gappy) {
    const auto gaps = static_cast<double>(summaries[j].gaps);
    const double shift = summaries[j].target_at_gaps / gaps - mean;
    if (std::abs(shift) > kTellingGaps * spread * std::sqrt(1 / gaps - 1 / count)) {
      prepared.scaling.variables.push_back(flag(j, Variable::Kind::gap));
    } else {
      prepared.gappy.push_back(j);
    }
  }
}

// Deals the rarer class out evenly over the first rows, up to a share of one half. That changes
// only the intercept of the log-odds, which the fit to all rows restores.
void bring_rare_class_forward(const Table& table, std::vector<Index>& rows) {
  std::vector<Index> classes[2];
  for (const Index row : rows) classes[table.y[row] > 0.5].push_back(row);
  if (classes[0].size() > classes[1].size()) classes[0].swap(classes[1]);
  if (rows.size() <= kRareClassRows || classes[0].size() * 5 > rows.size()) return;
  const double share = std::min(0.5, static_cast<double>(classes[0].size()) / kRareClassRows);
  Index next[2] = {0, 0};
  for (Index i = 0; i < rows.size(); ++i) {
    const bool common = next[0] == classes[0].size() || next[0] >= share * (i + 1);
    rows[i] = classes[common][next[common]++];
  }
}

}  // namespace

Prepared prepare(const Table& table, const Options& options, const std::vector<Index>& shifted) {
  Prepared prepared;
  for (Index row = 0; row < table.x.rows; ++row) {
    if (table.weights.empty() || table.weights[row] > 0) prepared.rows.push_back(row);
  }
  prepared.drawn = Random(options.seed).sample(prepared.rows.size(), prepared.rows.size());
  for (Index& row : prepared.drawn) row = prepared.rows[row];
  scale_target(table, options, prepared);

  const std::vector<Summary> summaries = summarise(table, prepared.rows);
  prepared.fills.assign(table.x.cols, std::nan(""));
  for (Index j = 0; j < table.x.cols; ++j) {
    if (!options.levels.empty() && options.levels[j] > 0) {
      add_category(table, j, options.levels[j], summaries[j], prepared);
      continue;
    }
    if (!(summaries[j].low < summaries[j].high)) continue;
    std::vector<double> values;
    for (Index i = 0; i < std::min<Index>(kTypicalRows, prepared.drawn.size()); ++i) {
      const double value = table.x(prepared.drawn[i], j);
      if (!std::isnan(value)) values.push_back(value);
    }
    Variable variable = number_variable(j, summaries[j], std::move(values), holds(shifted, j));
    const int trend = options.monotone.empty() ? 0 : options.monotone[j];
    variable.trend = prepared.scaling.target_unit > 0 ? trend : -trend;
    prepared.fills[j] = variable.fill;
    prepared.scaling.variables.push_back(variable);
  }
  sort_gaps(table, summaries, options, prepared);
  choose_rows(table, options, prepared.gappy, prepared);
  for (const Index j : prepared.gappy) {
    if (!holds(prepared.strict, j))
      prepared.scaling.variables.push_back(flag(j, Variable::Kind::gap));
  }
  return prepared;
}

Index choose_rows(const Table& table, const Options& options, const std::vector<Index>& read,
                  Prepared& prepared) {
  std::vector<Index> kept = prepared.drawn;
  const std::vector<Index> were_strict = std::exchange(prepared.strict, {});
  const auto make_strict = [&](Index j) {
    const auto has_gap = [&](Index row) { return std::isnan(table.x(row, j)); };
    const Index gaps = std::count_if(kept.begin(), kept.end(), has_gap);
    if (2 * (kept.size() - gaps) < prepared.rows.size()) return;
    kept.erase(std::remove_if(kept.begin(), kept.end(), has_gap), kept.end());
    prepared.strict.push_back(j);
  };
  for (const Index j : prepared.gappy) {
    if (holds(read, j)) make_strict(j);
  }
  std::vector<bool> moved(table.x.rows);
  for (const Index row : prepared.shuffled) moved[row] = true;
  for (const Index row : kept) moved[row].flip();
  prepared.shuffled = kept;
  if (options.loss == Loss::logistic) bring_rare_class_forward(table, prepared.shuffled);
  // Another equation may yet read these.
  for (const Index j : were_strict) {
    if (!holds(read, j)) make_strict(j);
  }
  return std::count(moved.begin(), moved.end(), true);
}

// By the share of the residuals that a parabola in the variable explains.
std::vector<Index> shortlist(const Table& table, const Scaling& all, const std::vector<bool>& taken,
                             Span<Index> rows, const double* residuals, Index count) {
  const auto size = static_cast<double>(rows.size());
  const double mean_residual = std::accumulate(residuals, residuals + rows.size(), 0.0) / size;
  std::vector<std::pair<double, Index>> ranked;
  std::vector<double> values(rows.size());
  for (Index j = 0; j < all.variables.size(); ++j) {
    if (taken[j]) continue;
    const Variable& variable = all.variables[j];
    for (Index i = 0; i < rows.size(); ++i)
      values[i] = variable.of(table.x(rows[i], variable.input));
    const double mean = std::accumulate(values.begin(), values.end(), 0.0) / size;
    double second = 0, third = 0, fourth = 0, line = 0, bend = 0;
    for (Index i = 0; i < rows.size(); ++i) {
      const double u = values[i] - mean, residual = residuals[i] - mean_residual;
      second += u * u;
      third += u * u * u;
      fourth += u * u * u * u;
      line += u * residual;
      bend += u * u * residual;
    }
    const double bend_square = fourth - second * second / size - third * third / second;
    double explained = line * line / second;
    if (bend_square > 1e-9 * fourth)
      explained += std::pow(bend - line * third / second, 2) / bend_square;
    if (std::isfinite(explained)) ranked.emplace_back(-explained, j);
  }
  std::sort(ranked.begin(), ranked.end());
  std::vector<Index> best;
  for (Index i = 0; i < std::min<Index>(count, ranked.size()); ++i)
    best.push_back(ranked[i].second);
  return best;
}

}  // namespace fewfit::equation
