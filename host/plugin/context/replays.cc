#include "host/plugin/context/replays.h"

#include <algorithm>

#include "host/plugin/controller/explanation.h"

namespace davit::plugin {
namespace {

using namespace std::chrono_literals;

cache::Change Add() { return {.initial = true}; }
cache::Change Unchanged(const base::ShardSet& shards = {}, bool commanded = false) {
  return {
      .type = cache::ChangeType::kUpdate, .resync = true, .commanded = commanded, .shards = shards};
}

}  // namespace

base::Duration Replays::RunDue(bool idle) {
  const base::TimePoint now = clock_.Now();
  base::TimePoint next = now + ResyncAfterFolds(idle);
  std::erase_if(schedules_, [&](const auto& entry) { return !context_.watches.Find(entry.first); });
  const auto watches = context_.watches.all();
  for (const auto& watch : *watches) {
    const base::Duration period = watch->spec().resync;
    if (period == 0s && !schedules_.contains(watch->id())) continue;
    Schedule& schedule = schedules_[watch->id()];
    if (period > 0s) {
      // On the plugin's clock, which the test kit advances only on request.
      const base::Clock& clock = context_.clock;
      const bool due = schedule.resync_at && clock.Now() >= *schedule.resync_at;
      if (due) watch->Replay(Unchanged());
      if (due || !schedule.resync_at) schedule.resync_at = clock.Now() + period;
      next = std::min(next, now + (*schedule.resync_at - clock.Now()));
    }
    if (schedule.adds_requested && idle && now >= schedule.adds_allowed_at) {
      watch->Replay(Add());
      schedule.adds_requested = false;
      schedule.adds_allowed_at = now + 1s;
    }
    if (schedule.adds_requested) next = std::min(next, schedule.adds_allowed_at);
  }
  return next - now;
}

// A handler may have mapped a state that it never saw to any key, so all keys are queued.
base::Duration Replays::ResyncAfterFolds(bool idle) {
  if (const size_t folds = context_.notifications.TakeFolds(); folds > 0) {
    context_.telemetry.dropped_states.Increment(static_cast<double>(folds));
    states_lost_ = true;
  }
  const base::TimePoint now = clock_.Now();
  if (!states_lost_ || !idle) return 1h;
  if (now < resync_allowed_at_) return resync_allowed_at_ - now;
  context_.telemetry.log.Write(observe::LogLevel::kWarn,
                               "a handler missed states of some objects; resyncing all watches");
  Resync();
  states_lost_ = false;
  resync_allowed_at_ = now + 30s;
  return 1h;
}

void Replays::AddAll() const {
  for (const auto& watch : context_.watches.declared()) watch->Replay(Add());
}

void Replays::Resync(const base::ShardSet& shards, bool commanded) const {
  const auto watches = context_.watches.all();
  for (const auto& watch : *watches) watch->Replay(Unchanged(shards, commanded));
}

void Replays::EnqueueConstantKeys(const base::ShardSet& shards, queue::Reason reason) const {
  const auto& controllers = context_.retained.controllers;
  for (size_t i = 0; i < controllers.size(); ++i) {
    for (const std::string& key : context_.manifest.controllers[i].keys) {
      if (shards.Contains(key)) controllers[i]->Enqueue(key, queue::Priority::kHigh, {}, reason);
    }
  }
}

void Replays::RunCommand(const std::string& key) const {
  if (!key.empty()) {
    return EnqueueOnCommand(key, context_.retained.controllers, context_.watches,
                            context_.telemetry.history);
  }
  Resync({}, /*commanded=*/true);
  EnqueueConstantKeys({}, queue::Reason::kCommand);
  for (const auto& controller : context_.retained.controllers) controller->RetryTombstones("");
}

}  // namespace davit::plugin
