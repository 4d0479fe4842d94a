#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "davit/client.h"
#include "davit/error.h"
#include "davit/internal/managed_fields.h"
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
  explicit Children(const Watch& watch, ChildOptions options = {})
      : watch_(watch), options_(std::move(options)) {
    const WatchBuilder builder(watch.spec());
    if (!watch.spec().manifest.Has("fields")) {
      builder.KeepManagedFields();
      return;
    }
    builder
        .Fields({"metadata.annotations", "metadata.finalizers", "metadata.labels",
                 "metadata.managedFields", "metadata.ownerReferences"})
        .Fields(options_.exclusive);
  }

  [[nodiscard]] const Watch& watch() const { return watch_; }

  // Applies `wanted` if needed, with `owner` as its owner. Throws Invalid if the cache has an
  // object of that name with another controller. An object with no controller, or controlled by an
  // earlier owner of the same name, is adopted.
  KeptChild Keep(const Client& client, const Object& owner, Json wanted) const {
    SetOwner(wanted, owner, options_.owner);
    const std::optional<Object> current = client.Get(watch_, Key::Of(wanted));
    if (current && options_.owner.controller) RefuseOtherController(*current, owner);
    return KeepUnowned(client, current, std::move(wanted));
  }

  // The same with no owner. `current` is what the watch has of the object.
  KeptChild KeepUnowned(const Client& client, const std::optional<Object>& current,
                        Json wanted) const {
    const Key key = Key::Of(wanted);
    Json content = ContentOf(std::move(wanted));
    const std::string hash = HashOf(content);
    content.Set(AnnotationPath(kSpecHashAnnotation), hash);
    const Resource& resource = watch_.resource();

    const bool as_wanted = current && current->Annotation(kSpecHashAnnotation) == hash &&
                           internal::IsStillAsApplied(*current, content, kSpecHashAnnotation);
    Object child = as_wanted ? *current : client.Apply(resource, NewObject(resource, key, content));
    Json removals = Removals(child, content);
    const bool written = !as_wanted || !removals.empty();
    if (!removals.empty()) child = client.Patch(child, std::move(removals));
    const bool changed = written && (!current || client.dry_run() ||
                                     child.resource_version() != current->resource_version());
    return {std::move(child), changed};
  }

 private:
  static std::string_view GroupOf(std::string_view api_version) {
    const size_t slash = api_version.find('/');
    return api_version.substr(0, slash == std::string_view::npos ? 0 : slash);
  }

  static void RefuseOtherController(const Object& child, const Object& owner) {
    for (const Json& other : child["metadata"]["ownerReferences"].json().items()) {
      if (!other["controller"].AsBool() ||
          (other["name"].AsString() == owner.name() && other["kind"] == owner.Reference()["kind"] &&
           GroupOf(other["apiVersion"].AsString()) == owner.resource().group)) {
        continue;
      }
      throw Invalid(child.key().ToString() + " is already controlled by the " +
                    other["kind"].AsString() + " " + other["name"].AsString());
    }
  }

  // The part of `wanted` that a field manager can own, so that `wanted` may be a copy of another
  // object.
  [[nodiscard]] Json ContentOf(Json wanted) const {
    Json metadata;
    for (const char* member : {"annotations", "finalizers", "labels", "ownerReferences"}) {
      metadata.Edit(member) = wanted["metadata"][member];
    }
    metadata.Edit("annotations").Erase(kSpecHashAnnotation);
    for (const char* member : {"apiVersion", "kind", "metadata", "status"}) wanted.Erase(member);
    for (const auto& [member, value] : metadata.members()) {
      if (!value.empty()) wanted.Edit("metadata").Edit(member) = value;
    }
    // The server moves stringData to data, but records no manager for it there.
    if (internal::IsSameType(watch_.resource(), kSecrets)) {
      for (const auto& [key, value] : wanted["stringData"].members()) {
        if (!value.IsNull()) wanted.Edit("data").Edit(key) = Base64Encode(value.AsString());
      }
      wanted.Erase("stringData");
    }
    return Json::Object().Merge(wanted);  // Drops the nulls.
  }

  // Hashes the top-level values without their names. A value that moves to another member is still
  // noticed, because it has no field manager there.
  static std::string HashOf(const Json& content) {
    std::string text;
    for (const auto& [name, value] : content.members()) text += value.Dump();
    return StableHash(text);
  }

  // A merge patch that removes others' entries from the exclusive maps, or null.
  [[nodiscard]] Json Removals(const Object& child, const Json& content) const {
    Json patch;
    for (const Path& map : options_.exclusive) {
      for (const auto& [key, value] : child.At(map).members()) {
        if (!content.At(map).Has(key)) patch.Set(map.Child(key), nullptr);
      }
    }
    return patch;
  }

  Watch watch_;
  ChildOptions options_;
};

}  // namespace davit
