#pragma once

#include <optional>
#include <string>
#include <utility>

#include "davit/json.h"
#include "davit/path.h"
#include "davit/resource.h"

namespace davit {

// How the host turns a changed object into keys, without calling the plugin.
class Mapping {
 public:
  explicit Mapping(Json trigger, std::optional<Path> path = std::nullopt)
      : trigger_(std::move(trigger)), path_(std::move(path)) {}

  // Only objects whose name starts with `prefix` count.
  [[nodiscard]] Mapping IfNameStartsWith(const std::string& prefix) const {
    Mapping narrowed = *this;
    narrowed.trigger_.Edit("namePrefix") = prefix;
    return narrowed;
  }

  // Puts `prefix` before each key, so that one controller can tell several watches apart. The first
  // "/" of a key separates Key::ns from Key::name.
  [[nodiscard]] Mapping WithPrefix(const std::string& prefix) const {
    Mapping prefixed = *this;
    prefixed.trigger_.Edit("keyPrefix") = prefix;
    return prefixed;
  }

  // The skipOwnCreates and skipUnalteredCreates hints, which the host accepts and ignores. Both
  // calls have no effect: a plugin's own creates trigger a reconcile like any other.
  [[nodiscard]] Mapping SkipOwnCreates() const { return *this; }
  [[nodiscard]] Mapping SkipUnalteredCreates() const { return *this; }

 private:
  friend class WatchBuilder;

  Json trigger_;
  std::optional<Path> path_;  // The field that it reads.
};

inline Mapping ToSelf() { return Mapping({{"map", "self"}}); }

// Always this one key.
inline Mapping ToKey(const Key& key) {
  return Mapping({{"map", "constant"}, {"key", key.ToString()}});
}

// Each value at `path` as a name: in the object's namespace, or with Scope::kCluster in none.
inline Mapping ToField(const Path& path, Scope scope = Scope::kNamespaced) {
  return Mapping({{"map", "field"},
                  {"path", Json::ArrayOf(path.keys())},
                  {"clusterScoped", scope == Scope::kCluster}},
                 path);
}

enum class Owners { kController, kAny };

inline Mapping ToOwner(const Resource& owner, Owners which = Owners::kController) {
  return Mapping({{"map", "owner"},
                  {"ownerGroup", owner.group},
                  {"ownerKind", owner.kind},
                  {"anyOwner", which == Owners::kAny},
                  {"clusterScoped", owner.scope == Scope::kCluster}},
                 Path("metadata.ownerReferences"));
}

// A reconcile with Request::tombstone for each deleted object.
inline Mapping ToTombstone() { return Mapping({{"map", "tombstone"}}); }

}  // namespace davit
