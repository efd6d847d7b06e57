// Ranks three columns: one that gives the class away, and two that do so only together.
#include <cstdio>
#include <fewfit/mdl.hpp>
#include <vector>

int main() {
  constexpr fewfit::Index kRows = 400;
  std::vector<double> x;
  std::vector<std::int64_t> classes;
  for (fewfit::Index row = 0; row < kRows; ++row) {
    const int a = row % 2;
    const int b = row / 2 % 2;
    classes.push_back(a ^ b);
    x.insert(x.end(), {double(a), double(b), 10.0 * (a ^ b) + row % 7});
  }
  const fewfit::Inputs inputs{fewfit::row_major(x.data(), kRows, 3), {}};
  const fewfit::Labels labels{classes, 2};

  const auto alone = fewfit::mdl::scores(inputs, labels);
  const auto pairs = fewfit::mdl::pair_scores(inputs, labels, alone);
  for (int j = 0; j < 3; ++j) {
    std::printf("x%d saves %.3f bits a row alone, and %.3f beside another\n", j, alone[j],
                pairs.scores[j]);
  }
  return alone[0] <= 0 && alone[2] > 0.9 && pairs.partners[0] == 1 ? 0 : 1;
}
