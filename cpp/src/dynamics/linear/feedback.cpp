#include "dynamics/linear/feedback.hpp"

#include <algorithm>
#include <cmath>

#include "dynamics/normal_equations.hpp"

namespace fewfit::dynamics::linear {
namespace {

constexpr Index kMostLags = 12, kMostColumns = 200, kMostRows = 20'000, kHorizon = 300;
// A slow output knows more of an input's distant past than a few lags do, unless these join them.
constexpr double kMeanLengths[] = {8, 32, 128};
// How many standard deviations of what chance gives make a gain real.
constexpr double kDeviations = 6;
// In the logarithm of the errors' variance. Noise on a logged input gives less, with no feedback.
constexpr double kLeastGain = 0.02;
// Mean squares below this are rounding.
constexpr double kNothing = 1e-9;
// A law is an input's whole story if it leaves this share of what the input's own past does.
constexpr double kWholeStory = 0.05;

// The rows that have `lags` complete rows before them.
std::vector<Index> usable_rows(MatrixView<double> signals, Index lags) {
  std::vector<Index> rows;
  for (Index t = 0, complete = 0; t < signals.rows; ++t) {
    ++complete;
    for (Index j = 0; j < signals.cols; ++j) complete *= !std::isnan(signals(t, j));
    if (complete > lags) rows.push_back(t);
  }
  return rows;
}

// Whether a signal that is mostly held makes nearly all of its steps again after some one time.
bool switches_periodically(MatrixView<double> signals, Index column) {
  constexpr std::size_t kMostSwitches = 1000;
  const Index rows = std::min(signals.rows, kMostRows);
  std::vector<Index> switches;
  for (Index t = 1; t < rows; ++t) {
    if (std::abs(signals(t, column) - signals(t - 1, column)) > 0) switches.push_back(t);
  }
  if (switches.size() < 4 || 2 * switches.size() > rows) return false;
  switches.resize(std::min(switches.size(), kMostSwitches));
  std::vector<double> repeats(rows, 0.0);
  for (std::size_t i = 0; i < switches.size(); ++i) {
    for (std::size_t j = 0; j < i; ++j) ++repeats[switches[i] - switches[j]];
  }
  for (Index period = 1; 2 * period <= switches.back() - switches[0]; ++period) {
    const auto end = std::upper_bound(switches.begin(), switches.end(), switches.back() - period);
    if (repeats[period] >= 0.9 * (end - switches.begin())) return true;
  }
  return false;
}

}  // namespace

Autoregression::Autoregression(MatrixView<double> signals, Index outputs)
    : signals_(signals), scaling_(signals), outputs_(outputs), width_(signals.cols) {
  std::vector<Index> rows;
  const Index complete = usable_rows(signals, 0).size();
  for (lags_ = std::clamp<Index>(kMostColumns / width_, 2, kMostLags); lags_ >= 2; --lags_) {
    rows = usable_rows(signals, lags_);
    if (static_cast<Index>(rows.size()) >= std::max(10 * lags_ * width_, complete / 3)) break;
  }
  if (lags_ < 2) return;
  for (Index j = 0; j < width_; ++j) is_timed_.push_back(switches_periodically(signals, j));
  const Index stride = divide_up(rows.size(), kMostRows);
  for (std::size_t i = 0; i < rows.size(); i += stride) used_.push_back(rows[i]);
  means_.assign(signals.rows * means(), 0.0);
  for (Index t = 1; t < signals.rows; ++t) {
    for (Index k = 0; k < means(); ++k) {
      const double last = means_[(t - 1) * means() + k];
      const double input = standardised(t - 1, outputs_ + k / std::size(kMeanLengths));
      means_[t * means() + k] =
          std::isnan(input) ? 0 : last + (input - last) / kMeanLengths[k % std::size(kMeanLengths)];
    }
  }
  measure();
}

Index Autoregression::means() const { return (width_ - outputs_) * std::size(kMeanLengths); }

double Autoregression::standardised(Index row, Index place) const {
  if (const Index k = place - places() + means(); k >= 0) return means_[row * means() + k];
  const Index j = place % width_;
  return (signals_(row - place / width_, j) - scaling_.centres[j]) / scaling_.spreads[j];
}

Autoregression Autoregression::without_jumps() const {
  Autoregression rest = *this;
  if (rows_ == 0) return rest;
  std::vector<bool> jumps(rows_, false);
  for (Index input = outputs_; input < width_; ++input) {
    std::vector<Column> columns = past(0, width_);
    columns.push_back(value(input, 0));
    std::vector<double> gram = gram_of(columns), sizes;
    const std::vector<double> slopes = regress_last(gram, columns.size());
    for (const Index row : used_) {
      double error = standardised(row, input);
      for (std::size_t k = 0; k < slopes.size(); ++k)
        error -= slopes[k] * standardised(row, width_ + k);
      sizes.push_back(std::abs(error));
    }
    std::vector<double> sorted = sizes;
    const auto usual = sorted.begin() + 9 * rows_ / 10;
    std::nth_element(sorted.begin(), usual, sorted.end());
    for (Index i = 0; i < rows_; ++i) jumps[i] = jumps[i] || sizes[i] > 3 * *usual;
  }
  if (std::count(jumps.begin(), jumps.end(), true) > rows_ / 2) return rest;
  rest.used_.clear();
  for (Index i = 0; i < rows_; ++i) {
    if (!jumps[i]) rest.used_.push_back(used_[i]);
  }
  rest.measure();
  return rest;
}

void Autoregression::measure() {
  rows_ = used_.size();
  held_.assign(width_, 0.0);
  covariance_.clear();
  const Index size = places();
  std::vector<double> sums((size + 1) * (size + 1), 0.0), row(size);
  RowSums adder(size + 1, sums.data());
  for (const Index t : used_) {
    for (Index k = 0; k < size; ++k) row[k] = standardised(t, k);
    for (Index j = 0; j < width_; ++j) held_[j] += row[j] == row[width_ + j];
    adder.add(row.data(), 1, 1);
  }
  adder.flush();
  for (double& share : held_) share /= rows_;
  const auto mean = [&](Index i, Index j) {
    return sums[std::min(i, j) * (size + 1) + std::max(i, j)] / rows_;
  };
  for (Index j = 0; j < size; ++j) {
    for (Index i = 0; i < size; ++i)
      covariance_.push_back(mean(i, j) - mean(i, size) * mean(j, size));
  }
}

Autoregression::Column Autoregression::change(Index signal, Index lag) const {
  return {{place(signal, lag), 1}, {place(signal, lag + 1), -1}};
}

std::vector<Autoregression::Column> Autoregression::past(Index first, Index last) const {
  std::vector<Column> columns;
  for (Index lag = 1; lag <= lags_; ++lag) {
    for (Index signal = first; signal < last; ++signal) columns.push_back(value(signal, lag));
  }
  return columns;
}

std::vector<double> Autoregression::gram_of(const std::vector<Column>& columns) const {
  const Index size = places(), count = columns.size();
  std::vector<double> gram(count * count, 0.0);
  for (Index j = 0; j < count; ++j) {
    for (Index i = j; i < count; ++i) {
      for (const auto& [p, a] : columns[i]) {
        for (const auto& [q, b] : columns[j])
          gram[j * count + i] += a * b * covariance_[p * size + q];
      }
    }
    gram[j * count + j] += kNothing / 100;
  }
  return gram;
}

double Autoregression::left(std::vector<Column> columns, const Column& target) const {
  columns.push_back(target);
  std::vector<double> gram = gram_of(columns);
  eliminate(gram, columns.size(), columns.size() - 1);
  return (gram.back() + kNothing) * rows_ / (rows_ - columns.size());
}

bool Autoregression::predicts_inputs() const {
  const double added = lags_ * outputs_;
  for (Index input = outputs_; input < width_ && rows_ > 0; ++input) {
    if (is_timed_[input]) continue;
    const Column target = value(input, 0);
    const auto left_by = [&](std::vector<Column> columns) {
      for (Index k = places() - means(); k < places(); ++k) columns.push_back({{k, 1}});
      return left(columns, target);
    };
    const double gain = std::log(left_by(past(outputs_, width_)) / left_by(past(0, width_)));
    if (gain > kLeastGain && gain * rows_ > kDeviations * std::sqrt(2 * added)) return true;
  }
  return false;
}

bool Autoregression::has_lone_controller() const {
  for (Index input = outputs_; input < width_ && rows_ > 0; ++input) {
    if (held_[input] > 0.5) continue;
    const Column target = change(input, 0);
    std::vector<Column> everything = past(0, width_);
    for (Index j = 0; j < outputs_; ++j) everything.push_back(value(j, 0));
    const double least = left(everything, target);
    const double unforeseen = left(past(outputs_, width_), target);
    for (const bool is_filtered : {false, true}) {
      std::vector<Column> law(is_filtered, change(input, 1));
      for (Index j = 0; j < outputs_; ++j) law.insert(law.end(), {change(j, 0), change(j, 1)});
      const double without_integral = left(law, target);
      for (Index j = 0; j < outputs_; ++j) law.push_back(value(j, 0));
      const double rest = left(law, target);
      // A plant that passes its input straight through also gives the input from the outputs. But
      // it has a steady gain, so that no integral helps, or else a longer law does better.
      if (rest < kWholeStory * unforeseen && rest < 0.8 * without_integral && rest < 1.5 * least)
        return true;
    }
  }
  return false;
}

bool Autoregression::has_proportional_input() const {
  for (Index input = outputs_; input < width_ && rows_ > 0; ++input) {
    std::vector<Column> law;
    law.reserve(outputs_);
    for (Index j = 0; j < outputs_; ++j) law.push_back(value(j, 0));
    const Column target = value(input, 0);
    const double unforeseen = left(past(outputs_, width_), target);
    // A test signal is white, held in steps or smooth.
    const bool wanders = held_[input] < 0.1 && unforeseen < 0.9 && unforeseen > 1e-3;
    if (wanders && left(law, target) < kWholeStory / 10 * unforeseen) return true;
  }
  return false;
}

double Autoregression::share_from_outputs() const {
  if (rows_ == 0) return 0;
  std::vector<Column> columns = past(0, width_);
  const Index known = columns.size(), size = known + width_;
  for (Index k = 0; k < width_; ++k) columns.push_back(value(k, 0));
  std::vector<double> factor = gram_of(columns);
  eliminate(factor, size, size);
  std::vector<std::vector<double>> slopes(width_, std::vector<double>(known));
  for (Index k = 0; k < width_; ++k) {
    for (Index j = 0; j < known; ++j) slopes[k][j] = factor[j * size + known + k];
    solve_transposed(factor, size, slopes[k]);
  }

  // The responses to each independent shock, with the latest row first.
  std::vector<double> caused(width_, 0.0), total(width_, kNothing);
  const Index horizon = std::min(kHorizon, rows_ / 4);
  for (Index shock = 0; shock < width_; ++shock) {
    std::vector<double> response((horizon + lags_) * width_, 0.0);
    double* now = &response[(horizon - 1) * width_];
    for (Index k = shock; k < width_; ++k) now[k] = factor[(known + shock) * size + known + k];
    for (Index t = 0; t < horizon; ++t) {
      now = &response[(horizon - 1 - t) * width_];
      for (Index j = 0; j < width_; ++j) {
        for (Index i = 0; i < known; ++i) now[j] += slopes[j][i] * now[width_ + i];
        total[j] += now[j] * now[j];
        if (shock < outputs_) caused[j] += now[j] * now[j];
      }
    }
  }
  double most = 0;
  for (Index j = outputs_; j < width_; ++j) most = std::fmax(most, caused[j] / total[j]);
  return most;
}

}  // namespace fewfit::dynamics::linear
