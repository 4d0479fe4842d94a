#pragma once

#include <semaphore.h>

#include <memory>
#include <optional>
#include <vector>

#include "host/base/clock.h"

namespace davit::base {

// Wakes one thread. A ring that comes before the wait is not lost. Unlike a condition variable, it
// holds no lock while it wakes, so the woken thread never blocks on its waker. Thread-safe.
class Bell {
 public:
  // While one exists, the bells that its thread rings stay silent, until the outermost ends or
  // the thread waits for a bell itself. Make it before taking a lock that the woken threads will
  // need.
  class Hold {
   public:
    Hold();
    Hold(const Hold&) = delete;
    Hold& operator=(const Hold&) = delete;
    ~Hold();

   private:
    friend class Bell;
    void Release();

    std::vector<std::shared_ptr<Bell>> held_;
  };

  Bell() { sem_init(&rings_, 0, 0); }
  Bell(const Bell&) = delete;
  Bell& operator=(const Bell&) = delete;
  ~Bell() { sem_destroy(&rings_); }

  static void Ring(std::shared_ptr<Bell> bell);
  // It may also return for no reason.
  void Wait(std::optional<Duration> longest);

 private:
  sem_t rings_{};
};

}  // namespace davit::base
