#include <algorithm>

#include "dynamics/stepper.hpp"
#include "support/check.hpp"

namespace fewfit::dynamics {
namespace {

std::vector<Term> states_of(const Structure& structure) {
  std::vector<Index> depths(structure.signals(), 0);
  std::fill_n(depths.begin(), structure.outputs, structure.increments);
  for (const Term& term : structure.terms) {
    depths[term.signal] = std::max(depths[term.signal], term.lag + term.change);
  }
  std::vector<Term> states;
  for (Index signal = 0; signal < structure.signals(); ++signal) {
    for (Index lag = 1; lag <= depths[signal]; ++lag) states.push_back({signal, lag, false});
  }
  return states;
}

}  // namespace

StateSpace state_space(const Structure& structure, MatrixView<double> slopes) {
  check(structure);
  const Index outputs = structure.outputs, signals = structure.signals();
  const Index terms = structure.terms.size();
  require(slopes.rows == outputs && slopes.cols == terms, "expected ", outputs, " × ", terms,
          " slopes");
  StateSpace space{states_of(structure), {}, {}, {}, {}, {}};
  std::vector<double> by_term(terms), by_value((structure.order() + 1) * signals);
  const auto append = [&](std::vector<double>& by_state, std::vector<double>& by_input) {
    for (const Term& state : space.states) {
      by_state.push_back(by_value[state.lag * signals + state.signal]);
    }
    by_input.insert(by_input.end(), by_value.begin() + outputs, by_value.begin() + signals);
    std::fill(by_value.begin(), by_value.end(), 0.0);
  };
  const auto set_output = [&](Index output) {
    copy_rows(slopes, output, output + 1, by_term.data());
    spread_over_lags(structure, by_term.data(), by_value.data());
    if (structure.increments) by_value[signals + output] += 1;
  };

  for (Index output = 0; output < outputs; ++output) {
    set_output(output);
    append(space.c, space.d);
  }
  for (const Term& state : space.states) {
    if (state.signal < outputs && state.lag == 1) {
      set_output(state.signal);
    } else {
      by_value[(state.lag - 1) * signals + state.signal] = 1;
    }
    append(space.a, space.b);
  }
  for (Index i = 0; i < terms; ++i) {
    std::fill(by_term.begin(), by_term.end(), 0.0);
    by_term[i] = 1;
    spread_over_lags(structure, by_term.data(), by_value.data());
    append(space.terms, space.terms);
  }
  return space;
}

StateSpace linearize(const System& system, MatrixView<double> signals) {
  check(system);
  const Index last = signals.rows - 1;
  const std::vector<double> terms = regressors(system.structure, signals, {&last, 1});
  for (const double term : terms) require(std::isfinite(term), "the operating point is not finite");
  const Index outputs = system.structure.outputs, count = terms.size();
  std::vector<double> slopes(outputs * count);
  for (Index output = 0; output < outputs; ++output) {
    Equation equation(system.functions[output]);
    equation.evaluate(terms.data());
    equation.differentiate(terms, nullptr, slopes.data() + output * count, nullptr);
  }
  return state_space(system.structure, row_major(slopes.data(), outputs, count));
}

}  // namespace fewfit::dynamics
