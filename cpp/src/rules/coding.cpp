#include "rules/coding.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <map>
#include <numeric>

#include "mdl/column.hpp"
#include "mdl/labels.hpp"
#include "mdl/splitting.hpp"
#include "rules/synonyms.hpp"
#include "support/random.hpp"

namespace fewfit::rules {
namespace {

constexpr Index kRowsToGather = 32768;
constexpr Index kLeadingVariables = 6;
constexpr Index kNeighbourhoodBits = 14;

// Four significant bits, so that rows fall into few groups of equal weight.
float round_weight(double weight) {
  int exponent = 0;
  const double fraction = std::frexp(std::max(weight, 1e-6), &exponent);
  return static_cast<float>(std::ldexp(std::round(fraction * 16) / 16, exponent));
}

// Of the weights above zero.
double mean_weight(const Labels& labels) {
  const auto weightless = std::count(labels.weights.begin(), labels.weights.end(), 0.0);
  return mdl::total_weight(labels) / static_cast<double>(labels.classes.size() - weightless);
}

// Halves each of the leading variables in turn, again and again, for one bit of a row's number.
Neighbourhoods neighbourhoods(const std::vector<Variable>& variables,
                              const std::vector<Index>& order,
                              const std::vector<std::uint8_t>& levels) {
  const Index rows = levels.size() / variables.size();
  const Index leading = std::min<Index>(kLeadingVariables, order.size());
  Neighbourhoods numbers(rows);
  for (Index i = 0; i < leading; ++i) {
    const Index states = variables[order[i]].states();
    std::array<std::uint16_t, kMaxLevels> bits{};
    for (Index level = 0; level < states; ++level) {
      for (Index halving = 1, bit = i; bit < kNeighbourhoodBits; ++halving, bit += leading) {
        bits[level] |= ((level << halving) / states & 1) << (kNeighbourhoodBits - 1 - bit);
      }
    }
    for (Index row = 0; row < rows; ++row) numbers[row] |= bits[levels[order[i] * rows + row]];
  }
  return numbers;
}

// A stable counting sort.
void gather(std::int32_t* rows, Index count, const Neighbourhoods& numbers) {
  const std::vector<std::int32_t> given(rows, rows + count);
  std::vector<std::int32_t> starts(1 << kNeighbourhoodBits);
  for (const auto row : given) ++starts[numbers[row]];
  std::exclusive_scan(starts.begin(), starts.end(), starts.begin(), 0);
  for (const auto row : given) rows[starts[numbers[row]]++] = row;
}

}  // namespace

Coding::Coding(const Inputs& inputs, const Labels& labels, std::uint64_t seed, Team& team)
    : variables(inputs.x.cols) {
  const Index rows = inputs.x.rows;
  std::vector<std::uint8_t> levels(rows * inputs.x.cols);
  std::vector<double> savings(inputs.x.cols);
  mdl::for_each_column(team, inputs.x, labels, [&](Index j, mdl::Column& column) {
    column.read_sorted(inputs, j);
    Variable& variable = variables[j];
    const auto& scale = variable.scale = mdl::search_scale(column, inputs, j, labels.count);
    const bool lists_all = scale.nominal && scale.distinct == scale.points.size();
    variable.levels = std::max<Index>(1, scale.missing_level() - static_cast<Index>(lists_all));
    variable.level_of_name.resize(scale.nominal ? variable.levels : 0);
    std::iota(variable.level_of_name.begin(), variable.level_of_name.end(), 0);
    savings[j] = mdl::split(scale, column.count(scale).data(), labels.count).saving;
    const auto& found = column.levels();
    for (Index row = 0; row < rows; ++row) {
      levels[j * rows + row] =
          static_cast<std::uint8_t>(std::min<Index>(found[row], variable.levels));
    }
    variable.some_missing = std::count(found.begin(), found.end(), scale.missing_level()) > 0;
  });
  merge_synonyms(variables, levels, labels);
  // Ties go to the first bit, so to the column that says most alone, wherever it stands in the
  // table.
  std::vector<Index> order(inputs.x.cols);
  std::iota(order.begin(), order.end(), Index{0});
  std::stable_sort(order.begin(), order.end(),
                   [&](Index a, Index b) { return savings[a] > savings[b]; });
  for (const Index j : order) {
    variables[j].first_bit = static_cast<Index>(column_of_bit.size());
    column_of_bit.insert(column_of_bit.end(), variables[j].bits(), static_cast<std::int32_t>(j));
  }
  place_rows(labels,
             rows > kRowsToGather ? neighbourhoods(variables, order, levels) : Neighbourhoods(),
             seed);
  tiles_ = Scratch<Word>(tiles() * words() * kTile);
  // The last tile is padded with empty sets.
  if (tiles() > 0) std::fill_n(tiles_.data() + (tiles() - 1) * words() * kTile, words() * kTile, 0);
  const Index batch = divide_up(32768, rows);
  team.for_each(divide_up(inputs.x.cols, batch), [&](Index task, int /*worker*/) {
    for (Index j = task * batch; j < std::min(inputs.x.cols, (task + 1) * batch); ++j) {
      write_bits(variables[j], &levels[j * rows]);
    }
  });
}

void Coding::place_rows(const Labels& labels, const Neighbourhoods& neighbourhoods,
                        std::uint64_t seed) {
  const double mean = mean_weight(labels);
  std::map<std::pair<std::int64_t, float>, std::vector<std::int32_t>> groups;
  for (Index row = 0; row < labels.classes.size(); ++row) {
    if (labels.weight(row) == 0) continue;
    const float weight = labels.weights.empty() ? 1 : round_weight(labels.weight(row) / mean);
    groups[{labels.classes[row], weight}].push_back(static_cast<std::int32_t>(row));
  }
  Random random(seed);
  std::vector<std::int64_t> class_of_word;
  for (const auto& [key, members] : groups) {
    const auto size = static_cast<Index>(members.size());
    const auto first = static_cast<Index>(row_at.size());
    for (const Index i : random.sample(size, size)) row_at.push_back(members[i]);
    if (!neighbourhoods.empty()) gather(&row_at[first], size, neighbourhoods);
    weights.insert(weights.end(), divide_up(size, 64), key.second);
    class_of_word.resize(words(), key.first);
    row_at.resize(words() * 64, -1);
  }
  all.resize(words());
  for (Index place = 0; place < row_at.size(); ++place) {
    all[place / 64] |= static_cast<Word>(row_at[place] >= 0) << place % 64;
  }
  of_class.assign(labels.count, Rows(words()));
  for (Index w = 0; w < words(); ++w) of_class[class_of_word[w]][w] = all[w];
  for (const Rows& rows : of_class) class_weights.push_back(weigh(rows, rows));
}

void Coding::write_bits(const Variable& variable, const std::uint8_t* levels) {
  std::array<Word, kMaxLevels> at_level{};
  for (Index w = 0; w < words(); ++w) {
    std::fill_n(at_level.begin(), variable.levels + 1, 0);
    for (Index i = 0; i < 64 && row_at[w * 64 + i] >= 0; ++i) {
      at_level[levels[row_at[w * 64 + i]]] |= Word{1} << i;
    }
    const auto word_of = [&](Index i) -> Word& {
      return tiles_.data()[offset_of(variable.first_bit + i) + w * kTile];
    };
    Word so_far = 0;
    for (Index i = 0; i < variable.value_bits(); ++i) {
      so_far |= at_level[i];
      word_of(i) = variable.scale.nominal ? at_level[i] : so_far;
    }
    if (variable.some_missing) word_of(variable.value_bits()) = at_level[variable.levels];
  }
}

Side Coding::side_of(Index bit, bool negated) const {
  const Index column = column_of_bit[bit];
  const Variable& variable = variables[column];
  const Index i = bit - variable.first_bit;
  Levels levels;
  if (i == variable.value_bits()) {
    levels.set(variable.levels);
  } else {
    levels = variable.scale.nominal ? Levels().set(i) : first_levels(i + 1);
  }
  if (negated) levels ^= first_levels(variable.states());
  return {column, levels};
}

void Coding::find_rows(const Side& side, Rows& rows) const {
  const Variable& variable = variables[side.column];
  const Index size = words();
  // The sets involved are disjoint or nested, so each one is added or removed by exclusive or.
  const auto toggle = [&](Index i) {
    const Word* set = tiles_.data() + offset_of(variable.first_bit + i);
    for (Index w = 0; w < size; ++w) rows[w] ^= set[w * kTile];
  };
  // The last level has no thermometer bit, so a side that admits it starts from all rows.
  const bool from_all = side.levels[variable.levels - 1];
  rows = all;
  if (!from_all) std::fill(rows.begin(), rows.end(), 0);
  if (variable.some_missing && side.levels[variable.levels] != from_all) {
    toggle(variable.value_bits());
  }
  for (Index i = 0; i + 1 < variable.levels; ++i) {
    if (side.levels[i] != (variable.scale.nominal ? from_all : side.levels[i + 1])) toggle(i);
  }
}

Rows Coding::fold(Index index, Index folds) const {
  Rows rows(words());
  Index seen = 0;
  for_each_place(all, all, [&](Index place) {
    rows[place / 64] |= static_cast<Word>(seen++ % folds == index) << place % 64;
  });
  return rows;
}

}  // namespace fewfit::rules
