#pragma once

#include "davit/internal/inline.h"
#include "davit/status.h"

namespace davit {

namespace internal {

inline std::string ConditionMessage(std::string_view text) {
  constexpr size_t kMaxBytes = 32768;
  std::string message = ToValidUtf8(text);
  if (message.size() <= kMaxBytes) return message;
  size_t end = kMaxBytes;
  while ((static_cast<unsigned char>(message[end]) & 0xc0U) == 0x80) --end;
  message.resize(end);
  return message;
}

// For a list that is about to be sent, since the schema may require a message.
inline void AddMissingMessages(Json& entries, const std::vector<Condition>& conditions) {
  for (const Condition& condition : conditions) {
    for (Json& entry : entries.EditItems()) {
      if (entry["type"].AsString() == condition.type && !entry.Has("message"))
        entry.Edit("message") = "";
    }
  }
}

// WouldChange takes an empty object for an absent one, but a schema may require it.
inline bool AddsEmptyObject(const Json& stored, const Json& patch) {
  for (const auto& [key, value] : patch.members()) {
    if (!value.IsObject()) continue;
    if (value.empty() ? stored[key].IsNull() : AddsEmptyObject(stored[key], value)) return true;
  }
  return false;
}

}  // namespace internal

DAVIT_INLINE Json FindCondition(const Json& conditions, std::string_view type) {
  for (const Json& entry : conditions.items()) {
    if (entry["type"].AsString() == type) return entry;
  }
  return {};
}

DAVIT_INLINE bool SetCondition(Json& conditions, const Condition& condition, Time now) {
  const auto text_or_null = [](const std::string& text) { return text.empty() ? Json() : text; };
  Json::Items& entries = conditions.EditItems();
  auto entry = entries.begin();
  while (entry != entries.end() && (*entry)["type"].AsString() != condition.type) ++entry;
  if (entry == entries.end()) entry = entries.emplace(entry);
  const Json before = *entry;
  if (before["status"].AsString() != condition.status || !before.Has("lastTransitionTime")) {
    entry->Edit("lastTransitionTime") = FormatTime(now);
  }
  entry->Merge({{"type", condition.type},
                {"status", condition.status},
                {"reason", text_or_null(condition.reason)},
                {"message", text_or_null(internal::ConditionMessage(condition.message))},
                {"observedGeneration",
                 condition.observed_generation == 0 ? Json() : condition.observed_generation}});
  if (*entry == before) return false;
  if (condition.message.empty()) entry->Edit("message") = "";
  return *entry != before;
}

DAVIT_INLINE bool RemoveCondition(Json& conditions, std::string_view type) {
  return FindCondition(conditions, type).IsObject() &&
         std::erase_if(conditions.EditItems(),
                       [type](const Json& entry) { return entry["type"].AsString() == type; }) > 0;
}

DAVIT_INLINE Object SetStatus(const Client& client, const Object& object, Json fields,
                              const std::vector<Condition>& conditions) {
  if (!fields.IsObject()) fields = Json::Object();
  if (!conditions.empty()) {
    Json& entries = fields.Edit("conditions") = object["status"]["conditions"].json();
    const Time now = client.Now();
    for (const Condition& condition : conditions) SetCondition(entries, condition, now);
  }
  if (!WouldChange(object["status"], fields) &&
      !internal::AddsEmptyObject(object["status"].raw(), fields)) {
    return object;
  }
  if (!conditions.empty()) internal::AddMissingMessages(fields.Edit("conditions"), conditions);
  return client.PatchIfUnchanged(object, {{"status", std::move(fields)}}, "status");
}

DAVIT_INLINE Object ReplaceStatus(const Client& client, const Object& object, const Json& fields,
                                  const std::vector<Condition>& conditions) {
  const Json& stored = object["status"].json();
  Json status = Json::Object();
  if (fields.IsObject()) status.Merge(fields);
  for (const Condition& condition : conditions) {
    Json& entries = status.Edit("conditions");
    Json former = FindCondition(stored["conditions"], condition.type);
    if (former.IsObject() && FindCondition(entries, condition.type).IsNull()) {
      entries.Append(std::move(former));
    }
    SetCondition(entries, condition, client.Now());
  }
  if (status == stored || (status.empty() && stored.empty())) return object;
  if (!conditions.empty()) internal::AddMissingMessages(status.Edit("conditions"), conditions);
  return client.PatchIfUnchanged(object, {{"status", internal::MergePatch(stored, status)}},
                                 "status");
}

}  // namespace davit
