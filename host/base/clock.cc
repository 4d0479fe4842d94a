#include "host/base/clock.h"

#include <condition_variable>
#include <ctime>
#include <random>

#include "host/base/liveness.h"
#include "host/base/mutex.h"

namespace davit::base {
namespace {

Duration Read(clockid_t clock) {
  timespec now{};
  clock_gettime(clock, &now);
  return std::chrono::seconds(now.tv_sec) + Duration(now.tv_nsec);
}

class BootClock final : public Clock {
 public:
  TimePoint Now() const override { return TimePoint(Read(CLOCK_BOOTTIME)); }

  std::chrono::system_clock::time_point WallNow() const override {
    return std::chrono::system_clock::time_point(Read(CLOCK_REALTIME));
  }

  bool SleepFor(Duration duration, const std::stop_token& stop) const override {
    Mutex mutex;
    std::condition_variable_any never;
    MutexLock lock(mutex);
    MonitoredLoop::Heartbeat(duration);
    never.wait_for(lock, stop, duration, [] { return false; });
    MonitoredLoop::Heartbeat();
    return !stop.stop_requested();
  }
};

}  // namespace

const Clock& SystemClock() {
  static const auto* const clock = new BootClock;  // Detached threads may outlive statics.
  return *clock;
}

Duration RandomBetween(Duration low, Duration high) {
  thread_local std::minstd_rand engine(std::random_device{}());
  return Duration(std::uniform_int_distribution<Duration::rep>(low.count(), high.count())(engine));
}

}  // namespace davit::base
