// Evaluates a·exp(−k·t), with its derivatives and its range.
#include <cmath>
#include <cstdio>
#include <fewfit/formula.hpp>
#include <vector>

int main() {
  using namespace fewfit::formula;
  Formula decay{/*inputs=*/1, /*parameters=*/2, {}, {}};
  const auto rate = decay.call(Op::multiply, {decay.exact(-1), decay.parameter(1), decay.input(0)});
  decay.outputs = {decay.call(Op::multiply, {decay.parameter(0), decay.call(Op::exp, {rate})})};
  const Evaluator evaluator(decay);
  const std::vector<double> constants = {3, 0.5}, times = {0, 2};

  const Jacobian table =
      evaluator.jacobian(fewfit::row_major(times.data(), 2, 1), constants, By::parameters);

  RowEvaluator row(evaluator);
  row.set_parameters(constants.data());
  double value = 0, by_time = 0, by_constants[2] = {};
  row.differentiate(&times[1], &value, &by_time, by_constants);

  const Interval range = bounds(decay, std::vector<Interval>{{0, 2}}, constants)[0];
  std::printf("y(2) = %g, with a slope of %g; y lies from %g to %g\n", value, by_time, range.low,
              range.high);

  const double y = 3 / std::exp(1.0);
  const double errors = std::abs(value - y) + std::abs(by_time + y / 2) +
                        std::abs(by_constants[0] - y / 3) + std::abs(by_constants[1] + 2 * y) +
                        std::abs(table.derivatives[3] + 2 * y) + std::abs(range.low - y);
  return errors < 1e-12 ? 0 : 1;
}
