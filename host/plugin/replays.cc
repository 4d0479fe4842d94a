#include "host/plugin/replays.h"

#include <algorithm>

namespace davit::plugin {
namespace {

using namespace std::chrono_literals;

cache::Change Add() { return {.initial = true}; }
cache::Change Resync() { return {.type = cache::ChangeType::kUpdate, .resync = true}; }

}  // namespace

Replays::Replays(const Services& services) : services_(services) {
  for (const WatchSpec& spec : services.manifest.watches) {
    Schedule& schedule = watches_.emplace_back();
    if (spec.resync > 0s) schedule.resync_at = services.clock.Now() + spec.resync;
  }
}

base::Duration Replays::RunDue(bool mailbox_empty) {
  const base::TimePoint now = services_.clock.Now();
  base::TimePoint next = now + 1h;
  for (size_t i = 0; i < watches_.size(); ++i) {
    Schedule& schedule = watches_[i];
    if (now >= schedule.resync_at) {
      Replay(i, Resync());
      schedule.resync_at = services_.clock.Now() + services_.manifest.watches[i].resync;
    }
    if (schedule.adds_requested && mailbox_empty && now >= schedule.adds_allowed_at) {
      Replay(i, Add());
      schedule.adds_requested = false;
      schedule.adds_allowed_at = now + 1s;
    }
    next = std::min(next, schedule.resync_at);
    if (schedule.adds_requested) next = std::min(next, schedule.adds_allowed_at);
  }
  return next - now;
}

void Replays::AddAll() const {
  for (size_t i = 0; i < watches_.size(); ++i) Replay(i, Add());
}

void Replays::ResyncAll() const {
  for (size_t i = 0; i < watches_.size(); ++i) Replay(i, Resync());
}

void Replays::Replay(size_t watch, const cache::Change& model) const {
  if (const auto subscription = services_.watches[watch]->subscription())
    subscription->Replay(model);
}

}  // namespace davit::plugin
