#pragma once

#include <chrono>
#include <mutex>
#include <optional>
#include <set>
#include <string>

#include "davit/finalizers.h"
#include "davit/setup.h"
#include "plugins/vip-release/address_locks.h"
#include "plugins/vip-release/claim.h"
#include "plugins/vip-release/releaser.h"
#include "plugins/vip-release/settings.h"

namespace vip_release {

// Keeps the finalizer on live claims, and releases the address of each deleted claim.
class ReleaseController {
 public:
  ReleaseController(davit::Setup& setup, const Settings& settings)
      : keep_finalizer_(settings.finalizer),
        claims_(setup.AddWatch(kClaims)
                    .Fields({"spec.ip", "spec.subnetId", "spec.vpcId", "status.mac", "status.zone"})
                    .Changes({"metadata.finalizers", davit::AnnotationPath(kReleasedAnnotation)})),
        releaser_(setup),
        rewound_(setup.AddCounter("davit_vip_release_rewound_total",
                                  "Claims lost in a restore of etcd, whose addresses are kept.")),
        pending_gauge_(setup.AddGauge("davit_vip_release_pending",
                                      "Deleted claims that are not dealt with yet.")) {
    setup.Allow(kClaims, {"get", "patch"});
    setup.AddController("vpcipclaims", this, &ReleaseController::Reconcile)
        .For(claims_)
        .Tombstones(claims_);
  }

  void Start(const davit::Client& client, const Settings& settings) {
    releaser_.Start(client, settings);
    rewound_.Add(client, 0);
    ForgetPending(client);
  }

  // Resets the pending count. A new leader reconciles every claim, which counts them again.
  void ForgetPending(const davit::Client& client) {
    const std::lock_guard lock(pending_mutex_);
    pending_.clear();
    pending_gauge_.Set(client, 0);
  }

 private:
  static constexpr std::chrono::milliseconds kAddressBusyDelay{200};

  davit::Result Reconcile(davit::Client& client, const davit::Request& request) {
    if (request.tombstone) return ReconcileVanished(client, *request.tombstone, request.rewound);

    const std::optional<davit::Object> claim = client.Get(claims_, request.key);
    const bool owed = claim && claim->terminating() && davit::HasFinalizer(*claim, kFinalizer);
    // When the claim is removed, another reconcile takes it off the pending count.
    SetPending(client, request.key.ToString(), owed);
    if (!claim) return davit::Done();
    try {
      if (!keep_finalizer_) {
        davit::RemoveFinalizer(client, *claim, kFinalizer);
      } else if (owed) {
        return Finalize(client, *claim);
      } else {
        davit::AddFinalizer(client, *claim, kFinalizer);
      }
    } catch (const davit::NotFound&) {
      client.LogDebug("the claim has gone meanwhile, and its tombstone follows");
    }
    return davit::Done();
  }

  // While the node agent's finalizer is there, the agent can still attach the address to a Pod.
  static bool WaitsForOthers(const davit::Client& client, const davit::Object& claim) {
    std::string others;
    for (const davit::Json& finalizer : davit::Finalizers(claim).items()) {
      if (finalizer.AsString() == kFinalizer) continue;
      others.append(others.empty() ? "" : ", ").append(finalizer.AsString());
    }
    if (others.empty()) return false;
    client.RecordEvent(claim, "WaitingForFinalizers", "Waiting for the finalizers " + others);
    return true;
  }

  davit::Result Finalize(const davit::Client& client, const davit::Object& cached) {
    if (WaitsForOthers(client, cached)) return davit::Done();
    const AddressLocks::Attempt lock(address_locks_, IpOf(cached));
    if (!lock.held()) return davit::RequeueAfter(kAddressBusyDelay);

    // Read live: the cache may lack a former leader's annotation, or the address's current
    // interface.
    std::optional<davit::Object> claim = client.GetLive(kClaims, cached.key());
    if (!claim || claim->uid() != cached.uid()) return davit::Done();
    // A claim stops terminating only after an etcd restore, and a relist then queues it again.
    if (!claim->terminating() || WaitsForOthers(client, *claim)) return davit::Done();

    if (!IsSettled(*claim)) {
      const Releaser::Outcome outcome = releaser_.Settle(client, *claim);
      if (outcome == Releaser::Outcome::kLater) return davit::RequeueAfter(kLookAgainAfter);
      if (outcome == Releaser::Outcome::kDryRun) return davit::Done();
      // Annotate before removing the finalizer, in a separate write: the delete event shows the
      // claim as it was before the last write.
      claim = client.Patch(
          *claim, {{"metadata",
                    {{"uid", claim->uid()}, {"annotations", {{kReleasedAnnotation, "true"}}}}}});
    }
    davit::RemoveFinalizer(client, *claim, kFinalizer);
    return davit::Done();
  }

  davit::Result ReconcileVanished(const davit::Client& client, const davit::Object& claim,
                                  bool rewound) {
    if (IsSettled(claim) || IpOf(claim).empty()) return davit::Done();
    if (rewound) {
      ReportRewound(client, claim);
      return davit::Done();
    }
    SetPending(client, claim.uid(), true);
    const AddressLocks::Attempt lock(address_locks_, IpOf(claim));
    if (!lock.held()) return davit::RequeueAfter(kAddressBusyDelay);
    if (releaser_.Settle(client, claim) == Releaser::Outcome::kLater) {
      return davit::RequeueAfter(kLookAgainAfter);
    }
    SetPending(client, claim.uid(), false);
    return davit::Done();
  }

  // An etcd restore dropped this claim. It may have dropped the Pod object too while the Pod still
  // runs, so the address is not released.
  void ReportRewound(const davit::Client& client, const davit::Object& claim) const {
    const std::string message = "The claim was lost in a restore of etcd. " + IpOf(claim) +
                                " is not released: do that by hand if nothing uses it";
    client.LogError(message, {{"vpcId", claim.At("spec.vpcId").json()},
                              {"subnetId", claim.At("spec.subnetId").json()},
                              {"mac", claim.At("status.mac").json()},
                              {"zone", claim.At("status.zone").json()}});
    client.RecordWarning(claim, "ClaimLostInRestore", message);
    rewound_.Add(client);
  }

  void SetPending(const davit::Client& client, const std::string& id, bool pending) {
    const std::lock_guard lock(pending_mutex_);
    const bool changed = pending ? pending_.insert(id).second : pending_.erase(id) > 0;
    if (changed) pending_gauge_.Set(client, static_cast<double>(pending_.size()));
  }

  const bool keep_finalizer_;
  const davit::Watch claims_;
  Releaser releaser_;
  AddressLocks address_locks_;
  const davit::Counter rewound_;
  const davit::Gauge pending_gauge_;
  std::mutex pending_mutex_;
  std::set<std::string> pending_;  // Keys of terminating claims, and uids of vanished ones.
};

}  // namespace vip_release
