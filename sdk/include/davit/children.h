#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "davit/client.h"
#include "davit/error.h"
#include "davit/json.h"
#include "davit/object.h"
#include "davit/owners.h"
#include "davit/path.h"
#include "davit/resource.h"
#include "davit/text.h"
#include "davit/watch.h"

namespace davit {

// On each child: a hash of what was last applied.
inline constexpr const char* kSpecHashAnnotation = "davit.dev/spec-hash";

struct ChildOptions {
  // Maps, such as a ConfigMap's "data", from which the entries that others add are removed.
  std::vector<Path> exclusive{};
  OwnerOptions owner{};
};

struct KeptChild {
  Object object;         // As it is afterwards.
  bool changed = false;  // It was created or changed, or would have been but for a dry run.
};

// Keeps objects of one resource as the plugin wants them, by server-side apply.
//
// Contract:  a field that is no longer wanted goes, and one that someone changed or removed comes
//            back. Defaults and what others add stay, but in ChildOptions::exclusive. While a child
//            is as wanted nothing is sent, also after a restart. Its status is never written.
//            The watch must select the children, and have the fields that the plugin sets outside
//            "metadata". The plugin needs "apply".
// Ownership: a member of the plugin, made in its constructor after the watch's Fields.
// Threading: thread-safe. It has no state of its own.
class Children {
 public:
  explicit Children(const Watch& watch, ChildOptions options = {});

  [[nodiscard]] const Watch& watch() const { return watch_; }

  // Applies `wanted` if needed, with `owner` as its owner. Throws Invalid if the cache has an
  // object of that name with another controller. An object with no controller, or controlled by an
  // earlier owner of the same name, is adopted.
  KeptChild Keep(const Client& client, const Object& owner, Json wanted) const;

  // The same with no owner. `current` is what the watch has of the object.
  KeptChild KeepUnowned(const Client& client, const std::optional<Object>& current,
                        Json wanted) const;

 private:
  static std::string_view GroupOf(std::string_view api_version);

  static void RefuseOtherController(const Object& child, const Object& owner);

  // The part of `wanted` that a field manager can own, so that `wanted` may be a copy of another
  // object.
  [[nodiscard]] Json ContentOf(Json wanted) const;

  // Hashes the top-level values without their names. A value that moves to another member is still
  // noticed, because it has no field manager there.
  static std::string HashOf(const Json& content);

  // A merge patch that removes others' entries from the exclusive maps, or null.
  [[nodiscard]] Json Removals(const Object& child, const Json& content) const;

  Watch watch_;
  ChildOptions options_;
};

}  // namespace davit

#ifndef DAVIT_PRECOMPILED
#include "davit/internal/impl/children.h"
#endif
