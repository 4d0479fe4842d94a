// Reads a VpcIpClaim, and checks whether its address is in use.
#pragma once

#include <strings.h>

#include <algorithm>
#include <chrono>
#include <optional>
#include <string>

#include "davit/client.h"

namespace vip_release {

inline constexpr davit::ConstResource kClaims{"vpc.uk8s.ucloud.cn", "v1beta1", "vpcipclaims",
                                              "VpcIpClaim"};
inline constexpr const char* kFinalizer = "davit.dev/vip-release";
inline constexpr const char* kReleasedAnnotation = "davit.dev/released";
inline constexpr const char* kStaticIpAnnotation =
    "network.beta.kubernetes.io/ucloud-statefulset-static-ip";

// Pods are polled, since a watch would cache all of them for the few that matter.
inline constexpr std::chrono::seconds kLookAgainAfter(5);

inline const std::string& IpOf(const davit::Object& claim) {
  return claim["spec"]["ip"].AsString();
}

// Whether the claim's address has been released, or left to another claim.
inline bool IsSettled(const davit::Object& claim) {
  return !claim.At(davit::AnnotationPath(kReleasedAnnotation)).IsNull();
}

inline bool SaysTrue(const davit::Field& annotation) {
  return strcasecmp(annotation.AsString().c_str(), "true") == 0;
}

// UCloud's rule for whether the Pod with a claim's name is running. A terminating Pod still runs,
// and a StatefulSet of any API group counts.
inline bool IsRunning(const std::optional<davit::Object>& pod) {
  if (!pod) return false;
  const davit::Field static_ip = pod->At(davit::AnnotationPath(kStaticIpAnnotation));
  return std::ranges::any_of(
             pod->At("metadata.ownerReferences").items(),
             [](const davit::Field& owner) { return owner["kind"].AsString() == "StatefulSet"; }) &&
         (static_ip.IsNull() || SaysTrue(static_ip)) &&
         pod->At("status.phase").AsString() == "Running";
}

// It throws if the Pod cannot be read.
inline bool PodIsRunning(const davit::Client& client, const davit::Object& claim) {
  return IsRunning(client.GetLive(davit::kPods, claim.key()));
}

inline bool IsUnfinished(const davit::Object& pod) {
  const std::string& phase = pod.At("status.phase").AsString();
  return phase != "Succeeded" && phase != "Failed";
}

// Every field of a claim is optional. If the networks cannot be compared, assume the same VPC.
inline bool InSameVpc(const davit::Object& a, const davit::Object& b) {
  for (const char* network : {"vpcId", "subnetId"}) {
    const std::string& of_a = a["spec"][network].AsString();
    const std::string& of_b = b["spec"][network].AsString();
    if (!of_a.empty() && !of_b.empty()) return of_a == of_b;
  }
  return true;
}

// Finds another claim for the same address. One that is deleted and settled does not count:
// otherwise two claims could each leave the release to the other.
inline std::optional<davit::Key> FindOtherClaim(const davit::Client& client,
                                                const davit::Object& claim) {
  for (const davit::Object& other : client.ListLive(kClaims)) {
    if (other.uid() != claim.uid() && IpOf(other) == IpOf(claim) && InSameVpc(other, claim) &&
        !(other.terminating() && IsSettled(other))) {
      return other.key();
    }
  }
  return std::nullopt;
}

// The node agent may have given the address to any Pod, with no claim.
inline std::optional<davit::Key> FindUnfinishedPod(const davit::Client& client,
                                                   const std::string& ip) {
  std::string selector = "status.podIP=";
  for (const char c : ip) {
    if (c == '\\' || c == ',' || c == '=') selector += '\\';
    selector += c;
  }
  for (const davit::Object& pod : client.ListLive(davit::kPods, {.field_selector = selector})) {
    if (IsUnfinished(pod)) return pod.key();
  }
  return std::nullopt;
}

}  // namespace vip_release
