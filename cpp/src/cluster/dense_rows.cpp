#include <algorithm>
#include <cmath>
#include <limits>
#include <utility>

#include "cluster/rows.hpp"
#include "support/aligned.hpp"
#include "support/scratch.hpp"

namespace fewfit::cluster {
namespace {

using kernels::kCenterGroup;
using kernels::kTileRows;

// Single precision holds scale · (x − origin), which is of the order of 1.
struct Frame {
  Vector origin;
  double scale = 1;

  Frame() = default;
  explicit Frame(const Group& group) : origin(group.mean) {
    if (group.scatter > 0) scale = std::sqrt(group.weight / group.scatter);
  }
};

// Centres in the form that the search of a tile reads.
class PackedCenters {
 public:
  PackedCenters(const Points& centers, const Frame& frame)
      : cols_(frame.origin.size()),
        squares_(divide_up(centers.size() / cols_, kCenterGroup) * kCenterGroup,
                 std::numeric_limits<float>::infinity()),
        doubled_(squares_.size() * cols_) {
    for (Index c = 0; c * cols_ < centers.size(); ++c) {
      const double* center = &centers[c * cols_];
      float* out = &doubled_[(c - c % kCenterGroup) * cols_ + c % kCenterGroup];
      for (Index j = 0; j < cols_; ++j) {
        out[j * kCenterGroup] =
            static_cast<float>(-2 * frame.scale * (center[j] - frame.origin[j]));
      }
      squares_[c] =
          static_cast<float>(squared_distance(frame.origin, center) * frame.scale * frame.scale);
    }
  }

  kernels::TileCenters view() const {
    const float rounding = 0x1p-24F * (3 + std::sqrt(static_cast<float>(cols_)));
    return {doubled_.data(), squares_.data(), static_cast<Index>(squares_.size()), cols_, rounding};
  }

 private:
  Index cols_;
  std::vector<float> squares_;
  std::vector<float> doubled_;
};

template <class T>
class DenseRows final : public Rows {
 public:
  // Copies the rows `ids` of x; without ids it takes all, and copies only if it must.
  DenseRows(MatrixView<T> x, RowIds ids, Vector weights, Team& team)
      : Rows(ids.empty() ? x.rows : ids.size(), x.cols, std::move(weights), team), x_(x) {
    if (ids.empty() && (x.col_stride == 1 || x.cols == 1)) return;
    if (ids.empty()) ids = all();
    owned_ = Scratch<T>(size() * cols());
    for_parts(size(), cols(), [&](Index first, Index count) {
      for (Index i = first; i < first + count; ++i) {
        for (Index j = 0; j < x.cols; ++j) owned_.data()[i * x.cols + j] = x(ids[i], j);
      }
    });
    x_ = row_major<T>(owned_.data(), size(), cols());
  }

  bool is_dense() const override { return true; }
  Index width() const override { return cols(); }

  void copy_row(Row row, double* out) const override { std::copy_n(&x_(row, 0), cols(), out); }

  std::unique_ptr<Rows> subset(RowIds ids, Vector weights) const override {
    return std::make_unique<DenseRows>(x_, ids, std::move(weights), team());
  }

  void expect_many_searches(const Group& summary) override {
    if (tiles_.data() != nullptr) return;
    frame_ = Frame(summary);
    tiles_ = Scratch<float>(divide_up(size(), kTileRows) * tile_size());
    for_parts(size(), cols(), [&](Index first, Index count) {
      for (Index row = first; row < first + count; row += kTileRows) pack(row, frame_, tile(row));
    });
  }

  // Single precision settles nearly every row. Double precision takes those it leaves in doubt.
  Finder finder(const Points& centers) const override {
    const bool packed = tiles_.data() != nullptr;
    Frame frame = packed ? frame_ : frame_of(centers);
    PackedCenters near(centers, frame);
    return [this, packed, &centers, frame = std::move(frame), near = std::move(near),
            numbers = first_numbers(centers.size() / cols())](Index first, Index count,
                                                              Label* labels, float* leads) {
      const auto nearest = active<kernels::RowKernels>().nearest;
      const kernels::TileCenters view = near.view();
      AlignedVector<float> fresh(packed ? 0 : tile_size());
      for (Index i = 0; i < count; i += kTileRows) {
        if (!packed) pack(first + i, frame, fresh.data());
        nearest(packed ? tile(first + i) : fresh.data(), view, labels + i,
                leads != nullptr ? leads + i : nullptr);
        Label signs = 0;
        for (Index r = 0; r < kTileRows; ++r) signs |= labels[i + r];
        for (Index r = i; signs < 0 && r < std::min(i + kTileRows, count); ++r) {
          if (labels[r] < 0) labels[r] = exactly_nearest(first + r, centers, numbers);
        }
      }
    };
  }

 private:
  static const kernels::RowPasses<T>& passes() {
    if constexpr (std::is_same_v<T, float>) {
      return active<kernels::RowKernels>().f32;
    } else {
      return double_passes();
    }
  }

  kernels::RowList<T> list(RowIds ids) const {
    return {x_.data, x_.row_stride, cols(), ids.data(), ids.size()};
  }

  Index tile_size() const { return (cols() + 1) * kTileRows; }
  float* tile(Index row) const { return tiles_.data() + row / kTileRows * tile_size(); }

  void pack(Index first, const Frame& frame, float* out) const {
    const RowIds ids(all().data() + first, std::min(kTileRows, size() - first));
    passes().pack(list(ids), frame.origin.data(), frame.scale, out);
  }

  Frame frame_of(const Points& centers) const {
    Group whole;
    for (Group& center : groups_at(centers, cols())) whole.absorb({std::move(center.mean), 1, 1});
    return Frame(whole);
  }

  Label exactly_nearest(Row row, const Points& centers, RowIds numbers) const {
    const Vector point(&x_(row, 0), &x_(row, 0) + cols());
    Vector squares(numbers.size());
    double_passes().distances({centers.data(), cols(), cols(), numbers.data(), numbers.size()},
                              point.data(), squares.data());
    return std::min_element(squares.begin(), squares.end()) - squares.begin();
  }

  void project(RowIds ids, const double* origin, const double* direction,
               double* out) const override {
    passes().project(list(ids), origin, direction, out);
  }
  void add_scatter_times(RowIds ids, const double* origin, const double* direction,
                         double* sum) const override {
    Vector factors(ids.size());
    project(ids, origin, direction, factors.data());
    for (Index i = 0; i < ids.size(); ++i) factors[i] *= weight(ids[i]);
    passes().combine(list(ids), origin, factors.data(), sum);
  }
  void distances(RowIds ids, const double* origin, double* out) const override {
    passes().distances(list(ids), origin, out);
  }
  void tally(RowIds ids, const Label* labels, const double* weights, const Points& origins,
             double* sums, double* out) const override {
    passes().tally(list(ids), labels, weights, origins.data(), sums, out);
  }
  void transpose(RowIds ids, const double* origin, double* out, Index stride) const override {
    passes().transpose(list(ids), origin, out, stride);
  }

  MatrixView<T> x_;
  Scratch<T> owned_;
  Frame frame_;
  Scratch<float> tiles_;
};

}  // namespace

template <class T>
std::unique_ptr<Rows> dense_rows(MatrixView<T> x, Vector weights, Team& team) {
  return std::make_unique<DenseRows<T>>(x, RowIds(), std::move(weights), team);
}

template std::unique_ptr<Rows> dense_rows(MatrixView<float>, Vector, Team&);
template std::unique_ptr<Rows> dense_rows(MatrixView<double>, Vector, Team&);

}  // namespace fewfit::cluster
