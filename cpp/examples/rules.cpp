// Learns "fault if pressure > 3.2 and the valve is open" as a rule, and as a Bayesian network.
#include <cstdio>
#include <fewfit/bayes.hpp>
#include <fewfit/rules.hpp>
#include <vector>

int main() {
  constexpr fewfit::Index kRows = 600;
  std::vector<double> table;
  std::vector<std::int64_t> fault;
  for (fewfit::Index row = 0; row < kRows; ++row) {
    const double pressure = static_cast<double>(row % 50) / 10;
    const int valve = static_cast<int>(row % 3);
    table.insert(table.end(), {pressure, static_cast<double>(valve)});
    fault.push_back(pressure > 3.2 && valve == 1 ? 1 : 0);
  }
  const std::vector<std::uint8_t> nominal = {0, 1};
  const fewfit::Inputs inputs{fewfit::row_major(table.data(), kRows, 2), nominal};
  const fewfit::Labels labels{fault, 2};

  const auto model = fewfit::rules::fit(inputs, labels);
  for (const auto& rule : model.rules) {
    std::printf("class %td on %zu conditions\n", rule.label(), rule.conditions.size());
  }
  const bool exact = model.rules.size() == 2 && fewfit::rules::predict(model, inputs.x) == fault;

  const std::vector<double> row = {4.5, 1};
  const auto network = fewfit::bayes::fit(inputs, labels);
  const auto shares = fewfit::bayes::probabilities(network, fewfit::row_major(row.data(), 1, 2));
  std::printf("P(fault) = %.3f\n", shares[1]);
  return exact && shares[1] > 0.9 ? 0 : 1;
}
