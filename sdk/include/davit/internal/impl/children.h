#pragma once

#include "davit/children.h"
#include "davit/internal/inline.h"
#include "davit/internal/managed_fields.h"

namespace davit {

DAVIT_INLINE Children::Children(const Watch& watch, ChildOptions options)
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

DAVIT_INLINE KeptChild Children::Keep(const Client& client, const Object& owner,
                                      Json wanted) const {
  SetOwner(wanted, owner, options_.owner);
  const std::optional<Object> current = client.Get(watch_, Key::Of(wanted));
  if (current && options_.owner.controller) RefuseOtherController(*current, owner);
  return KeepUnowned(client, current, std::move(wanted));
}

DAVIT_INLINE KeptChild Children::KeepUnowned(const Client& client,
                                             const std::optional<Object>& current,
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

DAVIT_INLINE std::string_view Children::GroupOf(std::string_view api_version) {
  const size_t slash = api_version.find('/');
  return api_version.substr(0, slash == std::string_view::npos ? 0 : slash);
}

DAVIT_INLINE void Children::RefuseOtherController(const Object& child, const Object& owner) {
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

DAVIT_INLINE Json Children::ContentOf(Json wanted) const {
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

DAVIT_INLINE std::string Children::HashOf(const Json& content) {
  std::string text;
  for (const auto& [name, value] : content.members()) text += value.Dump();
  return StableHash(text);
}

DAVIT_INLINE Json Children::Removals(const Object& child, const Json& content) const {
  Json patch;
  for (const Path& map : options_.exclusive) {
    for (const auto& [key, value] : child.At(map).members()) {
      if (!content.At(map).Has(key)) patch.Set(map.Child(key), nullptr);
    }
  }
  return patch;
}

}  // namespace davit
