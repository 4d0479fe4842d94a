#pragma once

#include <condition_variable>
#include <mutex>
#include <optional>
#include <string_view>

#include "host/base/clock.h"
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

  // Until `fd` has one of poll's `events`, or has failed.
  base::Status WaitFor(int fd, short events) const;

  // Until `ready` returns true. It is asked with `lock` held.
  template <typename Predicate>
  base::Status WaitFor(std::condition_variable_any& changed, std::unique_lock<std::mutex>& lock,
                       Predicate ready) const {
    while (!changed.wait_for(lock, options_.cancel, Remaining(), ready)) {
      if (auto alive = Check(); !alive) return alive;
    }
    return base::Ok{};
  }

 private:
  const CallOptions& options_;
  base::Duration limit_;
  base::TimePoint deadline_;
};

// `error`, with "WHAT: " before its message.
base::Error During(std::string_view what, const base::Error& error);

// A kNetwork error for an errno value.
base::Error SystemError(int number);

}  // namespace davit::net
