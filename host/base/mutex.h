#pragma once

#include <mutex>

// For clang's -Wthread-safety, which ./dev lint turns on. docs/architecture.md has the lock order.
#ifdef __clang__
#define DAVIT_THREAD_ANNOTATION(x) __attribute__((x))
#else
#define DAVIT_THREAD_ANNOTATION(x)
#endif
#define GUARDED_BY(mutex) DAVIT_THREAD_ANNOTATION(guarded_by(mutex))
#define REQUIRES(...) DAVIT_THREAD_ANNOTATION(requires_capability(__VA_ARGS__))

namespace davit::base {

class DAVIT_THREAD_ANNOTATION(capability("mutex")) Mutex : public std::mutex {};

// A mutex that a waiting thread gets before its last owner can take it again. A loop that unlocks a
// plain one between chunks of work usually takes it straight back.
class DAVIT_THREAD_ANNOTATION(capability("mutex")) FairMutex : public std::mutex {
  friend class MutexLock;
  std::mutex next_in_line_;
};

class DAVIT_THREAD_ANNOTATION(scoped_lockable) MutexLock : public std::unique_lock<std::mutex> {
 public:
  explicit MutexLock(Mutex& mutex) DAVIT_THREAD_ANNOTATION(acquire_capability(mutex))
      : unique_lock(mutex) {}
  explicit MutexLock(FairMutex& mutex) DAVIT_THREAD_ANNOTATION(acquire_capability(mutex))
      : unique_lock(mutex, std::defer_lock) {
    const std::lock_guard next(mutex.next_in_line_);
    unique_lock::lock();
  }
  ~MutexLock() DAVIT_THREAD_ANNOTATION(release_capability()) {}

  void lock() DAVIT_THREAD_ANNOTATION(acquire_capability()) { unique_lock::lock(); }
  void unlock() DAVIT_THREAD_ANNOTATION(release_capability()) { unique_lock::unlock(); }
};

}  // namespace davit::base
