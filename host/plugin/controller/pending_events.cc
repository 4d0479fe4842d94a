#include "host/plugin/controller/pending_events.h"

namespace davit::plugin {
namespace {

size_t EntryBytes(const std::string& key, const Trigger& trigger) {
  constexpr size_t kNodeBytes = 128;
  return kNodeBytes + key.size() + BytesOf(trigger);
}

}  // namespace

bool PendingEvents::HasRoom(const std::string& key) const {
  const auto known = triggers_.find(key);
  return bytes_ < kMaxBytes &&
         (known == triggers_.end() || known->second.events.size() < Trigger::kMaxEvents);
}

void PendingEvents::Add(const std::string& key, WatchEventPtr event) {
  const auto known = triggers_.find(key);
  const bool is_new = known == triggers_.end();
  // Several triggers of a watch may map one event to the same key.
  if (!is_new && known->second.events.back() == event) return;
  if (!event || !HasRoom(key)) {
    if (!is_new) ++known->second.more_events;
    return;
  }
  Trigger& trigger = triggers_[key];
  if (!is_new) bytes_ -= EntryBytes(key, trigger);
  trigger.events.push_back(std::move(event));
  bytes_ += EntryBytes(key, trigger);
}

Trigger PendingEvents::Take(const std::string& key, queue::Reason reason) {
  Trigger trigger;
  if (auto entry = triggers_.extract(key)) {
    bytes_ -= EntryBytes(key, entry.mapped());
    trigger = std::move(entry.mapped());
  }
  trigger.reason = reason;
  return trigger;
}

void PendingEvents::DropIf(const std::function<bool(const std::string&)>& unwanted) {
  std::erase_if(triggers_, [&](const auto& entry) {
    if (!unwanted(entry.first)) return false;
    bytes_ -= EntryBytes(entry.first, entry.second);
    return true;
  });
}

}  // namespace davit::plugin
