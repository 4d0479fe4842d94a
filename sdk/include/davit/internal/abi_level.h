#pragma once

#include <string>

#include "davit/json.h"

namespace davit::internal {

inline bool AnyHas(const Json& list, const char* member) {
  for (const Json& entry : list.items()) {
    if (entry.Has(member)) return true;
  }
  return false;
}

// Something in `manifest` that a level 1 host would ignore or refuse, in words. Empty if there is
// nothing.
inline std::string LevelTwoFeature(const Json& manifest) {
  if (manifest.Has("tasks")) return "a task";
  if (manifest.Has("readiness")) return "a readiness check";
  if (manifest.Has("webhooks")) return "a webhook";
  if (manifest.Has("crds")) return "a CRD in the manifest";
  if (AnyHas(manifest["controllers"], "backoff")) return "a controller's backoff";
  for (const Json& watch : manifest["watches"].items()) {
    if (watch.Has("namespaces")) return "a watch over several namespaces";
    if (AnyHas(watch["indexes"], "paths")) return "an index over several paths";
    if (AnyHas(watch["triggers"], "keyPrefix")) return "a mapping with a prefix";
  }
  for (const Json& permission : manifest["permissions"].items()) {
    if (permission["group"] == "*" || permission["resource"] == "*") return "a wildcard permission";
    for (const char* verb :
         {"deletecollection", "bind", "escalate", "use", "approve", "sign", "impersonate"}) {
      if (permission["verbs"].Contains(verb)) return std::string("the verb ") + verb;
    }
  }
  return manifest.Has("abiLevel") ? "the plugin" : "";
}

// Level 1 accepts the verb watch too, and has no shards. Neither is a reason to refuse a host.
inline bool PrefersLevelTwo(const Json& manifest) {
  if (manifest.Has("shardable")) return true;
  for (const Json& permission : manifest["permissions"].items()) {
    if (permission["verbs"].Contains("watch")) return true;
  }
  return false;
}

}  // namespace davit::internal
