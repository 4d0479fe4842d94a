#include "host/plugin/succession.h"

#include <algorithm>

namespace davit::plugin {
namespace {

bool Continues(const Watch& watch, const Watch& earlier) {
  return watch.spec().key == earlier.spec().key;
}

bool Reaches(const WatchSpec& watch, std::string_view key) {
  const std::string_view name_space = cache::SplitKey(key).name_space;
  return watch.key.name_space.empty() || name_space.empty() || watch.key.name_space == name_space;
}

void InheritWrites(const Services& predecessor, const Services& successor) {
  for (const auto& watch : successor.watches) {
    for (const auto& earlier : predecessor.watches) {
      const auto writes = Continues(*watch, *earlier) ? earlier->subscription() : nullptr;
      if (const auto own = watch->subscription(); own && writes) own->InheritWrites(*writes);
    }
  }
}

// The handler that continues `earlier`, or else the first that could have had the object.
std::optional<size_t> HeirOf(const WatchSpec& earlier, std::string_view key,
                             const std::vector<WatchSpec>& watches) {
  std::optional<size_t> heir;
  for (size_t i = 0; i < watches.size(); ++i) {
    const WatchSpec& watch = watches[i];
    if (!watch.handler || watch.key.resource.FullName() != earlier.key.resource.FullName())
      continue;
    if (watch.key == earlier.key) return i;
    if (!heir && Reaches(watch, key)) heir = i;
  }
  return heir;
}

void InheritDeletes(const Services& predecessor, Services& successor) {
  const std::vector<WatchSpec>& earlier = predecessor.manifest.watches;
  const std::vector<WatchSpec>& watches = successor.manifest.watches;
  std::vector<Letter> inherited;
  for (Letter letter : predecessor.mailbox.PendingDeletes()) {
    const WatchSpec& source = earlier[letter.watch];
    const bool in_place = letter.watch < watches.size() && watches[letter.watch].handler &&
                          watches[letter.watch].key == source.key;
    const auto heir =
        in_place ? letter.watch : HeirOf(source, letter.change.object->key(), watches);
    if (heir) {
      inherited.push_back({*heir, std::move(letter.change)});
    } else {
      successor.telemetry.dropped_deletes.Increment();
    }
  }
  successor.mailbox.PostFirst(inherited);
}

// Whether some watch that feeds the controller can hold what the key names.
bool InReach(const Manifest& manifest, const std::string& controller, std::string_view key) {
  return std::any_of(manifest.watches.begin(), manifest.watches.end(), [&](const WatchSpec& watch) {
    const auto feeds = [&](const TriggerSpec& trigger) {
      return manifest.controllers[trigger.controller].name == controller;
    };
    return Reaches(watch, key) &&
           (watch.handler || std::any_of(watch.triggers.begin(), watch.triggers.end(), feeds));
  });
}

void DropOrphanedWork(const Services& predecessor, const Services& successor) {
  const auto& kept = successor.heritage.controllers;
  for (const auto& controller : predecessor.heritage.controllers) {
    const size_t position = std::find(kept.begin(), kept.end(), controller) - kept.begin();
    controller->DropTombstones([&](const Tombstone& tombstone) {
      return !successor.manifest.TombstoneWatch(position, tombstone.resource);
    });
    // Reading such a key would be refused, again and again.
    controller->DropKeys([&](const std::string& key) {
      return InReach(predecessor.manifest, controller->name(), key) &&
             cache::SplitKey(key).name != key &&
             !InReach(successor.manifest, controller->name(), key);
    });
  }
}

}  // namespace

WarmUp::WarmUp(const Services& successor, cache::InformerSource& informers) {
  cache::Listener& listener = *this;
  for (const WatchSpec& watch : successor.manifest.watches) {
    subscriptions_.push_back(std::make_unique<cache::Subscription>(
        informers.InformerFor(watch.key),
        cache::SubscriptionRequest{successor.options.name, watch.fields}, listener));
  }
}

bool WarmUp::done() const {
  return std::all_of(subscriptions_.begin(), subscriptions_.end(), [](const auto& subscription) {
    const cache::SubscriptionStatus status = subscription->status();
    return status.synced || !status.problem.message.empty();
  });
}

void MuteContinuedWatches(const Services& predecessor, const Services& successor) {
  for (const auto& earlier : predecessor.watches) {
    const bool continued =
        std::any_of(successor.watches.begin(), successor.watches.end(),
                    [&](const auto& watch) { return Continues(*watch, *earlier); });
    if (const auto subscription = earlier->subscription(); continued && subscription) {
      subscription->Mute();
    }
  }
}

void HandOver(const Services& predecessor, Services& successor) {
  for (const auto& watch : predecessor.watches) {
    if (const auto subscription = watch->subscription()) subscription->Mute();
  }
  InheritWrites(predecessor, successor);
  InheritDeletes(predecessor, successor);
  DropOrphanedWork(predecessor, successor);
}

}  // namespace davit::plugin
