#pragma once

#include <optional>
#include <string>

#include "davit/setup.h"
#include "plugins/vip-release/claim.h"
#include "plugins/vip-release/ucloud.h"

namespace vip_release {

// Checks with live reads whether a deleted claim's address is in use, and releases it if not.
//
// Threading: thread-safe once started, with at most one call at a time for each address.
class Releaser {
 public:
  enum class Outcome {
    kSettled,  // The address is released, or is not this claim's to release.
    kLater,    // The address is in use, or may be.
    kDryRun,
  };

  explicit Releaser(davit::Setup& setup)
      : released_(setup.AddCounter("davit_vip_release_released_total",
                                   "Addresses that the cloud released, or no longer had.")),
        failed_(setup.AddCounter("davit_vip_release_failed_total",
                                 "Attempts to release an address that failed.")) {
    setup.Allow(kClaims, {"list"});
    setup.Allow(davit::kPods, {"get", "list"});
    setup.AllowHttp();
  }

  void Start(const davit::Client& client, const Settings& settings) {
    cloud_.emplace(settings, client.dry_run());
    released_.Add(client, 0);
    failed_.Add(client, 0);
  }

  // Throws if the cloud fails.
  Outcome Settle(const davit::Client& client, const davit::Object& claim) {
    if (IpOf(claim).empty()) return Outcome::kSettled;
    // A wait for the Pod is the common case, and should cost no more than this one read.
    if (const auto outcome = Check(client, claim, CheckOwnPod)) return *outcome;

    Ucloud::Account account;
    if (!client.dry_run()) {
      ReportFailure(client, claim, [&] { account = cloud_->LookUpAccount(client); });
    }
    for (const auto check : {CheckOtherClaims, CheckOtherPods, CheckOwnPodLast}) {
      if (const auto outcome = Check(client, claim, check)) return *outcome;
    }
    if (client.dry_run()) {
      client.LogInfo("dry run: would release the address", {{"ip", IpOf(claim)}});
      return Outcome::kDryRun;
    }
    ReportFailure(client, claim, [&] { cloud_->DeleteSecondaryIp(client, account, claim); });
    released_.Add(client);
    Announce(client, claim, "AddressReleased", "Released " + IpOf(claim));
    return Outcome::kSettled;
  }

 private:
  // Nothing if the release may go on.
  using Objection = std::optional<Outcome>;
  using CheckFunction = Objection (*)(const davit::Client&, const davit::Object&);

  // A failed read requeues instead of failing the reconcile, whose backoff would grow to many
  // minutes.
  static Objection Check(const davit::Client& client, const davit::Object& claim,
                         CheckFunction check) {
    try {
      return check(client, claim);
    } catch (const davit::Cancelled&) {
      throw;
    } catch (const davit::Error& error) {
      const std::string message =
          "Cannot tell whether " + IpOf(claim) + " is in use, so it is kept: " + error.what();
      client.LogWarn(message);
      client.RecordWarning(claim, "CheckFailed", message);
      return Outcome::kLater;
    }
  }

  static Objection CheckOwnPod(const davit::Client& client, const davit::Object& claim) {
    return PodIsRunning(client, claim) ? WaitForPod(client, claim) : std::nullopt;
  }

  // The claim's Pod may have got the address since the Pods were listed, and not be running yet.
  static Objection CheckOwnPodLast(const davit::Client& client, const davit::Object& claim) {
    const std::optional<davit::Object> pod = client.GetLive(davit::kPods, claim.key());
    const bool has_address =
        pod && IsUnfinished(*pod) && pod->At("status.podIP").AsString() == IpOf(claim);
    return has_address || IsRunning(pod) ? WaitForPod(client, claim) : std::nullopt;
  }

  static Objection WaitForPod(const davit::Client& client, const davit::Object& claim) {
    client.RecordEvent(claim, "WaitingForPod",
                       "Keeping " + IpOf(claim) + " while the Pod " + claim.name() + " runs");
    return Outcome::kLater;
  }

  static Objection CheckOtherClaims(const davit::Client& client, const davit::Object& claim) {
    const std::optional<davit::Key> other = FindOtherClaim(client, claim);
    if (!other) return std::nullopt;
    Announce(client, claim, "AddressClaimedAgain",
             "Not releasing " + IpOf(claim) + ", which belongs to the claim " + other->ToString());
    return Outcome::kSettled;
  }

  static Objection CheckOtherPods(const davit::Client& client, const davit::Object& claim) {
    const std::optional<davit::Key> pod = FindUnfinishedPod(client, IpOf(claim));
    if (!pod) return std::nullopt;
    client.RecordWarning(
        claim, "AddressInUse",
        "Keeping " + IpOf(claim) + " while the Pod " + pod->ToString() + " has it");
    return Outcome::kLater;
  }

  // Logs as well as recording an Event, because Events expire.
  static void Announce(const davit::Client& client, const davit::Object& claim, const char* reason,
                       const std::string& message) {
    client.LogInfo(message);
    client.RecordEvent(claim, reason, message);
  }

  template <typename Step>
  void ReportFailure(const davit::Client& client, const davit::Object& claim, Step step) const {
    try {
      step();
    } catch (const davit::NotLeader&) {
      throw;  // Nothing was sent.
    } catch (const davit::Error& error) {
      const std::string message = "Cannot release " + IpOf(claim) + ": " + error.what();
      failed_.Add(client);
      client.RecordWarning(claim, "ReleaseFailed", message);
      throw davit::Error(message);
    }
  }

  davit::Counter released_;
  davit::Counter failed_;
  std::optional<Ucloud> cloud_;
};

}  // namespace vip_release
