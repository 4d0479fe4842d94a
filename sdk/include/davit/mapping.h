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
  explicit Mapping(Json trigger, std::optional<Path> path = std::nullopt);

  // Only objects whose name starts with `prefix` count.
  [[nodiscard]] Mapping IfNameStartsWith(const std::string& prefix) const;

  // Puts `prefix` before each key, so that one controller can tell several watches apart. The first
  // "/" of a key separates Key::ns from Key::name.
  [[nodiscard]] Mapping WithPrefix(const std::string& prefix) const;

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
Mapping ToKey(const Key& key);

// Each value at `path` as a name: in the object's namespace, or with Scope::kCluster in none.
Mapping ToField(const Path& path, Scope scope = Scope::kNamespaced);

enum class Owners { kController, kAny };

Mapping ToOwner(const Resource& owner, Owners which = Owners::kController);

// A reconcile with Request::tombstone for each deleted object.
inline Mapping ToTombstone() { return Mapping({{"map", "tombstone"}}); }

}  // namespace davit

#ifndef DAVIT_PRECOMPILED
#include "davit/internal/impl/mapping.h"
#endif
