// Weighted rows in memory, dense or sparse, and the threaded passes over any list of them.
#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <vector>

#include "cluster/groups.hpp"
#include "cluster/vectors.hpp"
#include "fewfit/cluster.hpp"
#include "support/team.hpp"

namespace fewfit::cluster {

using Row = std::int32_t;
using RowIds = Span<Row>;

class Rows {
 public:
  // For `count` rows from `first`, a multiple of kTileRows: writes each one's nearest centre and,
  // unless `leads` is null, a lower bound on the second nearest's squared distance over the
  // nearest's. Both need room for whole tiles.
  using Finder = std::function<void(Index first, Index count, Label* labels, float* leads)>;

  // Checks the shapes and weights, but not that values are finite. `x` must outlive the result.
  static std::unique_ptr<Rows> view(const Data& x, Span<double> weights, Team& team);
  virtual ~Rows() = default;

  Index size() const { return all_.size(); }
  Index cols() const { return cols_; }
  RowIds all() const { return all_; }
  double weight(Row row) const { return weights_.empty() ? 1 : weights_[row]; }
  Span<double> weights() const { return weights_; }
  Team& team() const { return team_; }
  virtual bool is_dense() const = 0;
  // The average count of values stored for a row.
  virtual Index width() const = 0;

  // All rows as one group. Refuses values that are not finite.
  Group summary() const;
  void require_finite() const;
  // direction · (x − origin) for each row.
  Vector project(RowIds ids, const Vector& origin, const Vector& direction) const;
  // The same for all rows along each axis, row after row.
  Vector coordinates(const Vector& origin, const std::vector<Vector>& axes) const;
  // ‖x − origin‖² for each row.
  Vector distances(RowIds ids, const Vector& origin) const;
  // The scatter matrix about `origin` times `direction`.
  Vector scatter_times(RowIds ids, const Vector& origin, const Vector& direction) const;
  // The scatter matrix about `origin`, whole.
  Vector scatter_matrix(RowIds ids, const Vector& origin) const;
  // Adds row ids[i] to the group labels[i], taking it out of the group from[i] if that is given.
  // Null labels mean the first group. Rounding is least where the groups' means hardly move.
  void regroup(RowIds ids, const Label* labels, const Label* from, Groups& groups) const;
  // Adds each row to groups[1] if direction · (x − origin) > 0, or else to groups[0], and returns
  // which. It reads the rows once.
  std::vector<Label> separate(RowIds ids, const Vector& origin, const Vector& direction,
                              Groups& groups) const;

  virtual void copy_row(Row row, double* out) const = 0;
  // A copy of some rows, with new weights.
  virtual std::unique_ptr<Rows> subset(RowIds ids, Vector weights) const = 0;
  // Spends memory so that each later finder runs faster.
  virtual void expect_many_searches(const Group& /*summary*/) {}
  // `centers` must outlive the result.
  virtual Finder finder(const Points& centers) const = 0;

  // Runs body(first, count) over parts of `size` rows, each of whole tiles but the last, at a cost
  // of about `cost` multiplications a row. Parts do not depend on the thread count.
  void for_parts(Index size, Index cost, const std::function<void(Index, Index)>& body) const;

 protected:
  Rows(Index size, Index cols, Vector weights, Team& team);

  // One part of a pass, on one thread.
  virtual void project(RowIds ids, const double* origin, const double* direction,
                       double* out) const = 0;
  virtual void add_scatter_times(RowIds ids, const double* origin, const double* direction,
                                 double* sum) const = 0;
  virtual void distances(RowIds ids, const double* origin, double* out) const = 0;
  virtual void tally(RowIds ids, const Label* labels, const double* weights, const Points& origins,
                     double* sums, double* out) const = 0;
  // out[i + j · stride] = (x_i − origin)_j.
  virtual void transpose(RowIds ids, const double* origin, double* out, Index stride) const = 0;

 private:
  // `label` is called with each part and its offset before the part's labels are read.
  void regroup(RowIds ids, const Label* labels, const Label* from, Groups& groups,
               const std::function<void(RowIds, Index)>& label) const;
  // Totals the `length` values that body(part, offset of the part, values) adds to.
  Vector sum_parts(RowIds ids, Index cost, Index length,
                   const std::function<void(RowIds, Index, double*)>& body) const;

  std::vector<Row> all_;
  Index cols_;
  Vector weights_;
  Team& team_;
};

template <class T>
std::unique_ptr<Rows> dense_rows(MatrixView<T> x, Vector weights, Team& team);
std::unique_ptr<Rows> sparse_rows(SparseView x, Vector weights, Team& team);

}  // namespace fewfit::cluster
