#pragma once

#include <atomic>
#include <condition_variable>
#include <functional>
#include <list>
#include <mutex>
#include <optional>
#include <thread>

#include "davit/times.h"
#include "host/base/clock.h"

namespace davit::testing {

// A clock on which a sleep ends at once, and moves the time.
class StillClock final : public base::Clock {
 public:
  TimePoint Now() const override { return TimePoint(base::Duration(now_.load())); }
  std::chrono::system_clock::time_point WallNow() const override {
    return std::chrono::system_clock::now();
  }
  bool SleepFor(base::Duration duration, const std::stop_token& /*stop*/) const override {
    now_ += duration.count();
    return true;
  }

 private:
  mutable std::atomic<base::Duration::rep> now_ = 1;
};

// A plugin's clock, which the test moves. A sleep on the test's thread moves it too; any other
// thread sleeps until it is woken. Tasks run one at a time, while the test's thread waits for them.
//
// Threading: the Clock's functions are thread-safe. The others are for the thread that made it.
class RigClock final : public base::Clock {
 public:
  // Without `start`, the wall clock is the system's plus what has been advanced.
  explicit RigClock(std::optional<Time> start) : start_(start) {}

  TimePoint Now() const override;
  std::chrono::system_clock::time_point WallNow() const override;
  bool SleepFor(base::Duration duration, const std::stop_token& stop) const override;

  void Advance(base::Duration duration) const;
  // Lets timers come due, but leaves the wall clock as it is.
  void SkipTimers(base::Duration duration);

  // Both return when every task has ended or sleeps, and throw davit::Error if one does neither.
  void StartTask(std::function<void()> task);
  // Wakes the sleeper that has been due the longest. False if none is due.
  bool WakeNext();

  std::optional<TimePoint> NextWake() const;

 private:
  struct Sleeper {
    TimePoint due;
    std::stop_token stop;
    bool is_task = false;
    bool woken = false;

    bool asleep() const { return !woken && !stop.stop_requested(); }
  };

  Sleeper* Earliest() const;
  void AwaitTasks(std::unique_lock<std::mutex>& lock);

  const std::optional<Time> start_;
  const std::thread::id test_thread_ = std::this_thread::get_id();
  mutable std::mutex mutex_;
  mutable std::condition_variable_any changed_;
  mutable base::Duration advanced_{};
  base::Duration skipped_{1};
  mutable std::list<Sleeper> sleepers_;
  size_t running_tasks_ = 0;
  std::list<std::jthread> threads_;
};

}  // namespace davit::testing
