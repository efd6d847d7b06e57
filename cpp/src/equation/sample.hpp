// The rows that a search sees, with every variable and the target scaled to a size near 1.
#pragma once

#include <vector>

#include "fewfit/common.hpp"
#include "support/aligned.hpp"

namespace fewfit::equation {

// The exponents that a variable can take: any, positive ones, whole positive ones, or only 1.
enum class Domain { positive, not_negative, any_sign, binary };

struct Variable {
  // A value is (input − origin) / unit. The others are 1 where the input has `level`, or a gap.
  enum class Kind { value, level, gap };

  Index input = 0;
  Kind kind = Kind::value;
  Index level = 0;
  double origin = 0;
  double unit = 1;
  // Above 1 if the input's range is so narrow for its size, as with years, that 0 may mean nothing.
  double remoteness = 0;
  // The input that stands in for a gap.
  double fill = 0;
  Domain domain = Domain::positive;
  // The range of the scaled values, over all rows of the table.
  double low = 0;
  double high = 0;
  // 1 or −1 if the scaled target may only rise, or only fall, with it.
  int trend = 0;

  double of(double input_value) const;
};

struct Category {
  Index input = 0;
  Index levels = 0;
  // The level that a gap counts as, if there are gaps.
  Index gap = -1;
  // Of the rows, for each level.
  std::vector<double> shares;
};

// How a table becomes a sample.
struct Scaling {
  std::vector<Variable> variables;
  std::vector<Category> categories;
  // A target is (y − origin) / unit. The unit is negative if every y is.
  double target_origin = 0;
  double target_unit = 1;
  // The weights are divided by this, their mean.
  double weight_unit = 1;
  // Whether every scaled target is positive, so that errors can be relative.
  bool positive_target = false;
};

struct Table {
  MatrixView<double> x;
  Span<double> y;
  Span<double> weights;
};

// Columns are padded with copies of the first row, at a weight of 0.
class Sample {
 public:
  // Only the variables flagged in `used` are read, or all if it is empty.
  Sample(const Table& table, Span<Index> rows, const Scaling& scaling,
         const std::vector<bool>& used = {});

  const Scaling& scaling() const { return *scaling_; }
  const std::vector<Variable>& variables() const { return scaling_->variables; }
  Index rows() const { return rows_; }

  const double* value(int variable) const { return column(kShared + 3 * variable); }
  // Of a variable that is not negative. The logarithm of 0 is a large negative number.
  const double* log(int variable) const { return column(kShared + 3 * variable + 1); }
  const double* inverse(int variable) const { return column(kShared + 3 * variable + 2); }
  const int* levels(int category) const { return levels_.data() + category * padded(rows_); }
  const double* ones() const { return column(0); }
  const double* target() const { return column(1); }
  const double* log_target() const { return column(2); }
  const double* weights() const { return column(3); }
  const double* root_weights() const { return column(4); }

 private:
  static constexpr int kShared = 5;
  const double* column(Index position) const { return columns_[position].data(); }

  const Scaling* scaling_;
  Index rows_;
  std::vector<AlignedVector<double>> columns_;
  std::vector<int> levels_;
};

// The first rows of a sample: all of them, or a multiple of kMaxLanes.
struct Rows {
  const Sample* sample = nullptr;
  Index count = 0;

  Rows() = default;
  Rows(const Sample& all) : sample(&all), count(all.rows()) {}
  Rows first(Index most) const {
    Rows part = *this;
    if (padded(most) < count) part.count = padded(most);
    return part;
  }
  Index length() const { return padded(count); }
  const Sample* operator->() const { return sample; }
};

}  // namespace fewfit::equation
