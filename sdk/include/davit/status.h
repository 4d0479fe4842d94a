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
  std::string status{};   // "True", "False" or "Unknown".
  std::string reason{};   // Left out if empty, which the schema of metav1.Condition refuses.
  std::string message{};  // Written even if empty, and cut to that schema's 32,768 bytes.
  int64_t observed_generation = 0;  // Left out if 0.
};

// The entry of a list such as status.conditions, or null.
Json FindCondition(const Json& conditions, std::string_view type);

// Adds or updates one entry, and tells whether anything changed. lastTransitionTime moves only with
// the status. Other entries, and members that Condition lacks, stay. An absent message equals an
// empty one.
bool SetCondition(Json& conditions, const Condition& condition, Time now = Now());

// Whether it was there.
bool RemoveCondition(Json& conditions, std::string_view type);

// The same three for the conditions of a generated type. FindCondition gives null if there is none.
template <Generated Entry>
const Entry* FindCondition(const Optional<std::vector<Entry>>& conditions, std::string_view type) {
  for (const Entry& entry : *conditions) {
    if (ToJson(*entry.type).AsString() == type) return &entry;
  }
  return nullptr;
}
template <Generated Entry>
bool SetCondition(Optional<std::vector<Entry>>& conditions, const Condition& condition, Time now) {
  Json entries = ToJson(*conditions);
  if (!SetCondition(entries, condition, now)) return false;
  conditions = FromJson<std::vector<Entry>>(entries);
  return true;
}
template <Generated Entry>
bool RemoveCondition(Optional<std::vector<Entry>>& conditions, std::string_view type) {
  const Entry* const entry = FindCondition(conditions, type);
  if (entry != nullptr) conditions.Edit().erase(conditions->begin() + (entry - conditions->data()));
  return entry != nullptr;
}

// Merges `fields` and `conditions` into the status, through the subresource "status", on which the
// plugin needs "patch". Gives the object as it is afterwards. If nothing differs, nothing is sent.
// If the object has changed since it was read, it throws Conflict, so others' conditions are safe.
Object SetStatus(const Client& client, const Object& object, Json fields,
                 const std::vector<Condition>& conditions = {});

// As SetStatus, but every other field and condition is removed. The watch must have the status
// whole.
Object ReplaceStatus(const Client& client, const Object& object, const Json& fields,
                     const std::vector<Condition>& conditions = {});

}  // namespace davit

#ifndef DAVIT_PRECOMPILED
#include "davit/internal/impl/status.h"
#endif
