#include "sdk/testkit/rig_clock.h"

#include <algorithm>
#include <utility>

#include "davit/error.h"
#include "davit/testing/eventually.h"

namespace davit::testing {
namespace {

thread_local bool on_task_thread = false;

}  // namespace

base::TimePoint RigClock::Now() const {
  const std::lock_guard lock(mutex_);
  return TimePoint(advanced_ + skipped_);
}

std::chrono::system_clock::time_point RigClock::WallNow() const {
  const std::lock_guard lock(mutex_);
  return start_.value_or(davit::Now()) + advanced_;
}

bool RigClock::SleepFor(base::Duration duration, const std::stop_token& stop) const {
  if (std::this_thread::get_id() == test_thread_) {
    Advance(duration);
    return true;
  }
  std::unique_lock lock(mutex_);
  // Even the shortest sleep lasts until the clock moves, so that a loop of them lets the test go
  // on.
  const TimePoint due(advanced_ + skipped_ + std::max(duration, base::Duration(1)));
  const auto sleeper = sleepers_.insert(sleepers_.end(), {due, stop, on_task_thread});
  changed_.notify_all();
  const bool woken = changed_.wait(lock, stop, [&] { return sleeper->woken; });
  sleepers_.erase(sleeper);
  return woken;
}

void RigClock::Advance(base::Duration duration) const {
  const std::lock_guard lock(mutex_);
  advanced_ += duration;
}

void RigClock::SkipTimers(base::Duration duration) {
  const std::lock_guard lock(mutex_);
  skipped_ += duration;
}

void RigClock::StartTask(std::function<void()> task) {
  std::unique_lock lock(mutex_);
  AwaitTasks(lock);
  threads_.emplace_back([this, task = std::move(task)] {
    on_task_thread = true;
    task();
    const std::lock_guard ended(mutex_);
    --running_tasks_;
    changed_.notify_all();
  });
  ++running_tasks_;
  AwaitTasks(lock);
}

bool RigClock::WakeNext() {
  std::unique_lock lock(mutex_);
  AwaitTasks(lock);  // For those that were cancelled.
  Sleeper* const sleeper = Earliest();
  if (sleeper == nullptr || sleeper->due > TimePoint(advanced_ + skipped_)) return false;
  sleeper->woken = true;
  changed_.notify_all();
  AwaitTasks(lock);
  return true;
}

std::optional<base::TimePoint> RigClock::NextWake() const {
  const std::lock_guard lock(mutex_);
  const Sleeper* const sleeper = Earliest();
  return sleeper == nullptr ? std::nullopt : std::optional(sleeper->due);
}

RigClock::Sleeper* RigClock::Earliest() const {
  Sleeper* earliest = nullptr;
  for (Sleeper& sleeper : sleepers_) {
    if (sleeper.asleep() && (earliest == nullptr || sleeper.due < earliest->due))
      earliest = &sleeper;
  }
  return earliest;
}

void RigClock::AwaitTasks(std::unique_lock<std::mutex>& lock) {
  const auto all_asleep = [&] {
    return std::cmp_equal(running_tasks_,
                          std::ranges::count_if(sleepers_, [](const Sleeper& sleeper) {
                            return sleeper.is_task && sleeper.asleep();
                          }));
  };
  if (!changed_.wait_for(lock, kPatience, all_asleep)) {
    throw Error("a task neither returns nor sleeps; in the rig, it must wait with Client::Sleep");
  }
}

}  // namespace davit::testing
