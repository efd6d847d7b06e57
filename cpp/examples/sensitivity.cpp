// Groups 100 input samples, of which the last 25 react to another input, in two opposite ways.
#include "fewfit/sensitivity.hpp"

#include <cmath>
#include <cstdio>
#include <vector>

int main() {
  namespace sensitivity = fewfit::sensitivity;
  std::vector<double> runs;
  for (int sample = 1; sample <= 100; ++sample) {
    const double reaction = sample <= 75 ? 0 : sample <= 87 ? 0.25 : -0.25;
    for (const int z : {-1, 1}) runs.push_back(1 + 0.005 * sample + reaction * z);
  }

  sensitivity::Options options;
  options.groups = {4};
  const sensitivity::Result result =
      sensitivity::cluster_inputs(fewfit::row_major(runs.data(), 100, 2), 1, {}, options);
  const sensitivity::Grouping& best = result.groupings[0];

  const double new_runs[] = {1.15, 1.65};
  const sensitivity::Label group = sensitivity::assign(best.profiles, options.criterion,
                                                       fewfit::row_major(new_runs, 1, 2), 1)[0];
  std::printf("S_l %.4f, S_c %.4f, S_u^T %.4f; the new sample is in group %d\n", result.s_l,
              best.s_c, best.s_u_total, group);
  return std::abs(best.s_u_total - 0.0625) < 1e-4 && group == best.labels[80] ? 0 : 1;
}
