#pragma once

#include <algorithm>
#include <charconv>
#include <chrono>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "davit/finalizers.h"
#include "davit/setup.h"
#include "plugins/vip-release/claim.h"
#include "plugins/vip-release/other_owners.h"

namespace vip_release {

// A claim writes times like "2025-01-31 23:59:59", and they are read as UTC.
inline constexpr size_t kDateLength = 10;

inline std::string FormatClaimTime(davit::Time time) {
  std::string text = davit::FormatTime(time);
  text[kDateLength] = ' ';
  text.pop_back();
  return text;
}

inline std::optional<davit::Time> ParseClaimTime(std::string text) {
  if (text.size() <= kDateLength || text[kDateLength] != ' ') return std::nullopt;
  text[kDateLength] = 'T';
  return davit::ParseTime(text + "Z");
}

// Detaches the claims that their StatefulSet no longer needs, and deletes those that have been
// detached for their releaseTime. A write fails if the node agent has written since the read.
class LifecycleController {
 public:
  LifecycleController(davit::Setup& setup, bool keep_finalizer)
      : keep_finalizer_(keep_finalizer),
        claims_(setup.AddWatch(kClaims)
                    .Fields({})
                    .Index(kOwnerLabel, davit::LabelPath(kOwnerLabel))
                    .Changes({davit::LabelPath(kOwnerLabel), davit::LabelPath("attached"),
                              davit::AnnotationPath(kOwnerGroupAnnotation), "metadata.finalizers",
                              "status.attached", "status.releaseTime", "status.lastDetachtime"})),
        sets_(setup.AddWatch(davit::kStatefulSets)
                  .Fields({})
                  .Changes({"spec.replicas", "spec.ordinals.start", OptInPath()})) {
    setup.Allow(kClaims, {"patch", "delete"});
    setup.Allow(davit::kStatefulSets, {"get"});
    setup.AddController("vpcipclaims-lifecycle", this, &LifecycleController::Reconcile)
        .For(claims_)
        .Watches(sets_, [this](davit::Client& client, const davit::Object& set) {
          return ClaimsOf(client, set);
        });
  }

 private:
  static constexpr const char* kAgentFinalizer = "cni-vpc-ipamd";
  // Caps a requeue delay, since the wall clock may be changed during the wait.
  static constexpr std::chrono::hours kLongestWait{1};

  static davit::Path OptInPath() {
    return {"spec", "template", "metadata", "annotations", kStaticIpAnnotation};
  }

  std::vector<davit::Key> ClaimsOf(const davit::Client& client, const davit::Object& set) const {
    std::vector<davit::Key> keys;
    try {
      for (const davit::Object& claim :
           client.Lookup(claims_, kOwnerLabel, set.name(), {.ns = set.ns()})) {
        keys.push_back(claim.key());
      }
    } catch (const davit::NotSynced&) {
      client.LogDebug("the claims are not cached yet, and each is reconciled once they are");
    }
    return keys;
  }

  davit::Result Reconcile(davit::Client& client, const davit::Request& request) {
    const std::optional<davit::Object> claim = client.Get(claims_, request.key);
    if (!claim) return davit::Done();
    if (!claim->Annotation(kOwnerGroupAnnotation).empty()) return ResumeIfMoved(client, *claim);
    const bool attached =
        claim->At("status.attached").AsBool() || claim->Label("attached") == "true";
    if (attached || davit::HasFinalizer(*claim, kAgentFinalizer)) {
      return DetachIfUnneeded(client, *claim);
    }
    return claim->Label("attached") == "false" ? CollectIfDue(client, *claim) : davit::Done();
  }

  // A claim of another group's StatefulSet is managed again once its Pod belongs to one of "apps".
  davit::Result ResumeIfMoved(const davit::Client& client, const davit::Object& claim) const {
    const davit::Key owner(claim.ns(), claim.Label(kOwnerLabel));
    if (owner.name.empty() || !client.Get(sets_, owner)) return davit::Done();
    const std::optional<davit::Object> pod = client.GetLive(davit::kPods, claim.key());
    if (!pod || OwnerGroup(*pod, owner.name) != kAppsGroup)
      return davit::RequeueAfter(kLookAgainAfter);
    SetOwnerGroup(client, claim, nullptr);
    return davit::Done();
  }

  static bool IsScaledAway(const davit::Object& claim, const davit::Object& set) {
    const std::string& name = claim.name();
    const char* const end = name.data() + name.size();
    int64_t ordinal = 0;
    const auto parsed = std::from_chars(name.data() + (name.rfind('-') + 1), end, ordinal);
    if (parsed.ec != std::errc() || parsed.ptr != end) return false;
    const int64_t first = set.At("spec.ordinals.start").AsInt();
    return SaysTrue(set.At(OptInPath())) &&
           (ordinal < first || ordinal >= first + set.At("spec.replicas").AsInt(1));
  }

  davit::Result DetachIfUnneeded(const davit::Client& client, const davit::Object& claim) const {
    const davit::Key owner(claim.ns(), claim.Label(kOwnerLabel));
    if (owner.name.empty()) return davit::Done();
    std::optional<davit::Object> set = client.Get(sets_, owner);
    if (set && !IsScaledAway(claim, *set)) return davit::Done();
    // The two caches are not in step: a new claim can arrive before its StatefulSet does.
    set = client.GetLive(davit::kStatefulSets, owner);
    if (set && (!IsScaledAway(claim, *set) || PodIsRunning(client, claim))) {
      return davit::RequeueAfter(kLookAgainAfter);
    }
    if (MarkIfOfOtherGroup(client, claim)) return davit::Done();

    davit::Json finalizers = davit::Finalizers(claim);
    std::erase(finalizers.EditItems(), davit::Json(kAgentFinalizer));
    client.PatchIfUnchanged(
        claim, {{"metadata", {{"labels", {{"attached", "false"}}}, {"finalizers", finalizers}}},
                {"status",
                 {{"attached", false},
                  {"sandboxId", ""},
                  {"lastDetachtime", FormatClaimTime(davit::Now())}}}});
    client.RecordEvent(claim, "Detached",
                       "The StatefulSet " + owner.name + (set ? " is scaled down" : " is gone"));
    return davit::Done();
  }

  davit::Result CollectIfDue(const davit::Client& client, const davit::Object& claim) const {
    // Adding the finalizer triggers another reconcile.
    if (claim.terminating() || (keep_finalizer_ && !davit::HasFinalizer(claim, kFinalizer))) {
      return davit::Done();
    }
    const auto keep_for = davit::ParseDuration(claim.At("status.releaseTime").AsString());
    const auto detached = ParseClaimTime(claim.At("status.lastDetachtime").AsString());
    if (!keep_for || !detached) return davit::Done();

    const davit::Time::duration left =
        *detached + std::chrono::ceil<davit::Time::duration>(*keep_for) - davit::Now();
    if (left.count() > 0) {
      return davit::RequeueAfter(std::min<davit::Time::duration>(left, kLongestWait));
    }
    if (MarkIfOfOtherGroup(client, claim)) return davit::Done();
    if (PodIsRunning(client, claim)) return davit::RequeueAfter(kLookAgainAfter);
    if (client.Delete(claim, {.resource_version = claim.resource_version()})) {
      client.RecordEvent(claim, "Collected", "The claim has been detached for its releaseTime");
    }
    return davit::Done();
  }

  const bool keep_finalizer_;
  const davit::Watch claims_;
  const davit::Watch sets_;
};

}  // namespace vip_release
