#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "davit/client.h"
#include "davit/error.h"
#include "davit/json.h"
#include "davit/mapping.h"
#include "davit/object.h"
#include "davit/options.h"
#include "davit/resource.h"
#include "davit/times.h"
#include "davit/watch.h"

namespace davit {

// What to reconcile. It does not say what changed: read the current state and act on that.
struct Request {
  Key key;
  int64_t failures = 0;  // Of this key, in a row.
  // The last known state of a deleted object, if this is the reconcile of a tombstone.
  std::optional<Object> tombstone;
  bool rewound = false;  // The tombstone's object was lost in a restore of the cluster's storage.
  // The tombstone's object still exists, outside the watch's selectors. See
  // TombstonesAndUnselected.
  bool unselected = false;
};

// The result of a successful reconcile. To fail, throw: Terminal is not retried, and any other
// Error is.
struct Result {
  std::optional<Duration> requeue_after;
};

inline Result Done() { return {}; }
inline Result RequeueAfter(Duration delay) { return {delay}; }

// The plugin's own mapping. It runs as a handler, for both sides of an update.
using MapFunction = std::function<std::vector<Key>(Client&, const Object&)>;

namespace internal {

struct ControllerSpec {
  Json manifest;
  std::function<Result(Client&, const Request&)> reconcile;
  std::optional<Resource> primary;
  bool needs_unselected = false;
};

}  // namespace internal

// Says what wakes a controller, in the plugin's constructor only. Setup::AddController makes one.
class ControllerBuilder {
 public:
  ControllerBuilder(size_t position, internal::ControllerSpec& spec)
      : controller_{position}, spec_(&spec) {}

  // Keep this to enqueue keys later.
  operator Controller() const { return controller_; }

  // The objects that it reconciles.
  ControllerBuilder For(const Watch& watch) const;

  // Objects that the reconciled objects own: a change queues the controlling owner.
  ControllerBuilder Owns(const Watch& watch) const;

  ControllerBuilder Watches(const Watch& watch, Mapping mapping) const;

  ControllerBuilder Watches(const Watch& watch, const MapFunction& map) const;

  // Each deleted object gets a reconcile with Request::tombstone, repeated until it returns done.
  ControllerBuilder Tombstones(const Watch& watch) const { return Watches(watch, ToTombstone()); }

  // The same, also for each object that stops matching the watch's selectors. Request::unselected
  // tells the two apart.
  ControllerBuilder TombstonesAndUnselected(const Watch& watch) const;

  // Queues `key` whenever the plugin starts to lead, even if no object maps to it.
  ControllerBuilder StartsWith(const Key& key) const;

  // A failed key waits for `base`, and twice as long after each further failure, up to `max`.
  ControllerBuilder Backoff(Duration base, Duration max) const;

 private:
  Controller controller_;
  internal::ControllerSpec* spec_;
};

}  // namespace davit

#ifndef DAVIT_PRECOMPILED
#include "davit/internal/impl/controller.h"
#endif
