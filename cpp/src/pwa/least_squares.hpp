// The training rows in standard units, and the sums and least-squares fits made from them.
#pragma once

#include "fewfit/pwa.hpp"
#include "kernels/gram.hpp"
#include "support/aligned.hpp"

namespace fewfit::pwa {

constexpr Index kBlockRows = 1024;

// The columns are the features, a column of ones, and the target. Padding has zero weight.
struct Rows {
  Rows(Index count, Index features);

  Index count, features, stride;
  AlignedVector<double> values, weights;

  // The coefficients in one equation. The target's column has this position.
  Index width() const { return features + 1; }
  Index sums_size() const { return (features + 2) * (features + 2); }
  Index blocks() const { return divide_up(count, kBlockRows); }
  const double* column(Index j) const { return values.data() + j * stride; }
  double* column(Index j) { return values.data() + j * stride; }
  Rows subset(const std::vector<Index>& chosen) const;
};

// Adds up weighted products of columns over chosen rows, into a lower triangle.
class Summer {
 public:
  explicit Summer(const Rows& rows);

  // Over the first `columns` columns of rows first + i, for i below `count` ≤ kBlockRows, where
  // share(i) is not negligible. Each row's weight is multiplied by its share.
  template <class Share>
  void add_shared(Index first, Index count, Index columns, const Share& share, double* sums) {
    constexpr double kNegligible = 1e-3;
    for (Index i = 0; i < count; ++i) shares_[i] = share(i);
    Index kept = 0;
    for (Index i = 0; i < count; ++i) {
      const double value = shares_[i];
      chosen_[kept] = first + i;
      shares_[kept] = value;
      kept += value > kNegligible;
    }
    add_block(chosen_.data(), kept, columns, sums);
  }

  // Over all columns of any number of rows.
  void add(const Index* chosen, Index count, double* sums);

 private:
  void add_block(const Index* chosen, Index count, Index columns, double* sums);

  const Rows* rows_;
  std::vector<Index> chosen_;
  AlignedVector<double> shares_, gathered_;
};

// Least squares from the sums of all columns, with the slopes drawn toward `centre`.
class Ridge {
 public:
  Ridge(std::vector<double> centre, double strength);

  // Writes the coefficients, and returns their sum of squared errors plus the penalty.
  double solve(const double* sums, double* equation);

 private:
  std::vector<double> centre_, factor_;
  double strength_;
};

double squared_error(const double* sums, const double* equation, Index width);

// Standard units, and the rows that take part in the search.
struct Prepared {
  // One for each column of `Rows`. A constant column's spread is 0.
  std::vector<double> centres, spreads;
  Rows ordinary;
  // Those with an input far beyond all others. One of them would decide a mode's slope alone.
  Rows remote;

  Model in_original_units(Model model) const;
};

Prepared prepare(MatrixView<double> x, Span<double> y, Span<double> weights);

}  // namespace fewfit::pwa
