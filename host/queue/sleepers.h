#pragma once

#include <condition_variable>
#include <memory>
#include <mutex>
#include <optional>
#include <vector>

#include "host/base/clock.h"

namespace davit::queue {

// A condition variable that wakes the thread that slept last. Under a light load one worker then
// does all the work, with its stack and its allocator's lists still in the CPU's caches.
//
// Threading: every call needs the one lock that Sleep is given. An Alarm may outlast it.
class Sleepers {
 public:
  // Wakes its thread when it is destroyed. Let go of the lock first, or the thread blocks on it.
  class Alarm {
   public:
    Alarm() = default;
    Alarm(const Alarm&) = delete;
    Alarm& operator=(const Alarm&) = delete;
    ~Alarm() {
      if (bell_) bell_->notify_one();
    }

   private:
    friend class Sleepers;
    std::shared_ptr<std::condition_variable> bell_;
  };

  // It may also return for no reason.
  void Sleep(std::unique_lock<std::mutex>& lock, std::optional<base::Duration> longest) {
    thread_local const auto bell = std::make_shared<std::condition_variable>();
    bells_.push_back(bell);
    if (longest) {
      bell->wait_for(lock, *longest);
    } else {
      bell->wait(lock);
    }
    std::erase(bells_, bell);
  }

  void WakeOne(Alarm& alarm) {
    if (bells_.empty()) return;
    alarm.bell_ = std::move(bells_.back());
    bells_.pop_back();
  }

  void WakeAll() {
    for (const auto& bell : bells_) bell->notify_one();
    bells_.clear();
  }

 private:
  std::vector<std::shared_ptr<std::condition_variable>> bells_;
};

}  // namespace davit::queue
