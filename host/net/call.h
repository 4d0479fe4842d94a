#pragma once

#include <condition_variable>
#include <string_view>

#include "host/base/clock.h"
#include "host/base/liveness.h"
#include "host/base/mutex.h"
#include "host/base/result.h"
#include "host/net/http.h"

namespace davit::net {

// The time limit and the cancellation of one call. Every wait of the call goes through it.
//
// Ownership: borrows `options`.
// Threading: for the calling thread only.
class Call {
 public:
  explicit Call(const CallOptions& options);
  // One step of `whole`, which may take at most `limit`.
  Call(const Call& whole, base::Duration limit);

  const CallOptions& options() const { return options_; }
  base::Duration Remaining() const { return deadline_ - base::SystemClock().Now(); }

  // kCancelled or kTimedOut, once the call must end.
  base::Status Check() const;

  // Waits until `socket` has one of poll's `events`, or has failed. A cancellation shuts the socket
  // down, which ends the wait without a second descriptor for each thread.
  base::Status WaitFor(int socket, short events) const;
  // Waits until `pipe` can be read. A cancellation is noticed within 50 ms.
  base::Status WaitForPipe(int pipe) const;

  // Waits until `ready` returns true. It is called with `lock` held.
  template <typename Predicate>
  base::Status WaitFor(std::condition_variable_any& changed, base::MutexLock& lock,
                       Predicate ready) const {
    base::MonitoredLoop::Heartbeat(Remaining());
    while (!changed.wait_for(lock, options_.cancel, Remaining(), ready)) {
      if (auto alive = Check(); !alive) return alive;
    }
    return base::Ok{};
  }

 private:
  base::Status Poll(int fd, short events, base::Duration step) const;

  const CallOptions& options_;
  base::Duration limit_;
  base::TimePoint deadline_;
};

// `error`, with "WHAT: " before its message.
base::Error During(std::string_view what, const base::Error& error);

// A kNetwork error for an errno value.
base::Error SystemError(int number);

}  // namespace davit::net
