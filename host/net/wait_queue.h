#pragma once

#include <condition_variable>
#include <functional>
#include <list>

#include "host/base/mutex.h"
#include "host/net/call.h"

namespace davit::net {

// Calls that wait for a limited resource, served in order of arrival.
//
// Threading: its owner's mutex is held around every use.
class WaitQueue {
 public:
  // Waits until `try_take` has returned true, here or in Serve, or `call` must end.
  base::Status Wait(const Call& call, base::MutexLock& lock,
                    const std::function<bool()>& try_take) {
    if (try_take()) return base::Ok{};
    const auto waiter = waiters_.emplace(waiters_.end(), try_take);
    auto waited = call.WaitFor(waiter->changed, lock, [&] { return waiter->served; });
    waiters_.erase(waiter);
    return waited;
  }

  // Call it whenever some of the resource is freed, so that new calls cannot overtake waiting ones.
  void Serve() {
    for (Waiter& waiter : waiters_) {
      if (waiter.served || !waiter.try_take()) continue;
      waiter.served = true;
      waiter.changed.notify_one();
    }
  }

 private:
  struct Waiter {
    explicit Waiter(const std::function<bool()>& function) : try_take(function) {}

    const std::function<bool()>& try_take;
    std::condition_variable_any changed;
    bool served = false;
  };

  std::list<Waiter> waiters_;
};

}  // namespace davit::net
