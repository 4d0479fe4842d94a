#pragma once

#include <condition_variable>
#include <deque>
#include <memory>
#include <thread>

#include "host/base/mutex.h"
#include "host/plugin/client/event_correlator.h"
#include "host/plugin/client/gate.h"

namespace davit::plugin {

// DAVIT_OP_EVENT. Events go out on a thread of their own, started by the first, so that none slows
// or fails a reconcile. In an outage they wait in order, while the LeaderContext lasts.
// Thread-safe.
class EventRecorder {
 public:
  // All must outlive it.
  EventRecorder(Gate& gate, Telemetry& telemetry, const base::Clock& clock)
      : gate_(gate), telemetry_(telemetry), clock_(clock), correlator_(clock) {}

  void Invoke(const CallContext& caller, const Payload& request);
  // Waits until all that was recorded has been sent or given up.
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
  net::Request Creation(const Pending& pending, const EventSeries& series) const;

  Gate& gate_;
  Telemetry& telemetry_;
  const base::Clock& clock_;
  EventCorrelator correlator_;  // The thread's alone.

  base::Mutex mutex_;
  std::condition_variable_any changed_;
  std::deque<Pending> pending_ GUARDED_BY(mutex_);
  bool sending_ GUARDED_BY(mutex_) = false;
  std::jthread thread_;
};

}  // namespace davit::plugin
