#pragma once

#include "davit/finalizers.h"
#include "davit/internal/inline.h"

namespace davit {

[[gnu::noinline]] DAVIT_INLINE const Json& Finalizers(const Object& object) {
  return object.Lend(object["metadata"]["finalizers"].Whole());
}

DAVIT_INLINE bool HasFinalizer(const Object& object, std::string_view finalizer) {
  return Finalizers(object).Contains(finalizer);
}

DAVIT_INLINE Object AddFinalizer(const Client& client, const Object& object,
                                 std::string_view finalizer) {
  if (HasFinalizer(object, finalizer) || object.terminating()) return object;
  Json finalizers = Finalizers(object);
  finalizers.Append(finalizer);
  return client.PatchIfUnchanged(object, {{"metadata", {{"finalizers", std::move(finalizers)}}}});
}

DAVIT_INLINE void RemoveFinalizer(const Client& client, const Object& object,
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
