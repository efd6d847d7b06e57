#include "ode/steps.hpp"

#include <algorithm>
#include <array>
#include <cmath>

namespace fewfit::ode {
namespace {

constexpr std::array<double, kStages> kShare{0, 0.5, 0.5, 1};
constexpr std::array<double, kStages> kWeight{1.0 / 6, 1.0 / 3, 1.0 / 3, 1.0 / 6};
// A step is unstable beyond this slope times its length. A root near zero has such slopes.
constexpr double kSteepest = 2.5;

// The rates on a block of nodes, row-major.
struct Stage {
  std::vector<double> values, by_state, by_parameter;
};

void read_stage(formula::BlockEvaluator& evaluator, Index rows, Index d, Index count,
                Stage& stage) {
  const auto copy_finite = [&](const double* from, double* to, Index stride) {
    for (Index at = 0; at < rows; ++at)
      to[at * stride] = std::abs(from[at]) < INFINITY ? from[at] : 0;
  };
  stage.values.resize(rows * d);
  stage.by_state.resize(rows * d * d);
  stage.by_parameter.resize(rows * d * count);
  for (Index i = 0; i < d; ++i) {
    const double* values = evaluator.output(i);
    for (Index at = 0; at < rows; ++at) stage.values[at * d + i] = values[at];
    evaluator.differentiate(i);
    for (Index j = 0; j < d; ++j)
      copy_finite(evaluator.by_input(j), &stage.by_state[i * d + j], d * d);
    for (Index p = 0; p < count; ++p)
      copy_finite(evaluator.by_parameter(p), &stage.by_parameter[i * count + p], d * count);
  }
}

// The chain rule, backwards through the stages of one node, which is row `at` of its block.
template <class Size>
void differentiate(Size d, const std::array<Stage, kStages>& stages, Index at, Index node,
                   double step, Steps& out) {
  const Index count = out.parameters;
  double* by_state = &out.by_state[node * d * d];
  double* by_parameter = out.by_parameter.data() + node * d * count;
  std::array<double, kMostStates * kMostStates> slope, by_point;  // NOLINT(*-member-init)
  for (Index i = 0; i < d; ++i) by_state[i * d + i] = 1;
  for (Index s = kStages - 1; s >= 0; --s) {
    double* by_rate = &out.by_rate[(node * kStages + s) * d * d];
    for (Index k = 0; k < d * d && s + 1 < kStages; ++k)
      by_rate[k] = step * kShare[s + 1] * by_point[k];
    for (Index i = 0; i < d; ++i) by_rate[i * d + i] += step * kWeight[s];
    const double* raw = &stages[s].by_state[at * d * d];
    for (Index j = 0; j < d; ++j) {
      const double steepness = -step * raw[j * d + j];
      const double scale = steepness > kSteepest ? kSteepest / steepness : 1;
      for (Index i = 0; i < d; ++i) slope[i * d + j] = scale * raw[i * d + j];
    }
    const double* direct = stages[s].by_parameter.data() + at * d * count;
    for (Index i = 0; i < d; ++i) {
      for (Index j = 0; j < d; ++j) {
        double sum = 0;
        for (Index k = 0; k < d; ++k) sum += by_rate[i * d + k] * slope[k * d + j];
        by_point[i * d + j] = sum;
        by_state[i * d + j] += sum;
      }
      for (Index p = 0; p < count; ++p) {
        double sum = 0;
        for (Index k = 0; k < d; ++k) sum += by_rate[i * d + k] * direct[k * count + p];
        by_parameter[i * count + p] += sum;
      }
    }
  }
}

}  // namespace

Steps::Steps(const Record& record, const formula::Evaluator& rates,
             const std::vector<double>& values, const std::vector<double>& path, Team& team)
    : states(rates.outputs()),
      parameters(values.size()),
      defects(path.size(), 0.0),
      by_state(path.size() * states, 0.0),
      by_parameter(path.size() * parameters, 0.0),
      points(record.nodes() * kStages * (states + record.inputs)),
      by_rate(path.size() * kStages * states, 0.0) {
  const Index width = states + record.inputs;
  formula::BlockEvaluator evaluator(rates, kNodesInBlock);
  evaluator.set_parameters(values.data());
  std::array<Stage, kStages> stages;
  std::array<double, kNodesInBlock> lengths{};
  for (Index first = 0; first < record.nodes(); first += kNodesInBlock) {
    team.poll();
    const Index rows = std::min(kNodesInBlock, record.nodes() - first);
    for (Index at = 0; at < rows; ++at) lengths[at] = record.followed(first + at);
    for (Index s = 0; s < kStages; ++s) {
      double* block = &points[(first * kStages + s) * width];
      for (Index at = 0; at < rows; ++at) {
        double* point = block + at * kStages * width;
        for (Index j = 0; j < states; ++j) {
          const double rate = s > 0 ? stages[s - 1].values[at * states + j] : 0;
          point[j] = path[(first + at) * states + j] + lengths[at] * kShare[s] * rate;
        }
        for (Index j = 0; j < record.inputs; ++j)
          point[states + j] = record.input(first + at, j, kShare[s]);
      }
      evaluator.evaluate({block, rows, width, kStages * width, 1});
      read_stage(evaluator, rows, states, parameters, stages[s]);
    }
    with_size(states, [&](auto d) {
      for (Index at = 0; at < rows; ++at) {
        const Index node = first + at;
        if (lengths[at] == 0) continue;
        differentiate(d, stages, at, node, lengths[at], *this);
        for (Index j = 0; j < d; ++j) {
          double rate = 0;
          for (Index s = 0; s < kStages; ++s) rate += kWeight[s] * stages[s].values[at * d + j];
          defects[node * d + j] =
              path[node * d + j] - path[(node + 1) * d + j] + lengths[at] * rate;
          finite = finite && std::isfinite(defects[node * d + j]);
        }
      }
    });
  }
}

}  // namespace fewfit::ode
