// Whether a record's inputs answer to its outputs, from an autoregression of all of its signals.
#pragma once

#include <vector>

#include "dynamics/linear/transfer.hpp"

namespace fewfit::dynamics::linear {

class Autoregression {
 public:
  Autoregression(MatrixView<double> signals, Index outputs);

  // Whether earlier outputs help to predict some input (Granger 1969).
  bool shows_feedback() const { return predicts_inputs() || without_jumps().predicts_inputs(); }
  // Whether some input is a PI or PID law of the outputs, with next to nothing left over.
  bool has_lone_controller() const;
  // Whether some input wanders in exact proportion to the outputs, as under P control.
  bool has_proportional_input() const;
  // For the input that has most, the share of its variance that the outputs' own noise causes.
  // What moves an input and an output in one step is taken to start in the output.
  double share_from_outputs() const;

 private:
  using Column = std::vector<std::pair<Index, double>>;

  // Without the rows in which an input jumps, as it does with a set point. They hide what a
  // controller does in all the others.
  Autoregression without_jumps() const;
  bool predicts_inputs() const;
  void measure();
  double standardised(Index row, Index place) const;
  Index place(Index signal, Index lag) const { return lag * width_ + signal; }
  Index means() const;
  Index places() const { return place(0, lags_ + 1) + means(); }
  Column value(Index signal, Index lag) const { return {{place(signal, lag), 1}}; }
  Column change(Index signal, Index lag) const;
  // Of the signals from `first` up to `last`, at every lag from 1.
  std::vector<Column> past(Index first, Index last) const;
  std::vector<double> gram_of(const std::vector<Column>& columns) const;
  // The mean square that least squares leaves of the target.
  double left(std::vector<Column> columns, const Column& target) const;

  MatrixView<double> signals_;
  Scaling scaling_;
  Index outputs_, width_, lags_ = 0, rows_ = 0;
  std::vector<Index> used_;
  // For each row, the inputs' running means up to the row before. They follow the lags' places.
  std::vector<double> means_;
  // Covariances of the standardised signals at each lag.
  std::vector<double> covariance_;
  // For each signal, the share of the steps in which it stays as it is.
  std::vector<double> held_;
  // Whether it switches by the clock, as a square wave does. The output then foretells it anyway.
  std::vector<bool> is_timed_;
};

}  // namespace fewfit::dynamics::linear
