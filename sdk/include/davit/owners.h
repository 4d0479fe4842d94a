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
void SetOwner(Json& child, const Object& owner, const OwnerOptions& options = {});

template <GeneratedKind T>
void SetOwner(T& child, const Object& owner, const OwnerOptions& options = {}) {
  Json json = child;
  SetOwner(json, owner, options);
  child = FromJson<T>(json);
}

// By uid, so the child of an earlier object with the same name does not count.
bool IsControlledBy(const Object& child, const Object& owner);

}  // namespace davit

#ifndef DAVIT_PRECOMPILED
#include "davit/internal/impl/owners.h"
#endif
