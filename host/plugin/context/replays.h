#pragma once

#include <map>
#include <optional>

#include "host/plugin/context/instance_context.h"

namespace davit::plugin {

// Gives an instance its cached objects again: at each resync, on its own request, or on a new term.
//
// Threading: not synchronized.
class Replays {
 public:
  // Both must outlive it.
  Replays(InstanceContext& context, const base::Clock& clock) : context_(context), clock_(clock) {}

  void RequestAdds(size_t watch) { schedules_[watch].adds_requested = true; }
  // Runs the replays that are due, and returns the time until the next. Unless the handlers are
  // `idle`, only periodic ones run, so that a handler which keeps asking cannot starve its changes.
  base::Duration RunDue(bool idle);
  void AddAll() const;
  void Resync(const base::ShardSet& shards = {}, bool commanded = false) const;
  // Those of the manifest.
  void EnqueueConstantKeys(const base::ShardSet& shards, queue::Reason reason) const;
  // `davit reconcile`. An empty key stands for all.
  void RunCommand(const std::string& key) const;

 private:
  struct Schedule {
    std::optional<base::TimePoint> resync_at;
    bool adds_requested = false;
    base::TimePoint adds_allowed_at;
  };

  base::Duration ResyncAfterFolds(bool idle);

  InstanceContext& context_;
  const base::Clock& clock_;
  bool states_lost_ = false;
  base::TimePoint resync_allowed_at_;
  std::map<size_t, Schedule> schedules_;  // By the watch's id.
};

}  // namespace davit::plugin
