// What a plugin can count on from the host, and what an operator sees of it.
#include <thread>

#include "tests/e2e/host/probe_test.h"
#include "tests/support/api_proxy.h"

namespace davit::test {
namespace {

using namespace std::chrono_literals;
using ReconcilingTest = ProbeTest;

TEST_F(ReconcilingTest, TwoPluginsOnOneResourceShareOneListAndOneWatch) {
  const Journal other;
  Put(Map("listed"), "1");
  const Json config = ConfigWith({Probe(), Probe(other, Json::Object()).Set("name", "other")});
  HostProcess& host =
      RunHost({.config = config, .environment = {{"DAVIT_WATCH_TIMEOUT_SECONDS", "600"}}});
  Put(Map("watched"), "2");
  for (const Journal* journal : {&journal_, &other}) {
    EXPECT_TRUE(journal->WaitFor("reconcile listed 1") && journal->WaitFor("reconcile watched 2"));
  }
  EXPECT_EQ(RequestsOf(host, "list", "configmaps").size(), 1);
  EXPECT_EQ(RequestsOf(host, "watch", "configmaps").size(), 1);
}

// The plugin runs again at once after each pass, while no event about its write gets through.
class OwnWritesTest : public ProbeTest {
 protected:
  void RunBlind(const std::string& action, const std::string& written_resource) {
    Put(Map("parent"), "1");
    proxy_.DelayWatches(written_resource, 1h);
    RunHost({.config = ConfigWith({Probe({{"action", action}, {"requeue", "0s"}})})},
            {.server = proxy_.url()});
    ASSERT_TRUE(journal_.WaitFor("reconcile parent", 20));
    proxy_.DelayWatches(written_resource, 0s);
    Put(Map("parent"), "2");
  }

  ApiProxy proxy_{cluster().kubeconfig()};
};

TEST_F(OwnWritesTest, AChildWithAGeneratedNameIsCreatedOnce) {
  RunBlind("spawn", "secrets");
  ASSERT_TRUE(journal_.WaitFor("reconcile parent 2", 20));
  EXPECT_EQ(client().List({"v1", "Secret", ns()}).size(), 1);
}

TEST_F(OwnWritesTest, APatchIsNotRepeatedAndLaterChangesStillShow) {
  RunBlind("mirror", "configmaps");
  ASSERT_TRUE(journal_.WaitFor("reconcile parent 2", 20));
  EXPECT_EQ(proxy_.Requests("patch", "configmaps").size(), 2) << "one for each value";
}

TEST_F(OwnWritesTest, ADeletedObjectIsGoneAtOnceAndARecreatedOneIsSeen) {
  RunBlind("delete", "configmaps");
  ASSERT_TRUE(journal_.WaitFor("reconcile parent 2"));
  EXPECT_EQ(journal_.Count("reconcile parent 1"), 1);
}

TEST_F(ReconcilingTest, AKeyThatWakesItselfIsSlowedButStillFollowsOthersChanges) {
  Put(Widget("restless"), "1");
  HostProcess& host =
      RunHost({.config = ConfigWith({Probe({{"resource", "widgets"}, {"action", "stamp"}})})});
  ASSERT_TRUE(host.WaitForLog({" warn ", "plugin=probe", ns() + "/restless"}));

  // Wait until its passes are seconds apart; then a change has to end the delay early.
  const auto passes = [&] { return journal_.Count("reconcile restless"); };
  const auto slowed = [&, last = passes(), since = std::chrono::steady_clock::now()]() mutable {
    const auto now = std::chrono::steady_clock::now();
    if (passes() == last) return false;
    last = passes();
    return now - std::exchange(since, now) >= 3s;
  };
  ASSERT_TRUE(Eventually(slowed));
  EXPECT_LT(passes(), 60);
  EXPECT_GE(host.Metric("davit_plugin_slowed_reconciles_total", {{"plugin", "probe"}}), 1);

  // Changes are queued in order, so by the sentinel's turn the first must have had its own.
  Put(Widget("restless"), "2");
  Put(Widget("sentinel"), "1");
  ASSERT_TRUE(journal_.WaitFor("reconcile sentinel", 3));
  EXPECT_GE(journal_.Count("reconcile restless 2"), 1);
}

TEST_F(ReconcilingTest, KeysFromTheFirstListFinishUnderMoreChangesThanTheWorkersCanHandle) {
  constexpr int kCold = 30;
  for (int number = 0; number < kCold; ++number) Put(Map("cold" + std::to_string(number)), "1");
  const std::jthread churn([&](const std::stop_token& stop) {
    for (int turn = 0; !stop.stop_requested(); ++turn) {
      Put(Map("hot" + std::to_string(turn % 10)), std::to_string(turn));
      std::this_thread::sleep_for(10ms);
    }
  });
  RunHost({.config = ConfigWith({Probe({{"pause", "50ms"}}).Set("workers", 1)})});
  EXPECT_TRUE(Eventually([&] { return journal_.Names("reconcile").size() == kCold + 10; }));
  EXPECT_GT(journal_.Count("reconcile"), kCold + 10) << "the changes were meant to compete";
}

// A host that has done some of everything.
class ReportingTest : public ProbeTest {
 protected:
  HostProcess& RunBusyHost(const std::string& format) {
    Json config = ConfigWith({Probe({{"action", "fail"}, {"handler", true}})});
    HostProcess& host =
        RunHost({.config = config.Set("log", {{"level", "debug"}, {"format", format}})});
    for (const char* value : {"1", "2"}) {
      versions_.push_back(Put(Map("busy"), value).At("metadata.resourceVersion").AsString());
      EXPECT_TRUE(journal_.WaitFor(std::string("reconcile busy ") + value));
    }
    client().Delete(Map("busy"));
    EXPECT_TRUE(journal_.WaitFor("delete busy"));
    return host;
  }

  std::vector<std::string> versions_;
};

TEST_F(ReportingTest, TextLinesCarryPluginControllerAndKeyAndDebugShowsEachChange) {
  HostProcess& host = RunBusyHost("text");
  const std::string key = "key=" + ns() + "/busy";
  EXPECT_TRUE(host.WaitForLog({"a conflict on busy", "plugin=probe", "controller=probing", key}));
  EXPECT_TRUE(host.WaitForLog({" debug ", "add", key, "resourceVersion=" + versions_[0]}));
  EXPECT_TRUE(host.WaitForLog({" debug ", "update", key, "resourceVersion=" + versions_[1]}));
  EXPECT_TRUE(host.WaitForLog({" debug ", "delete", key, "resourceVersion="}));
}

TEST_F(ReportingTest, EveryJsonLineIsAnObjectWithTheSameFields) {
  HostProcess& host = RunBusyHost("json");
  ASSERT_TRUE(host.WaitForLog({"a conflict on busy"}));
  ASSERT_EQ(host.Terminate(), 0);
  for (const std::string& line : host.LogLines()) {
    const Json entry = Json::TryParse(line).value_or(nullptr);
    EXPECT_TRUE(entry["time"].IsString() && entry["level"].IsString()) << line;
  }
  const Json failure = Json::Parse(host.LogLines({"a conflict on busy"})[0]);
  EXPECT_EQ(failure["plugin"], "probe");
  EXPECT_EQ(failure["controller"], "probing");
  EXPECT_EQ(failure["key"], ns() + "/busy");
}

TEST_F(ReportingTest, PromtoolAcceptsTheMetrics) {
  HostProcess& host = RunBusyHost("text");
  for (const char* name :
       {"controller_runtime_reconcile_total", "controller_runtime_reconcile_errors_total",
        "controller_runtime_reconcile_time_seconds_count", "workqueue_adds_total",
        "rest_client_requests_total", "leader_election_master_status",
        "process_resident_memory_bytes", "davit_config_last_reload_successful"}) {
    EXPECT_TRUE(Eventually([&] { return host.Metric(name) > 0; })) << name;
  }
  const testing::CommandResult check =
      testing::RunCommand({"promtool", "check", "metrics"}, {.input = host.Get("/metrics").body});
  EXPECT_EQ(check.status, 0) << check.out << check.err;
}

}  // namespace
}  // namespace davit::test
