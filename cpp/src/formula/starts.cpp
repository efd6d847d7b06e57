#include "formula/starts.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

namespace fewfit::formula {
namespace {

// 0 if the output is free of the chosen parameters, 1 if it is affine in them, and else 2.
int degree(const Formula& formula, const std::vector<bool>& chosen) {
  std::vector<int> degrees;
  for (const Node& node : formula.nodes) {
    int highest = 0;
    int sum = 0;
    for (const Index argument : node.arguments) {
      highest = std::max(highest, degrees[argument]);
      sum += degrees[argument];
    }
    const bool scales =
        node.op == Op::multiply || (node.op == Op::divide && degrees[node.arguments[1]] == 0);
    if (node.op == Op::parameter) {
      degrees.push_back(chosen[node.index] ? 1 : 0);
    } else if (node.op == Op::add) {
      degrees.push_back(highest);
    } else {
      degrees.push_back(std::min(2, scales ? sum : 2 * sum));
    }
  }
  return degrees[formula.outputs[0]];
}

Evaluator of_every_node(Formula formula) {
  formula.outputs.resize(formula.nodes.size());
  std::iota(formula.outputs.begin(), formula.outputs.end(), Index{0});
  return Evaluator(formula);
}

}  // namespace

std::vector<Index> linear_parameters(const Formula& formula) {
  std::vector<bool> chosen(formula.parameters, false);
  std::vector<Index> linear;
  for (Index p = 0; p < formula.parameters; ++p) {
    chosen[p] = true;
    chosen[p] = degree(formula, chosen) == 1;
    if (chosen[p]) linear.push_back(p);
  }
  return linear;
}

StartDrawer::StartDrawer(const Formula& formula, MatrixView<double> x, Span<double> y,
                         Random& random)
    : formula_(formula),
      x_(x),
      y_(y),
      random_(random),
      every_node_(of_every_node(formula)),
      open_(formula.nodes.size()),
      scalable_(formula.nodes.size()) {
  for (const Node& node : formula.nodes) {
    varies_.push_back(node.op == Op::input ||
                      std::any_of(node.arguments.begin(), node.arguments.end(),
                                  [&](Index argument) { return varies_[argument]; }));
  }
  for (int side = 0; side < 2; ++side) {
    rows_[side].resize(x.cols);
    values_[side].resize(formula.nodes.size());
  }
}

std::vector<double> StartDrawer::complete(std::vector<double> parameters) {
  parameters_ = std::move(parameters);
  double target = 0;
  for (std::vector<double>& inputs : rows_) {
    const Index row = random_.below(x_.rows);
    for (Index j = 0; j < x_.cols; ++j) inputs[j] = x_(row, j);
    target = std::max(target, std::abs(y_[row]));
  }
  evaluate();
  assign(formula_.outputs[0], {target});
  for (double& value : parameters_) value = std::isnan(value) ? 1 : value;
  return parameters_;
}

void StartDrawer::assign(Index position, Wish wish) {
  if (!open_[position]) return;
  if (!std::isnormal(wish.size)) wish.size = 0;
  const Node& node = formula_.nodes[position];
  switch (node.op) {
    case Op::parameter:
      return set(node.index, (wish.size > 0 ? wish.size : between(0.3, 3)) *
                                 (random_.uniform() < wish.negative ? -1 : 1));
    case Op::multiply:
    case Op::divide:
      return assign_product(node, wish);
    case Op::power:
      return assign_power(node, wish);
    case Op::sqrt:
      return assign(node.arguments[0], {wish.size * wish.size, false, 0.1});
    case Op::abs:
    case Op::indicator:
      return assign(node.arguments[0], wish);
    case Op::log:
    case Op::log10:
      return assign(node.arguments[0], {between(0.01, 100), false, 0.1});
    case Op::sin:
    case Op::cos:
      return assign(node.arguments[0], {between(0.3, 3 + 0.5 * x_.rows), true, 0});
    case Op::asin:
    case Op::acos:
    case Op::tan:
      return assign(node.arguments[0], {between(0.1, 1)});
    default:
      if (node.arguments.size() > 1) return assign_sum(node, wish);
      return assign(node.arguments[0], {between(0.1, 30), random_.uniform() < 0.5, 0.4});
  }
}

void StartDrawer::assign_sum(const Node& node, Wish wish) {
  for (const Index argument : open_arguments(node)) {
    if (!open_[argument]) continue;
    double known[2] = {0, 0};
    for (const Index other : node.arguments) {
      for (int side = 0; side < 2 && !open_[other]; ++side) known[side] += values_[side][other];
    }
    if (!varies_[argument] && known[0] != known[1] && random_.uniform() < 0.5) {
      // A shift that puts the sum's zero, or the corner of a min or max, among the data.
      const double place = known[0] + (known[1] - known[0]) * 0.1 * (random_.uniform() - 0.5);
      const double wanted = node.op == Op::add ? -place : place;
      assign(argument, {std::abs(wanted)});
      if (values_[0][argument] * wanted < 0) set(last_set_, -parameters_[last_set_]);
      continue;
    }
    const double beside = std::max(std::abs(known[0]), std::abs(known[1]));
    if (beside > 0 && !(wish.size > 0 && random_.uniform() < 0.5)) {
      assign(argument, {beside * between(0.03, 30), false, wish.negative});
    } else {
      assign(argument, {wish.size * between(0.3, 2), wish.of_change, wish.negative});
    }
  }
}

void StartDrawer::assign_product(const Node& node, Wish wish) {
  const std::vector<Index> open = open_arguments(node);
  const Index carrier = open.back();
  for (const Index argument : open) {
    if (argument != carrier) assign(argument, {0, false, wish.negative});
  }
  const auto power = [&](Index argument) {
    return node.op == Op::divide && argument == node.arguments[1] ? -1 : 1;
  };
  for (const Index argument : node.arguments) {
    if (argument == carrier) continue;
    wish.size /= std::pow(size(argument, wish.of_change && power(argument) > 0), power(argument));
  }
  wish.size = std::pow(wish.size, power(carrier));
  assign(carrier, wish);
}

void StartDrawer::assign_power(const Node& node, Wish wish) {
  const Index base = node.arguments[0];
  const Index exponent = node.arguments[1];
  assign(exponent, {between(0.3, 4), false, 0.4});
  if (varies_[exponent] && !varies_[base]) {
    const double rate = between(0.1, 10) / size(exponent, true);
    return assign(base, {std::exp(random_.uniform() < 0.5 ? rate : -rate), false, 0});
  }
  assign(base, {std::pow(wish.size, 1 / values_[0][exponent]), false, 0.1});
}

void StartDrawer::set(Index parameter, double value) {
  parameters_[last_set_ = parameter] = value;
  evaluate();
}

void StartDrawer::evaluate() {
  every_node_.set_parameters(parameters_.data());
  for (int side = 0; side < 2; ++side)
    every_node_.evaluate(rows_[side].data(), values_[side].data());
  for (std::size_t i = 0; i < formula_.nodes.size(); ++i) {
    const Node& node = formula_.nodes[i];
    std::size_t scalable = 0;
    open_[i] = node.op == Op::parameter && std::isnan(parameters_[node.index]);
    for (const Index argument : node.arguments) {
      open_[i] = open_[i] || open_[argument];
      scalable += scalable_[argument] ? 1 : 0;
    }
    if (node.op == Op::multiply || node.op == Op::divide) {
      scalable_[i] = scalable > 0;
    } else if (node.op == Op::power || node.op == Op::sqrt || node.op == Op::abs) {
      scalable_[i] = scalable_[node.arguments[0]];
    } else {
      scalable_[i] = node.op == Op::add ? scalable == node.arguments.size()
                                        : open_[i] && node.op == Op::parameter;
    }
  }
}

double StartDrawer::size(Index node, bool of_change) const {
  const double first = values_[0][node];
  const double second = values_[1][node];
  if (of_change && std::isnormal(first - second)) return std::abs(first - second);
  const double larger = std::max(std::abs(first), std::abs(second));
  return std::isnormal(larger) ? larger : 1;
}

double StartDrawer::between(double low, double high) {
  return low * std::pow(high / low, random_.uniform());
}

std::vector<Index> StartDrawer::open_arguments(const Node& node) const {
  std::vector<Index> open;
  for (const Index argument : node.arguments) {
    if (open_[argument]) open.push_back(argument);
  }
  const auto turn = [&](Index i) { return (scalable_[i] ? 2 : 0) + (varies_[i] ? 0 : 1); };
  std::stable_sort(open.begin(), open.end(), [&](Index a, Index b) { return turn(a) < turn(b); });
  return open;
}

}  // namespace fewfit::formula
