#include "support/sort.hpp"

#include <algorithm>
#include <array>
#include <cstring>
#include <numeric>

namespace fewfit {
namespace {

// Ordered as the numbers are.
std::uint64_t sort_key(double value) {
  std::uint64_t bits = 0;
  std::memcpy(&bits, &value, sizeof bits);
  return bits >> 63 ? ~bits : bits | (std::uint64_t{1} << 63);
}

// Sorts by the top three digits of `Bits` bits.
template <int Bits>
void radix_sort(std::vector<std::uint64_t>& items, std::vector<std::uint64_t>& spare) {
  constexpr std::uint64_t kDigitMask = (1 << Bits) - 1;
  const auto digit = [](std::uint64_t item, int pass) {
    return (item >> (64 - Bits * (3 - pass))) & kDigitMask;
  };
  std::array<std::array<std::uint32_t, kDigitMask + 1>, 3> starts{};
  for (const auto item : items) {
    for (int pass = 0; pass < 3; ++pass) ++starts[pass][digit(item, pass)];
  }
  spare.resize(items.size());
  for (int pass = 0; pass < 3; ++pass) {
    auto& start = starts[pass];
    std::exclusive_scan(start.begin(), start.end(), start.begin(), std::uint32_t{0});
    for (const auto item : items) spare[start[digit(item, pass)]++] = item;
    items.swap(spare);
  }
}

}  // namespace

// An item is the leading bits of a value above its row. The few values that those bits do not tell
// apart are then sorted in full.
void sort_by_value(Span<double> values, std::vector<std::uint64_t>& order,
                   std::vector<std::uint64_t>& spare) {
  std::uint64_t lowest = ~std::uint64_t{0};
  std::uint64_t highest = 0;
  for (const auto row : order) {
    lowest = std::min(lowest, sort_key(values[row]));
    highest = std::max(highest, sort_key(values[row]));
  }
  if (highest <= lowest) return;
  const int shift = __builtin_clzll(highest - lowest);
  const bool many = order.size() > 4096;
  const std::uint64_t key_mask = ~std::uint64_t{0} << (many ? 64 - 30 : 64 - 21);
  for (auto& item : order) item |= ((sort_key(values[item]) - lowest) << shift) & key_mask;
  many ? radix_sort<10>(order, spare) : radix_sort<7>(order, spare);

  const auto by_value = [&](auto a, auto b) { return values[a & kRowMask] < values[b & kRowMask]; };
  for (auto first = order.begin(); first != order.end();) {
    auto last = first + 1;
    while (last != order.end() && ((*last ^ *first) & key_mask) == 0) ++last;
    if (last - first > 1 && !std::is_sorted(first, last, by_value))
      std::sort(first, last, by_value);
    first = last;
  }
}

}  // namespace fewfit
