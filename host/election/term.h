#pragma once

#include <atomic>
#include <stop_token>

#include "host/base/clock.h"

namespace davit::election {

// One unbroken stretch of leadership. Once over, it stays over. Thread-safe.
class Term {
 public:
  // `clock` must outlive the term.
  Term(const base::Clock& clock, base::TimePoint deadline) : clock_(clock), deadline_(deadline) {}

  // Reads the clock itself, so it is right even in a process that has just been resumed.
  bool MayWrite() const { return !ended_.stop_requested() && clock_.Now() < deadline_.load(); }
  // Stopped at the deadline, or when the Lease is seen to name someone else.
  std::stop_token ended() const { return ended_.get_token(); }
  base::TimePoint deadline() const { return deadline_; }

  // False if it is too late.
  bool Extend(base::TimePoint deadline) {
    if (!MayWrite()) return false;
    deadline_ = deadline;
    return true;
  }
  void End() { ended_.request_stop(); }

 private:
  const base::Clock& clock_;
  std::atomic<base::TimePoint> deadline_;
  std::stop_source ended_;
};

}  // namespace davit::election
