#include "host/plugin/instance/handover.h"

#include <fmt/format.h>

#include <algorithm>

namespace davit::plugin {
namespace {

bool Continues(const Watch& watch, const Watch& earlier) {
  return watch.spec().key == earlier.spec().key;
}

bool CoversNamespace(const WatchSpec& watch, std::string_view key) {
  const std::string_view name_space = cache::SplitKey(key).name_space;
  return watch.key.name_space.empty() || name_space.empty() || watch.key.name_space == name_space;
}

void InheritWrites(const InstanceContext& predecessor, const InstanceContext& successor) {
  for (const auto& watch : successor.watches) {
    for (const auto& earlier : predecessor.watches) {
      const auto writes = Continues(*watch, *earlier) ? earlier->subscription() : nullptr;
      if (const auto own = watch->subscription(); own && writes) own->InheritWrites(*writes);
    }
  }
}

// The watch with a handler and the same key as `earlier`, or else the first that covers `key`.
std::optional<size_t> SuccessorOf(const WatchSpec& earlier, std::string_view key,
                                  const std::vector<WatchSpec>& watches) {
  std::optional<size_t> target;
  for (size_t i = 0; i < watches.size(); ++i) {
    const WatchSpec& watch = watches[i];
    if (!watch.handler || watch.key.resource.FullName() != earlier.key.resource.FullName())
      continue;
    if (watch.key == earlier.key) return i;
    if (!target && CoversNamespace(watch, key)) target = i;
  }
  return target;
}

void InheritChanges(const InstanceContext& predecessor, InstanceContext& successor) {
  const std::vector<WatchSpec>& earlier = predecessor.manifest.watches;
  const std::vector<WatchSpec>& watches = successor.manifest.watches;
  std::vector<Notification> inherited;
  for (auto& [watch, change] : predecessor.notifications.Pending()) {
    const WatchSpec& source = earlier[watch];
    const bool in_place =
        watch < watches.size() && watches[watch].handler && watches[watch].key == source.key;
    const auto target = in_place ? watch : SuccessorOf(source, change.object->key(), watches);
    const bool deleted = change.type == cache::ChangeType::kDelete;
    // An add or update passes only within one cache: another cache might never follow it with the
    // object's current state or its delete.
    if (target && (deleted || (watches[*target].key == source.key &&
                               source.fields.Covers(watches[*target].fields)))) {
      inherited.push_back({*target, std::move(change)});
    } else if (deleted) {
      successor.telemetry.dropped_deletes.Increment();
    } else if (change.old && !change.resync) {
      successor.telemetry.dropped_states.Increment();
    }
  }
  successor.notifications.Restart(std::move(inherited));
}

// Whether some watch that triggers the controller can hold what the key names.
bool IsWatched(const Manifest& manifest, const std::string& controller, std::string_view key) {
  return std::ranges::any_of(manifest.watches, [&](const WatchSpec& watch) {
    const auto triggers = [&](const TriggerSpec& trigger) {
      return manifest.controllers[trigger.controller].name == controller;
    };
    return CoversNamespace(watch, key) &&
           (watch.handler || std::ranges::any_of(watch.triggers, triggers));
  });
}

void DropOrphanedWork(const InstanceContext& predecessor, const InstanceContext& successor) {
  const auto& kept = successor.retained.controllers;
  for (const auto& controller : predecessor.retained.controllers) {
    const size_t position = std::ranges::find(kept, controller) - kept.begin();
    controller->DropTombstones([&](const Tombstone& tombstone) {
      return !successor.manifest.TombstoneWatch(position, tombstone.resource);
    });
    // Cached reads outside the watched namespaces are refused, so such a key would fail forever.
    controller->DropKeys([&](const std::string& key) {
      return IsWatched(predecessor.manifest, controller->name(), key) &&
             cache::SplitKey(key).name != key &&
             !IsWatched(successor.manifest, controller->name(), key);
    });
  }
}

}  // namespace

WarmUp::WarmUp(const std::string& plugin, std::vector<WatchSpec> watches,
               cache::InformerSource& informers, std::function<void()> on_progress)
    : watches_(std::move(watches)), on_progress_(std::move(on_progress)) {
  cache::Listener& listener = *this;
  for (const WatchSpec& watch : watches_) {
    subscriptions_.push_back(std::make_unique<cache::Subscription>(
        informers.InformerFor(watch.key), cache::SubscriptionRequest{plugin, watch.fields},
        listener));
  }
}

bool WarmUp::done() const {
  return std::ranges::all_of(subscriptions_, [](const auto& subscription) {
    const cache::SubscriptionStatus status = subscription->status();
    return status.synced || !status.problem.message.empty();
  });
}

std::vector<std::string> WarmUp::causes() const {
  std::vector<std::string> causes;
  for (size_t i = 0; i < watches_.size(); ++i) {
    const cache::SubscriptionStatus status = subscriptions_[i]->status();
    if (!status.synced && !watches_[i].optional) {
      causes.push_back(DescribeUnsynced(watches_[i], status));
    }
  }
  return causes;
}

std::string DescribeUnsynced(const WatchSpec& watch, const cache::SubscriptionStatus& status) {
  const std::string& problem = status.problem.message;
  return fmt::format("the cache of {} is not synced: {}", watch.key.resource.FullName(),
                     problem.empty() ? "the server has not finished its answer" : problem);
}

void MuteContinuedWatches(const InstanceContext& predecessor, const InstanceContext& successor) {
  for (const auto& earlier : predecessor.watches) {
    const bool continued = std::ranges::any_of(
        successor.watches, [&](const auto& watch) { return Continues(*watch, *earlier); });
    if (const auto subscription = earlier->subscription(); continued && subscription) {
      subscription->Mute();
    }
  }
}

void HandOver(const InstanceContext& predecessor, InstanceContext& successor) {
  for (const auto& watch : predecessor.watches) {
    if (const auto subscription = watch->subscription()) subscription->Mute();
  }
  InheritWrites(predecessor, successor);
  InheritChanges(predecessor, successor);
  DropOrphanedWork(predecessor, successor);
}

}  // namespace davit::plugin
