#pragma once

#include <algorithm>
#include <condition_variable>
#include <mutex>

#include "host/base/clock.h"

namespace davit::base {

// Tells one thread to look at its state again. A signal sent while it is busy is not lost.
class Wakeup {
 public:
  void Signal() {
    {
      const std::lock_guard lock(mutex_);
      signalled_ = true;
    }
    changed_.notify_one();
  }

  void Wait(Duration longest = std::chrono::hours(1)) {
    std::unique_lock lock(mutex_);
    changed_.wait_for(lock, std::min<Duration>(longest, std::chrono::hours(1)),
                      [this] { return signalled_; });
    signalled_ = false;
  }

 private:
  std::mutex mutex_;
  std::condition_variable changed_;
  bool signalled_ = false;
};

}  // namespace davit::base
