// Tasks and readiness checks in a real host, through the bare ABI.
#include "tests/e2e/level2/level2_test.h"

namespace davit::test {
namespace {

using ::testing::HasSubstr;
using ::testing::SizeIs;

class TaskTest : public LevelTwoTest {
 protected:
  void AddTask(bool every_replica, const std::vector<Json>& steps) {
    puppet_.manifest().Edit("tasks").Append({{"name", "poll"}, {"everyReplica", every_replica}});
    puppet_.On(DAVIT_HOOK_TASK, "", steps);
  }

  static Json SleepForADay() {
    return Invoke(DAVIT_OP_SLEEP, {{"ms", 86'400'000}}, {{"label", "slept"}});
  }

  // Only SetLeading ends a term, and the host soon notices.
  HostProcess& RunWithPatientLease() {
    return Run({puppet_.Entry({{"reconcileTimeout", "10m"}})},
               {{"leaderElection",
                 {{"leaseDuration", "20m"}, {"renewDeadline", "15m"}, {"retryPeriod", "100ms"}}}});
  }

  void SetLeading(bool leading) const {
    client().Patch({"coordination.k8s.io/v1", "Lease", ns(), "davit"},
                   {{"spec", {{"holderIdentity", leading ? "" : "another-host"}}}});
  }

  bool Runs(size_t times) const {
    return Eventually([&] { return puppet_.Journal(Began(DAVIT_HOOK_TASK)).size() == times; });
  }
};
DAVIT_TEST_IN_BOTH_MODES(TaskTest);

TEST_P(TaskTest, OneForTheLeaderWritesEnqueuesAndFollowsTheLease) {
  AddTask(false,
          {CreateStep("by-task"), Invoke(DAVIT_OP_ENQUEUE, {{"controller", 0}, {"key", "polled"}}),
           SleepForADay()});
  HostProcess& host = RunWithPatientLease();
  EXPECT_EQ(puppet_.ResultOf("by-task")["status"], DAVIT_OK);
  puppet_.Await(Reconciled("polled"));

  SetLeading(false);
  EXPECT_EQ(puppet_.ResultOf("slept")["status"], DAVIT_CANCELLED);
  SetLeading(true);
  ASSERT_TRUE(Runs(2));

  EXPECT_EQ(host.Terminate(), 0);
  const std::vector<Json> ends = puppet_.Journal({{"event", "end"}, {"hook", DAVIT_HOOK_TASK}});
  ASSERT_THAT(ends, SizeIs(2));
  EXPECT_LT(ends[1]["position"].AsInt(), puppet_.Await(Began(DAVIT_HOOK_STOP))["position"].AsInt());
}

TEST_P(TaskTest, OneForEveryReplicaOutlastsTheLeaseAndMayNotWrite) {
  AddTask(true, {CreateStep("by-task"), SleepForADay()});
  HostProcess& host = RunWithPatientLease();
  EXPECT_EQ(puppet_.ResultOf("by-task")["status"], DAVIT_NOT_LEADER);

  SetLeading(false);
  AwaitState(host, "subject", "standby");
  EXPECT_THAT(puppet_.Journal({{"label", "slept"}}), SizeIs(0));

  puppet_.Install("2");
  EXPECT_EQ(puppet_.Await({{"label", "slept"}, {"version", "1"}})["status"], DAVIT_CANCELLED);
  puppet_.Await(Began(DAVIT_HOOK_TASK, {{"version", "2"}}));
}

TEST_P(TaskTest, ASleepOnTheInstancesHandleDoesNotHoldUpAStop) {
  AddTask(false, {SleepForADay().Set("handle", "instance")});
  HostProcess& host = Run({puppet_.Entry()});
  ASSERT_TRUE(Runs(1));

  EXPECT_EQ(host.Terminate(), 0);
  EXPECT_THAT(puppet_.Journal(Began(DAVIT_HOOK_STOP)), SizeIs(1));
}

TEST_P(TaskTest, NeitherATaskNorAReadinessCheckHasTheReconcileTimeout) {
  const Json sleep = Invoke(DAVIT_OP_SLEEP, {{"ms", 1200}}, {{"label", "slept"}});
  AddTask(false, {sleep});
  puppet_.manifest().Edit("readiness") = Json::Object();
  puppet_.On(DAVIT_HOOK_READY, "",
             {sleep, Invoke(DAVIT_OP_CHECK_CANCELLED, {}, {{"label", "checked"}})});
  puppet_.On(DAVIT_HOOK_TASK, "", {Invoke(DAVIT_OP_CHECK_CANCELLED, {}, {{"label", "ran"}})});
  StartHost({.config = ConfigWith({puppet_.Entry({{"reconcileTimeout", "1s"}})})});

  EXPECT_EQ(puppet_.ResultOf("checked")["status"], DAVIT_OK);
  EXPECT_EQ(puppet_.ResultOf("ran")["status"], DAVIT_OK);
}

TEST_P(TaskTest, OneThatFailsIsReportedAndRunsAgain) {
  AddTask(false, {Step("fail", {{"unless", puppet_.release_file()}})});
  HostProcess& host = Run({puppet_.Entry()});

  puppet_.Await(Began(DAVIT_HOOK_TASK, {{"payload", {{"task", 0}, {"failures", 2}}}}));
  EXPECT_TRUE(Eventually([&] {
    return host.PluginStatus("subject")["message"] == "its task poll failed: told to fail";
  }));
  ProveWorking(puppet_);

  puppet_.Release();
  puppet_.Await({{"event", "end"}, {"hook", DAVIT_HOOK_TASK}, {"status", DAVIT_OK}});
  EXPECT_EQ(host.PluginStatus("subject")["message"], "");
}

TEST_P(TaskTest, AFailingReadinessCheckFailsReadyzButStopsNoWork) {
  puppet_.manifest().Edit("readiness") = {{"periodMs", 100}};
  puppet_.On(DAVIT_HOOK_READY, "", {Step("fail", {{"unless", puppet_.release_file()}})});
  HostProcess& host = Run({puppet_.Entry()});

  EXPECT_TRUE(Eventually(
      [&] { return host.Get("/readyz").body.find("told to fail") != std::string::npos; }));
  EXPECT_EQ(host.Get("/readyz").status, 503);
  EXPECT_EQ(host.Get("/healthz").status, 200);
  EXPECT_EQ(host.FindMetric("davit_plugin_ready"), 0);
  ProveWorking(puppet_);

  puppet_.Release();
  EXPECT_TRUE(host.WaitUntilReady());
}

using IsolatedTaskTest = PuppetTest;

TEST_F(IsolatedTaskTest, OneThatCrashesStartsAgainInTheNextProcess) {
  Puppet puppet("subject", ns(), "process");
  puppet.manifest().Merge({{"abiLevel", 2}, {"tasks", Json::Array({{{"name", "poll"}}})}});
  puppet.On(DAVIT_HOOK_TASK, "", {Step("segfault", {{"unless", puppet.release_file()}})});
  HostProcess& host = StartHost({.config = ConfigWith({puppet.Entry()})});
  ASSERT_TRUE(host.WaitForLog({"its process ended"}));

  puppet.Release();

  EXPECT_NE(puppet.Await({{"event", "end"}, {"hook", DAVIT_HOOK_TASK}})["pid"],
            puppet.Await(Began(DAVIT_HOOK_TASK))["pid"]);
  EXPECT_THAT(host.LogLines({"its process ended"}).at(0), HasSubstr("SIGSEGV"));
}

}  // namespace
}  // namespace davit::test
