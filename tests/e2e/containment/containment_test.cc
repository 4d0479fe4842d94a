// One plugin crashes, hangs or floods, beside a bystander that must not suffer.
#include <chrono>
#include <csignal>
#include <filesystem>
#include <string>
#include <vector>

#include "tests/fixtures/puppet/puppet_test.h"

namespace davit::test {
namespace {

using ::testing::HasSubstr;
using ::testing::IsEmpty;
using ::testing::Not;
using testing::ReadFile;
using ::testing::SizeIs;

class ContainmentTest : public PuppetTest {
 protected:
  static int64_t Restarts(const HostProcess& host) {
    return host.PluginStatus("subject")["restarts"].AsInt();
  }

  void ExpectBystanderUndisturbed() {
    ProveWorking(bystander_);
    EXPECT_THAT(bystander_.Journal(Began(DAVIT_HOOK_NOT_LEADING)), IsEmpty());
  }

  Puppet bystander_{"bystander", ns()};
};

// ---- In a child process ------------------------------------------------------------------------

class IsolationTest : public ContainmentTest {
 protected:
  HostProcess& RunBoth(const Json& options = Json::Object()) {
    return Run({bystander_.Entry(), subject_.Entry(options)});
  }

  // Lets the key fail in that way until the host has replaced the child, and then succeed.
  void ExpectRecoveryFrom(Json step, const std::string& cause,
                          const Json& options = Json::Object()) {
    const std::string mended = folder_ / "mended";
    subject_.OnReconcile("fatal", {step.Merge({{"unless", mended}})});
    HostProcess& host = RunBoth(options);
    const int64_t first_child = ProveWorking(subject_)["pid"].AsInt();

    Put("fatal");
    ASSERT_TRUE(Eventually([&] { return Restarts(host) > 0; }));
    EXPECT_TRUE(host.WaitForLog({"plugin=subject", cause}));
    testing::WriteFile(mended, "");

    EXPECT_NE(subject_.Await(Reconciled("fatal"))["pid"], first_child);
    EXPECT_FALSE(IsAlive(first_child));
    EXPECT_TRUE(host.WaitForState("subject", "running"));
    EXPECT_EQ(host.Metric("davit_plugin_restarts_total", {{"plugin", "subject"}}), Restarts(host));
    ExpectBystanderUndisturbed();
    EXPECT_THAT(RequestsOf(host, "list", "configmaps"), SizeIs(1));
  }

  Puppet subject_{"subject", ns(), "process"};
  testing::TempDir folder_;
};

TEST_F(IsolationTest, AnIsolatedPluginsFileIsNeverLoadedInTheHost) {
  const std::string loaders = folder_ / "loaders";
  HostProcess& host = StartHost(
      {.config = ConfigWith({subject_.Entry()}), .environment = {{"PUPPET_LOADED_BY", loaders}}});
  const auto as_listed = [](const Json& pid) { return "[" + pid.Dump() + "]"; };
  ProveWorking(subject_);

  subject_.Install("2");
  const Json child = subject_.Await(Began(DAVIT_HOOK_LEADING, {{"version", "2"}}))["pid"];

  EXPECT_THAT(ReadFile(loaders), HasSubstr(as_listed(child)));
  EXPECT_THAT(ReadFile(loaders), Not(HasSubstr(as_listed(host.pid()))));
  EXPECT_EQ(host.PluginStatus("subject")["isolation"], "process");
  EXPECT_EQ(host.Metric("davit_plugin_info", {{"isolation", "process"}}), 1);
}

TEST_F(IsolationTest, AChildThatCrashesIsReplacedAndItsKeyRetried) {
  ExpectRecoveryFrom(Step("segfault"), "SIGSEGV");
}

TEST_F(IsolationTest, AChildThatExitsIsReplacedAndItsKeyRetried) {
  ExpectRecoveryFrom(Step("exit"), "exit status 3");
}

TEST_F(IsolationTest, AChildThatOverrunsIsReplacedAndItsKeyRetried) {
  ExpectRecoveryFrom(subject_.Block(), "reconcileTimeout", {{"reconcileTimeout", "2s"}});
}

TEST_F(IsolationTest, AChildThatIsKilledWhileIdleIsReplaced) {
  HostProcess& host = RunBoth();
  const Json child = ProveWorking(subject_)["pid"];

  ASSERT_EQ(kill(static_cast<pid_t>(child.AsInt()), SIGKILL), 0);

  EXPECT_TRUE(Eventually([&] { return Restarts(host) == 1; }));
  EXPECT_NE(ProveWorking(subject_)["pid"], child);
}

TEST_F(IsolationTest, AChildThatKeepsCrashingIsReplacedEverMoreSlowly) {
  subject_.On(DAVIT_HOOK_LEADING, "", {Step("abort", {{"unless", subject_.release_file()}})});
  const auto began = std::chrono::steady_clock::now();
  HostProcess& host = StartHost({.config = ConfigWith({bystander_.Entry(), subject_.Entry()})});

  ASSERT_TRUE(Eventually([&] { return Restarts(host) >= 5; }));

  // Without backoff that takes a moment, and a slow machine can only make it take longer.
  EXPECT_GT(std::chrono::steady_clock::now() - began, std::chrono::seconds(2));
  EXPECT_TRUE(Eventually([&] { return host.Get("/readyz").status == 503; }));
  ExpectBystanderUndisturbed();

  subject_.Release();
  ProveWorking(subject_);
}

TEST_F(IsolationTest, AKeyThatAlwaysCrashesTheChildDoesNotStarveTheOthers) {
  subject_.OnReconcile("a-poison", {Step("segfault")});
  Put("a-poison");
  std::vector<std::string> others;
  for (int i = 0; i < 20; ++i) Put(others.emplace_back("other-" + std::to_string(i)));

  HostProcess& host = StartHost({.config = ConfigWith({subject_.Entry()})});

  for (const std::string& name : others) subject_.Await(Reconciled(name));
  ASSERT_TRUE(Eventually([&] { return Restarts(host) >= 3; }));
  ProveWorking(subject_);
  EXPECT_TRUE(Eventually([&] {
    return host.PluginStatus("subject").At("controllers[0].failingKeys[0].key") ==
           ns() + "/a-poison";
  }));
}

TEST_F(IsolationTest, AnObjectThatAlwaysCrashesItsHandlerDoesNotStarveTheOthers) {
  subject_.SetWatchMember("handler", true);
  subject_.On(DAVIT_HOOK_CHANGE, "a-poison", {Step("segfault")});
  Put("a-poison");
  Put("other");

  HostProcess& host = StartHost({.config = ConfigWith({subject_.Entry()})});

  subject_.Await(Reconciled("other"));
  ASSERT_TRUE(Eventually([&] { return Restarts(host) >= 2; }));
  ProveWorking(subject_);
}

TEST_F(IsolationTest, APendingDeleteOutlivesTheChildThatItCrashed) {
  subject_.SetWatchMember("handler", true);
  subject_.On(DAVIT_HOOK_CHANGE, "gone", {Step("segfault", {{"unless", subject_.release_file()}})});
  subject_.Release();
  Put("gone");
  HostProcess& host = RunBoth();
  std::filesystem::remove(subject_.release_file());

  client().Delete(ConfigMap("gone"));
  ASSERT_TRUE(Eventually([&] { return Restarts(host) > 0; }));
  subject_.Release();

  EXPECT_TRUE(Eventually([&] {
    const auto handled = subject_.Journal({{"event", "end"}, {"hook", DAVIT_HOOK_CHANGE}});
    return handled.back().At("payload.type") == "delete";
  }));
}

TEST_F(IsolationTest, ATombstoneOutlivesTheChildThatItCrashed) {
  subject_.SetWatchMember("triggers", Json::Array({{{"controller", 0}, {"map", "tombstone"}}}));
  subject_.OnReconcile("gone", {Step("segfault", {{"unless", subject_.release_file()}})});
  Put("gone", "its state");
  HostProcess& host = RunBoth();

  client().Delete(ConfigMap("gone"));
  ASSERT_TRUE(Eventually([&] { return Restarts(host) > 0; }));
  subject_.Release();

  EXPECT_EQ(subject_.Await(Reconciled("gone")).At("payload.tombstone.object.data.value"),
            "its state");
}

TEST_F(IsolationTest, AChildDiesWithTheHostEvenWhileItIsStuck) {
  subject_.OnReconcile("stuck", {subject_.Block()});
  HostProcess& host = RunBoth();
  Put("stuck");
  const int64_t child = subject_.Await({{"event", "waiting"}})["pid"].AsInt();
  ASSERT_TRUE(IsAlive(child));

  host.Signal(SIGKILL);

  EXPECT_TRUE(Eventually([&] { return !IsAlive(child); }));
}

size_t CountTcpSockets(int64_t pid) {
  const std::string table = ReadFile("/proc/net/tcp") + ReadFile("/proc/net/tcp6");
  size_t count = 0;
  for (const std::string& descriptor : ProcessEntries(pid, "fd")) {
    std::error_code closed_meanwhile;
    const std::string target = std::filesystem::read_symlink(descriptor, closed_meanwhile);
    const std::string prefix = "socket:[";
    if (!target.starts_with(prefix)) continue;
    const std::string inode = target.substr(prefix.size(), target.size() - prefix.size() - 1);
    if (table.find(" " + inode + " ") != std::string::npos) ++count;
  }
  return count;
}

TEST_F(IsolationTest, AChildInheritsNoneOfTheHostsConnections) {
  HostProcess& host = Run({bystander_.Entry()});

  host.WriteConfig(ConfigWith({bystander_.Entry(), subject_.Entry()}));
  const int64_t child = ProveWorking(subject_)["pid"].AsInt();

  EXPECT_GT(CountTcpSockets(host.pid()), 0U);
  EXPECT_EQ(CountTcpSockets(child), 0U);
}

// ---- In the host's process ---------------------------------------------------------------------

class InProcessTest : public ContainmentTest {
 protected:
  HostProcess& RunBoth(const Json& settings = Json::Object()) {
    return Run({bystander_.Entry(), subject_.Entry()}, settings);
  }

  // Returns all that the host wrote from the crash on.
  std::string CrashReportAfter(const Json& step, int signal) {
    subject_.OnReconcile("fatal", {step});
    // With a file of its own, so that the code that crashes is the subject's alone.
    subject_.Install("2");
    HostProcess& host = RunBoth();
    const size_t said_before = host.Log().size();
    Put("fatal");
    EXPECT_EQ(host.Wait(), 128 + signal);
    return host.Log().substr(said_before);
  }

  Puppet subject_{"subject", ns()};
};

TEST_F(InProcessTest, AnOverrunReconcileIsCancelledAndBlocksNobodyElse) {
  subject_.OnReconcile("slow",
                       {Step("await-cancellation"), CreateStep("too-late"), subject_.Block()});
  HostProcess& host = Run({bystander_.Entry(), subject_.Entry({{"reconcileTimeout", "1s"}})},
                          {{"leaderElection", {{"retryPeriod", "500ms"}}}});

  Put("slow");

  EXPECT_EQ(subject_.ResultOf("too-late")["status"], DAVIT_CANCELLED);
  EXPECT_TRUE(host.WaitForLog({"plugin=subject", ns() + "/slow", "reconcileTimeout"}));
  const auto renewal = [&] {
    return client().Get({"coordination.k8s.io/v1", "Lease", ns(), "davit"}).At("spec.renewTime");
  };
  const Json while_stuck = renewal();
  EXPECT_TRUE(Eventually([&] { return renewal() != while_stuck; }));
  ExpectBystanderUndisturbed();
  ProveWorking(subject_);
  EXPECT_EQ(host.Get("/healthz").status, 200);
  EXPECT_EQ(client().Find(ConfigMap("too-late")), std::nullopt);
}

TEST_F(InProcessTest, TheCrashReportNamesPluginKeyAndSignalWithABacktrace) {
  const std::string report = CrashReportAfter(Step("segfault"), SIGSEGV);

  EXPECT_THAT(report, HasSubstr("plugin=subject"));
  EXPECT_THAT(report, HasSubstr(ns() + "/fatal"));
  EXPECT_THAT(report, HasSubstr("SIGSEGV"));
  EXPECT_THAT(report, HasSubstr("frame plugin=subject offset=0x"));
}

TEST_F(InProcessTest, AnAbortWritesACrashReport) {
  const std::string report = CrashReportAfter(Step("abort"), SIGABRT);

  EXPECT_THAT(report, HasSubstr("plugin=subject"));
  EXPECT_THAT(report, HasSubstr("SIGABRT"));
}

TEST_F(InProcessTest, AStackOverflowWritesACrashReport) {
  const std::string report = CrashReportAfter(Step("overflow"), SIGSEGV);

  EXPECT_THAT(report, HasSubstr("plugin=subject"));
  EXPECT_THAT(report, HasSubstr(ns() + "/fatal"));
}

TEST_F(InProcessTest, TheCrashReportNamesThePluginWhoseOwnThreadCrashed) {
  const std::string report = CrashReportAfter(Step("segfault", {{"thread", true}}), SIGSEGV);

  EXPECT_THAT(report, HasSubstr("plugin=subject"));
  EXPECT_THAT(report, HasSubstr("SIGSEGV"));
  EXPECT_THAT(report, Not(HasSubstr("plugin=bystander")));
}

TEST_F(InProcessTest, AfterACrashThePluginRunsIsolatedUntilItsFileChanges) {
  const testing::TempDir state;
  const Json settings = {{"stateDir", state.path()}, {"leaderElection", {{"enabled", false}}}};
  subject_.OnReconcile("fatal", {Step("segfault", {{"version", "1"}})});
  HostProcess& crashing = RunBoth(settings);
  Put("fatal");
  ASSERT_EQ(crashing.Wait(), 128 + SIGSEGV);

  HostProcess& host =
      StartHost({.config = ConfigWith({bystander_.Entry(), subject_.Entry()}).Merge(settings)});

  ASSERT_TRUE(Eventually([&] { return Restarts(host) > 0; }));
  EXPECT_EQ(host.PluginStatus("subject")["isolation"], "process");
  EXPECT_TRUE(host.WaitForLog({"plugin=subject", "crashed", "isolated"}));
  EXPECT_EQ(ProveWorking(bystander_)["pid"], host.pid());

  subject_.Install("2");

  EXPECT_EQ(subject_.Await(Reconciled("fatal"))["pid"], host.pid());
  EXPECT_EQ(host.PluginStatus("subject")["isolation"], "none");
}

// ---- Floods ------------------------------------------------------------------------------------

class FloodTest : public BothModesTest {
 protected:
  static constexpr int64_t kEndless = int64_t{1} << 50;

  FloodTest() {
    const Json note = {{"level", "info"}, {"message", "still here"}};
    bystander_.OnReconcile("job", {Invoke(DAVIT_OP_LOG, note), CreateStep("its-work")});
  }

  HostProcess& Flood(const Json& step, const Json& settings = Json::Object(), int workers = 1) {
    puppet_.OnReconcile("", {step});
    HostProcess& host = Run({bystander_.Entry(), puppet_.Entry({{"workers", workers}})}, settings);
    for (int i = 0; i < workers; ++i) Put("flood-" + std::to_string(i));
    return host;
  }

  // The flood has no end, so a bystander that waited behind it would never finish.
  void ExpectTheBystanderToGetThrough(HostProcess& host) {
    Put("job");
    EXPECT_EQ(bystander_.ResultOf("its-work")["status"], DAVIT_OK);
    EXPECT_TRUE(host.WaitForLog({"plugin=bystander", "still here"}));
    EXPECT_THAT(puppet_.Journal({{"event", "result"}}), IsEmpty()) << "the flood has ended";
    EXPECT_EQ(host.Status()["leader"], true);
  }

  Puppet bystander_{"bystander", ns()};
};
DAVIT_TEST_IN_BOTH_MODES(FloodTest);

TEST_P(FloodTest, AFloodedQueueHoldsUpNoOtherPlugin) {
  HostProcess& host =
      Flood(Invoke(DAVIT_OP_ENQUEUE, nullptr,
                   {{"format", "{'controller': 0, 'key': %s}"}, {"times", kEndless}}));
  ASSERT_TRUE(
      Eventually([&] { return host.Metric("workqueue_depth", {{"plugin", "subject"}}) > 10'000; }));

  ExpectTheBystanderToGetThrough(host);
}

TEST_P(FloodTest, AFloodOfLogLinesIsCutDownAndSilencesNoOtherPlugin) {
  HostProcess& host =
      Flood(Invoke(DAVIT_OP_LOG, {{"level", "info"}, {"message", "noise"}}, {{"times", kEndless}}));
  ASSERT_TRUE(Eventually([&] {
    return host.Metric("davit_plugin_dropped_total", {{"plugin", "subject"}, {"what", "log"}}) > 0;
  }));

  ExpectTheBystanderToGetThrough(host);
  EXPECT_EQ(host.Metric("davit_plugin_dropped_total", {{"plugin", "bystander"}}), 0);
}

TEST_P(FloodTest, AFloodOfApiCallsHoldsUpNoOtherPlugin) {
  HostProcess& host =
      Flood(Invoke(DAVIT_OP_GET, Target("flood-0"), {{"times", kEndless}}), Json::Object(), 8);
  // Not from the audit log, which this flood can write faster than a test reads it.
  ASSERT_TRUE(Eventually(
      [&] { return host.Metric("rest_client_requests_total", {{"plugin", "subject"}}) > 100; }));

  ExpectTheBystanderToGetThrough(host);
}

TEST_P(FloodTest, APluginThatHasUsedUpItsRateLimitHasNotUsedAnothers) {
  HostProcess& host = Flood(Invoke(DAVIT_OP_GET, Target("flood-0"), {{"times", kEndless}}),
                            {{"client", {{"qps", 0.001}, {"burst", 3}}}});
  ASSERT_TRUE(Eventually([&] { return RequestsOf(host, "get", "configmaps").size() >= 3; }));

  ExpectTheBystanderToGetThrough(host);
  EXPECT_THAT(RequestsOf(host, "get", "configmaps"), SizeIs(3));
}

}  // namespace
}  // namespace davit::test
