#pragma once

#include <condition_variable>
#include <deque>
#include <memory>
#include <thread>

#include "host/base/mutex.h"
#include "host/plugin/client/event_correlator.h"
#include "host/plugin/client/gate.h"

namespace davit::plugin {

// DAVIT_OP_EVENT. Events are sent by a thread that starts on first use, so that they never slow or
// fail a reconcile. In an outage they wait in order until the LeaderContext ends. Thread-safe.
class EventRecorder {
 public:
  // All must outlive it.
  EventRecorder(Gate& gate, Telemetry& telemetry, const base::Clock& clock)
      : gate_(gate), telemetry_(telemetry), clock_(clock), correlator_(clock) {}

  void Invoke(const CallContext& caller, const Payload& request);
  // Waits until all that was recorded so far has been sent or given up.
  void Flush(base::Duration longest);

 private:
  struct Pending {
    Event event;
    std::shared_ptr<const LeaderContext> leader;
    std::chrono::system_clock::time_point time;
  };

  void Run(const std::stop_token& stop);
  void Send(Pending& pending, const std::stop_token& stop);
  void Write(const Pending& pending, EventSeries& series, const std::stop_token& stop);
  net::Request CreateRequest(const Pending& pending, const EventSeries& series) const;

  Gate& gate_;
  Telemetry& telemetry_;
  const base::Clock& clock_;
  EventCorrelator correlator_;  // Used only by `thread_`.

  base::Mutex mutex_;
  std::condition_variable_any changed_;
  std::deque<Pending> pending_ GUARDED_BY(mutex_);
  std::uint64_t recorded_ GUARDED_BY(mutex_) = 0;
  std::uint64_t finished_ GUARDED_BY(mutex_) = 0;
  std::jthread thread_;
};

}  // namespace davit::plugin
