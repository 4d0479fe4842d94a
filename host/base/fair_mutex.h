#pragma once

#include <mutex>

namespace davit::base {

// A mutex that a waiting thread gets before its last owner can take it again. With std::mutex, a
// loop that unlocks between chunks of work usually takes it straight back.
class FairMutex {
 public:
  void lock() {
    const std::lock_guard next_in_line(next_);
    mutex_.lock();
  }
  void unlock() { mutex_.unlock(); }

 private:
  std::mutex next_;
  std::mutex mutex_;
};

}  // namespace davit::base
