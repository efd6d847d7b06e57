// The threads of one library call, with its progress reports and cancellation.
#pragma once

#include <atomic>
#include <chrono>
#include <condition_variable>
#include <exception>
#include <functional>
#include <mutex>
#include <thread>
#include <vector>

#include "fewfit/common.hpp"

namespace fewfit {

// Threads start at the first parallel loop and end with the Team, so a fork between calls is safe.
// Loops do not nest. Cancellation is seen between tasks, so a task that may be long calls poll().
class Team {
 public:
  explicit Team(const Execution& execution);
  ~Team();
  Team(const Team&) = delete;
  Team& operator=(const Team&) = delete;

  int size() const { return size_; }

  // Runs body(task, worker) for each task, handed out in order. `worker` is below size().
  void for_each(Index tasks, const std::function<void(Index, int)>& body);

  // Each task adds to `length` zeroed values through body(task, worker, values). They are totalled
  // in task order, so the result does not depend on the thread count.
  std::vector<double> sum(Index tasks, Index length,
                          const std::function<void(Index, int, double*)>& body);

  // Records the share of the call that is done, then polls.
  void report(double fraction);
  // Throws if the caller has cancelled, or another task has failed. Cheap, on any thread.
  void poll();

 private:
  void serve(int worker);
  void take_tasks(int worker);

  using Clock = std::chrono::steady_clock;

  int size_;
  std::function<bool(double)> on_progress_;
  std::thread::id caller_ = std::this_thread::get_id();
  Clock::time_point last_poll_ = Clock::now();
  double fraction_ = 0;

  std::vector<std::thread> threads_;
  std::mutex mutex_;
  std::condition_variable wake_;
  const std::function<void(Index, int)>* body_ = nullptr;  // null between loops
  Index tasks_ = 0;
  std::exception_ptr error_;
  bool closing_ = false;
  std::atomic<Index> next_task_{0};
  std::atomic<long> loop_{0};
  std::atomic<int> busy_{0};
  std::atomic<bool> failed_{false};
};

}  // namespace fewfit
