#include "table/summaries.hpp"

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <cstring>
#include <limits>
#include <numeric>
#include <type_traits>

#include "kernels/extremes.hpp"
#include "support/check.hpp"
#include "support/isa.hpp"

namespace fewfit::table {
namespace {

// Short rows are joined into runs of a multiple of this many values, which fill whole vectors.
constexpr Index kRun = 16;

// The extremes at each place in a run of values.
template <class T>
class Ends {
 public:
  explicit Ends(Index length) : length_(length), ends_(3 * length) { reset(); }

  void reset() {
    std::fill_n(ends_.data(), length_, std::numeric_limits<T>::infinity());
    std::fill_n(ends_.data() + length_, length_, -std::numeric_limits<T>::infinity());
    std::fill_n(ends_.data() + 2 * length_, length_, 0);
  }

  void add_runs(const T* values, Index length, Index stride, Index runs) {
    const auto& kernel = active<kernels::ExtremeKernels>();
    T *low = ends_.data(), *high = low + length_, *gap = high + length_;
    if constexpr (std::is_same_v<T, float>) {
      kernel.f32.fold(values, length, stride, runs, low, high, gap);
    } else {
      kernel.f64.fold(values, length, stride, runs, low, high, gap);
    }
  }

  void add_adjacent(const T* values, Index count) {
    const Index rest = count % length_;
    add_runs(values, length_, length_, count / length_);
    add_runs(values + count - rest, rest, 0, 1);
  }

  // Of every `step`-th place from `first`.
  void write(Index first, Index step, double& low, double& high) const {
    T least = ends_[first], most = ends_[length_ + first], gap = 0;
    for (Index i = first; i < length_; i += step) {
      least = std::min(least, ends_[i]);
      most = std::max(most, ends_[length_ + i]);
      gap += ends_[2 * length_ + i];
    }
    low = least + gap;
    high = most + gap;
  }

 private:
  Index length_;
  std::vector<T> ends_;
};

template <class T>
std::uint64_t bits_of(T value) {
  // Adding 0 turns −0 into 0.
  const double same = std::isnan(value) ? std::numeric_limits<double>::quiet_NaN() : value + 0.0;
  std::uint64_t bits = 0;
  std::memcpy(&bits, &same, sizeof bits);
  return bits;
}

}  // namespace

template <class T>
bool all_finite(MatrixView<T> x) {
  const bool is_packed = (x.col_stride == 1 && x.row_stride == x.cols) ||
                         (x.row_stride == 1 && x.col_stride == x.rows);
  if (x.rows * x.cols == 0) return true;
  const std::vector<double> ends =
      extremes(is_packed ? MatrixView<T>{&x(0, 0), x.rows * x.cols, 1, 1, 1} : x);
  return std::all_of(ends.begin(), ends.end(), [](double end) { return std::isfinite(end); });
}

template <class T>
std::vector<double> extremes(MatrixView<T> x) {
  require(x.rows > 0, "expected at least one row");
  std::vector<double> ends(2 * x.cols);
  if (x.col_stride == 1 && x.cols > 1) {
    const bool joins = x.row_stride == x.cols && x.rows >= kRun * kRun;
    Ends<T> all(joins ? std::lcm(x.cols, kRun) : x.cols);
    if (joins) {
      all.add_adjacent(&x(0, 0), x.rows * x.cols);
    } else {
      all.add_runs(&x(0, 0), x.cols, x.row_stride, x.rows);
    }
    for (Index j = 0; j < x.cols; ++j) all.write(j, x.cols, ends[j], ends[x.cols + j]);
    return ends;
  }
  Ends<T> own(x.row_stride == 1 ? std::min(2 * kRun, x.rows) : 1);
  for (Index j = 0; j < x.cols; ++j, own.reset()) {
    if (x.row_stride == 1) {
      own.add_adjacent(&x(0, j), x.rows);
    } else {
      own.add_runs(&x(0, j), 1, x.row_stride, x.rows);
    }
    own.write(0, 1, ends[j], ends[x.cols + j]);
  }
  return ends;
}

template <class T>
std::vector<Strays> strays(MatrixView<T> x, Span<double> low, Span<double> high) {
  require(low.size() == x.cols && high.size() == x.cols, "expected bounds for ", x.cols,
          " columns");
  const std::vector<double> ends = x.rows < kRun ? std::vector<double>() : extremes(x);
  std::vector<Strays> found;
  for (Index j = 0; j < x.cols; ++j) {
    if (!ends.empty() && ends[j] >= low[j] && ends[x.cols + j] <= high[j]) continue;
    Strays own{j, 0, 0};
    for (Index i = 0; i < x.rows; ++i) {
      own.beyond += x(i, j) < low[j] || x(i, j) > high[j];
      own.gaps += std::isnan(x(i, j));
    }
    if (own.beyond + own.gaps > 0) found.push_back(own);
  }
  return found;
}

template <class T>
std::vector<Index> row_codes(MatrixView<T> x) {
  std::vector<std::uint64_t> hashes(x.rows);
  for (Index j = 0; j < x.cols; ++j) {
    for (Index i = 0; i < x.rows; ++i) {
      const std::uint64_t mixed = hashes[i] ^ bits_of(x(i, j));
      hashes[i] = (mixed ^ (mixed >> 32U)) * 0x9e3779b97f4a7c15U;
    }
  }
  const auto is_same = [&](Index a, Index b) {
    for (Index j = 0; j < x.cols && hashes[a] == hashes[b]; ++j) {
      if (bits_of(x(a, j)) != bits_of(x(b, j))) return false;
    }
    return hashes[a] == hashes[b];
  };
  unsigned bits = 1;
  while ((Index{1} << bits) < 2 * x.rows) ++bits;
  // Open addressing, with each code's first row.
  std::vector<Index> firsts(Index{1} << bits, -1), codes(x.rows);
  for (Index i = 0, count = 0; i < x.rows; ++i) {
    std::size_t slot = hashes[i] >> (64 - bits);
    while (firsts[slot] >= 0 && !is_same(firsts[slot], i)) slot = (slot + 1) & (firsts.size() - 1);
    if (firsts[slot] < 0) firsts[slot] = i;
    codes[i] = firsts[slot] == i ? count++ : codes[firsts[slot]];
  }
  return codes;
}

template bool all_finite(MatrixView<float>);
template bool all_finite(MatrixView<double>);
template std::vector<double> extremes(MatrixView<float>);
template std::vector<double> extremes(MatrixView<double>);
template std::vector<Strays> strays(MatrixView<float>, Span<double>, Span<double>);
template std::vector<Strays> strays(MatrixView<double>, Span<double>, Span<double>);
template std::vector<Index> row_codes(MatrixView<float>);
template std::vector<Index> row_codes(MatrixView<double>);

}  // namespace fewfit::table
