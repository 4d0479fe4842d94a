// What replicas agree on through their Leases, beside who leads.
#include <filesystem>

#include "tests/e2e/level2/level2_test.h"

namespace davit::test {
namespace {

TEST_F(PuppetTest, ACrashOfOneReplicaIsolatesThePluginOnEveryOther) {
  Puppet puppet("subject", ns());
  puppet.OnReconcile("bomb", {Step("segfault")});
  const std::array<testing::TempDir, 3> folders;
  const auto start = [&](size_t replica) -> HostProcess& {
    return StartHost(
        {.config = ConfigWith({puppet.Entry()}).Set("stateDir", folders.at(replica).path())});
  };
  HostProcess& leader = start(0);
  AwaitState(leader, "subject", "running");
  HostProcess& standby = start(1);
  AwaitState(standby, "subject", "standby");
  const auto isolation_is = [&](const char* wanted) {
    return Eventually([&] { return standby.PluginStatus("subject")["isolation"] == wanted; });
  };

  Put("bomb");
  ASSERT_TRUE(leader.Wait());
  client().Delete(ConfigMap("bomb"));
  HostProcess& restarted = start(0);
  EXPECT_TRUE(isolation_is("process"));
  HostProcess& fresh = start(2);
  ASSERT_TRUE(fresh.WaitUntilReady());
  EXPECT_EQ(fresh.LogLines({"plugin replaced"}).size(), 0);
  EXPECT_EQ(fresh.PluginStatus("subject")["isolation"], "process");

  restarted.Terminate();
  ASSERT_TRUE(std::filesystem::remove(folders[0] / "subject.crashed"));
  start(0);
  EXPECT_TRUE(isolation_is("none"));
}

TEST_F(PuppetTest, HostsWithDifferentLeasesNeverLeadTogetherIfBothAlsoHoldOne) {
  const auto start = [&](const Json& election) -> HostProcess& {
    return StartHost({.config = ConfigWith({}).Set("leaderElection", election)});
  };
  const auto waits = [](const HostProcess& host) {
    return Eventually([&] {
             return host.Status().At("election.problem").AsString().starts_with("it also needs");
           }) &&
           !host.Status()["leader"].AsBool();
  };
  HostProcess& plain = start({{"name", "release"}});
  ASSERT_TRUE(plain.WaitUntilLeading());
  HostProcess& renamed = start({{"name", "a"}, {"alsoHold", {{"name", "release"}}}});
  EXPECT_TRUE(waits(renamed));
  EXPECT_FALSE(client().Find({"coordination.k8s.io/v1", "Lease", ns(), "a"}));
  plain.Terminate();
  ASSERT_TRUE(renamed.WaitUntilLeading());

  client().Patch({"coordination.k8s.io/v1", "Lease", ns(), "release"},
                 {{"spec", {{"holderIdentity", "another"}, {"leaseDurationSeconds", 3600}}}});
  EXPECT_TRUE(Eventually([&] { return !renamed.Status()["leader"].AsBool(); }));
  EXPECT_TRUE(waits(renamed));
}

}  // namespace
}  // namespace davit::test
