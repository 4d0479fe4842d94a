#pragma once

#include <chrono>
#include <stop_token>

namespace davit::base {

using Duration = std::chrono::nanoseconds;

// The source of time, injected so that tests need not sleep. Thread-safe.
class Clock {
 public:
  using TimePoint = std::chrono::time_point<Clock, Duration>;

  virtual ~Clock() = default;

  // Never goes back, and keeps counting while the machine is suspended.
  virtual TimePoint Now() const = 0;
  // For time stamps only, never for deadlines.
  virtual std::chrono::system_clock::time_point WallNow() const = 0;
  // False if `stop` cut the sleep short.
  virtual bool SleepFor(Duration duration, const std::stop_token& stop) const = 0;
};

using TimePoint = Clock::TimePoint;

const Clock& SystemClock();

inline double Seconds(Duration duration) { return std::chrono::duration<double>(duration).count(); }

// Uniformly drawn from [low, high].
Duration RandomBetween(Duration low, Duration high);

}  // namespace davit::base
