#pragma once

#include <algorithm>
#include <atomic>
#include <memory>
#include <stop_token>
#include <vector>

#include "host/base/clock.h"

namespace davit::election {

// One continuous period of leadership. It cannot be extended once it has ended. Thread-safe.
class Term {
 public:
  // `clock` must outlive the term.
  Term(const base::Clock& clock, base::TimePoint deadline) : clock_(clock), deadline_(deadline) {}

  // Reads the clock, so it is right even in a process that was just resumed. The first caller to
  // find the deadline passed records that, so that a later Extend fails.
  bool MayWrite() const {
    base::TimePoint deadline = deadline_;
    while (clock_.Now() >= deadline) {
      if (deadline == kOver || deadline_.compare_exchange_strong(deadline, kOver)) return false;
    }
    return true;
  }

  // Stopped at the deadline, or when the Lease is seen to name someone else.
  std::stop_token ended() const { return ended_.get_token(); }
  // How long it lasts unless it is extended.
  base::Duration Remaining() const {
    const base::TimePoint now = clock_.Now();
    return std::max(deadline_.load(), now) - now;
  }

  // False if the term has ended. For one thread at a time.
  bool Extend(base::TimePoint deadline) {
    base::TimePoint current = deadline_;
    return MayWrite() && deadline_.compare_exchange_strong(current, deadline);
  }

  void End() {
    deadline_ = kOver;
    ended_.request_stop();
  }

 private:
  static constexpr base::TimePoint kOver = base::TimePoint::min();

  const base::Clock& clock_;
  mutable std::atomic<base::TimePoint> deadline_;
  std::stop_source ended_;
};

// One for each shard of a plugin, and null for those that this host does not hold. A plugin without
// shards has one: the leader's.
using Terms = std::vector<std::shared_ptr<const Term>>;

}  // namespace davit::election
