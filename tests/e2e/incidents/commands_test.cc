// pause, resume, reconcile and log-level.
#include "tests/e2e/incidents/incident_test.h"

namespace davit::test {
namespace {

class LeaseCommandTest : public IncidentTest {
 protected:
  CommandResult Command(std::vector<std::string> words) const {
    words.insert(words.end(), {"-n", ns(), "--kubeconfig", cluster().kubeconfig()});
    return Davit(words);
  }

  // It renews so seldom that only a watch can bring it a command in time.
  HostProcess& StartReplica(const std::string& state) {
    const Json election = {
        {"leaseDuration", "30m"}, {"renewDeadline", "20m"}, {"retryPeriod", "10m"}};
    HostProcess& host =
        StartHost({.config = ConfigWith({puppet_.Entry()}).Set("leaderElection", election)});
    AwaitState(host, "subject", state);
    return host;
  }
};

TEST_F(LeaseCommandTest, APauseReachesEveryReplicaOutlastsAFailoverAndARestartAndLosesNothing) {
  puppet_.OnReconcile("busy", {Step("await-cancellation", {{"unless", puppet_.release_file()}}),
                               CreateStep("late")});
  HostProcess& first = StartReplica("running");
  HostProcess& second = StartReplica("standby");
  EXPECT_THAT(Davit({"status", "--address", second.address()}).out,
              ::testing::StartsWith("This host is a standby"));
  Put("busy");
  puppet_.Await(Began(DAVIT_HOOK_RECONCILE, {{"name", "busy"}}));

  EXPECT_THAT(Command({"pause", "subject"}).out, HasSubstr("has confirmed it"));
  EXPECT_EQ(first.PluginStatus("subject")["state"], "paused");
  EXPECT_EQ(first.Get("/readyz").status, 200);
  AwaitState(second, "subject", "paused");
  Put("waiting");
  EXPECT_TRUE(Eventually([&] { return Explain(first, "waiting")["queueState"] == "queued"; }));
  EXPECT_EQ(Explain(first, "waiting")["state"], "paused");

  EXPECT_EQ(first.Terminate(), 0);
  ASSERT_TRUE(second.WaitUntilLeading());
  EXPECT_EQ(second.Terminate(), 0);
  HostProcess& third = StartReplica("paused");
  ASSERT_TRUE(third.WaitUntilLeading());
  EXPECT_THAT(Command({"reconcile", "subject", "no/object"}).out, HasSubstr("which is paused"));
  EXPECT_EQ(puppet_.Journal(Began(DAVIT_HOOK_RECONCILE)).size(), 1);
  EXPECT_FALSE(client().Find(ConfigMap("late")));

  puppet_.Release();
  EXPECT_EQ(Command({"resume", "subject"}).status, 0);
  for (const char* name : {"waiting", "object", "late"}) puppet_.Await(Reconciled(name));
}

TEST_F(LeaseCommandTest, ReconcileQueuesOneKeyOrAllOnce) {
  Put("a");
  Put("b");
  HostProcess& host = StartReplica("running");
  Await(host, "a", 1);
  Await(host, "b", 1);
  ASSERT_EQ(Command({"reconcile", "subject", KeyOf("a")}).status, 0);
  EXPECT_EQ(Await(host, "a", 2).At("history[0].trigger.reason"), "command");
  EXPECT_EQ(Explain(host, "b")["history"].size(), 1);
  ASSERT_EQ(Command({"reconcile", "subject"}).status, 0);
  EXPECT_EQ(Await(host, "b", 2).At("history[0].trigger.reason"), "command");
  EXPECT_EQ(Await(host, "a", 3)["history"].size(), 3);
  EXPECT_THAT(client()
                  .Get({"coordination.k8s.io/v1", "Lease", ns(), "davit"})
                  .At("metadata.annotations")
                  .Dump(),
              Not(HasSubstr("reconcile.davit.dev")));
}

TEST_F(LeaseCommandTest, ReconcileRetriesATombstoneAndGivesItsControllerNoOrdinaryKey) {
  Put("a");
  puppet_.manifest()
      .Edit("controllers")
      .EditItems()[0]
      .Set("backoff", {{"baseMs", 3'600'000}, {"maxMs", 3'600'000}});
  puppet_.manifest().Set("abiLevel", 2);
  puppet_.SetWatchMember("triggers", Json::Array({{{"controller", 0}, {"map", "tombstone"}}}));
  puppet_.OnReconcile(
      "a", {Step("fail", {{"status", DAVIT_ERROR}, {"unless", puppet_.release_file()}})});
  HostProcess& host = StartReplica("running");
  client().Delete(ConfigMap("a"));
  EXPECT_EQ(Await(host, "a", 1)["state"], "backing-off");
  puppet_.Release();
  ASSERT_EQ(Command({"reconcile", "subject", KeyOf("a")}).status, 0);
  const Json explanation = Await(host, "a", 2);
  EXPECT_EQ(explanation["history"].size(), 2);
  EXPECT_EQ(explanation.At("history[0].result"), "success");
  EXPECT_EQ(explanation.At("history[0].trigger.events[0].type"), "delete");
}

TEST_F(LeaseCommandTest, ALogLevelLastsUntilItIsResetOrItsTimeIsUp) {
  HostProcess& host = StartReplica("running");
  int keys = 0;
  const auto logs_debug = [&] {
    const std::string name = "k" + std::to_string(++keys);
    Put(name);
    Await(host, name, 1);
    return !host.LogLines({"debug reconciled", "key=" + KeyOf(name) + " "}).empty();
  };
  EXPECT_FALSE(logs_debug());
  const testing::Environment path = {{"PATH", testing::InstallPrefix() + "/bin"}};
  ASSERT_EQ(testing::RunCommand({"kubectl", "davit", "log-level", "subject", "debug", "-n", ns(),
                                 "--kubeconfig", cluster().kubeconfig()},
                                {.environment = path})
                .status,
            0);
  EXPECT_TRUE(Eventually(logs_debug));
  ASSERT_EQ(Command({"log-level", "subject", "default"}).status, 0);
  EXPECT_FALSE(logs_debug());
  ASSERT_EQ(Command({"log-level", "subject", "debug", "--for", "1s"}).status, 0);
  EXPECT_TRUE(Eventually([&] { return !logs_debug(); }));
}

TEST_F(LeaseCommandTest, ACommandThatCannotWorkIsRefusedWithItsCause) {
  Run({puppet_.Entry()}, {{"leaderElection", {{"enabled", false}}}});
  EXPECT_THAT(Command({"pause", "subject"}).err, HasSubstr("need leader election to be on"));
  HostProcess& host = Run({puppet_.Entry()});
  const CommandResult unknown = Command({"pause", "subjet"});
  EXPECT_EQ(unknown.status, 2);
  EXPECT_THAT(unknown.err, HasSubstr("the leader has: subject"));

  const testing::User reader = cluster().NewUser();
  cluster().Grant(reader, Json::Array({testing::Rule("coordination.k8s.io", "leases", {"get"})}));
  EXPECT_THAT(Davit({"pause", "subject", "--kubeconfig",
                     cluster().WriteKubeconfig({.user = reader, .name_space = ns()})})
                  .err,
              HasSubstr("cannot update"));
  EXPECT_EQ(host.PluginStatus("subject")["state"], "running");
}

}  // namespace
}  // namespace davit::test
