#pragma once

#include <vector>

#include "host/plugin/instance/instance_context.h"

namespace davit::plugin {

// Gives an instance its cached objects again: at each resync, on its own request, or on a new term.
//
// Threading: not synchronized.
class Replays {
 public:
  // Both must outlive it.
  Replays(InstanceContext& context, const base::Clock& clock);

  void RequestAdds(size_t watch) { watches_[watch].adds_requested = true; }
  // Runs the replays that are due, and returns the time until the next. Unless the handlers are
  // `idle`, only periodic ones run, so that a handler which keeps asking cannot starve its changes.
  base::Duration RunDue(bool idle);
  void AddAll() const;
  void ResyncAll() const;

 private:
  struct Schedule {
    base::TimePoint resync_at = base::TimePoint::max();
    bool adds_requested = false;
    base::TimePoint adds_allowed_at;
  };

  void Replay(size_t watch, const cache::Change& model) const;

  base::Duration ResyncAfterFolds(bool idle);

  InstanceContext& context_;
  const base::Clock& clock_;
  bool states_lost_ = false;
  base::TimePoint resync_allowed_at_;
  std::vector<Schedule> watches_;
};

}  // namespace davit::plugin
