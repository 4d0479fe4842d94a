#pragma once

#include "davit/internal/inline.h"
#include "davit/owners.h"

namespace davit {

DAVIT_INLINE void SetOwner(Json& child, const Object& owner, const OwnerOptions& options) {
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

DAVIT_INLINE bool IsControlledBy(const Object& child, const Object& owner) {
  for (const Field& reference : child["metadata"]["ownerReferences"].items()) {
    if (reference["controller"].AsBool()) return reference["uid"].AsString() == owner.uid();
  }
  return false;
}

}  // namespace davit
