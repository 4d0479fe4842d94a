// Finalizers. The watch must declare metadata.finalizers, and the plugin needs "patch".
//
// A change succeeds only if the object is still as it was read, so nobody else's finalizer is lost
// or added back. Otherwise it throws Conflict: let that fail the reconcile, or use RetryOnConflict.
#pragma once

#include <string_view>
#include <utility>

#include "davit/client.h"
#include "davit/error.h"
#include "davit/json.h"
#include "davit/object.h"

namespace davit {

[[gnu::noinline]] inline const Json& Finalizers(const Object& object) {
  return object.Lend(object["metadata"]["finalizers"].Whole());
}

inline bool HasFinalizer(const Object& object, std::string_view finalizer) {
  return Finalizers(object).Contains(finalizer);
}

// Gives the object as it is afterwards. It sends nothing if the finalizer is there, or if the
// object is terminating and so can take no new one.
inline Object AddFinalizer(const Client& client, const Object& object, std::string_view finalizer) {
  if (HasFinalizer(object, finalizer) || object.terminating()) return object;
  Json finalizers = Finalizers(object);
  finalizers.Append(finalizer);
  return client.PatchIfUnchanged(object, {{"metadata", {{"finalizers", std::move(finalizers)}}}});
}

// It sends nothing if the finalizer is not there. An object that is gone counts as success.
inline void RemoveFinalizer(const Client& client, const Object& object,
                            std::string_view finalizer) {
  if (!HasFinalizer(object, finalizer)) return;
  Json others = Json::Array();
  for (const Json& other : Finalizers(object).items()) {
    if (other.AsString() != finalizer) others.Append(other);
  }
  try {
    client.PatchIfUnchanged(object, {{"metadata", {{"finalizers", std::move(others)}}}});
  } catch (const NotFound&) {
    return;
  }
}

}  // namespace davit
