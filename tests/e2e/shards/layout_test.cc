// Changes of `shards`, and candidates that know nothing of shards.
#include <csignal>

#include "tests/e2e/shards/shard_test.h"

namespace davit::test {
namespace {

class LayoutTest : public ShardTest {
 protected:
  // It follows client-go's rules, as a host of release 0.1.0 does.
  testing::Process StartOtherCandidate() const {
    return testing::Process(
        {"kube-controller-manager", "--kubeconfig=" + cluster().kubeconfig(),
         "--controllers=ttl-controller", "--secure-port=0", "--leader-elect-resource-name=davit",
         "--leader-elect-resource-namespace=" + ns(), "--leader-elect-lease-duration=5s",
         "--leader-elect-renew-deadline=4s", "--leader-elect-retry-period=100ms"});
  }
};

TEST_F(LayoutTest, WithoutShardsThereIsOneLeaseAndNothingNewOnIt) {
  HostProcess& host = Start(Config(0));
  ProveWorking(puppet_);
  ASSERT_EQ(Leases().size(), 1);
  EXPECT_EQ(Leases()[0].At("metadata.annotations"), Json({{"davit.dev/plugins", "subject"}}));
  EXPECT_EQ(Leases()[0].At("spec.leaseDurationSeconds"), 1800);
  EXPECT_THAT(RequestsOf(host, "list", "leases"), IsEmpty());
  EXPECT_FALSE(host.PluginStatus("subject").Has("shards"));
  for (const std::string& thread : ProcessEntries(host.pid(), "task")) {
    EXPECT_NE(testing::ReadFile(thread + "/comm"), "shards\n");
  }
}

TEST_F(LayoutTest, AllFollowTheLeadersConfigFromNoShardsAndBack) {
  HostProcess& first = Start(Config(0));
  AwaitState(first, "subject", "running");
  HostProcess& second = Start(Config(8));
  const auto message = [&] {
    return second.PluginStatus("subject").At("shards.message").AsString();
  };
  EXPECT_THAT(message(), HasSubstr("has not published"));
  first.WriteConfig(Config(2));
  AwaitShares({&first, &second}, {1, 1});
  EXPECT_THAT(message(), HasSubstr("published shards: 2"));
  FillShards(2);

  EXPECT_EQ(first.Terminate(), 0);
  AwaitShares({&second}, {8});
  HostProcess& third = Start(Config(0));
  AwaitShares({&second, &third}, {4, 4});
  FillShards(8);

  EXPECT_EQ(second.Terminate(), 0);
  EXPECT_TRUE(Eventually([&] { return Leases().size() == 1; }));
  EXPECT_EQ(ProveWorking(puppet_)["pid"], third.pid());
  EXPECT_EQ(Leases().at(0).At("metadata.annotations").size(), 1);
}

TEST_F(LayoutTest, AChangeWaitsForAnOldShardThatAnotherReplicaStillWorksOn) {
  election_.Set("retryPeriod", "100ms");
  const std::string busy = NameIn(1, 2);
  puppet_.OnReconcile(busy, {puppet_.Block(), CreateStep("written")});
  HostProcess& first = Start(Config(2));
  AwaitShares({&first}, {2});
  HostProcess& second = Start(Config(2));
  AwaitShares({&first, &second}, {1, 1});
  Put(busy);
  puppet_.Await(By(second).Set("event", "waiting"));

  first.WriteConfig(Config(0));
  AwaitShares({&first, &second}, {0, 1});
  AwaitRenewals(10);
  EXPECT_EQ(PublishedLayout(), "subject=0");
  EXPECT_THAT(puppet_.Journal(Began(DAVIT_HOOK_RECONCILE, By(first))), IsEmpty());

  puppet_.Release();
  EXPECT_EQ(puppet_.Await(By(second).Set("label", "written"))["status"], DAVIT_OK);
  puppet_.Await(Reconciled(busy, By(first)));
}

TEST_F(LayoutTest, ALeaderWithOnlyItsOldRolesWaitsUntilEveryTermHasEnded) {
  election_ = {{"leaseDuration", "3s"}, {"renewDeadline", "2s"}, {"retryPeriod", "100ms"}};
  HostProcess& first = Start(Config(2));
  AwaitShares({&first}, {2});
  const testing::User user = cluster().NewUser();
  Json lease_rule = testing::Rule("coordination.k8s.io", "leases", {"get", "watch", "update"});
  lease_rule.Edit("resourceNames") = Json::Array({"davit"});
  cluster().Grant(user,
                  Json::Array({lease_rule, testing::Rule("", "configmaps", {"list", "watch"})}));
  HostProcess& second = Start(Config(0), {.user = user});
  EXPECT_TRUE(second.WaitForLog({"cannot take shards", "forbidden"}));
  first.Kill();
  EXPECT_EQ(ProveWorking(puppet_)["pid"], second.pid());
}

TEST_F(LayoutTest, ACandidateThatKnowsNothingOfShardsLeadsOnlyWhileNoneIsHeld) {
  UseBriefLeases();
  testing::Process earlier = StartOtherCandidate();
  ASSERT_TRUE(earlier.WaitForLog({"acquired lease"})) << earlier.Log();
  HostProcess& first = Start(Config(3));
  AwaitRenewals(10);
  EXPECT_EQ(Leases().size(), 1);
  earlier.Kill();
  AwaitShares({&first}, {3});

  testing::Process later = StartOtherCandidate();
  ASSERT_TRUE(later.WaitForLog({"to acquire leader lease"})) << later.Log();
  HostProcess& second = Start(Config(3));
  AwaitShares({&first, &second}, {2, 1});
  first.Kill();
  AwaitShares({&second}, {3});
  HostProcess& third = Start(Config(3));
  AwaitShares({&second, &third}, {2, 1});
  EXPECT_EQ(second.Terminate(), 0);
  AwaitShares({&third}, {3});
  AwaitRenewals(3);
  EXPECT_THAT(later.LogLines({"acquired lease"}), IsEmpty());

  EXPECT_EQ(third.Terminate(), 0);
  EXPECT_EQ(PublishedLayout(), "");
  EXPECT_TRUE(later.WaitForLog({"acquired lease"}));
}

TEST_F(LayoutTest, AHolderOfTheMainLeaseThatKnowsNothingOfShardsEndsTheirTerms) {
  election_ = {{"leaseDuration", "30m"}, {"renewDeadline", "4s"}, {"retryPeriod", "300ms"}};
  HostProcess& host = Start(Config(2));
  AwaitShares({&host}, {2});
  client().Patch(LeaseRef(), {{"spec", {{"holderIdentity", "older"}}}});
  AwaitShares({&host}, {0});
  EXPECT_TRUE(host.WaitForLog({"lost a shard", "knows nothing of shards"}));
}

TEST_F(LayoutTest, AReplicaThatCannotBeginATermLeavesItsShareToTheOthers) {
  UseBriefLeases();
  HostProcess& first = Start(Config(2));
  AwaitShares({&first}, {2});
  election_.Set("alsoHold.name", "other");
  HostProcess& second = Start(Config(2));
  AwaitShares({&first, &second}, {1, 1});
  client().Patch(LeaseRef("other"),
                 {{"spec", {{"holderIdentity", "intruder"}, {"leaseDurationSeconds", 3600}}}});
  AwaitShares({&first, &second}, {2, 0});
  EXPECT_NE(second.Status().At("election.shardProblem"), "");
}

TEST_F(LayoutTest, ALeaderWithShorterTimingsWaitsForTheOldShardsToo) {
  HostProcess& first = Start(Config(2));
  AwaitShares({&first}, {2});
  HostProcess& frozen = Start(Config(2));
  AwaitShares({&first, &frozen}, {1, 1});
  frozen.Signal(SIGSTOP);
  EXPECT_EQ(first.Terminate(), 0);
  election_ = {{"leaseDuration", "1s"}, {"renewDeadline", "900ms"}, {"retryPeriod", "100ms"}};
  HostProcess& brief = Start(Config(4));
  AwaitRenewals(40);
  EXPECT_EQ(PublishedLayout(), "subject=0");
  frozen.Signal(SIGCONT);
  EXPECT_TRUE(Eventually([&] { return Acquired(brief) > 0; }));
}

TEST_F(LayoutTest, HostsWhoseLeaseIsRenamedWaitUntilTheLastOldReplicaHasLeft) {
  election_.Set("retryPeriod", "100ms").Set("name", "old").Set("alsoHold.name", "davit");
  HostProcess& first = Start(Config(2));
  AwaitShares({&first}, {2});
  HostProcess& second = Start(Config(2));
  AwaitShares({&first, &second}, {1, 1});
  election_.Set("name", "new");
  HostProcess& renamed = Start(Config(2));

  EXPECT_EQ(first.Terminate(), 0);
  AwaitShares({&second, &renamed}, {2, 0});
  ASSERT_TRUE(second.WaitUntilLeading());
  EXPECT_EQ(Acquired(renamed), 0);
  EXPECT_EQ(second.Terminate(), 0);
  AwaitShares({&renamed}, {2});
}

}  // namespace
}  // namespace davit::test
