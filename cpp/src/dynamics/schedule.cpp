#include "dynamics/schedule.hpp"

#include <algorithm>

#include "kernels/lockstep.hpp"

namespace fewfit::dynamics {
namespace {

using kernels::kRunsInStep;

constexpr Index kStepsPerTask = 2048;
// A step of all the lanes takes about as long as this many steps of one run.
constexpr Index kCostOfLockstep = 4;

// Enough legs to fill the lanes, and more where that wastes few rows on running in.
void add_parts(const Run& run, Index memory, std::vector<Leg>& legs) {
  const Index rest = run.last - run.first - memory;
  const Index parts = kRunsInStep * std::max<Index>(1, rest / (8 * kRunsInStep * memory));
  for (Index k = 0; k < parts; ++k) {
    const Index first = run.first + rest * k / parts;
    const Index last = run.first + rest * (k + 1) / parts + memory;
    legs.push_back({run.first, first, k == 0 ? first : first + memory, last});
  }
}

}  // namespace

std::vector<Task> schedule(Span<Run> runs, bool suits_lockstep, Index memory) {
  std::vector<Leg> whole, parts;
  for (const Run& run : runs) {
    const Index steps = run.last - run.first;
    if (suits_lockstep && memory > 0 &&
        steps / (2 * kCostOfLockstep) >= std::max(memory, kRunsInStep)) {
      add_parts(run, memory, parts);
    } else {
      whole.push_back({run.first, run.first, run.first, run.last});
    }
  }
  std::vector<Task> tasks;
  Index in_task = 0;
  const auto add = [&](const Leg* legs, Index count, bool in_lockstep) {
    // Only a task's last group of legs may leave lanes idle.
    const bool continues = !tasks.empty() && in_task < kStepsPerTask &&
                           tasks.back().in_lockstep == in_lockstep &&
                           !(in_lockstep && tasks.back().legs.size() % kRunsInStep != 0);
    if (!continues) {
      tasks.push_back({{}, in_lockstep});
      in_task = 0;
    }
    tasks.back().legs.insert(tasks.back().legs.end(), legs, legs + count);
    in_task += legs[0].steps() * (in_lockstep ? kCostOfLockstep : 1);
  };
  const auto is_longer = [](const Leg& a, const Leg& b) { return a.steps() > b.steps(); };
  std::stable_sort(parts.begin(), parts.end(), is_longer);
  for (std::size_t i = 0; i < parts.size(); i += kRunsInStep) add(&parts[i], kRunsInStep, true);
  if (suits_lockstep) std::stable_sort(whole.begin(), whole.end(), is_longer);
  for (Index i = 0, total = whole.size(); i < total;) {
    const Index count = std::min(kRunsInStep, total - i);
    Index steps = 0;
    for (Index k = i; k < i + count; ++k) steps += whole[k].steps();
    const bool in_lockstep = suits_lockstep && steps >= kCostOfLockstep * whole[i].steps();
    add(&whole[i], in_lockstep ? count : 1, in_lockstep);
    i += in_lockstep ? count : 1;
  }
  return tasks;
}

}  // namespace fewfit::dynamics
