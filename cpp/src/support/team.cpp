#include "support/team.hpp"

#include <algorithm>
#include <utility>

namespace fewfit {
namespace {

constexpr auto kPollInterval = std::chrono::milliseconds(50);
// Loops follow each other closely, and waking a sleeping thread costs more than a short one takes.
constexpr auto kSpinTime = std::chrono::microseconds(300);
constexpr int kMaxThreads = 256;

// Spins until `ready` holds or the spin time is over, and says which.
template <class Ready>
bool spin_until(const Ready& ready) {
  const auto deadline = std::chrono::steady_clock::now() + kSpinTime;
  while (!ready()) {
    if (std::chrono::steady_clock::now() > deadline) return false;
    std::this_thread::yield();
  }
  return true;
}

template <class Ready>
void wait_until(const Ready& ready) {
  if (spin_until(ready)) return;
  while (!ready()) std::this_thread::sleep_for(std::chrono::microseconds(50));
}

}  // namespace

Team::Team(const Execution& execution)
    : size_(std::clamp(execution.threads > 0
                           ? execution.threads
                           : static_cast<int>(std::thread::hardware_concurrency()),
                       1, kMaxThreads)),
      on_progress_(execution.on_progress) {}

Team::~Team() {
  {
    const std::lock_guard lock(mutex_);
    closing_ = true;
    ++loop_;
  }
  wake_.notify_all();
  for (auto& thread : threads_) thread.join();
}

void Team::for_each(Index tasks, const std::function<void(Index, int)>& body) {
  if (size_ == 1 || tasks <= 1) {
    for (Index task = 0; task < tasks; ++task) {
      body(task, 0);
      poll();
    }
    return;
  }
  while (static_cast<Index>(threads_.size()) + 1 < std::min<Index>(size_, tasks)) {
    threads_.emplace_back(&Team::serve, this, static_cast<int>(threads_.size()) + 1);
  }
  {
    const std::lock_guard lock(mutex_);
    body_ = &body;
    tasks_ = tasks;
    next_task_ = 0;
    ++loop_;
  }
  wake_.notify_all();
  take_tasks(0);
  {
    // A worker that has not woken yet sits this loop out, and nobody waits for it.
    const std::lock_guard lock(mutex_);
    body_ = nullptr;
  }
  wait_until([&] { return busy_ == 0; });
  if (failed_.exchange(false)) std::rethrow_exception(std::exchange(error_, nullptr));
}

std::vector<double> Team::sum(Index tasks, Index length,
                              const std::function<void(Index, int, double*)>& body) {
  std::vector<double> total(length, 0.0);
  std::vector<std::vector<double>> parts(size_);
  std::atomic<Index> turn{0};
  for_each(tasks, [&](Index task, int worker) {
    if (task == 0) {
      body(task, worker, total.data());
    } else {
      auto& part = parts[worker];
      part.assign(length, 0.0);
      body(task, worker, part.data());
      wait_until([&] { return turn == task || failed_; });
      if (turn != task) return;
      for (Index i = 0; i < length; ++i) total[i] += part[i];
    }
    ++turn;
  });
  return total;
}

void Team::report(double fraction) {
  fraction_ = fraction;
  poll();
}

void Team::poll() {
  // The first error is the one that the loop throws; this only ends the other tasks.
  if (failed_) throw Cancelled();
  if (!on_progress_ || std::this_thread::get_id() != caller_) return;
  const auto now = Clock::now();
  if (now - last_poll_ < kPollInterval) return;
  last_poll_ = now;
  if (!on_progress_(fraction_)) throw Cancelled();
}

void Team::serve(int worker) {
  long seen = 0;
  while (true) {
    const auto called = [&] { return loop_ != seen; };
    spin_until(called);
    {
      std::unique_lock lock(mutex_);
      wake_.wait(lock, called);
      if (closing_) return;
      seen = loop_;
      if (body_ == nullptr) continue;
      ++busy_;
    }
    take_tasks(worker);
    --busy_;
  }
}

void Team::take_tasks(int worker) {
  std::unique_lock lock(mutex_);
  const auto* body = body_;
  const Index tasks = tasks_;
  lock.unlock();
  if (body == nullptr) return;
  try {
    for (Index task = 0; !failed_ && (task = next_task_++) < tasks;) {
      (*body)(task, worker);
      poll();
    }
  } catch (...) {
    lock.lock();
    if (!failed_.exchange(true)) error_ = std::current_exception();
  }
}

}  // namespace fewfit
