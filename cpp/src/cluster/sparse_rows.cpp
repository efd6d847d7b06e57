// Sparse rows are centred implicitly: the origin's part of each sum is added once, not to each row.
#include <algorithm>
#include <limits>
#include <utility>

#include "cluster/rows.hpp"
#include "support/aligned.hpp"
#include "support/check.hpp"

namespace fewfit::cluster {
namespace {

struct Entries {
  Vector values;
  std::vector<std::int32_t> columns;
  std::vector<std::int64_t> starts = {0};
};

class SparseRows final : public Rows {
 public:
  SparseRows(SparseView x, Vector weights, Team& team)
      : Rows(x.starts.size() - 1, x.cols, std::move(weights), team), x_(x) {}

  bool is_dense() const override { return false; }
  Index width() const override { return x_.values.size() / size(); }

  void copy_row(Row row, double* out) const override {
    std::fill_n(out, cols(), 0.0);
    for_entries(row, [&](Index j, double value) { out[j] = value; });
  }

  std::unique_ptr<Rows> subset(RowIds ids, Vector weights) const override {
    Entries entries;
    for (const Row row : ids) {
      const Index first = x_.starts[row];
      const Index last = x_.starts[row + 1];
      entries.values.insert(entries.values.end(), x_.values.data() + first,
                            x_.values.data() + last);
      entries.columns.insert(entries.columns.end(), x_.columns.data() + first,
                             x_.columns.data() + last);
      entries.starts.push_back(entries.values.size());
    }
    auto rows = std::make_unique<SparseRows>(
        SparseView{entries.values, entries.columns, entries.starts, cols()}, std::move(weights),
        team());
    rows->owned_ = std::move(entries);
    return rows;
  }

  Finder finder(const Points& centers) const override {
    const Index count = centers.size() / cols();
    const Index stride =
        divide_up(count, kernels::kSparseCenterGroup) * kernels::kSparseCenterGroup;
    AlignedVector<double> by_column(cols() * stride);
    for (Index j = 0; j < cols(); ++j) {
      for (Index c = 0; c < count; ++c) by_column[j * stride + c] = centers[c * cols() + j];
    }
    return [this, count, stride, by_column = std::move(by_column), squares = lengths(centers)](
               Index first, Index rows, Label* labels, float* leads) {
      const auto sparse_products = active<kernels::RowKernels>().sparse_products;
      Vector scores(stride);
      for (Index i = 0; i < rows; ++i) {
        const Index start = x_.starts[first + i];
        sparse_products(x_.values.data() + start, x_.columns.data() + start,
                        x_.starts[first + i + 1] - start, by_column.data(), stride, scores.data());
        for (Index c = 0; c < count; ++c) scores[c] = squares[c] - 2 * scores[c];
        labels[i] = std::min_element(scores.begin(), scores.begin() + count) - scores.begin();
      }
      if (leads != nullptr) std::fill_n(leads, rows, 0.0F);
    };
  }

 private:
  // Listed rows are scattered, so the processor cannot foresee them.
  template <class Visit>
  void for_rows(RowIds ids, const Visit& visit) const {
    for (Index i = 0; i < ids.size(); ++i) {
      const Row ahead = ids[std::min(i + 4, ids.size() - 1)];
      const Index last = std::min(x_.starts[ahead + 1], x_.starts[ahead] + 128);
      for (Index e = x_.starts[ahead]; e < last; e += 8) {
        __builtin_prefetch(&x_.values[e]);
        __builtin_prefetch(&x_.columns[e]);
      }
      visit(i, ids[i]);
    }
  }

  template <class Visit>
  void for_entries(Row row, const Visit& visit) const {
    const double* values = x_.values.data();
    const std::int32_t* columns = x_.columns.data();
    const Index last = x_.starts[row + 1];
#pragma GCC unroll 4
    for (Index e = x_.starts[row]; e < last; ++e) visit(columns[e], values[e]);
  }

  template <class Term>
  double sum_entries(Row row, const Term& term) const {
    // Two chains of additions, which take turns.
    double sum = 0;
    double other = 0;
    for_entries(row,
                [&](Index j, double value) { sum = std::exchange(other, sum + term(j, value)); });
    return sum + other;
  }

  double product(Row row, const double* direction) const {
    return sum_entries(row, [&](Index j, double value) { return value * direction[j]; });
  }

  // The squared length of each point.
  Vector lengths(const Points& points) const {
    Vector squares;
    for (Index at = 0; at < points.size(); at += cols()) {
      squares.push_back(dot({&points[at], cols()}, &points[at]));
    }
    return squares;
  }

  double distance(Row row, const double* origin, double origin_square) const {
    const auto change = [&](Index j, double value) { return value * (value - 2 * origin[j]); };
    return std::max(origin_square + sum_entries(row, change), 0.0);
  }

  void project(RowIds ids, const double* origin, const double* direction,
               double* out) const override {
    const double offset = dot({origin, cols()}, direction);
    for_rows(ids, [&](Index i, Row row) { out[i] = product(row, direction) - offset; });
  }

  void add_scatter_times(RowIds ids, const double* origin, const double* direction,
                         double* sum) const override {
    const double offset = dot({origin, cols()}, direction);
    double total = 0;
    for_rows(ids, [&](Index /*i*/, Row row) {
      const double factor = weight(row) * (product(row, direction) - offset);
      for_entries(row, [&](Index j, double value) { sum[j] += factor * value; });
      total += factor;
    });
    for (Index j = 0; j < cols(); ++j) sum[j] -= total * origin[j];
  }

  void distances(RowIds ids, const double* origin, double* out) const override {
    const double square = dot({origin, cols()}, origin);
    for_rows(ids, [&](Index i, Row row) { out[i] = distance(row, origin, square); });
  }

  void tally(RowIds ids, const Label* labels, const double* weights, const Points& origins,
             double* sums, double* out) const override {
    const Vector squares = lengths(origins);
    Vector totals(squares.size());
    for_rows(ids, [&](Index i, Row row) {
      const Index at = labels[i] * cols();
      const double weight = weights[i];
      out[i] = distance(row, &origins[at], squares[labels[i]]);
      for_entries(row, [&](Index j, double value) { sums[at + j] += weight * value; });
      totals[labels[i]] += weight;
    });
    for (Index g = 0; g < totals.size(); ++g) {
      if (totals[g] == 0) continue;
      for (Index j = g * cols(); j < (g + 1) * cols(); ++j) sums[j] -= totals[g] * origins[j];
    }
  }

  void transpose(RowIds ids, const double* origin, double* out, Index stride) const override {
    for (Index j = 0; j < cols(); ++j) std::fill_n(out + j * stride, ids.size(), -origin[j]);
    for (Index i = 0; i < ids.size(); ++i) {
      for_entries(ids[i], [&](Index j, double value) { out[j * stride + i] += value; });
    }
  }

  SparseView x_;
  Entries owned_;
};

}  // namespace

std::unique_ptr<Rows> sparse_rows(SparseView x, Vector weights, Team& team) {
  const Index rows = x.starts.size() - 1;
  require(x.values.size() == x.columns.size() && x.starts[0] == 0 &&
              x.starts[rows] == x.values.size() && std::is_sorted(x.starts.begin(), x.starts.end()),
          "the row starts of the sparse matrix do not match its entries");
  for (Index row = 0; row < rows; ++row) {
    Index last = -1;
    for (Index e = x.starts[row]; e < x.starts[row + 1]; last = x.columns[e++]) {
      require(last < x.columns[e] && x.columns[e] < x.cols, "the columns of sparse row ", row,
              " are not ascending, or are out of range");
    }
  }
  return std::make_unique<SparseRows>(x, std::move(weights), team);
}

}  // namespace fewfit::cluster
