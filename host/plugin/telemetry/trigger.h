#pragma once

#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "host/cache/object.h"
#include "host/kube/resource.h"
#include "host/plugin/telemetry/paths.h"
#include "host/queue/work_queue.h"

namespace davit::plugin {

// A change that a watch has seen.
struct WatchEvent {
  static std::shared_ptr<const WatchEvent> Of(const kube::GroupVersionResource& resource,
                                              const cache::Change& change);

  cache::ChangeType type = cache::ChangeType::kAdd;
  std::string resource;
  std::string object;  // Its key.
  Paths fields;        // That an update changed, of those that the cache holds.
};
using WatchEventPtr = std::shared_ptr<const WatchEvent>;

// What woke a key for one reconcile.
struct Trigger {
  static constexpr size_t kMaxEvents = 4;

  // For example: update of configmaps shop/a
  std::string ToString() const;

  queue::Reason reason = queue::Reason::kEvent;
  std::vector<WatchEventPtr> events;  // Oldest first. Past a limit on memory, there may be none.
  size_t more_events = 0;
};

std::string_view NameOf(queue::Reason reason);
std::string_view NameOf(cache::ChangeType type);

// Estimates of the memory that they take outside their own structs.
size_t BytesOf(const std::string& text);
size_t BytesOf(const Paths& paths);
size_t BytesOf(const Trigger& trigger);

}  // namespace davit::plugin
