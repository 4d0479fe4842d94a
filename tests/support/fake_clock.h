#pragma once

#include <atomic>

#include "host/base/clock.h"

namespace davit::test {

// Time moves only when a test advances it, or when the code under test sleeps.
class FakeClock : public base::Clock {
 public:
  TimePoint Now() const override { return TimePoint(base::Duration(elapsed_)); }

  std::chrono::system_clock::time_point WallNow() const override {
    constexpr std::chrono::seconds kStartOf2030(1893456000);
    return std::chrono::system_clock::time_point(kStartOf2030 + base::Duration(elapsed_));
  }

  bool SleepFor(base::Duration duration, const std::stop_token& stop) const override {
    if (stop.stop_requested()) return false;
    elapsed_ += duration.count();
    return true;
  }

  void Advance(base::Duration duration) { elapsed_ += duration.count(); }

 private:
  mutable std::atomic<base::Duration::rep> elapsed_ = 0;
};

}  // namespace davit::test
