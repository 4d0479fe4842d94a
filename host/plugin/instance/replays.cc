#include "host/plugin/instance/replays.h"

#include <algorithm>

namespace davit::plugin {
namespace {

using namespace std::chrono_literals;

cache::Change Add() { return {.initial = true}; }
cache::Change Resync() { return {.type = cache::ChangeType::kUpdate, .resync = true}; }

}  // namespace

Replays::Replays(InstanceContext& context, const base::Clock& clock)
    : context_(context), clock_(clock) {
  for (const WatchSpec& spec : context.manifest.watches) {
    Schedule& schedule = watches_.emplace_back();
    if (spec.resync > 0s) schedule.resync_at = clock.Now() + spec.resync;
  }
}

base::Duration Replays::RunDue(bool idle) {
  const base::TimePoint now = clock_.Now();
  base::TimePoint next = now + ResyncAfterFolds(idle);
  for (size_t i = 0; i < watches_.size(); ++i) {
    Schedule& schedule = watches_[i];
    if (now >= schedule.resync_at) {
      Replay(i, Resync());
      schedule.resync_at = clock_.Now() + context_.manifest.watches[i].resync;
    }
    if (schedule.adds_requested && idle && now >= schedule.adds_allowed_at) {
      Replay(i, Add());
      schedule.adds_requested = false;
      schedule.adds_allowed_at = now + 1s;
    }
    next = std::min(next, schedule.resync_at);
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
  ResyncAll();
  states_lost_ = false;
  resync_allowed_at_ = now + 30s;
  return 1h;
}

void Replays::AddAll() const {
  for (size_t i = 0; i < watches_.size(); ++i) Replay(i, Add());
}

void Replays::ResyncAll() const {
  for (size_t i = 0; i < watches_.size(); ++i) Replay(i, Resync());
}

void Replays::Replay(size_t watch, const cache::Change& model) const {
  if (const auto subscription = context_.watches[watch]->subscription())
    subscription->Replay(model);
}

}  // namespace davit::plugin
