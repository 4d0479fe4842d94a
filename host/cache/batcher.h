#pragma once

#include <cstddef>

#include "host/base/clock.h"

namespace davit::cache {

// Decides when a watch should let events pile up before it reads on. Waking for an event costs more
// than handling it, and most events of a busy cluster wake no plugin. So a dense run of such events
// is read in batches, until one matters or the run thins out. Any other event is read at once.
//
// Threading: not synchronized.
class Batcher {
 public:
  // No event is held up for longer than `longest_pause`. Zero turns batching off.
  Batcher(const base::Clock& clock, base::Duration longest_pause)
      : clock_(clock), longest_pause_(longest_pause), since_(clock.Now()) {}

  void OnEvent(size_t bytes, bool woke_a_plugin);
  // Call it when all that has arrived is handled.
  base::Duration NextPause();

 private:
  // What has been handled since the last decision.
  struct Batch {
    size_t events = 0;
    size_t bytes = 0;
    bool woke_a_plugin = false;
  };

  const base::Clock& clock_;
  const base::Duration longest_pause_;
  base::TimePoint since_;
  Batch batch_;
  // Of the present run, with each batch weighing less than the next.
  double recent_events_ = 0;
  std::chrono::duration<double> recent_time_{};
  bool batching_ = false;
};

}  // namespace davit::cache
