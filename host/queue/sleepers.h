#pragma once

#include <memory>
#include <mutex>
#include <optional>
#include <vector>

#include "host/base/bell.h"

namespace davit::queue {

// A condition variable that wakes the thread that slept last. Under a light load one worker then
// does all the work, with its stack and its allocator's lists still in the CPU's caches.
//
// Threading: every call needs the one lock that Sleep is given. Make a Bell::Hold before taking it
//            to wake somebody, or the woken thread blocks on it.
class Sleepers {
 public:
  // It may also return for no reason.
  void Sleep(std::unique_lock<std::mutex>& lock, std::optional<base::Duration> longest) {
    thread_local const auto bell = std::make_shared<base::Bell>();
    bells_.push_back(bell);
    lock.unlock();
    bell->Wait(longest);
    lock.lock();
    std::erase(bells_, bell);
  }

  void WakeOne() {
    if (bells_.empty()) return;
    base::Bell::Ring(std::move(bells_.back()));
    bells_.pop_back();
  }

  void WakeAll() {
    while (!bells_.empty()) WakeOne();
  }

 private:
  std::vector<std::shared_ptr<base::Bell>> bells_;
};

}  // namespace davit::queue
