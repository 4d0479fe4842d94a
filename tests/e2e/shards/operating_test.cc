// What the commands know of shards.
#include <csignal>

#include "tests/e2e/incidents/incident_test.h"
#include "tests/e2e/shards/shard_test.h"

namespace davit::test {
namespace {

class OperatingTest : public ShardTest {
 protected:
  CommandResult Command(std::vector<std::string> words) const {
    words.insert(words.end(), {"-n", ns(), "--kubeconfig", cluster().kubeconfig()});
    return Davit(words);
  }
  CommandResult Check(const Json& config) const {
    return Davit({"check", "--config", folder_.Write("c.yaml", config.Dump())});
  }
  static Json Example(const std::string& name, const Json& settings) {
    return {{"name", name},
            {"path", testing::InstallPrefix() + "/lib/davit/examples/" + name + ".so"},
            {"shards", 4},
            {"config", settings}};
  }

  const Json namespace_ca_ = Example("namespace-ca", {{"name", "ca"}, {"data", {{"a", "b"}}}});
  testing::TempDir folder_;
};

TEST_F(OperatingTest, OnlyAShardablePluginMayHaveSeveralShards) {
  EXPECT_EQ(Check(ConfigWith({namespace_ca_, Example("cronjob", {{"webhooks", false}})})).status,
            0);
  puppet_.manifest().Erase("shardable");
  EXPECT_EQ(Check(Config(1)).status, 0);
  const CommandResult refused = Check(Config(2));
  EXPECT_EQ(refused.status, 2);
  EXPECT_THAT(refused.err, AllOf(HasSubstr("plugin subject: shards is 2"), HasSubstr("shardable")));
}

TEST_F(OperatingTest, TheRolesOfDavitRbacAreEnough) {
  const Json config = ConfigOf({namespace_ca_});
  const std::string roles = Davit({"rbac", "--config", folder_.Write("c.yaml", config.Dump()),
                                   "--namespace", ns(), "--service-account", "davit"})
                                .out;
  ASSERT_EQ(cluster().Kubectl({"apply", "-f", "-"}, roles).status, 0);
  const testing::Access access{.user = cluster().ServiceAccountUser(ns(), "davit")};
  HostProcess& first = Start(config, access);
  HostProcess& second = Start(config, access);
  AwaitShares({&first, &second}, {2, 2});
  EXPECT_TRUE(Eventually([&] { return client().Find(ConfigMap("ca")).has_value(); }));
  EXPECT_EQ(first.Terminate(), 0);
  AwaitShares({&second}, {4});
  EXPECT_EQ(second.Terminate(), 0);
  EXPECT_EQ(Leases().size(), 1 + 4);
  EXPECT_EQ(PublishedLayout(), "");
}

TEST_F(OperatingTest, ShardsThatAreAddedBeforeTheirRolesLeaveThePluginRunning) {
  const testing::User user = cluster().NewUser();
  const auto grant = [&](const std::vector<std::string>& verbs) {
    cluster().Grant(user, Json::Array({testing::Rule("coordination.k8s.io", "leases", verbs),
                                       testing::Rule("", "configmaps", {"list", "watch"})}));
  };
  grant({"get", "watch", "create", "update"});
  HostProcess& host = Start(Config(0), {.user = user});
  host.WriteConfig(Config(2));
  ASSERT_TRUE(host.WaitForLog({"upgrade pending", "missing permission: delete leases"}));
  ProveWorking(puppet_);
  grant({"get", "watch", "create", "update", "list", "delete"});
  AwaitShares({&host}, {2});
}

TEST_F(OperatingTest, StatusAndExplainNameTheHolders) {
  HostProcess& first = Start(Config(2));
  const std::string key = ns() + "/" + FillShards(2).at(1);
  HostProcess& second = Start(Config(2));
  AwaitShares({&first, &second}, {1, 1});
  const std::string holder = second.Status().At("election.identity").AsString();
  ASSERT_TRUE(
      Eventually([&] { return first.PluginStatus("subject").At("shards.holders[1]") == holder; }));

  EXPECT_THAT(Davit({"status", "--address", first.address()}).out,
              HasSubstr("1       " + holder + "\n"));
  EXPECT_THAT(Davit({"status", "--address", second.address()}).out,
              ::testing::Not(HasSubstr("is a standby")));
  EXPECT_THAT(Davit({"explain", "subject", key, "--address", first.address()}).out,
              AllOf(::testing::StartsWith("Another host holds this key's shard"),
                    HasSubstr("1 (of 0 to 1), held by " + holder)));
  EXPECT_THAT(Davit({"explain", "subject", key, "--address", second.address()}).out,
              AllOf(::testing::StartsWith("Plugin:"), HasSubstr("held by this host")));
  EXPECT_EQ(second.FindMetric("davit_shards_expected", {{"plugin", "subject"}}), 2);
}

TEST_F(OperatingTest, ACommandIsConfirmedOnlyOnceEveryReplicaObeysIt) {
  election_.Set("retryPeriod", "100ms");
  HostProcess& first = Start(Config(2));
  ASSERT_TRUE(first.WaitUntilLeading());
  HostProcess& second = Start(Config(2));
  AwaitShares({&first, &second}, {1, 1});

  second.Signal(SIGSTOP);
  testing::Process pause({testing::DavitProgram(), "pause", "subject", "-n", ns(), "--kubeconfig",
                          cluster().kubeconfig()});
  AwaitState(first, "subject", "paused");
  const auto renewals = [&] { return RequestsOf(first, "update", "leases").size(); };
  const size_t before = renewals();
  ASSERT_TRUE(Eventually([&] { return renewals() > before + 10; }));
  EXPECT_TRUE(pause.Running());
  second.Signal(SIGCONT);
  EXPECT_EQ(pause.Wait(), 0);
  EXPECT_EQ(second.PluginStatus("subject")["state"], "paused");
  AwaitShares({&first, &second}, {1, 1});

  EXPECT_THAT(Command({"resume", "subject"}).out, HasSubstr("for every replica"));
  const std::string name = NameIn(HeldBy(second)[0].AsInt(), 2);
  EXPECT_EQ(Command({"reconcile", "subject", ns() + "/" + name}).status, 0);
  EXPECT_EQ(puppet_.Await(Reconciled(name))["pid"], second.pid());
}

TEST_F(OperatingTest, ADryRunTakesNoLeaseAndReconcilesEveryKey) {
  StartHost({.config = Config(4), .arguments = {"--dry-run"}});
  FillShards(4);
  EXPECT_THAT(Leases(), IsEmpty());
}

}  // namespace
}  // namespace davit::test
