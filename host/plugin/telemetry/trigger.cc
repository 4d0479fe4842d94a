#include "host/plugin/telemetry/trigger.h"

#include <fmt/core.h>

#include <array>

namespace davit::plugin {
namespace {

constexpr size_t kAllocationOverhead = 24;

}  // namespace

WatchEventPtr WatchEvent::Of(const kube::GroupVersionResource& resource,
                             const cache::Change& change) {
  WatchEvent event{change.type, resource.FullName(), std::string(change.object->key())};
  if (change.type == cache::ChangeType::kUpdate) {
    std::string old_scratch;
    std::string new_scratch;
    event.fields = ChangedPaths(change.old->Json(old_scratch), change.object->Json(new_scratch));
  }
  return std::make_shared<WatchEvent>(std::move(event));
}

std::string Trigger::ToString() const {
  if (reason != queue::Reason::kEvent || events.empty()) return std::string(NameOf(reason));
  const WatchEvent& first = *events.front();
  return fmt::format("{} of {} {}", NameOf(first.type), first.resource, first.object);
}

std::string_view NameOf(queue::Reason reason) {
  constexpr auto kNames =
      std::to_array<std::string_view>({"initial-list", "resync", "leading", "requeue",
                                       "interrupted", "retry", "plugin", "event", "command"});
  return kNames.at(static_cast<size_t>(reason));
}

std::string_view NameOf(cache::ChangeType type) {
  constexpr auto kNames = std::to_array<std::string_view>({"add", "update", "delete"});
  return kNames.at(static_cast<size_t>(type));
}

size_t BytesOf(const std::string& text) {
  return text.capacity() > std::string().capacity() ? text.capacity() + kAllocationOverhead : 0;
}

size_t BytesOf(const Paths& paths) {
  size_t bytes = paths.capacity() * sizeof(std::string) + kAllocationOverhead;
  for (const std::string& path : paths) bytes += BytesOf(path);
  return bytes;
}

size_t BytesOf(const Trigger& trigger) {
  size_t bytes = 0;
  for (const WatchEventPtr& event : trigger.events) {
    bytes += sizeof(WatchEvent) + 3 * kAllocationOverhead + BytesOf(event->resource) +
             BytesOf(event->object) + BytesOf(event->fields);
  }
  return bytes;
}

}  // namespace davit::plugin
