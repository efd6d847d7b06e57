#include "rules/synonyms.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <optional>
#include <tuple>

namespace fewfit::rules {
namespace {

constexpr Index kMostNames = 16;
// Larger tables show such names plainly enough to the search itself.
constexpr Index kMostRows = 4096;
// How likely it may be that the names agree by luck.
constexpr double kChance = 0.01;

// For two levels of a column, the rows alike in all else that have the same class or another.
struct Exchanges {
  std::array<std::array<double, kMostNames>, kMostNames> same{}, different{};
};

Exchanges count_exchanges(Index column, const std::vector<Variable>& variables,
                          const std::vector<std::uint8_t>& levels, const Labels& labels) {
  const Index rows = labels.classes.size();
  // The other columns as the digits of one number, then this column's level, then the class.
  std::vector<std::tuple<std::uint64_t, Index, std::int64_t>> keys;
  for (Index row = 0; row < rows; ++row) {
    const Index level = levels[column * rows + row];
    if (level == variables[column].levels || labels.weight(row) == 0) continue;
    std::uint64_t others = 0;
    for (Index j = 0; j < variables.size(); ++j) {
      if (j != column) others = others * variables[j].states() + levels[j * rows + row];
    }
    keys.emplace_back(others, level, labels.classes[row]);
  }
  std::sort(keys.begin(), keys.end());
  keys.erase(std::unique(keys.begin(), keys.end()), keys.end());
  Exchanges found;
  for (auto a = keys.begin(); a != keys.end(); ++a) {
    for (auto b = a + 1; b != keys.end() && std::get<0>(*b) == std::get<0>(*a); ++b) {
      auto& counts = std::get<2>(*a) == std::get<2>(*b) ? found.same : found.different;
      ++counts[std::get<1>(*a)][std::get<1>(*b)];
    }
  }
  return found;
}

// The lower level comes first.
std::optional<std::pair<Index, Index>> find_synonyms(const Exchanges& found, Index names) {
  double same = 0;
  double different = 0;
  for (Index a = 0; a < names; ++a) {
    for (Index b = a + 1; b < names; ++b)
      same += found.same[a][b], different += found.different[a][b];
  }
  for (Index a = 0; a < names; ++a) {
    for (Index b = a + 1; b < names; ++b) {
      if (found.different[a][b] > 0) continue;
      const double others_same = same - found.same[a][b] + 1;
      const double luck = std::pow(others_same / (others_same + different), found.same[a][b]);
      if (luck < kChance) return {{a, b}};
    }
  }
  return std::nullopt;
}

}  // namespace

void merge_synonyms(std::vector<Variable>& variables, std::vector<std::uint8_t>& levels,
                    const Labels& labels) {
  const Index rows = labels.classes.size();
  double combinations = 1;
  for (const Variable& variable : variables) combinations *= static_cast<double>(variable.states());
  if (rows > kMostRows || combinations > static_cast<double>(rows * rows)) return;

  // Each merge makes more rows alike, and so gives evidence on the other columns.
  for (bool merged = true; merged;) {
    merged = false;
    for (Index j = 0; j < variables.size(); ++j) {
      Variable& variable = variables[j];
      if (!variable.scale.nominal || variable.levels < 3 || variable.levels > kMostNames) continue;
      const auto pair =
          find_synonyms(count_exchanges(j, variables, levels, labels), variable.levels);
      if (!pair) continue;
      const auto renumber = [&pair = *pair](std::uint8_t& level) {
        level = level == pair.second ? pair.first : level - static_cast<int>(level > pair.second);
      };
      std::for_each_n(levels.begin() + j * rows, rows, renumber);
      std::for_each(variable.level_of_name.begin(), variable.level_of_name.end(), renumber);
      --variable.levels;
      merged = true;
    }
  }
}

}  // namespace fewfit::rules
