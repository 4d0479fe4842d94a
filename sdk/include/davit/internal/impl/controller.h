#pragma once

#include "davit/controller.h"
#include "davit/internal/inline.h"

namespace davit {

DAVIT_INLINE ControllerBuilder ControllerBuilder::For(const Watch& watch) const {
  spec_->primary = watch.resource();
  return Watches(watch, ToSelf());
}

DAVIT_INLINE ControllerBuilder ControllerBuilder::Owns(const Watch& watch) const {
  if (!spec_->primary) throw BadRequest("Owns needs a For before it, which names the owner");
  return Watches(watch, ToOwner(*spec_->primary));
}

DAVIT_INLINE ControllerBuilder ControllerBuilder::Watches(const Watch& watch,
                                                          Mapping mapping) const {
  WatchBuilder(watch.spec()).Triggers(controller_, std::move(mapping));
  return *this;
}

DAVIT_INLINE ControllerBuilder ControllerBuilder::Watches(const Watch& watch,
                                                          const MapFunction& map) const {
  const auto enqueue = [map, controller = controller_](Client& client, const Object& object) {
    for (const Key& key : map(client, object)) client.Enqueue(controller, key);
  };
  WatchBuilder(watch.spec()).OnChange([enqueue](Client& client, const Change& change) {
    if (change.old && !change.resync) enqueue(client, *change.old);
    enqueue(client, change.object);
  });
  return *this;
}

DAVIT_INLINE ControllerBuilder
ControllerBuilder::TombstonesAndUnselected(const Watch& watch) const {
  spec_->needs_unselected = true;
  return Watches(watch, Mapping({{"map", "tombstone"}, {"includeUnselected", true}}));
}

DAVIT_INLINE ControllerBuilder ControllerBuilder::StartsWith(const Key& key) const {
  spec_->manifest.Edit("keys").Append(key.ToString());
  return *this;
}

DAVIT_INLINE ControllerBuilder ControllerBuilder::Backoff(Duration base, Duration max) const {
  spec_->manifest.Edit("backoff") = {{"baseMs", internal::Milliseconds(base)},
                                     {"maxMs", internal::Milliseconds(max)}};
  return *this;
}

}  // namespace davit
