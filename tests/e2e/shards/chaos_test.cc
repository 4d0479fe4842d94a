// Three hosts with a sharded plugin, under random changes, faults and changes of `shards`.
//
// DAVIT_CHAOS_SECONDS (45) sets the length, and DAVIT_CHAOS_SEED (1) the seed. The seed fixes the
// order of faults but not the timing, so a failure may need several runs to come again.

#include <gmock/gmock.h>

#include <array>
#include <csignal>
#include <iostream>
#include <map>
#include <set>
#include <thread>

#include "davit/testing/control_plane.h"
#include "davit/testing/eventually.h"
#include "davit/testing/host_process.h"
#include "tests/e2e/shards/witness.h"
#include "tests/support/chaos.h"
#include "tests/support/dice.h"
#include "tests/support/tcp_relay.h"

namespace davit::test {
namespace {

using namespace std::chrono_literals;
using ::testing::IsEmpty;
using testing::Ref;
using Clock = std::chrono::steady_clock;

constexpr const char* kNamespace = "chaos";
constexpr std::chrono::seconds kRenewDeadline{2};
constexpr size_t kLastingKeys = 40;

class ShardChaosTest : public ::testing::Test {
 protected:
  struct Replica {
    std::string isolation;
    TcpRelay relay;
    int shards = 6;
    std::unique_ptr<testing::HostProcess> host;  // Null while it is scaled away.
  };

  ShardChaosTest() {
    std::cout << "DAVIT_CHAOS_SEED=" << seed_ << std::endl;
    client_.Create(Ref("v1", "Namespace", "", kNamespace).With());
    for (Replica& replica : replicas_) Start(replica);
  }

  void TearDown() override {
    if (!HasFailure()) return;
    for (const Replica& replica : replicas_) {
      if (replica.host) logs_ += "---- Log of a host ----\n" + replica.host->Log();
    }
    std::cerr << logs_;
  }

  static Json ConfigOf(const Replica& replica) {
    const Json plugin = {{"name", "probe"},
                         {"path", DAVIT_SHARD_PROBE},
                         {"isolation", replica.isolation},
                         {"shards", replica.shards},
                         {"config", {{"namespace", kNamespace}}}};
    const Json election = {{"leaseDuration", "3s"},
                           {"renewDeadline", FormatDuration(kRenewDeadline)},
                           {"retryPeriod", "300ms"}};
    return testing::ConfigWith({plugin}).Set("leaderElection", election);
  }

  void Start(Replica& replica) {
    replica.host = std::make_unique<testing::HostProcess>(testing::HostOptions{
        .config = ConfigOf(replica),
        .kubeconfig =
            cluster_.WriteKubeconfig({cluster_.NewAdmin(), replica.relay.url(), kNamespace}),
        .environment = {{"DAVIT_WATCH_TIMEOUT_SECONDS", "3"}}});
    ASSERT_TRUE(replica.host->WaitUntilReady());
  }

  void Stop(Replica& replica, int signal) {
    replica.host->Signal(signal);
    EXPECT_EQ(replica.host->Wait(), signal == SIGTERM ? 0 : 128 + signal);
    EXPECT_THAT(replica.host->LogLines({"Sanitizer"}), IsEmpty());
    logs_ += "---- Log of a host that has ended ----\n" + replica.host->Log();
    replica.host = nullptr;
  }

  static void SetShards(Replica& replica, int shards) {
    replica.shards = shards;
    if (replica.host) replica.host->WriteConfig(ConfigOf(replica));
  }

  void Put(const std::string& name) {
    const Json data = {{"value", std::to_string(++changes_)}};
    client_.Apply(Ref("v1", "ConfigMap", kNamespace, name).With({{"data", data}}));
  }

  void KeepChanging(std::chrono::milliseconds length) {
    for (const Clock::time_point end = Clock::now() + length; Clock::now() < end;) {
      const Clock::time_point next = Clock::now() + 30ms;
      if (dice_.OneIn(10)) {
        const std::string name = "brief-" + std::to_string(changes_);
        Put(name);
        client_.Delete({"v1", "ConfigMap", kNamespace, name});
        deleted_.insert(name);
      } else {
        Put("lasting-" + std::to_string(dice_.Below(kLastingKeys)));
      }
      std::this_thread::sleep_until(next);
    }
  }

  std::string BreakSomething(Replica& replica) {
    static constexpr std::array kModes = {TcpRelay::Mode::kRefuse, TcpRelay::Mode::kStall,
                                          TcpRelay::Mode::kDrop};
    const bool is_last =
        std::ranges::count_if(replicas_, [](const Replica& other) { return !other.host; }) == 2;
    switch (fault_dice_.Below(is_last ? 3 : 5)) {
      case 0:
        replica.relay.Silence();
        return "silence its connections";
      case 1:
        replica.relay.SetMode(fault_dice_.Pick(kModes));
        return "take its network away";
      case 2:
        replica.host->Signal(SIGSTOP);
        return "freeze";
      case 3:
        Stop(replica, SIGTERM);
        return "scale it away";
      default:
        Stop(replica, SIGKILL);
        return "kill";
    }
  }

  // A round is a fault, changes while it lasts, and changes after it ends. In most, some replicas
  // get another `shards` during the fault, so that the configs differ.
  void RunRound(int shards) {
    for (Replica& replica : replicas_) {
      if (replica.host || fault_dice_.OneIn(3)) continue;
      // Tombstones are in memory, so a new process cannot know of earlier deletes.
      ExpectAllReconciled();
      Note("start a replica");
      Start(replica);
    }
    KeepChanging(1s);
    Replica* victim = nullptr;
    while (victim == nullptr || !victim->host) victim = &fault_dice_.Pick(replicas_);
    const bool leads = victim->host->Status()["leader"].AsBool();
    Note(std::string(leads ? "the leader: " : "another replica: ") + BreakSomething(*victim));
    for (Replica& replica : replicas_) {
      if (!fault_dice_.OneIn(4)) SetShards(replica, shards);
    }
    KeepChanging(std::chrono::milliseconds(1000 + fault_dice_.Below(4000)));
    victim->relay.SetMode(TcpRelay::Mode::kForward);
    if (victim->host) victim->host->Signal(SIGCONT);
  }

  void ExpectAllReconciled() {
    std::set<std::string> left;
    const bool done = testing::Eventually([&] {
      left = deleted_;
      for (const Json& secret : client_.List({"v1", "Secret", kNamespace})) {
        left.erase(secret.At("metadata.name").AsString());
      }
      for (const Json& map : client_.List({"v1", "ConfigMap", kNamespace})) {
        if (map.At("metadata.annotations.value") == map.At("data.value")) continue;
        left.insert(map.At("metadata.name").AsString());
      }
      return left.empty();
    });
    EXPECT_TRUE(done) << ::testing::PrintToString(left);
  }

  const unsigned long seed_ = FromEnvironment("DAVIT_CHAOS_SEED", 1);
  Dice dice_{seed_};
  Dice fault_dice_{~seed_};  // Apart, so that the order of faults depends on the seed alone.
  testing::TempDir folder_;
  const std::string audit_log_ = folder_ / "audit.log";
  testing::ControlPlane cluster_{
      {.audit = false,
       .api_server_flags = {
           "--audit-policy-file=" + folder_.Write("policy", WitnessPolicy().Dump()),
           "--audit-log-path=" + audit_log_, "--audit-log-maxsize=100000"}}};
  testing::ApiClient& client_ = cluster_.client();
  std::array<Replica, 3> replicas_{{{"none", TcpRelay(cluster_.url())},
                                    {"none", TcpRelay(cluster_.url())},
                                    {"process", TcpRelay(cluster_.url())}}};
  int changes_ = 0;
  std::set<std::string> deleted_;
  std::string logs_;
};

TEST_F(ShardChaosTest, NoWriteIsOutsideItsShardsTermAndEveryKeyIsReconciled) {
  constexpr std::array kShards = {6, 6, 0, 4, 4, 1, 9, 9};
  const auto end = Clock::now() + std::chrono::seconds(FromEnvironment("DAVIT_CHAOS_SECONDS", 45));
  for (size_t round = 0; (round < kShards.size() || Clock::now() < end) && !HasFailure(); ++round) {
    RunRound(kShards.at(round % kShards.size()));
  }
  Note("all faults are mended");
  ExpectAllReconciled();

  for (Replica& replica : replicas_) {
    SetShards(replica, 6);
    if (!replica.host) Start(replica);
  }
  EXPECT_TRUE(testing::Eventually([&] {
    return std::ranges::all_of(replicas_, [](const Replica& replica) {
      return replica.host->Metric("davit_shards_held") == 2;
    });
  }));
  KeepChanging(500ms);
  ExpectAllReconciled();
  for (Replica& replica : replicas_) Stop(replica, SIGTERM);

  const Verdict verdict = CheckWrites(audit_log_, kRenewDeadline);
  EXPECT_THAT(verdict.faults, IsEmpty());
  EXPECT_GT(verdict.sharded_writes, 0);
  Note(std::to_string(verdict.sharded_writes) + " writes with shards, " +
       std::to_string(verdict.unsharded_writes) + " without, and " +
       std::to_string(deleted_.size()) + " deletes");
}

}  // namespace
}  // namespace davit::test
