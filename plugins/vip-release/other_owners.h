// Claims of a StatefulSet from another API group, such as OpenKruise's. A claim names its
// StatefulSet without a group, so the group comes from a Pod's owner reference.
#pragma once

#include <optional>
#include <string>

#include "davit/client.h"

namespace vip_release {

inline constexpr const char* kOwnerLabel = "owner-statefulset";
// Records the group on the claim, so that it survives the Pod's deletion and a host restart.
inline constexpr const char* kOwnerGroupAnnotation = "davit.dev/statefulset-group";
inline constexpr const char* kAppsGroup = "apps";

// The API group of the Pod's owning StatefulSet of that name, or "" if it has none.
inline std::string OwnerGroup(const davit::Object& pod, const std::string& set) {
  for (const davit::Json& owner : pod.At("metadata.ownerReferences").json().items()) {
    if (owner["kind"] != "StatefulSet" || owner["name"] != set) continue;
    const std::string& version = owner["apiVersion"].AsString();
    return version.substr(0, version.find('/'));
  }
  return "";
}

// From the claim's Pod or, if there is none, from another Pod of the set.
inline std::string FindOwnerGroup(const davit::Client& client, const davit::Object& claim) {
  const std::string& set = claim.Label(kOwnerLabel);
  if (set.empty()) return "";
  if (const auto pod = client.GetLive(davit::kPods, claim.key())) return OwnerGroup(*pod, set);
  for (const davit::Object& pod : client.ListLive(davit::kPods, {.ns = claim.ns()})) {
    if (std::string group = OwnerGroup(pod, set); !group.empty()) return group;
  }
  return "";
}

// Null removes the annotation.
inline void SetOwnerGroup(const davit::Client& client, const davit::Object& claim,
                          const davit::Json& group) {
  client.Patch(
      claim,
      {{"metadata", {{"uid", claim.uid()}, {"annotations", {{kOwnerGroupAnnotation, group}}}}}});
}

// Annotates the claim if its StatefulSet is of another group, and tells whether it is.
inline bool MarkIfOfOtherGroup(const davit::Client& client, const davit::Object& claim) {
  const std::string group = FindOwnerGroup(client, claim);
  if (group.empty() || group == kAppsGroup) return false;
  SetOwnerGroup(client, claim, group);
  client.LogInfo("the claim is not managed, as its StatefulSet is of another group",
                 {{"group", group}});
  return true;
}

}  // namespace vip_release
