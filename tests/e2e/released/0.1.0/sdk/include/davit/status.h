// An object's status and its conditions.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "davit/client.h"
#include "davit/json.h"
#include "davit/object.h"
#include "davit/text.h"
#include "davit/times.h"

namespace davit {

struct Condition {
  std::string type{};
  std::string status{};  // "True", "False" or "Unknown".
  // These are left out where they are empty or 0.
  std::string reason{};
  std::string message{};
  int64_t observed_generation = 0;
};

// The entry of a list such as status.conditions, or null.
inline Json FindCondition(const Json& conditions, std::string_view type) {
  for (const Json& entry : conditions.items()) {
    if (entry["type"].AsString() == type) return entry;
  }
  return {};
}

// Adds or updates one entry, and tells whether anything changed. lastTransitionTime moves only with
// the status. Other entries, and members that Condition lacks, stay.
inline bool SetCondition(Json& conditions, const Condition& condition, Time now = Now()) {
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
                {"message", text_or_null(ToValidUtf8(condition.message))},
                {"observedGeneration",
                 condition.observed_generation == 0 ? Json() : condition.observed_generation}});
  return *entry != before;
}

// Whether it was there.
inline bool RemoveCondition(Json& conditions, std::string_view type) {
  return FindCondition(conditions, type).IsObject() &&
         std::erase_if(conditions.EditItems(),
                       [type](const Json& entry) { return entry["type"].AsString() == type; }) > 0;
}

// Merges `fields` and `conditions` into the status, through the subresource "status", on which the
// plugin needs "patch". Gives the object as it is afterwards. If nothing differs, nothing is sent.
// If the object has changed since it was read, it throws Conflict, so others' conditions are safe.
inline Object SetStatus(const Client& client, const Object& object, Json fields,
                        const std::vector<Condition>& conditions = {}) {
  if (!fields.IsObject()) fields = Json::Object();
  if (!conditions.empty()) {
    Json& entries = fields.Edit("conditions") = object["status"]["conditions"].json();
    for (const Condition& condition : conditions) SetCondition(entries, condition);
  }
  if (!WouldChange(object["status"], fields)) return object;
  return client.PatchIfUnchanged(object, {{"status", std::move(fields)}}, "status");
}

}  // namespace davit
