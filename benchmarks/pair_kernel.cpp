// Times the search over all pairs of 100 columns and 20,000 rows on one core, and prints its useful
// multiply-adds a second beside the most that the core can do.
#include <algorithm>
#include <chrono>
#include <cstdio>
#include <numeric>

#include "gmdh/pairs/pair_search.hpp"
#include "gmdh/path/path.hpp"
#include "kernels/pairs.hpp"
#include "support/random.hpp"

using namespace fewfit;
using namespace fewfit::gmdh;

namespace {

// `work` returns how many multiply-adds it needed.
double best_rate(const std::function<double()>& work) {
  double best = 0;
  for (int repeat = 0; repeat < 20; ++repeat) {
    const auto start = std::chrono::steady_clock::now();
    const double done = work();
    best = std::max(
        best,
        done / std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count());
  }
  return best;
}

}  // namespace

int main() {  // NOLINT(bugprone-exception-escape)
  constexpr Index kRows = 20000, kColumns = 100;
  Random random(0);
  std::vector<double> values(kRows * (kColumns + 1));
  for (double& value : values) value = random.uniform();
  const Data data{
      column_major(values.data(), kRows, kColumns), {&values[kRows * kColumns], kRows}, {}};
  std::vector<Index> rows(kRows);
  std::iota(rows.begin(), rows.end(), Index{0});
  const Options options;
  const Validation validation = plan_validation(rows, data, options);
  Team team({1, {}});
  Problem problem(data, validation, options, false, team);

  PairQuery query;
  query.sources = problem.scaling.varying;
  query.leaders = kColumns;
  query.parts = validation.splits.all();
  query.splits = validation.splits;
  query.first.weights[kRegularity] = 1;
  query.penalty = [](Source /*p*/, Source /*q*/) { return 0.0; };
  const double kernel = best_rate([&] {
    search_pairs(problem.passes, {}, query);
    return 0.5 * kernels::kPairSums * kRows * kColumns * (kColumns - 1);
  });
  const double peak =
      best_rate([] { return active<kernels::PairKernels>().spin_multiply_adds(2000000); });
  std::printf("%s %g %g\n", instruction_set(), kernel, peak);
}
