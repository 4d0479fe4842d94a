#pragma once

#include <functional>
#include <string>
#include <unordered_map>

#include "host/plugin/telemetry/trigger.h"

namespace davit::plugin {

// The watch events that have queued each waiting key, for as many keys as fit in kMaxBytes.
//
// Threading: not synchronized.
class PendingEvents {
 public:
  static constexpr size_t kMaxBytes = size_t{256} << 10U;

  bool HasRoom(const std::string& key) const;
  // Only counts an event that is null, or for which there is no room.
  void Add(const std::string& key, WatchEventPtr event);
  // Call when the key begins to run.
  Trigger Take(const std::string& key, queue::Reason reason);
  void DropIf(const std::function<bool(const std::string& key)>& unwanted);

 private:
  std::unordered_map<std::string, Trigger> triggers_;
  size_t bytes_ = 0;
};

}  // namespace davit::plugin
