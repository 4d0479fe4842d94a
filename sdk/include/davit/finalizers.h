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

const Json& Finalizers(const Object& object);

bool HasFinalizer(const Object& object, std::string_view finalizer);

// Gives the object as it is afterwards. It sends nothing if the finalizer is there, or if the
// object is terminating and so can take no new one.
Object AddFinalizer(const Client& client, const Object& object, std::string_view finalizer);

template <GeneratedKind T>
T AddFinalizer(const Client& client, const T& object, std::string_view finalizer) {
  return AddFinalizer(client, Object(object), finalizer).template As<T>();
}

// It sends nothing if the finalizer is not there. An object that is gone counts as success.
void RemoveFinalizer(const Client& client, const Object& object, std::string_view finalizer);

}  // namespace davit

#ifndef DAVIT_PRECOMPILED
#include "davit/internal/impl/finalizers.h"
#endif
