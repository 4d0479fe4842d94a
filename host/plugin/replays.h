#pragma once

#include <vector>

#include "host/plugin/services.h"

namespace davit::plugin {

// Gives an instance its cached objects again: at each resync, on its own request, or on a new term.
//
// Threading: not synchronized.
class Replays {
 public:
  // `services` must outlive it.
  explicit Replays(const Services& services);

  void RequestAdds(size_t watch) { watches_[watch].adds_requested = true; }
  // Makes those that are due, and returns the time until the next. Requested adds wait for an empty
  // mailbox, so that a handler which keeps asking still gets through its letters.
  base::Duration RunDue(bool mailbox_empty);

  void AddAll() const;
  void ResyncAll() const;

 private:
  struct Schedule {
    base::TimePoint resync_at = base::TimePoint::max();
    bool adds_requested = false;
    base::TimePoint adds_allowed_at;
  };

  void Replay(size_t watch, const cache::Change& model) const;

  const Services& services_;
  std::vector<Schedule> watches_;
};

}  // namespace davit::plugin
