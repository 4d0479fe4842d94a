#include "sdk/testkit/memory_apply.h"

#include <map>
#include <string_view>
#include <utility>

namespace davit::testing {
namespace {

// A value's members or items, by their names in managedFields.
using Parts = std::map<std::string, Json>;

std::string NameOfItem(const Json& item) {
  for (const char* key : {"uid", "mountPath", "name"}) {
    if (item.Has(key)) return "k:" + Json{{key, item[key]}}.Dump();
  }
  return "";
}

// Empty if `value` is atomic. `name` is the name of the member that holds it.
Parts PartsOf(const Json& value, std::string_view name = "") {
  Parts parts;
  if (name == "f:nodeSelector" || name == "f:selector") return parts;
  for (const auto& [key, member] : value.members()) {
    if (!member.IsNull()) parts["f:" + key] = member;
  }
  for (const Json& item : value.items()) {
    const std::string key = NameOfItem(item);
    if (key.empty() || !parts.emplace(key, item).second) return {};
  }
  return parts;
}

Json FieldsOf(const Json& value, std::string_view name = "") {
  Json fields = Json::Object();
  for (const auto& [key, part] : PartsOf(value, name)) fields.Edit(key) = FieldsOf(part, key);
  return fields;
}

Json Merged(const Json& stored, const Json& applied, const Json& owned, std::string_view name);

// The applied items, and then those of others.
Json MergedItems(const Json& stored, const Json& applied, const Json& owned) {
  Parts others = PartsOf(stored);
  Json items = Json::Array();
  for (const Json& item : applied.items()) {
    const std::string key = NameOfItem(item);
    items.Append(Merged(others[key], item, owned[key], key));
    others.erase(key);
  }
  for (const Json& item : stored.items()) {
    const std::string key = NameOfItem(item);
    if (others.contains(key) && !owned.Has(key)) items.Append(item);
  }
  return items;
}

// The parts that others own of a value that the manager stopped applying, or null.
Json Remainder(const Json& stored, const Json& owned, std::string_view name) {
  if (owned.empty()) return {};
  Json rest = stored.IsArray() ? MergedItems(stored, {}, owned)
                               : Merged(stored, Json::Object(), owned, name);
  return rest.empty() ? Json() : rest;
}

// `owned` is the fields of the last apply.
Json Merged(const Json& stored, const Json& applied, const Json& owned, std::string_view name) {
  const bool has_parts = !PartsOf(applied.empty() ? stored : applied, name).empty();
  if (has_parts && applied.IsArray()) return MergedItems(stored, applied, owned);
  if (!has_parts || !applied.IsObject()) return applied;
  Json object = stored.IsObject() ? stored : Json::Object();
  for (const auto& [field, below] : owned.members()) {
    const std::string key = field.substr(2);
    if (applied.Has(key)) continue;
    if ((object.Edit(key) = Remainder(stored[key], below, field)).IsNull()) object.Erase(key);
  }
  for (const auto& [key, value] : applied.members()) {
    const std::string field = "f:" + key;
    if ((object.Edit(key) = Merged(stored[key], value, owned[field], field)).IsNull()) {
      object.Erase(key);
    }
  }
  return object;
}

// The part of `owned` that is the same on both sides, or null.
Json Unchanged(const Json& owned, const Json& before, const Json& after) {
  if (owned.empty()) return before == after ? owned : Json();
  Parts old_parts = PartsOf(before);
  Parts new_parts = PartsOf(after);
  Json kept;
  for (const auto& [key, below] : owned.members()) {
    Json rest = Unchanged(below, old_parts[key], new_parts[key]);
    if (!rest.IsNull()) kept.Edit(key) = std::move(rest);
  }
  return kept;
}

}  // namespace

Json MergeApplied(const Json& stored, const Json& applied, const std::string& manager) {
  Json content = applied;
  for (const char* identity : {"apiVersion", "kind"}) content.Erase(identity);
  for (const char* identity : {"name", "namespace", "uid", "resourceVersion"}) {
    content.Edit("metadata").Erase(identity);
  }
  if (content["metadata"].empty()) content.Erase("metadata");
  const Json entry = {{"manager", manager},
                      {"operation", "Apply"},
                      {"fieldsType", "FieldsV1"},
                      {"fieldsV1", FieldsOf(content)}};
  return Merged(stored, applied, stored.At("metadata.managedFields[0].fieldsV1"), "")
      .Set("metadata.managedFields", Json::Array({entry}));
}

Json ManagedFieldsAfterUpdate(const Json& before, const Json& after) {
  Json entries;
  for (Json entry : before["metadata"]["managedFields"].items()) {
    if (!entry["fieldsV1"].empty()) {
      entry.Edit("fieldsV1") = Unchanged(entry["fieldsV1"], before, after);
      if (entry["fieldsV1"].IsNull()) continue;
    }
    entries.Append(std::move(entry));
  }
  return entries;
}

}  // namespace davit::testing
