#pragma once

#include <atomic>
#include <chrono>
#include <string>
#include <vector>

namespace davit::base {

// Registers the calling thread as a loop that /healthz depends on, for as long as it exists.
//
// Contract: the loop counts as stalled once it is kGrace later than its last Heartbeat said. The
//           host's own waits (Clock::SleepFor, Wakeup::Wait, net::Call) call Heartbeat themselves.
class MonitoredLoop {
 public:
  // Like those waits, this clock stops while the machine is suspended.
  using Clock = std::chrono::steady_clock;
  static constexpr std::chrono::seconds kGrace{30};

  explicit MonitoredLoop(std::string name);
  MonitoredLoop(const MonitoredLoop&) = delete;
  MonitoredLoop& operator=(const MonitoredLoop&) = delete;
  ~MonitoredLoop();

  // Promises the calling thread's next Heartbeat within `next`. Does nothing on a thread that is
  // not monitored.
  static void Heartbeat(std::chrono::nanoseconds next = {});

  // The names of the stalled loops. Thread-safe; a stalled loop cannot block it.
  static std::vector<std::string> Stalled(Clock::time_point now = Clock::now());

 private:
  const std::string name_;
  std::atomic<Clock::time_point> due_ = Clock::now();
};

}  // namespace davit::base
