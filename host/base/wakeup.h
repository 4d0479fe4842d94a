#pragma once

#include <algorithm>
#include <condition_variable>

#include "host/base/clock.h"
#include "host/base/liveness.h"
#include "host/base/mutex.h"

namespace davit::base {

// Tells one thread to look at its state again. A signal sent while it is busy is not lost.
class Wakeup {
 public:
  void Signal() {
    {
      const MutexLock lock(mutex_);
      signalled_ = true;
    }
    changed_.notify_one();
  }

  void Wait(Duration longest = std::chrono::hours(1)) {
    longest = std::min<Duration>(longest, std::chrono::hours(1));
    MonitoredLoop::Heartbeat(longest);
    MutexLock lock(mutex_);
    changed_.wait_for(lock, longest, [this]() REQUIRES(mutex_) { return signalled_; });
    MonitoredLoop::Heartbeat();
    signalled_ = false;
  }

 private:
  Mutex mutex_;
  std::condition_variable changed_;
  bool signalled_ GUARDED_BY(mutex_) = false;
};

}  // namespace davit::base
