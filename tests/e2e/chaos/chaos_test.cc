// Two hosts with the three bundled plugins, under random changes and faults.
//
// DAVIT_CHAOS_SECONDS (60) sets the length, and DAVIT_CHAOS_SEED (1) the seed. The seed fixes the
// order of faults but not the timing, so a failure may need several runs to come again.

#include <gmock/gmock.h>

#include <array>
#include <chrono>
#include <csignal>
#include <iostream>
#include <thread>

#include "davit/testing/control_plane.h"
#include "davit/testing/host_process.h"
#include "tests/e2e/chaos/claim_model.h"
#include "tests/support/chaos.h"
#include "tests/support/tcp_relay.h"

namespace davit::test {
namespace {

using ::testing::IsEmpty;
using testing::Ref;
using Clock = std::chrono::steady_clock;
using Faults = std::vector<std::string>;

constexpr const char* kNamespace = "chaos";
constexpr const char* kLabel = "example.com/announcing";
constexpr const char* kImage = "ca:1";
constexpr const char* kImagePath = "spec.template.spec.containers[0].image";
constexpr std::array kNodes = {"node-a", "node-b", "node-c", "node-d", "node-e"};

class ChaosTest : public ::testing::Test {
 protected:
  struct Replica {
    std::string isolation;
    TcpRelay relay;
    std::unique_ptr<testing::HostProcess> host;
  };

  ChaosTest() {
    std::cout << "DAVIT_CHAOS_SEED=" << seed_ << std::endl;
    InstallPluginCrds(client_, DAVIT_SOURCE_DIR);
    client_.Create(Ref("v1", "Namespace", "", kNamespace).With());
    client_.Create(NewOperatorResource());
    for (const char* node : kNodes) client_.Create(Ref("v1", "Node", "", node).With());
    claims_.cloud().WriteKeys(keys_.path());
    for (Replica& replica : replicas_) Start(replica);
  }

  void TearDown() override {
    if (!HasFailure()) return;
    for (const Replica& replica : replicas_) {
      std::cerr << "---- Log of the host with isolation " << replica.isolation << " ----\n"
                << replica.host->Log();
    }
  }

  Json ConfigOf(const Replica& replica, int workers) {
    std::vector<Json> plugins = {
        {{"name", "lease-labeler"}, {"config", {{"label", kLabel}, {"namespace", kNamespace}}}},
        {{"name", "nodeca-daemon"}, {"config", {{"image", kImage}, {"namespace", kNamespace}}}},
        {{"name", "vip-release"},
         {"config",
          {{"endpoint", claims_.cloud().url()},
           {"region", UcloudStandIn::kRegion},
           {"projectId", UcloudStandIn::kProjectId},
           {"credentialsDir", keys_.path()}}}},
        {{"name", "cache-probe"}, {"path", DAVIT_CACHE_PROBE}}};
    for (Json& plugin : plugins) plugin.Set("isolation", replica.isolation).Set("workers", workers);
    return testing::ConfigWith(plugins).Merge(
        {{"shutdownTimeout", "2s"},
         {"leaderElection",
          {{"leaseDuration", "3s"}, {"renewDeadline", "2s"}, {"retryPeriod", "300ms"}}}});
  }

  void Start(Replica& replica) {
    replica.host = std::make_unique<testing::HostProcess>(testing::HostOptions{
        .config = ConfigOf(replica, 2),
        .kubeconfig = cluster_.WriteKubeconfig({.server = replica.relay.url()}),
        .environment = {{"DAVIT_WATCH_TIMEOUT_SECONDS", "3"}}});
  }

  void Stop(Replica& replica, int signal) {
    replica.host->Signal(SIGCONT);
    // Before it serves, a host may not yet have set up its handling of SIGTERM.
    if (signal == SIGTERM) {
      EXPECT_TRUE(replica.host->WaitForLog({"serving"}));
    }
    replica.host->Signal(signal);
    EXPECT_EQ(replica.host->Wait(), signal == SIGTERM ? 0 : 128 + signal) << replica.host->Log();
    EXPECT_THAT(replica.host->LogLines({"Sanitizer"}), IsEmpty());
  }

  void ChangeLease() {
    const Ref lease("coordination.k8s.io/v1", "Lease", kNamespace,
                    "cilium-l2announce-web-" + std::to_string(dice_.Below(4)));
    if (dice_.OneIn(5)) {
      client_.Delete(lease);
    } else {
      const char* holder = dice_.OneIn(5) ? "" : dice_.Pick(kNodes);
      client_.Apply(lease.With({{"spec", {{"holderIdentity", holder}}}}));
    }
  }

  void Tamper() {
    const Json label = dice_.OneIn(2) ? Json("true") : Json();
    client_.Patch({"v1", "Node", "", dice_.Pick(kNodes)},
                  {{"metadata", {{"labels", {{kLabel, label}}}}}});
    if (dice_.OneIn(3)) {
      const Json status = {
          {"conditions", Json::Array()}, {"storage", Json::Object()}, {"storageManaged", false}};
      client_.Patch(NewOperatorResource(), {{"status", status}}, "status");
    } else if (dice_.OneIn(2)) {
      client_.Delete(daemon_set_);
    } else if (client_.Find(daemon_set_)) {
      client_.Patch(daemon_set_, Json::Array({{{"op", "replace"},
                                               {"path", "/spec/template/spec/containers/0/image"},
                                               {"value", "edited:1"}}}));
    }
  }

  void ChangeSomething() {
    const size_t roll = dice_.Below(10);
    if (roll < 6) return claims_.Advance();
    if (roll < 9) return ChangeLease();
    Tamper();
  }

  // This and the next return what they did.
  std::string KillBothAndReuseAddresses() {
    const bool interrupted = claims_.InterruptARelease();
    for (Replica& replica : replicas_) Stop(replica, SIGKILL);
    claims_.ReuseFreedAddresses();
    for (Replica& replica : replicas_) Start(replica);
    return interrupted ? "kill both in the middle of a release" : "kill both";
  }

  std::string BreakSomething(Replica& replica) {
    static constexpr std::array kModes = {TcpRelay::Mode::kRefuse, TcpRelay::Mode::kStall,
                                          TcpRelay::Mode::kDrop};
    switch (fault_dice_.Below(8)) {
      case 0:
        replica.relay.Cut();
        return "cut the connections";
      case 1:
        replica.relay.Silence();
        return "silence the connections";
      case 2:
        replica.relay.SetMode(fault_dice_.Pick(kModes));
        return "take the network away";
      case 3:
        replica.host->Signal(SIGSTOP);
        return "freeze";
      case 4:
        Stop(replica, SIGTERM);
        Start(replica);
        return "restart";
      case 5:
        Stop(replica, SIGKILL);
        Start(replica);
        return "kill";
      case 6:
        replica.host->WriteConfig(ConfigOf(replica, 1 + static_cast<int>(fault_dice_.Below(4))));
        return "reload";
      default:
        return KillBothAndReuseAddresses();
    }
  }

  void RestartApiServer() {
    Note("the API server: compact, kill and start");
    cluster_.Compact();
    cluster_.KillApiServer();
    cluster_.StartApiServer();
    InstallPluginCrds(client_, DAVIT_SOURCE_DIR);  // Waits until they are served again.
  }

  void Heal() {
    claims_.HealCloud();
    for (Replica& replica : replicas_) {
      replica.relay.SetMode(TcpRelay::Mode::kForward);
      replica.host->Signal(SIGCONT);
    }
  }

  // By time and not by count, so that a slow machine meets as many faults.
  void KeepChanging(std::chrono::milliseconds length) {
    for (const Clock::time_point end = Clock::now() + length; Clock::now() < end;) {
      const Clock::time_point next = Clock::now() + std::chrono::milliseconds(40);
      ChangeSomething();
      std::this_thread::sleep_until(next);
    }
  }

  // A round is a fault, changes while it lasts, and changes after it ends.
  void RunRounds(std::chrono::seconds length) {
    constexpr int kRoundsPerServerRestart = 12;
    const Clock::time_point end = Clock::now() + length;
    for (int round = 1; Clock::now() < end && !HasFailure(); ++round) {
      KeepChanging(std::chrono::milliseconds(1500));
      Replica& replica = fault_dice_.Pick(replicas_);
      Note("the host with isolation " + replica.isolation + ": " + BreakSomething(replica));
      KeepChanging(std::chrono::milliseconds(fault_dice_.Below(4500)));
      if (round % kRoundsPerServerRestart == 8) RestartApiServer();
      Heal();
    }
  }

  void FindWrongLabels(Faults& faults) {
    std::set<std::string> holders;
    for (const Json& lease : client_.List({"coordination.k8s.io/v1", "Lease", kNamespace})) {
      holders.insert(lease.At("spec.holderIdentity").AsString());
    }
    for (const Json& node : client_.List({"v1", "Node"})) {
      const std::string& name = node.At("metadata.name").AsString();
      if (node.At("metadata.labels").Has(kLabel) != holders.contains(name)) {
        faults.push_back("the label of " + name + " is wrong");
      }
    }
  }

  void FindWrongDaemonSet(Faults& faults) {
    if (client_.Find(daemon_set_).value_or(nullptr).At(kImagePath) != kImage) {
      faults.emplace_back("the DaemonSet is missing or has the wrong image");
    }
    if (ConditionOf(client_.Get(NewOperatorResource()), "NodeCADaemonAvailable")["reason"] !=
        "NoAvailableReplicas") {
      faults.emplace_back("the conditions are missing or stale");
    }
  }

  // Versions only grow, so a missed add, update or delete shows in their sum.
  void FindStaleCaches(Faults& faults) {
    const std::map<std::string, Ref> watched = {
        {"leases", {"coordination.k8s.io/v1", "Lease", kNamespace}},
        {"nodes", {"v1", "Node"}},
        {"daemonsets", {"apps/v1", "DaemonSet", kNamespace}},
        {"vpcipclaims", kClaims}};
    for (const auto& [resource, collection] : watched) {
      const std::vector<Json> objects = client_.List(collection);
      double versions = 0;
      for (const Json& object : objects) {
        versions += std::stod(object.At("metadata.resourceVersion").AsString());
      }
      const testing::Labels labels = {{"resource", resource}};
      for (const Replica& replica : replicas_) {
        if (replica.host->Metric("cache_probe_versions", labels) != versions ||
            replica.host->Metric("cache_probe_objects", labels) !=
                static_cast<double>(objects.size())) {
          faults.push_back("isolation " + replica.isolation + ": stale cache of " + resource);
        }
      }
    }
  }

  const unsigned long seed_ = FromEnvironment("DAVIT_CHAOS_SEED", 1);
  const Ref daemon_set_{"apps/v1", "DaemonSet", kNamespace, "node-ca"};
  Dice dice_{seed_};
  Dice fault_dice_{~seed_};  // Apart, so that the order of faults depends on the seed alone.
  testing::ControlPlane cluster_{{.audit = false}};
  testing::ApiClient& client_ = cluster_.client();
  testing::TempDir keys_;
  ClaimModel claims_{client_, dice_};
  std::array<Replica, 2> replicas_{
      {{"none", TcpRelay(cluster_.url())}, {"process", TcpRelay(cluster_.url())}}};
};

TEST_F(ChaosTest, EverythingConvergesAndNoAddressInUseIsReleased) {
  for (Replica& replica : replicas_) ASSERT_TRUE(replica.host->WaitUntilReady());
  RunRounds(std::chrono::seconds(FromEnvironment("DAVIT_CHAOS_SECONDS", 60)));
  claims_.Finish();
  Note("all faults are mended");

  Faults faults;
  const bool converged = testing::Eventually([&] {
    faults.clear();
    claims_.FindFaults(faults);
    FindWrongLabels(faults);
    FindWrongDaemonSet(faults);
    FindStaleCaches(faults);
    return faults.empty();
  });

  EXPECT_TRUE(converged) << ::testing::PrintToString(faults);
  EXPECT_THAT(claims_.freed_in_use(), IsEmpty());
  EXPECT_THAT(claims_.cloud().violations(), IsEmpty());
  EXPECT_GT(claims_.deleted(), 0);
  Note(std::to_string(claims_.deleted()) + " claims were deleted, and " +
       std::to_string(claims_.reused()) + " addresses reused");
  for (Replica& replica : replicas_) {
    EXPECT_EQ(replica.host->Metric("davit_plugin_restarts_total"), 0);
    Stop(replica, SIGTERM);
  }
}

}  // namespace
}  // namespace davit::test
