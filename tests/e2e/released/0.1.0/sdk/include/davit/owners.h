// Owner references, by which the cluster collects children and a controller's Owns finds parents.
#pragma once

#include <string>
#include <utility>

#include "davit/error.h"
#include "davit/json.h"
#include "davit/object.h"
#include "davit/resource.h"

namespace davit {

struct OwnerOptions {
  bool controller = true;
  // Makes a foreground delete of the owner wait for the child. Some clusters grant that only with
  // "update" on the owner's subresource "finalizers".
  bool block_owner_deletion = false;
};

// Adds `owner` to the references of an object that is about to be written, or renews its entry.
// Throws Invalid across namespaces, and if `child` has another controller.
inline void SetOwner(Json& child, const Object& owner, const OwnerOptions& options = {}) {
  const Key key = Key::Of(child);
  if (!owner.ns().empty() && owner.ns() != key.ns) {
    throw Invalid(owner.key().ToString() + " cannot own " + key.ToString() +
                  ", which is not in its namespace");
  }
  Json references = Json::Array();
  for (const Json& other : child["metadata"]["ownerReferences"].items()) {
    if (other["uid"].AsString() == owner.uid()) continue;
    if (options.controller && other["controller"].AsBool()) {
      throw Invalid(key.ToString() + " is already controlled by the " + other["kind"].AsString() +
                    " " + other["name"].AsString());
    }
    references.Append(other);
  }
  Json reference = owner.Reference();
  reference.Erase("namespace");
  if (options.controller) reference.Edit("controller") = true;
  if (options.block_owner_deletion) reference.Edit("blockOwnerDeletion") = true;
  references.Append(std::move(reference));
  child.Edit("metadata").Edit("ownerReferences") = std::move(references);
}

// By uid, so the child of an earlier object with the same name does not count.
inline bool IsControlledBy(const Object& child, const Object& owner) {
  for (const Field& reference : child["metadata"]["ownerReferences"].items()) {
    if (reference["controller"].AsBool()) return reference["uid"].AsString() == owner.uid();
  }
  return false;
}

}  // namespace davit
