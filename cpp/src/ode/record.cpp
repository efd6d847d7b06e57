#include "ode/record.hpp"

#include <algorithm>
#include <cmath>

#include "support/check.hpp"

namespace fewfit::ode {
namespace {

constexpr Index kLeastValues = 5;

double spread_of(const std::vector<double>& values, Index state, Index measured) {
  double count = 0;
  double mean = 0;
  double squares = 0;
  for (std::size_t i = state; i < values.size(); i += measured) {
    if (std::isnan(values[i])) continue;
    const double change = values[i] - mean;
    mean += change / ++count;
    squares += change * (values[i] - mean);
  }
  require(count >= kLeastValues, "state ", state, " has ", count, " values; the least is ",
          kLeastValues);
  const double spread = std::max(std::sqrt(squares / count), 1e-9 * std::abs(mean));
  require(spread == 0 || (spread > 1e-50 && spread < 1e50), "state ", state, " has a spread of ",
          spread, "; give it in other units");
  return spread > 0 ? spread : 1;
}

}  // namespace

void require_rising(Span<double> times) {
  for (Index i = 0; i < times.size(); ++i) {
    require(std::isfinite(times[i]), "the time of row ", i, " is ", times[i]);
    require(i == 0 || times[i] > times[i - 1], "the time of row ", i,
            " is not later than the one before it");
  }
}

void require_inputs(MatrixView<double> inputs, Index rows, Index count) {
  require(inputs.cols == count, "expected ", count, " inputs, got ", inputs.cols);
  require(count == 0 || inputs.rows == rows, "expected ", rows, " rows of inputs, got ",
          inputs.rows);
  for (Index i = 0; i < rows; ++i) {
    for (Index j = 0; j < count; ++j) {
      require(std::isfinite(inputs(i, j)), "input ", j, " is ", inputs(i, j), " in row ", i);
    }
  }
}

Record::Record(const std::vector<Run>& given, const std::vector<Hold>& given_holds)
    : runs(given.size()), holds(given_holds) {
  require(runs > 0, "expected at least one run");
  measured = given[0].states.cols;
  inputs = given[0].inputs.cols;
  require(measured >= 1 && measured <= kMaxStates, "expected 1 to ", kMaxStates, " states, got ",
          measured);
  require(inputs <= kMaxInputs, "expected at most ", kMaxInputs, " inputs, got ", inputs);
  if (holds.empty()) holds.assign(inputs, Hold::linear);
  require(holds.size() == inputs, "expected ", inputs, " holds, got ", holds.size());
  std::vector<double> mean_steps;
  for (Index r = 0; r < runs; ++r) {
    const auto& [at, states, driven] = given[r];
    require(at.size() >= 2, "run ", r, " has ", at.size(), " times; the least is 2");
    require(states.rows == at.size() && states.cols == measured, "expected ", at.size(), " × ",
            measured, " states in run ", r, ", got ", states.rows, " × ", states.cols);
    require_rising(at);
    require_inputs(driven, at.size(), inputs);
    mean_steps.push_back((at[at.size() - 1] - at[0]) / (at.size() - 1));
    for (Index i = 0; i < at.size(); ++i) {
      times.push_back(at[i] - at[0]);
      run.push_back(r);
      row.push_back(i);
      for (Index j = 0; j < measured; ++j) {
        require(!std::isinf(states(i, j)), "state ", j, " is infinite in row ", i, " of run ", r);
        values.push_back(states(i, j));
      }
      for (Index j = 0; j < inputs; ++j) drive.push_back(driven(i, j));
    }
    usual_step += mean_steps.back() / runs;
  }
  variances.assign(values.size(), 1.0);
  lost.assign(nodes(), false);
  for (Index j = 0; j < measured; ++j) spread.push_back(spread_of(values, j, measured));

  // A short table can afford finer steps, and usually needs them.
  const double finer = std::clamp(100.0 / nodes(), 0.5, 4.0);
  std::vector<Index> pieces(nodes());
  for (Index i = 0; i < nodes(); ++i) {
    pieces[i] = std::max<Index>(1, std::ceil(finer * step(i) / mean_steps[run[i]] - 1e-6));
  }
  constant_price = std::log(observations());
  *this = subdivided(pieces);
}

Index Record::observations() const {
  return std::count_if(values.begin(), values.end(), [](double v) { return !std::isnan(v); });
}

Record Record::only(Index state) const {
  Record one = *this;
  one.measured = 1;
  one.inputs = 0;
  one.spread = {spread[state]};
  one.values.resize(nodes());
  one.variances.resize(nodes());
  for (Index i = 0; i < nodes(); ++i) {
    one.values[i] = values[i * measured + state];
    one.variances[i] = variances[i * measured + state];
  }
  return one;
}

Record Record::subdivided(const std::vector<Index>& pieces) const {
  Record finer = *this;
  for (auto* column : {&finer.times, &finer.values, &finer.variances, &finer.drive})
    column->clear();
  finer.run.clear();
  finer.lost.clear();
  finer.row.clear();
  for (Index i = 0; i < nodes(); ++i) {
    for (Index piece = 0; piece < (step(i) > 0 ? pieces[i] : 1); ++piece) {
      const double share = static_cast<double>(piece) / pieces[i];
      finer.times.push_back(times[i] + share * step(i));
      finer.run.push_back(run[i]);
      finer.lost.push_back(lost[i]);
      finer.row.push_back(piece == 0 ? row[i] : -1);
      for (Index j = 0; j < measured; ++j) {
        finer.values.push_back(piece == 0 ? values[i * measured + j] : NAN);
        finer.variances.push_back(variances[i * measured + j]);
      }
      for (Index j = 0; j < inputs; ++j) finer.drive.push_back(input(i, j, share));
    }
  }
  return finer;
}

std::vector<double> Record::interpolated(const std::vector<double>& path,
                                         const Record& finer) const {
  const Index states = path.size() / nodes();
  std::vector<double> result;
  for (Index k = 0, i = 0; k < finer.nodes(); ++k) {
    if (i + 1 < nodes() && finer.run[k] == run[i + 1] && finer.times[k] >= times[i + 1]) ++i;
    const double share = step(i) > 0 ? (finer.times[k] - times[i]) / step(i) : 0;
    for (Index j = i * states; j < (i + 1) * states; ++j) {
      result.push_back(share == 0 ? path[j] : path[j] + share * (path[j + states] - path[j]));
    }
  }
  return result;
}

}  // namespace fewfit::ode
