#include "sdk/testkit/crd_schema.h"

#include <fmt/core.h>

#include <cmath>

namespace davit::testing {
namespace {

std::string Below(const std::string& path, const std::string& key) {
  return path.empty() ? key : path + "." + key;
}

std::string Below(const std::string& path, size_t index) {
  return fmt::format("{}[{}]", path, index);
}

const Json& SchemaOfMember(const Json& schema, const std::string& key) {
  return schema["properties"].Has(key) ? schema["properties"][key] : schema["additionalProperties"];
}

std::vector<std::string> KeysOf(const Json& value) {
  std::vector<std::string> keys;
  for (const auto& [key, member] : value.members()) keys.push_back(key);
  return keys;
}

// `preserved` is set for the items of an array that preserves unknown fields.
void PruneBelow(Json& value, const Json& schema, const std::string& path, bool preserved,
                std::vector<std::string>& pruned) {
  preserved = preserved || schema["x-kubernetes-preserve-unknown-fields"].AsBool();
  for (size_t i = 0; i < value.items().size(); ++i) {
    PruneBelow(value.EditItems()[i], schema["items"], Below(path, i), preserved, pruned);
  }
  const bool is_resource = path.empty() || schema["x-kubernetes-embedded-resource"].AsBool();
  for (const std::string& key : KeysOf(value)) {
    if (is_resource && (key == "apiVersion" || key == "kind" || key == "metadata")) continue;
    if (const Json& inner = SchemaOfMember(schema, key); !inner.IsNull()) {
      PruneBelow(value.Edit(key), inner, Below(path, key), /*preserved=*/false, pruned);
    } else if (!preserved) {
      value.Erase(key);
      pruned.push_back(Below(path, key));
    }
  }
}

std::string TypeOf(const Json& value) {
  if (value.IsNumber())
    return std::trunc(value.AsDouble()) == value.AsDouble() ? "integer" : "number";
  if (value.IsString()) return "string";
  if (value.IsBool()) return "boolean";
  if (value.IsArray()) return "array";
  return value.IsObject() ? "object" : "null";
}

bool HasType(const Json& value, const Json& schema) {
  const std::string type = TypeOf(value);
  if (type == "null" && schema["nullable"].AsBool()) return true;
  if (schema["x-kubernetes-int-or-string"].AsBool()) return type == "integer" || type == "string";
  return !schema.Has("type") || schema["type"] == type ||
         (schema["type"] == "number" && value.IsNumber());
}

void ValidateBelow(const Json& value, const Json& schema, const std::string& path,
                   std::vector<StatusCause>& causes) {
  if (!HasType(value, schema)) {
    const std::string wanted = schema.Has("type") ? schema["type"].AsString() : "integer,string";
    causes.push_back({"FieldValueTypeInvalid",
                      fmt::format(R"(Invalid value: "{0}": {1} in body must be of type {2}: "{0}")",
                                  TypeOf(value), path, wanted),
                      path});
    return;
  }
  if (value.IsNull()) return;
  if (schema.Has("enum") && !schema["enum"].Contains(value)) {
    causes.push_back({"FieldValueNotSupported",
                      fmt::format("Unsupported value: {}: supported values: {}", value.Dump(),
                                  schema["enum"].Dump()),
                      path});
  }
  for (const Json& required : schema["required"].items()) {
    if (value.Has(required.AsString())) continue;
    causes.push_back({"FieldValueRequired", "Required value", Below(path, required.AsString())});
  }
  for (size_t i = 0; i < value.items().size(); ++i) {
    ValidateBelow(value[i], schema["items"], Below(path, i), causes);
  }
  for (const auto& [key, member] : value.members()) {
    ValidateBelow(member, SchemaOfMember(schema, key), Below(path, key), causes);
  }
}

}  // namespace

std::vector<std::string> Prune(Json& object, const Json& schema) {
  std::vector<std::string> pruned;
  PruneBelow(object, schema, "", /*preserved=*/false, pruned);
  return pruned;
}

void ApplyDefaults(Json& object, const Json& schema) {
  if (!schema.IsObject()) return;
  if (object.IsNull() && !schema["nullable"].AsBool()) object = schema["default"];
  for (size_t i = 0; i < object.items().size(); ++i)
    ApplyDefaults(object.EditItems()[i], schema["items"]);
  if (!object.IsObject()) return;
  for (const auto& [key, inner] : schema["properties"].members()) {
    if (!object.Has(key) && inner.Has("default")) object.Edit(key) = inner["default"];
  }
  for (const std::string& key : KeysOf(object)) {
    const Json& inner = SchemaOfMember(schema, key);
    ApplyDefaults(object.Edit(key), inner);
    if (object[key].IsNull() && inner.IsObject() && !inner["nullable"].AsBool()) object.Erase(key);
  }
}

std::vector<StatusCause> Validate(const Json& object, const Json& schema) {
  std::vector<StatusCause> causes;
  ValidateBelow(object, schema, "", causes);
  return causes;
}

}  // namespace davit::testing
