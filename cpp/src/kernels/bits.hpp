// Counting on sets of rows held as bits: the cost of every step of a rule search.
#pragma once

#include <cstdint>

#include "fewfit/common.hpp"

namespace fewfit::kernels {

// The sets are stored this many side by side, so that one word of rows meets them all at once.
constexpr Index kSetsPerTile = 16;

// One word of a set of rows, all of which weigh the same.
struct RowWord {
  std::uint64_t rows;
  std::int32_t word;
  float weight;
};

// A set, or with `negated` its complement, and how good it is.
struct Choice {
  float merit;
  std::int32_t set;
  bool negated;
};

// The weights of wanted and unwanted rows in each set, and in all.
struct Tallies {
  const float* wanted;
  const float* unwanted;
  float all_wanted;
  float all_unwanted;
};

struct BitKernels {
  // The weight of the rows in both a and b. `weights` has one entry a word.
  double (*weigh)(const std::uint64_t* a, const std::uint64_t* b, const float* weights,
                  Index words);
  // Lists the words of a & b that are not empty, and returns how many.
  Index (*list_words)(const std::uint64_t* a, const std::uint64_t* b, const float* weights,
                      Index words, RowWord* out);
  // For each set in the tiles, the weight of the listed rows in it. Word w of set s in tile t is
  // tiles[(t · words + w) · kSetsPerTile + s].
  void (*count)(const std::uint64_t* tiles, Index tile_count, Index words, const RowWord* rows,
                Index row_words, float* out);
  // Among the sets, whose number is a multiple of kSetsPerTile, and their complements: the one of
  // largest wanted − penalty · unwanted, and the one that most significantly raises the share
  // wanted. Ties go to the first set.
  void (*choose)(Tallies tallies, Index sets, float penalty, Choice* most_gain,
                 Choice* most_promise);

  static const BitKernels baseline, avx2, avx512;
};

}  // namespace fewfit::kernels
