// Replicas that come and go.
#include <csignal>

#include "tests/e2e/shards/shard_test.h"
#include "tests/support/tcp_relay.h"

namespace davit::test {
namespace {

using MovesTest = ShardTest;

TEST_F(MovesTest, OnlyTheShardsThatMustMoveDoAndTheirNewHolderReconcilesThemWithoutAList) {
  HostProcess& first = Start(Config(6));
  const std::vector<std::string> names = FillShards(6);
  HostProcess& second = Start(Config(6));
  AwaitShares({&first, &second}, {3, 3});
  HostProcess& third = Start(Config(6));
  AwaitShares({&first, &second, &third}, {2, 2, 2});
  EXPECT_EQ(Acquired(first) + Acquired(second) + Acquired(third), 6 + 3 + 2);
  const size_t lists = RequestsOf(third, "list", "configmaps").size();

  EXPECT_EQ(first.Terminate(), 0);
  AwaitShares({&second, &third}, {3, 3});
  EXPECT_EQ(Acquired(second) + Acquired(third), 3 + 2 + 2);
  const Json held = HeldBy(third);
  for (const Json& shard : held.items())
    puppet_.Await(Reconciled(names.at(shard.AsInt()), By(third)));
  EXPECT_EQ(puppet_.Journal(Began(DAVIT_HOOK_RECONCILE, By(third))).size(), 3);
  EXPECT_EQ(RequestsOf(third, "list", "configmaps").size(), lists);
  EXPECT_EQ(Leases().size(), 1 + 6 + 2);
}

TEST_F(MovesTest, AShardIsDrainedBeforeItMovesAndHoldsUpNoOther) {
  const std::string busy = NameIn(3, 4);
  puppet_.OnReconcile(busy, {puppet_.Block(), CreateStep("written")});
  HostProcess& first = Start(Config(4));
  Put(busy);
  puppet_.Await({{"event", "waiting"}});
  HostProcess& second = Start(Config(4));
  AwaitShares({&first, &second}, {3, 1});
  EXPECT_EQ(HeldBy(second), Json::Array({2}));

  puppet_.Release();
  const Json moved = puppet_.Await(Began(DAVIT_HOOK_RECONCILE, By(second).Set("name", busy)));
  const Json written = puppet_.ResultOf("written");
  EXPECT_EQ(written["status"], DAVIT_OK);
  EXPECT_EQ(written["pid"], first.pid());
  EXPECT_LT(written["position"].AsInt(), moved["position"].AsInt());
}

TEST_F(MovesTest, AReconcileThatOutlastsShutdownTimeoutLosesItsShardAndItsRightToWrite) {
  UseBriefLeases();
  const std::string stuck = NameIn(1, 2);
  puppet_.OnReconcile(stuck, {puppet_.Block(), CreateStep("late")});
  HostProcess& first = Start(Config(2).Set("shutdownTimeout", "100ms"));
  Put(stuck);
  puppet_.Await({{"event", "waiting"}});
  HostProcess& second = Start(Config(2));
  puppet_.Await(By(second).Set("event", "waiting"));
  puppet_.Release();
  EXPECT_NE(puppet_.Await(By(first).Set("label", "late"))["status"], DAVIT_OK);
  EXPECT_EQ(puppet_.Await(By(second).Set("label", "late"))["status"], DAVIT_OK);
}

// Each of two shards has an object whose clean-up fails until the puppet is released.
class MissedDeletesTest : public ShardTest {
 protected:
  MissedDeletesTest() {
    for (const std::string& name : maps_) {
      puppet_.OnReconcile(name, {Step("fail", {{"unless", puppet_.release_file()}})});
      Put(name);
    }
    puppet_.manifest().Set("controllers",
                           Json::Array({{{"name", "main"}, {"backoff", {{"maxMs", 100}}}}}));
  }

  void DeleteBoth(const Hosts& witnesses) {
    for (const std::string& name : maps_) client().Delete(ConfigMap(name));
    for (const HostProcess* host : witnesses) {
      ASSERT_TRUE(Eventually(
          [&] { return host->PluginStatus("subject").At("controllers[0].tombstones") == 2; }));
    }
  }

  static bool KeepsMoreThanItsShare(const HostProcess& host) {
    return Eventually([&] {
      return host.PluginStatus("subject")
          .At("shards.message")
          .AsString()
          .starts_with("this host keeps more");
    });
  }

  void ExpectBothDoneBy(const HostProcess& host) {
    puppet_.Release();
    for (const std::string& name : maps_) {
      EXPECT_TRUE(Eventually([&] { return !TombstonesDone(name).empty(); }));
      EXPECT_THAT(TombstonesDone(name), ElementsAre(host.pid()));
    }
  }

  const std::vector<std::string> maps_ = {NameIn(0, 2), NameIn(1, 2)};
};

TEST_F(MissedDeletesTest, TheHolderKeepsTheirShardsFromANewcomer) {
  HostProcess& first = Start(Config(2));
  DeleteBoth({&first});
  HostProcess& newcomer = Start(Config(2));
  EXPECT_TRUE(KeepsMoreThanItsShare(first));
  AwaitShares({&first, &newcomer}, {2, 0});
  ExpectBothDoneBy(first);
  AwaitShares({&first, &newcomer}, {1, 1});
}

TEST_F(MissedDeletesTest, InARollingUpdateTheirShardGoesToAReplicaThatHasSeenThem) {
  HostProcess& first = Start(Config(2));
  HostProcess& second = Start(Config(2));
  AwaitShares({&first, &second}, {1, 1});
  DeleteBoth({&first, &second});
  HostProcess& newcomer = Start(Config(2));
  ASSERT_TRUE(Eventually([&] {
    return std::ranges::count_if(Leases(), [](const Json& lease) {
             return lease.At("metadata.annotations").Has("davit.dev/runnable");
           }) == 3;
  }));
  newcomer.Signal(SIGSTOP);  // So that the outcome does not depend on a head start in real time.
  EXPECT_EQ(first.Terminate(), 0);
  AwaitShares({&second}, {2});
  newcomer.Signal(SIGCONT);
  EXPECT_TRUE(KeepsMoreThanItsShare(second));
  ExpectBothDoneBy(second);
  AwaitShares({&second, &newcomer}, {1, 1});
}

TEST_F(MovesTest, WhenTheLeaderIsKilledTheOtherShardsGoOnAndNoDeleteIsLostToItsReplacement) {
  election_ = {{"leaseDuration", "9s"}, {"renewDeadline", "7s"}, {"retryPeriod", "300ms"}};
  HostProcess& first = Start(Config(4));
  ASSERT_TRUE(first.WaitUntilLeading());
  HostProcess& second = Start(Config(4));
  AwaitShares({&first, &second}, {2, 2});
  const std::string deleted = FillShards(4).at(HeldBy(first)[0].AsInt());

  first.Kill();
  client().Delete(ConfigMap(deleted));
  // So the replacement sees the Leases expire a renewal later.
  const auto renewals = [&] { return RequestsOf(second, "update", "leases").size(); };
  const size_t before = renewals();
  ASSERT_TRUE(Eventually([&] { return renewals() > before + 3; }));
  HostProcess& third = Start(Config(4));
  EXPECT_TRUE(Eventually([&] { return !TombstonesDone(deleted).empty(); }));
  EXPECT_THAT(TombstonesDone(deleted), ElementsAre(second.pid()));
  AwaitShares({&second, &third}, {2, 2});
  EXPECT_THAT(second.LogLines({"lost a shard"}), IsEmpty());
  EXPECT_TRUE(Eventually([&] { return Leases().size() == 1 + 4 + 2; }));
}

TEST_F(MovesTest, AReplicaThatIsCutOffStopsWritingAndGetsItsShareBackLater) {
  UseBriefLeases();
  puppet_.OnReconcile("held", {puppet_.Block(), CreateStep("late")});
  TcpRelay relay(cluster().url());
  HostProcess& first =
      StartHost({.config = Config(2), .environment = {{"DAVIT_WATCH_TIMEOUT_SECONDS", "2"}}},
                {.server = relay.url()});
  Put("held");
  puppet_.Await({{"event", "waiting"}});
  relay.SetMode(TcpRelay::Mode::kDrop);
  HostProcess& second = Start(Config(2));
  puppet_.Await(By(second).Set("event", "waiting"));
  EXPECT_EQ(first.FindMetric("davit_shards_held", {{"plugin", "subject"}}), 0);
  EXPECT_TRUE(Eventually([&] { return first.Status().At("election.shardProblem") != ""; }));

  relay.SetMode(TcpRelay::Mode::kForward);
  puppet_.Release();
  EXPECT_EQ(puppet_.Await(By(first).Set("label", "late"))["status"], DAVIT_CANCELLED);
  AwaitShares({&first, &second}, {1, 1});
}

TEST_F(MovesTest, ALeaseThatIsTakenEndsOnlyItsOwnShardAndOneThatIsDeletedComesBack) {
  HostProcess& host = Start(Config(3));
  AwaitShares({&host}, {3});
  const std::vector<Json> leases = client().List(LeaseRef(""), "davit.dev/plugin=subject");
  client().Patch(leases.at(1), {{"spec", {{"holderIdentity", "intruder"}}}});
  client().Delete(leases.at(2));
  EXPECT_TRUE(Eventually([&] { return client().Find(leases[2]).has_value(); }));
  AwaitShares({&host}, {2});
  EXPECT_EQ(HeldBy(host), Json::Array({0, 2}));
  EXPECT_EQ(Acquired(host), 3);
}

TEST_F(MovesTest, LevelOnePluginsSpreadOverTheReplicasThatCanRunThem) {
  const Puppet plain("Not_A.Lease", ns(), "process");
  Puppet failing("failing", ns());
  const std::vector<Json> working = {plain.Entry({{"shards", 1}}), failing.Entry({{"shards", 1}})};
  failing.On(DAVIT_HOOK_START, "", {Step("fail")});
  HostProcess& first =
      StartHost({.config = ConfigOf({working[0], failing.Entry({{"shards", 1}})})});
  AwaitState(first, "Not_A.Lease", "running");
  HostProcess& second = Start(ConfigOf(working));
  AwaitState(second, "failing", "running");
  EXPECT_EQ(ProveWorking(failing)["pid"], second.pid());
  ProveWorking(plain);
  EXPECT_EQ(Acquired(first), 1);
  EXPECT_EQ(Acquired(second), 1);
}

TEST_F(MovesTest, AReloadMovesNoShard) {
  HostProcess& first = Start(Config(4));
  HostProcess& second = Start(Config(4));
  AwaitShares({&first, &second}, {2, 2});
  const double acquired = Acquired(first) + Acquired(second);
  puppet_.Install("2");
  for (HostProcess* host : {&first, &second}) ASSERT_TRUE(host->WaitForLog({"config reloaded"}));
  for (const std::string& name : FillShards(4)) puppet_.Await(Reconciled(name, {{"version", "2"}}));
  EXPECT_EQ(Acquired(first) + Acquired(second), acquired);
}

TEST_F(MovesTest, WhatHasNoKeyMayWriteOnlyOnTheHolderOfShardZero) {
  election_.Set("retryPeriod", "100ms");
  puppet_.manifest().Set("tasks", Json::Array({{{"name", "task"}}}));
  puppet_.On(DAVIT_HOOK_TASK, "", {CreateStep("by-task"), puppet_.Block()});
  const std::string name = NameIn(1, 2);
  puppet_.OnReconcile(name,
                      {CreateStep("by-handle", {{"handle", "instance"}}), CreateStep("by-key")});
  HostProcess& first = Start(Config(2));
  EXPECT_EQ(puppet_.ResultOf("by-task")["status"], DAVIT_OK);
  HostProcess& second = Start(Config(2));
  AwaitShares({&first, &second}, {1, 1});
  Put(name);
  EXPECT_EQ(puppet_.ResultOf("by-key")["status"], DAVIT_OK);
  EXPECT_EQ(puppet_.ResultOf("by-handle")["status"], DAVIT_NOT_LEADER);
  EXPECT_THAT(puppet_.Journal(Began(DAVIT_HOOK_LEADING, By(second))), IsEmpty());

  first.Signal(SIGTERM);
  puppet_.Await(Began(DAVIT_HOOK_NOT_LEADING));
  AwaitRenewals(10);
  EXPECT_EQ(Acquired(second), 1) << "the old task still runs";
  puppet_.Release();
  puppet_.Await(Began(DAVIT_HOOK_TASK, By(second)));
}

}  // namespace
}  // namespace davit::test
