#include "host/schema/paths.h"

#include <fmt/core.h>

#include <algorithm>
#include <map>

#include "davit/path.h"
#include "host/base/text.h"

namespace davit::schema {
namespace {

using cache::FieldPath;
using cache::kEachElement;

// Null if it has no such member.
SchemaPtr Child(const Schema& schema, const std::string& key) {
  if (schema.type == Type::kAny) return Share({});
  if (schema.type == Type::kList) return key == kEachElement ? schema.element : nullptr;
  if (key == kEachElement) return nullptr;
  if (schema.type == Type::kMap) return schema.element;
  if (const Property* const property = schema.Find(key)) return property->schema;
  return schema.keeps_unknown ? Share({}) : nullptr;
}

std::string Explain(const Schema& schema, const FieldPath& parent, const std::string& key) {
  const std::string place = parent.empty() ? "the object" : FormatPath(parent);
  if (key == kEachElement) return place + " is no list; remove the [*]";
  if (schema.type != Type::kObject)
    return fmt::format("{} has no fields; remove {}", place, base::Quote(key));
  std::vector<std::string> names(schema.properties.size());
  std::ranges::transform(schema.properties, names.begin(), &Property::name);
  return fmt::format("{} has no field {}; {}", place, base::Quote(key), base::Suggest(key, names));
}

// `paths` all pass through `schema`, after `depth` keys.
SchemaPtr SelectBelow(const SchemaPtr& schema, const std::vector<FieldPath>& paths, size_t depth) {
  std::map<std::string, std::vector<FieldPath>> by_key;
  for (const FieldPath& path : paths) {
    if (path.size() == depth) return schema;
    by_key[path[depth]].push_back(path);
  }
  const auto below = [&](const std::string& key) {
    return SelectBelow(Child(*schema, key), by_key.at(key), depth + 1);
  };
  if (by_key.contains("*")) return Share({.type = Type::kList, .element = below("*")});
  Schema selected{Type::kObject};
  for (Property property : schema->properties) {
    if (!by_key.contains(property.name)) continue;
    property.schema = below(property.name);
    selected.properties.push_back(std::move(property));
  }
  for (const auto& [key, inner] : by_key) {
    if (schema->Find(key) == nullptr) selected.properties.push_back({key, below(key)});
  }
  return Share(std::move(selected));
}

}  // namespace

std::string FormatPath(const FieldPath& path) {
  Path text;
  for (const std::string& key : path) text = text.Child(key);
  return text.ToString();
}

base::Result<FieldPath> ResolvePath(const Schema& root, const FieldPath& path) {
  FieldPath resolved;
  SchemaPtr at = Share(root);
  for (const std::string& key : path) {
    while (at->type == Type::kList && key != kEachElement) {
      resolved.emplace_back(kEachElement);
      at = at->element;
    }
    SchemaPtr child = Child(*at, key);
    if (!child) return base::Invalid(Explain(*at, resolved, key));
    resolved.push_back(key);
    at = std::move(child);
  }
  return resolved;
}

SchemaPtr Select(const SchemaPtr& root, const cache::FieldSet& fields) {
  return SelectBelow(root, {fields.paths().begin(), fields.paths().end()}, 0);
}

}  // namespace davit::schema
