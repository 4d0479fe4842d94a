// Reads metadata.managedFields. The API server takes a field from its manager when someone else
// changes or removes it, so a field that is still the manager's is as the manager applied it. This
// avoids comparing values, which the server defaults and normalizes.
//
// A set of fields is a tree. Its keys are "f:NAME" for a member, "k:OBJECT" for the item of a list
// with those key fields, "v:VALUE" for an item of a set, and "." for the value itself.
#pragma once

#include <algorithm>
#include <string>
#include <utility>
#include <vector>

#include "davit/json.h"
#include "davit/object.h"

namespace davit::internal {

// Who manages the fields at and below one place. Null where there are none.
struct Managed {
  const Json& ours;
  const Json& others;

  [[nodiscard]] Managed Below(const std::string& key) const { return {ours[key], others[key]}; }
};

inline size_t CountParts(const Json& fields) { return fields.size() - (fields.Has(".") ? 1 : 0); }

// Whether the server may store `value` as an empty object.
inline bool IsBlank(const Json& value) {
  if (!value.IsObject()) return value.IsNull() || (value.IsArray() && value.empty());
  return std::ranges::all_of(value.members(), [](const auto& m) { return IsBlank(m.second); });
}

// An item may leave a key field to its default, as a port does with its protocol.
inline bool HasKey(const Json& item, const Json& key) {
  return std::ranges::all_of(key.members(), [&](const auto& member) {
    return item[member.first].IsNull() || item[member.first] == member.second;
  });
}

inline bool IsStillManaged(const Field& actual, const Json& applied, const Managed& managed);

inline bool AreItemsStillManaged(const Field& actual, const Json& applied, const Managed& managed) {
  if (CountParts(managed.ours) != applied.size()) return false;
  const std::vector<Field> items = actual.items();
  for (const auto& [name, fields] : managed.ours.members()) {
    if (!name.starts_with("k:")) continue;
    const Json key = Json::Parse(name.substr(2));
    const auto stored =
        std::ranges::find_if(items, [&](const Field& item) { return HasKey(item.raw(), key); });
    if (stored == items.end()) return false;
    const Managed below = managed.Below(name);
    if (std::ranges::none_of(applied.items(), [&](const Json& item) {
          return HasKey(item, key) && IsStillManaged(*stored, item, below);
        })) {
      return false;
    }
  }
  return true;
}

// Whether every field of `applied` is still the manager's.
inline bool IsStillManaged(const Field& actual, const Json& applied, const Managed& managed) {
  if (applied.IsNull()) return true;
  const bool as_one_value = !managed.ours.IsNull() && CountParts(managed.ours) == 0;
  if (applied.IsArray()) {
    if (as_one_value) return true;
    if (!applied.empty()) return AreItemsStillManaged(actual, applied, managed);
    // An empty list with keys has no manager.
    return actual.raw().empty() || CountParts(managed.others) > 0;
  }
  if (applied.empty()) return !managed.ours.IsNull();
  if (as_one_value) {
    // An atomic object looks like one with no schema whose members were all changed or removed.
    return IsBlank(applied) || (CountParts(managed.others) == 0 && !actual.raw().empty());
  }
  return std::ranges::all_of(applied.members(), [&](const auto& member) {
    return IsStillManaged(actual[member.first], member.second, managed.Below("f:" + member.first));
  });
}

// Whether the manager that applied `annotation` to `object` still has every field of `applied`.
inline bool IsStillAsApplied(const Object& object, const Json& applied,
                             const std::string& annotation) {
  Json ours;
  Json others;
  for (const Json& entry : object["metadata"]["managedFields"].json().items()) {
    const Json& fields = entry["fieldsV1"];
    if (entry["operation"] == "Apply" &&
        fields["f:metadata"]["f:annotations"].Has("f:" + annotation)) {
      ours = fields;
    } else if (fields.IsObject()) {
      others.Merge(fields);
    }
  }
  return !ours.IsNull() && IsStillManaged(object, applied, {ours, others});
}

}  // namespace davit::internal
