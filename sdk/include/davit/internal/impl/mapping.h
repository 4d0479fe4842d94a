#pragma once

#include "davit/internal/inline.h"
#include "davit/mapping.h"

namespace davit {

DAVIT_INLINE Mapping::Mapping(Json trigger, std::optional<Path> path)
    : trigger_(std::move(trigger)), path_(std::move(path)) {}

DAVIT_INLINE Mapping Mapping::IfNameStartsWith(const std::string& prefix) const {
  Mapping narrowed = *this;
  narrowed.trigger_.Edit("namePrefix") = prefix;
  return narrowed;
}

DAVIT_INLINE Mapping Mapping::WithPrefix(const std::string& prefix) const {
  Mapping prefixed = *this;
  prefixed.trigger_.Edit("keyPrefix") = prefix;
  return prefixed;
}

DAVIT_INLINE Mapping ToKey(const Key& key) {
  return Mapping({{"map", "constant"}, {"key", key.ToString()}});
}

DAVIT_INLINE Mapping ToField(const Path& path, Scope scope) {
  return Mapping({{"map", "field"},
                  {"path", Json::ArrayOf(path.keys())},
                  {"clusterScoped", scope == Scope::kCluster}},
                 path);
}

DAVIT_INLINE Mapping ToOwner(const Resource& owner, Owners which) {
  return Mapping({{"map", "owner"},
                  {"ownerGroup", owner.group},
                  {"ownerKind", owner.kind},
                  {"anyOwner", which == Owners::kAny},
                  {"clusterScoped", owner.scope == Scope::kCluster}},
                 Path("metadata.ownerReferences"));
}

}  // namespace davit
