// The host outlasts the API server's troubles, and ends promptly when it is told to.
#include <algorithm>

#include "tests/e2e/host/probe_test.h"
#include "tests/support/api_proxy.h"
#include "tests/support/tcp_relay.h"

namespace davit::test {
namespace {

using namespace std::chrono_literals;
using OutageTest = ProbeTest;

bool ReportsOutage(const HostProcess& host) {
  const Json status = host.Status();
  return !status["leader"].AsBool() && !status["election"]["problem"].AsString().empty() &&
         !status["caches"][0]["problem"].AsString().empty();
}

TEST_F(OutageTest, HostsSurviveALossOfAllTrafficAndWriteOnlyWithTheLease) {
  TcpRelay relay(cluster().url());
  Put(Widget("w"), "before");
  const testing::HostOptions options = {
      .config = WithShortLease(ConfigWith(
          {Probe({{"resource", "widgets"}, {"action", "stamp"}, {"requeue", "100ms"}})})),
      .environment = {{"DAVIT_WATCH_TIMEOUT_SECONDS", "2"}}};
  HostProcess& first = RunHost(options, {.server = relay.url()});
  ASSERT_TRUE(Eventually([&] { return !RequestsOf(first, "patch", "widgets").empty(); }));

  relay.SetMode(TcpRelay::Mode::kDrop);
  HostProcess& second = StartHost(options, {.server = relay.url()});
  ASSERT_TRUE(Eventually([&] { return ReportsOutage(first) && ReportsOutage(second); }));
  for (const HostProcess* host : {&first, &second}) {
    EXPECT_EQ(host->Get("/healthz").status, 200);
    EXPECT_EQ(host->FindMetric("leader_election_master_status"), 0);
    EXPECT_GE(host->Metric("rest_client_requests_total", {{"code", "<error>"}}), 1);
  }
  EXPECT_EQ(second.Get("/readyz").status, 503);
  const size_t requests_before = RequestsOf(first).size();
  Put(Widget("w"), "during");

  relay.SetMode(TcpRelay::Mode::kForward);
  ASSERT_TRUE(journal_.WaitFor("reconcile w during", 2));
  for (const auto& [host, skipped] : {std::pair(&first, requests_before), {&second, 0}}) {
    EXPECT_TRUE(host->WaitUntilReady());
    const std::vector<testing::AuditedRequest> requests = RequestsOf(*host);
    const auto first_write = std::find_if(requests.begin() + skipped, requests.end(), [](auto& r) {
      return r.is_write() && (r.resource == "widgets" || r.resource == "leases");
    });
    EXPECT_TRUE(first_write == requests.end() || first_write->resource == "leases");
  }
}

TEST_F(OutageTest, TheHostCatchesUpWithARestartedApiServer) {
  TcpRelay relay(cluster().url());
  Put(Map("deleted"), "1");
  HostProcess& host = RunHost(
      {.config = WithShortLease(ConfigWith({Probe({{"action", "mirror"}, {"handler", true}})}))},
      {.server = relay.url()});
  ASSERT_TRUE(WaitForMirror(Map("deleted"), "1"));

  // The server's history no longer reaches back to this delete when the host gets through again.
  relay.SetMode(TcpRelay::Mode::kRefuse);
  ASSERT_TRUE(Eventually([&] { return relay.open() == 0; }));
  client().Delete(Map("deleted"));
  cluster().KillApiServer();
  cluster().Compact();
  relay.SetMode(TcpRelay::Mode::kForward);
  cluster().StartApiServer();

  Put(Map("added"), "2");
  EXPECT_TRUE(WaitForMirror(Map("added"), "2"));
  EXPECT_TRUE(journal_.WaitFor("delete deleted"));
  EXPECT_EQ(host.Metric("davit_cache_lists_total", {{"resource", "configmaps"}}), 2);
  EXPECT_EQ(host.Metric("davit_cache_rewinds_total"), 0);
}

TEST_F(OutageTest, ARestoredEtcdIsNoticedAndItsLowerVersionsAccepted) {
  MoveLease("vip", "a");
  Put(Map("kept"), "snapshot");
  HostProcess& host =
      RunHost({.config = WithShortLease(
                   ConfigWith({Probe({{"action", "mirror"}, {"handler", true}}), Labeler()}))});
  ASSERT_TRUE(WaitForMirror(Map("kept"), "snapshot"));
  cluster().Snapshot();

  // Far enough ahead that the restored server does not overtake by itself.
  InParallel(1000, [&](int number) {
    client().Create(Ref("v1", "Secret", ns(), "s" + std::to_string(number)).With());
  });
  MoveLease("vip", "b");
  Put(Map("kept"), "lost");
  const Json dropped = Put(Map("dropped"), "lost");
  ASSERT_TRUE(WaitForMirror(Map("kept"), "lost") && WaitForMirror(Map("dropped"), "lost"));
  ASSERT_TRUE(WaitForLabelled({"b"}));

  cluster().Restore();
  MoveLease("vip", "c");
  const auto version = [](const Json& object) {
    return std::stoll(object["metadata"]["resourceVersion"].AsString());
  };
  ASSERT_LT(version(Put(Map("kept"), "restored")), version(dropped));
  EXPECT_TRUE(WaitForLabelled({"c"}));
  EXPECT_TRUE(WaitForMirror(Map("kept"), "restored"));
  EXPECT_TRUE(journal_.WaitFor("rewound dropped"));
  EXPECT_EQ(journal_.Count("delete"), 0);
  EXPECT_EQ(host.Metric("davit_cache_rewinds_total", {{"resource", "configmaps"}}), 1);
}

class SigtermTest : public ProbeTest {
 protected:
  // Far under the 30 s after which the host's calls would time out by themselves.
  static constexpr auto kPrompt = 20s;

  Json Config(const Json& settings = Json::Object()) const {
    return ConfigWith({Probe(settings)}).Set("shutdownTimeout", "2s");
  }
  std::string Holder() const {
    return client()
        .Get({"coordination.k8s.io/v1", "Lease", ns(), "davit"})
        .At("spec.holderIdentity")
        .AsString();
  }
};

TEST_F(SigtermTest, AnIdleLeaderReleasesItsLease) {
  HostProcess& host = RunHost({.config = Config()});
  EXPECT_EQ(host.Terminate(kPrompt), 0);
  EXPECT_EQ(Holder(), "");
}

TEST_F(SigtermTest, AHostThatWaitsForItsFirstListExitsCleanly) {
  ApiProxy proxy(cluster().kubeconfig());
  proxy.Intercept([](ProxiedRequest& request, Responder& responder) {
    return request.resource == "configmaps" && !responder.Pause();
  });
  HostProcess& host = StartHost({.config = Config()}, {.server = proxy.url()});
  ASSERT_TRUE(Eventually([&] { return !proxy.Requests("list", "configmaps").empty(); }));
  EXPECT_EQ(host.Terminate(kPrompt), 0);
}

TEST_F(SigtermTest, AHostThatNeverReachedTheServerExitsCleanly) {
  TcpRelay relay(cluster().url());
  relay.SetMode(TcpRelay::Mode::kStall);
  HostProcess& host = StartHost({.config = Config()}, {.server = relay.url()});
  ASSERT_TRUE(Eventually([&] { return relay.accepted() > 0; }));
  EXPECT_EQ(host.Terminate(kPrompt), 0);
}

TEST_F(SigtermTest, ALeaderThatLostTheServerExitsCleanly) {
  for (const TcpRelay::Mode mode : {TcpRelay::Mode::kRefuse, TcpRelay::Mode::kDrop}) {
    TcpRelay relay(cluster().url());
    // With a Lease this long, only shutdownTimeout can bound the attempt to release it.
    const Json election = {{"name", "lease-" + std::to_string(static_cast<int>(mode))},
                           {"leaseDuration", "10m"},
                           {"renewDeadline", "5m"}};
    HostProcess& host =
        RunHost({.config = Config().Set("leaderElection", election)}, {.server = relay.url()});
    relay.SetMode(mode);
    EXPECT_EQ(host.Terminate(kPrompt), 0);
  }
}

TEST_F(SigtermTest, AStuckReconcileLeavesTheLeaseToExpire) {
  Put(Map("trap"), "1");
  HostProcess& host = RunHost({.config = Config({{"action", "hang"}})});
  ASSERT_TRUE(journal_.WaitFor("reconcile trap"));
  const std::string holder = Holder();
  ASSERT_NE(holder, "");
  EXPECT_EQ(host.Terminate(kPrompt), 0);
  EXPECT_EQ(Holder(), holder);
}

}  // namespace
}  // namespace davit::test
