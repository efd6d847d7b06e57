// The table as bits: for each bit of the code, the set of rows that have it.
#pragma once

#include <bitset>
#include <cstdint>
#include <vector>

#include "fewfit/mdl.hpp"
#include "kernels/bits.hpp"
#include "mdl/splitting.hpp"
#include "support/aligned.hpp"
#include "support/isa.hpp"
#include "support/scratch.hpp"
#include "support/team.hpp"

namespace fewfit::rules {

using Word = std::uint64_t;
// A set of rows, by their places in a Coding.
using Rows = std::vector<Word>;

constexpr Index kMaxLevels = mdl::kMaxSearchLevels;
using Levels = std::bitset<kMaxLevels>;

// An ordered variable has a thermometer code, whose bit i says that the level is at most i. A
// nominal one has a bit for each level. One more bit marks missing values, if there are any.
struct Variable {
  mdl::Scale scale;
  // Levels of values that are present. The level of a missing value is this number.
  Index levels = 0;
  bool some_missing = false;
  // For a nominal variable, the level of each of the scale's names, then that of all rarer names if
  // there are any.
  std::vector<std::uint8_t> level_of_name;
  Index first_bit = 0;

  Index states() const { return levels + static_cast<Index>(some_missing); }
  Index value_bits() const { return scale.nominal ? levels : levels - 1; }
  Index bits() const { return value_bits() + static_cast<Index>(some_missing); }
};

// The levels of one variable that a cube admits. An ordered variable's are consecutive.
struct Side {
  Index column;
  Levels levels;
};

// For each row, a number that is close to those of similar rows.
using Neighbourhoods = std::vector<std::uint16_t>;

// Rows are placed by class and weight, and each word holds rows of one class and one weight. Any
// weighted count is then a sum of population counts. In a long table similar rows share words, so
// that counting inside a cube can pass over most of them.
class Coding {
 public:
  Coding(const Inputs& inputs, const Labels& labels, std::uint64_t seed, Team& team);

  Index words() const { return static_cast<Index>(weights.size()); }
  Index tiles() const { return divide_up(static_cast<Index>(column_of_bit.size()), kTile); }
  const Word* tile(Index index) const { return tiles_.data() + index * words() * kTile; }

  double weigh(const Rows& a, const Rows& b) const {
    return kernels.weigh(a.data(), b.data(), weights.data(), words());
  }
  // The side that fixes one bit to 1, or if `negated` to 0.
  Side side_of(Index bit, bool negated) const;
  // Overwrites `rows` with those that the side admits.
  void find_rows(const Side& side, Rows& rows) const;
  // One of `folds` random parts of the rows, with its share of each class.
  Rows fold(Index index, Index folds) const;

  static constexpr Index kTile = kernels::kSetsPerTile;

  const kernels::BitKernels& kernels = active<kernels::BitKernels>();
  std::vector<Variable> variables;
  std::vector<std::int32_t> column_of_bit;
  // The caller's row at each place, or −1.
  std::vector<std::int32_t> row_at;
  // By word, in units of the mean weight.
  std::vector<float> weights;
  Rows all;
  std::vector<Rows> of_class;
  std::vector<double> class_weights;

 private:
  void place_rows(const Labels& labels, const Neighbourhoods& neighbourhoods, std::uint64_t seed);
  void write_bits(const Variable& variable, const std::uint8_t* levels);
  Index offset_of(Index bit) const { return bit / kTile * words() * kTile + bit % kTile; }

  Scratch<Word> tiles_;
};

// Calls visit(place) for each row of a & b.
template <class Visit>
void for_each_place(const Rows& a, const Rows& b, const Visit& visit) {
  for (Index w = 0; w < a.size(); ++w) {
    for (Word left = a[w] & b[w]; left != 0; left &= left - 1)
      visit(w * 64 + __builtin_ctzll(left));
  }
}

inline void keep_only(Rows& rows, const Rows& kept) {
  for (Index w = 0; w < rows.size(); ++w) rows[w] &= kept[w];
}

inline void leave_out(Rows& rows, const Rows& removed) {
  for (Index w = 0; w < rows.size(); ++w) rows[w] &= ~removed[w];
}

// Levels 0 … count − 1.
inline Levels first_levels(Index count) { return ~(~Levels() << count); }

}  // namespace fewfit::rules
