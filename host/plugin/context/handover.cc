#include "host/plugin/context/handover.h"

#include <fmt/format.h>

#include <algorithm>
#include <map>

namespace davit::plugin {
namespace {

using SubscriptionsByKey = std::multimap<cache::WatchKey, std::shared_ptr<cache::Subscription>>;

SubscriptionsByKey DeclaredSubscriptions(const InstanceContext& context) {
  SubscriptionsByKey by_key;
  for (const auto& watch : context.watches.declared()) {
    const auto subscriptions = watch->subscriptions();
    for (const auto& subscription : *subscriptions)
      by_key.emplace(subscription->key(), subscription);
  }
  return by_key;
}

bool CoversNamespace(const WatchSpec& watch, std::string_view key) {
  const std::string_view name_space = cache::SplitKey(key).name_space;
  return name_space.empty() || watch.InformerOf(name_space);
}

// Whether both get the object of that key from one informer.
bool ShareInformer(const WatchSpec& a, const WatchSpec& b, std::string_view key) {
  const std::string_view name_space = cache::SplitKey(key).name_space;
  return a.KeyOf(name_space) == b.KeyOf(name_space);
}

void InheritWrites(const SubscriptionsByKey& earlier, const InstanceContext& successor) {
  for (const auto& [key, own] : DeclaredSubscriptions(successor)) {
    for (auto [same, end] = earlier.equal_range(key); same != end; ++same) {
      own->InheritWrites(*same->second);
    }
  }
}

// The watch with a handler and the same informer as `earlier`, or else the first that covers `key`.
std::optional<size_t> SuccessorOf(const WatchSpec& earlier, std::string_view key,
                                  const std::vector<WatchSpec>& watches) {
  std::optional<size_t> target;
  for (size_t i = 0; i < watches.size(); ++i) {
    const WatchSpec& watch = watches[i];
    if (!watch.handler || watch.key.resource.FullName() != earlier.key.resource.FullName())
      continue;
    if (ShareInformer(watch, earlier, key)) return i;
    if (!target && CoversNamespace(watch, key)) target = i;
  }
  return target;
}

void InheritChanges(const InstanceContext& predecessor, InstanceContext& successor) {
  const std::vector<WatchSpec>& earlier = predecessor.manifest.watches;
  const std::vector<WatchSpec>& watches = successor.manifest.watches;
  std::vector<Notification> inherited;
  for (auto& [watch, change] : predecessor.notifications.Pending()) {
    if (watch >= earlier.size()) continue;  // An added watch keeps its own deletes.
    const WatchSpec& source = earlier[watch];
    const std::string_view key = change.object->key();
    const bool in_place = watch < watches.size() && watches[watch].handler &&
                          ShareInformer(watches[watch], source, key);
    const auto target = in_place ? watch : SuccessorOf(source, key, watches);
    const bool deleted = change.type == cache::ChangeType::kDelete;
    // An add or update passes only within one cache: another cache might never follow it with the
    // object's current state or its delete.
    if (target && (deleted || (ShareInformer(watches[*target], source, key) &&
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
    const auto maps_to_key = [&](const TriggerSpec& trigger) {
      return manifest.controllers[trigger.controller].name == controller &&
             key.starts_with(trigger.key_prefix) &&
             CoversNamespace(watch, key.substr(trigger.key_prefix.size()));
    };
    return (watch.handler && CoversNamespace(watch, key)) ||
           std::ranges::any_of(watch.triggers, maps_to_key);
  });
}

// For the tombstone of an added watch, which a level 1 plugin would take for one of its watch 0.
bool CanTake(const InstanceContext& successor, const Tombstone& tombstone) {
  const auto [name_space, name] = cache::SplitKey(tombstone.key);
  return successor.manifest.abi_level >= 2 &&
         successor.gate.IsDeclared({std::string(name_space), tombstone.resource.group,
                                    tombstone.resource.plural, "", std::string(name), "list"});
}

void DropOrphanedWork(InstanceContext& predecessor, const InstanceContext& successor) {
  const auto& kept = successor.retained.controllers;
  for (size_t earlier = 0; earlier < predecessor.retained.controllers.size(); ++earlier) {
    const std::shared_ptr<Controller>& controller = predecessor.retained.controllers[earlier];
    const size_t position = std::ranges::find(kept, controller) - kept.begin();
    controller->DropTombstones([&](const Tombstone& tombstone) {
      if (tombstone.watch_name.empty())
        return !successor.manifest.TombstoneWatch(position, tombstone.resource);
      return position == kept.size() || !CanTake(successor, tombstone);
    });
    // The manifests do not say which keys came from an added watch.
    if (predecessor.watches.AddedWatchTriggers(earlier)) continue;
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
    subscriptions_.push_back(SubscribeTo(watch, informers, {plugin, watch.fields}, listener));
  }
}

bool WarmUp::done() const {
  for (const Subscriptions& of_watch : subscriptions_) {
    for (const auto& subscription : of_watch) {
      const cache::SubscriptionStatus status = subscription->status();
      if (!status.synced && status.problem.message.empty()) return false;
    }
  }
  return true;
}

std::vector<std::string> WarmUp::causes() const {
  std::vector<std::string> causes;
  for (size_t i = 0; i < watches_.size(); ++i) {
    const cache::SubscriptionStatus status = StatusOf(subscriptions_[i]);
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
  const SubscriptionsByKey continued = DeclaredSubscriptions(successor);
  for (const auto& [key, subscription] : DeclaredSubscriptions(predecessor)) {
    if (continued.contains(key)) subscription->Mute();
  }
}

void HandOver(InstanceContext& predecessor, InstanceContext& successor) {
  const SubscriptionsByKey earlier = DeclaredSubscriptions(predecessor);
  for (const auto& [key, subscription] : earlier) subscription->Mute();
  DropOrphanedWork(predecessor, successor);
  successor.watches.Inherit(predecessor.watches, [&](const WatchSpec& watch) {
    return successor.manifest.abi_level >= 2 &&
           std::ranges::all_of(AccessOf(watch), [&](const ResourceAttributes& access) {
             return successor.gate.IsDeclared(access);
           });
  });
  InheritWrites(earlier, successor);
  InheritChanges(predecessor, successor);
}

}  // namespace davit::plugin
