#pragma once

#include "davit/internal/inline.h"
#include "davit/resource.h"

namespace davit {

DAVIT_INLINE Key::Key(std::string in, std::string named)
    : ns(std::move(in)), name(std::move(named)) {}

DAVIT_INLINE Key::Key(std::string named) : name(std::move(named)) {}

DAVIT_INLINE Key Key::Parse(std::string_view text) {
  const size_t slash = text.find('/');
  if (slash == std::string_view::npos) return std::string(text);
  return {std::string(text.substr(0, slash)), std::string(text.substr(slash + 1))};
}

DAVIT_INLINE Key Key::Of(const Json& object) {
  return {object["metadata"]["namespace"].AsString(), object["metadata"]["name"].AsString()};
}

DAVIT_INLINE std::string Resource::api_version() const {
  return group.empty() ? version : group + "/" + version;
}

DAVIT_INLINE Resource AllResourcesOf(std::string group) { return {std::move(group), "", "*", ""}; }

DAVIT_INLINE Json NewObject(const Resource& resource, const Key& key, Json rest) {
  rest.Edit("apiVersion") = resource.api_version();
  rest.Edit("kind") = resource.kind;
  if (!key.ns.empty()) rest.Edit("metadata").Edit("namespace") = key.ns;
  if (!key.name.empty()) rest.Edit("metadata").Edit("name") = key.name;
  return rest;
}

}  // namespace davit
