#pragma once

#include <algorithm>
#include <array>
#include <mutex>
#include <set>
#include <string>
#include <vector>

#include "tests/support/dice.h"
#include "tests/support/plugin_objects.h"

namespace davit::test {

// Plays the users, the kubelet, the node agent and the cloud for vip-release, and knows which
// addresses must exist and which must not.
//
// Threading: for one thread, beside the cloud's.
class ClaimModel {
 public:
  ClaimModel(testing::ApiClient& client, Dice& dice) : client_(client), dice_(dice) {
    cloud_.BeforeFreeing([this](const std::string& ip) {
      const std::lock_guard lock(mutex_);
      if (users_.contains(ip)) freed_in_use_.push_back(ip);
    });
  }

  UcloudStandIn& cloud() { return cloud_; }

  void Create() {
    const size_t serial = claims_.size();
    CreateFor("10.1." + std::to_string(serial / 250) + "." + std::to_string(serial % 250 + 1));
  }

  // Moves one unfinished claim a step on.
  void Advance() {
    if (unfinished_.size() < kUnfinished) return Create();
    const size_t index = dice_.Pick(unfinished_);
    Claim& claim = claims_[index];
    if (claim.deleted) {
      dice_.OneIn(2) ? StopPod(claim) : Detach(claim);
    } else if (claim.pod.IsNull() && dice_.OneIn(2)) {
      RunPod(claim);
    } else {
      Delete(claim);
    }
    if (claim.deleted && claim.pod.IsNull() && !claim.attached) std::erase(unfinished_, index);
  }

  void HealCloud() {
    for (const std::string& ip : faulty_) cloud_.SetFault(ip, Fault::kNone);
    faulty_.clear();
  }

  // Leaves a host in the middle of a release: the address is freed, and the claim still there.
  // False if no host got that far in time, which under chaos is no fault.
  bool InterruptARelease() {
    Create();
    unfinished_.pop_back();
    Claim& claim = claims_.back();
    client_.Patch(claim.object, {{"metadata", {{"finalizers", Json::Array({kVipFinalizer})}}}});
    DeleteWith(claim, Fault::kFreeThenHangUp);
    return testing::Eventually([&] { return !cloud_.Has(claim.ip); }, std::chrono::seconds(5));
  }

  // Only for while no host runs. The cloud's call has no precondition, so nothing could protect an
  // address that changes hands between a host's last check and its call.
  void ReuseFreedAddresses() {
    constexpr size_t kRecent = 20;
    for (size_t i = claims_.size() - std::min(claims_.size(), kRecent), end = claims_.size();
         i < end; ++i) {
      const std::string ip = claims_[i].ip;
      if (cloud_.Has(ip) || (!client_.Find(claims_[i].object) && !dice_.OneIn(4))) continue;
      claims_[i].superseded = true;
      cloud_.SetFault(ip, Fault::kNone);
      CreateFor(ip);
    }
  }

  // Removes whatever still keeps a deleted claim.
  void Finish() {
    HealCloud();
    for (Claim& claim : claims_) {
      if (!claim.deleted) continue;
      StopPod(claim);
      Detach(claim);
    }
  }

  // Each way in which the cluster or the cloud is not yet as it must become.
  void FindFaults(std::vector<std::string>& faults) {
    std::set<std::string> present;
    for (const Json& object : client_.List(kClaims)) {
      const std::string& name = object.At("metadata.name").AsString();
      present.insert(name);
      if (!object.At("metadata.finalizers").Contains(kVipFinalizer)) {
        faults.push_back("claim " + name + " lacks the finalizer");
      }
    }
    for (const Claim& claim : claims_) {
      if (present.contains(claim.object.name) == claim.deleted) {
        faults.push_back("claim " + claim.object.name + (claim.deleted ? " stays" : " is gone"));
      }
      if (!claim.superseded && cloud_.Has(claim.ip) == claim.deleted) {
        faults.push_back(claim.ip + (claim.deleted ? " is leaked" : " is lost"));
      }
    }
  }

  std::vector<std::string> freed_in_use() const {
    const std::lock_guard lock(mutex_);
    return freed_in_use_;
  }
  long deleted() const { return std::ranges::count(claims_, true, &Claim::deleted); }
  long reused() const { return std::ranges::count(claims_, true, &Claim::superseded); }

 private:
  using Fault = UcloudStandIn::Fault;
  static constexpr size_t kUnfinished = 10;

  struct Claim {
    testing::Ref object;
    std::string ip;
    Json pod;  // That runs with the address.
    bool attached = false;
    bool deleted = false;
    bool superseded = false;  // A later claim has the address.
  };

  void CreateFor(const std::string& ip) {
    AddUser(ip);
    cloud_.Allocate({.ip = ip});
    const std::string name = "web-" + std::to_string(claims_.size());
    unfinished_.push_back(claims_.size());
    claims_.push_back({client_.Create(NewClaim("default", name, {.ip = ip})), ip});
  }

  // The claim's own Pod, for which the node agent overwrites the finalizers; or a stranger.
  void RunPod(Claim& claim) {
    const bool own = !dice_.OneIn(3);
    AddUser(claim.ip);
    const std::string name = own ? claim.object.name : "stranger-" + claim.object.name;
    claim.pod = StartPod(client_, NewStatefulPod("default", name), claim.ip);
    if (!own) return;
    client_.Patch(claim.object, {{"metadata", {{"finalizers", Json::Array({kAgentFinalizer})}}}});
    claim.attached = true;
  }

  void StopPod(Claim& claim) {
    if (claim.pod.IsNull()) return;
    RemoveUser(claim.ip);
    client_.Delete(std::exchange(claim.pod, nullptr));
  }

  void Detach(Claim& claim) {
    if (!std::exchange(claim.attached, false)) return;
    client_.Patch(claim.object, {{"metadata", {{"finalizers", Json::Array({kVipFinalizer})}}}});
  }

  // Only the finalizer carries a release across a restart, so a claim without it is left for later.
  void Delete(Claim& claim) {
    if (!client_.Get(claim.object).At("metadata.finalizers").Contains(kVipFinalizer)) return;
    static constexpr std::array kFaults = {Fault::kErrorCode, Fault::kBadGateway, Fault::kLoseReply,
                                           Fault::kFreeThenHangUp};
    DeleteWith(claim, dice_.OneIn(3) ? dice_.Pick(kFaults) : Fault::kNone);
  }

  void DeleteWith(Claim& claim, Fault fault) {
    cloud_.SetFault(claim.ip, fault);
    faulty_.push_back(claim.ip);
    RemoveUser(claim.ip);
    client_.Delete(claim.object);
    claim.deleted = true;
  }

  void AddUser(const std::string& ip) {
    const std::lock_guard lock(mutex_);
    users_.insert(ip);
  }
  void RemoveUser(const std::string& ip) {
    const std::lock_guard lock(mutex_);
    users_.erase(users_.find(ip));
  }

  testing::ApiClient& client_;
  Dice& dice_;
  std::vector<Claim> claims_;
  std::vector<size_t> unfinished_;  // Positions in claims_.
  std::vector<std::string> faulty_;
  mutable std::mutex mutex_;
  std::multiset<std::string> users_;  // An address, once for each live claim and running Pod.
  std::vector<std::string> freed_in_use_;
  UcloudStandIn cloud_;  // Last, since its threads use the rest.
};

}  // namespace davit::test
