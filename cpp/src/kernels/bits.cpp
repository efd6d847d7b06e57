#include "kernels/bits.hpp"

#include "kernels/simd.hpp"

#ifdef __AVX2__
#include <immintrin.h>
#endif

namespace fewfit::kernels {
namespace {

using Word = std::uint64_t;
using Words = Vec<Word>;
constexpr int kVectorsPerTile = kSetsPerTile / kLanes<Word>;

// The bits set in each word.
#if defined(__AVX2__)
FEWFIT_INLINE Words count_bits(Words words) {
  constexpr Word kNibbles = 0x0f0f0f0f0f0f0f0f;
  Words table = {};
  FEWFIT_UNROLL for (int i = 0; i < kLanes<Word>; ++i) {
    table[i] = i % 2 == 0 ? 0x0302020102010100 : 0x0403030203020201;
  }
  const Words low = words & kNibbles;
  const Words high = (words >> 4) & kNibbles;
#ifdef __AVX512F__
  const auto bytes = _mm512_add_epi8(_mm512_shuffle_epi8(__m512i(table), __m512i(low)),
                                     _mm512_shuffle_epi8(__m512i(table), __m512i(high)));
  return Words(_mm512_sad_epu8(bytes, __m512i{}));
#else
  const auto bytes = _mm256_add_epi8(_mm256_shuffle_epi8(__m256i(table), __m256i(low)),
                                     _mm256_shuffle_epi8(__m256i(table), __m256i(high)));
  return Words(_mm256_sad_epu8(bytes, __m256i{}));
#endif
}
#else
FEWFIT_INLINE Words count_bits(Words words) {
  words -= (words >> 1) & 0x5555555555555555;
  words = (words & 0x3333333333333333) + ((words >> 2) & 0x3333333333333333);
  words = (words + (words >> 4)) & 0x0f0f0f0f0f0f0f0f;
  words += words >> 8;
  words += words >> 16;
  return (words + (words >> 32)) & 0x7f;
}
#endif

double weigh(const Word* a, const Word* b, const float* weights, Index words) {
  // Whole counts are summed for as long as the weight stays the same.
  double total = 0;
  for (Index w = 0; w < words;) {
    const float weight = weights[w];
    Index rows = 0;
    for (; w < words && weights[w] == weight; ++w) rows += __builtin_popcountll(a[w] & b[w]);
    total += static_cast<double>(rows) * weight;
  }
  return total;
}

Index list_words(const Word* a, const Word* b, const float* weights, Index words, RowWord* out) {
  Index count = 0;
  for (Index w = 0; w < words; ++w) {
    const Word rows = a[w] & b[w];
    out[count] = {rows, static_cast<std::int32_t>(w), weights[w]};
    count += static_cast<Index>(rows != 0);
  }
  return count;
}

template <Words (*CountBits)(Words), int Tiles>
FEWFIT_INLINE void count_tiles(const Word* tiles, Index words, const RowWord* rows, Index row_words,
                               float* out) {
  using Ints = Vec<std::int32_t, kVectorBytes / 2>;
  using Floats = Vec<float, kVectorBytes / 2>;
  constexpr int kVectors = Tiles * kVectorsPerTile;
  Floats totals[kVectors] = {};
  for (Index i = 0; i < row_words;) {
    const float weight = rows[i].weight;
    Words sums[kVectors] = {};
    for (; i < row_words && rows[i].weight == weight; ++i) {
      FEWFIT_UNROLL for (int v = 0; v < kVectors; ++v) {
        const Word* sets = tiles + (v / kVectorsPerTile * words + rows[i].word) * kSetsPerTile;
        sums[v] += CountBits(load(sets + v % kVectorsPerTile * kLanes<Word>) & rows[i].rows);
      }
    }
    FEWFIT_UNROLL for (int v = 0; v < kVectors; ++v) {
      totals[v] += weight * __builtin_convertvector(__builtin_convertvector(sums[v], Ints), Floats);
    }
  }
  __builtin_memcpy(out, totals, sizeof totals);
}

template <Words (*CountBits)(Words)>
FEWFIT_INLINE void count_with(const Word* tiles, Index tile_count, Index words, const RowWord* rows,
                              Index row_words, float* out) {
  // Where the registers allow, tiles share the reading of the rows.
  constexpr int kAtOnce = kVectorBytes == 64 ? 4 : 1;
  for (Index tile = 0; tile < tile_count;) {
    const Word* from = tiles + tile * words * kSetsPerTile;
    if (tile + kAtOnce <= tile_count) {
      count_tiles<CountBits, kAtOnce>(from, words, rows, row_words, out + tile * kSetsPerTile);
      tile += kAtOnce;
    } else {
      count_tiles<CountBits, 1>(from, words, rows, row_words, out + tile++ * kSetsPerTile);
    }
  }
}

#ifdef __AVX512F__
// Not every processor with AVX-512 has this instruction, so the compiler is not told of it.
FEWFIT_INLINE Words count_bits_at_once(Words words) {
  asm("vpopcntq %1, %0" : "=v"(words) : "v"(words));
  return words;
}
#endif

void count(const Word* tiles, Index tile_count, Index words, const RowWord* rows, Index row_words,
           float* out) {
#ifdef __AVX512F__
  if (__builtin_cpu_supports("avx512vpopcntdq")) {
    count_with<count_bits_at_once>(tiles, tile_count, words, rows, row_words, out);
    return;
  }
#endif
  count_with<count_bits>(tiles, tile_count, words, rows, row_words, out);
}

// The best in each lane so far. A code is twice the set, plus one if it is negated.
struct Leaders {
  Vec<float> merits = broadcast(-__builtin_inff());
  Vec<std::int32_t> codes = {};

  FEWFIT_INLINE void offer(Vec<float> merit, Vec<std::int32_t> code) {
    codes = merit > merits ? code : codes;
    merits = max(merit, merits);
  }

  FEWFIT_INLINE Choice best() const {
    float merit = merits[0];
    FEWFIT_UNROLL for (int i = 1; i < kLanes<float>; ++i) merit = max(merit, merits[i]);
    const auto tied = merits == merit ? codes : broadcast(INT32_MAX);
    std::int32_t code = tied[0];
    FEWFIT_UNROLL for (int i = 1; i < kLanes<float>; ++i) code = min(code, tied[i]);
    return {merit, code / 2, code % 2 != 0};
  }
};

void choose(Tallies tallies, Index sets, float penalty, Choice* most_gain, Choice* most_promise) {
  // A few imagined rows keep a tiny set from looking significant.
  constexpr float kImaginedRows = 2;
  const float all = tallies.all_wanted + tallies.all_unwanted;
  const float share = tallies.all_wanted / all;
  const Vec<float> all_gain =
      tallies.all_wanted - rounded(broadcast(penalty * tallies.all_unwanted));
  Vec<std::int32_t> codes = {};
  for (int i = 0; i < kLanes<float>; ++i) codes[i] = 2 * i;
  Leaders gains;
  Leaders promises;
  for (Index set = 0; set < sets; set += kLanes<float>, codes += 2 * kLanes<float>) {
    const Vec<float> wanted = load(tallies.wanted + set);
    const Vec<float> unwanted = load(tallies.unwanted + set);
    const Vec<float> gain = wanted - rounded(penalty * unwanted);
    // A comparison gives −1 where it holds.
    gains.offer(max(gain, all_gain - gain), codes - (all_gain - gain > gain));
    const Vec<float> inside = wanted + unwanted;
    const Vec<float> excess = wanted - rounded(share * inside);
    const Vec<float> covered = excess < 0 ? all - inside : inside;
    promises.offer(excess * excess / (covered + kImaginedRows), codes - (excess < 0));
  }
  *most_gain = gains.best();
  *most_promise = promises.best();
}

}  // namespace

const BitKernels BitKernels::FEWFIT_ISA = {kernels::weigh, kernels::list_words, kernels::count,
                                           kernels::choose};

}  // namespace fewfit::kernels
