#include <algorithm>
#include <atomic>
#include <csignal>

#include "davit/testing/cluster_test.h"
#include "tests/support/scripted_server.h"
#include "tests/support/tcp_relay.h"

namespace davit::testing {
namespace {

using test::TcpRelay;

// A Lease that runs out within a test, and one that cannot.
const Json kBrief = {{"leaseDuration", "4s"}, {"renewDeadline", "3s"}, {"retryPeriod", "300ms"}};
const Json kLong = {{"leaseDuration", "20m"}, {"renewDeadline", "15m"}, {"retryPeriod", "10m"}};

class LeadershipTest : public ClusterTest {
 protected:
  LeadershipTest() { Change(); }

  // The host's plugin calls the cloud at /NAME.
  HostProcess& Start(const std::string& name, const Json& election, const Access& access = {}) {
    const Json settings = {{"namespace", ns()}, {"url", cloud_.url() + "/" + name}};
    Json config =
        ConfigWith({{{"name", "two-writes"}, {"path", DAVIT_TWO_WRITES}, {"config", settings}}});
    config.Edit("leaderElection") = election;
    return StartHost({.config = config}, access);
  }

  void Change() {
    const Json data = {{"change", std::to_string(++changes_)}};
    client().Apply(Ref("v1", "ConfigMap", ns(), "work").With({{"data", data}}));
  }

  long CloudCalls(const std::string& method, const std::string& name) const {
    return std::ranges::count_if(cloud_.requests(), [&](const net::Request& request) {
      return request.method == method && request.target == "/" + name;
    });
  }

  bool WaitForWriteBy(const std::string& name) const {
    return Eventually([&] { return CloudCalls("POST", name) > 0; });
  }

  void ExpectNoWriteBy(const HostProcess& host, const std::string& name) const {
    EXPECT_EQ(RequestsOf(host, "patch").size(), 0U);
    EXPECT_EQ(CloudCalls("POST", name), 0);
  }

  bool WaitUntilWatchingTheLease(HostProcess& host) const {
    return host.WaitForState("two-writes", "standby") &&
           Eventually([&] { return !RequestsOf(host, "watch", "leases").empty(); });
  }

  Ref LeaseRef() const { return {"coordination.k8s.io/v1", "Lease", ns(), "davit"}; }
  Json Spec() const { return client().Get(LeaseRef())["spec"]; }
  std::string Holder() const { return Spec()["holderIdentity"].AsString(); }
  static std::string IdentityOf(const HostProcess& host) {
    return host.Status().At("election.identity").AsString();
  }

  // Long enough for any contender that ignored the renewals to have taken over.
  bool KeepsRenewingBeyondItsDuration(const std::string& holder) const {
    std::string last;
    int renewals = 0;
    constexpr int kRenewalsInADuration = 14;
    const bool ended = Eventually([&] {
      const Json spec = Spec();
      const std::string time = spec["renewTime"].AsString();
      if (std::exchange(last, time) != time) ++renewals;
      return spec["holderIdentity"].AsString() != holder || renewals > kRenewalsInADuration + 2;
    });
    return ended && Holder() == holder;
  }

  std::atomic<bool> hold_first_ = false;

 private:
  int changes_ = 0;
  test::ScriptedServer cloud_{[this](const net::Request& request, test::Responder& responder) {
    while (hold_first_ && request.method == "GET" && request.target == "/first") {
      if (!responder.Pause(std::chrono::milliseconds(10))) return;
    }
    responder.Send(200, "{}");
  }};
};

TEST_F(LeadershipTest, OnlyTheLeaderWritesAndOnSigtermTheStandbyTakesOverWithoutExpiryOrList) {
  HostProcess& first = Start("first", kLong);
  ASSERT_TRUE(WaitForWriteBy("first"));
  HostProcess& second = Start("second", kLong);
  ASSERT_TRUE(WaitUntilWatchingTheLease(second));
  Change();
  ASSERT_TRUE(Eventually([&] { return CloudCalls("POST", "first") >= 2; }));
  ExpectNoWriteBy(second, "second");
  EXPECT_EQ(first.FindMetric("leader_election_master_status", {{"name", "davit"}}), 1);
  EXPECT_EQ(second.FindMetric("leader_election_master_status", {{"name", "davit"}}), 0);
  EXPECT_EQ(second.Status().At("election.holder").AsString(), IdentityOf(first));
  const size_t lists = RequestsOf(second, "list").size();

  EXPECT_EQ(first.Terminate(), 0);
  ASSERT_TRUE(WaitForWriteBy("second"));
  EXPECT_EQ(RequestsOf(second, "list").size(), lists);
  EXPECT_EQ(Holder(), IdentityOf(second));
  EXPECT_EQ(Spec()["leaseTransitions"].AsInt(), 1);
}

TEST_F(LeadershipTest, AfterSigkillAStandbyWithRightsToOnlyThatLeaseTakesOver) {
  HostProcess& first = Start("first", kBrief);
  ASSERT_TRUE(first.WaitUntilLeading());
  const User user = cluster().NewUser();
  Json lease_rule = Rule("coordination.k8s.io", "leases", {"get", "watch", "update"});
  lease_rule.Edit("resourceNames") = Json::Array({"davit"});
  cluster().Grant(user,
                  Json::Array({lease_rule, Rule("", "configmaps", {"list", "watch", "patch"})}));
  HostProcess& second = Start("second", kBrief, {.user = user});
  ASSERT_TRUE(WaitUntilWatchingTheLease(second));
  client().Patch(LeaseRef(), {{"metadata", {{"labels", {{"team", "a"}}}}}});

  first.Kill();
  ASSERT_TRUE(WaitForWriteBy("second"));
  EXPECT_EQ(second.Metric("rest_client_requests_total", {{"code", "403"}}), 0);
  EXPECT_EQ(client().Get(LeaseRef()).At("metadata.labels.team").AsString(), "a");
}

TEST_F(LeadershipTest, ALeaderFrozenInMidReconcileStartsNoWriteWhenResumedAndLeadsAgainLater) {
  hold_first_ = true;
  HostProcess& first = Start("first", kBrief);
  ASSERT_TRUE(Eventually([&] { return CloudCalls("GET", "first") > 0; }));
  first.Signal(SIGSTOP);
  HostProcess& second = Start("second", kLong);
  ASSERT_TRUE(WaitForWriteBy("second"));
  hold_first_ = false;  // The reply is then waiting when the old leader wakes.
  first.Signal(SIGCONT);

  ASSERT_TRUE(first.WaitForLog({"the API write failed"}));
  ASSERT_TRUE(first.WaitForLog({"the HTTP write failed"}));
  ASSERT_TRUE(WaitUntilWatchingTheLease(first));
  ExpectNoWriteBy(first, "first");

  EXPECT_EQ(second.Terminate(), 0);
  EXPECT_TRUE(WaitForWriteBy("first"));
}

TEST_F(LeadershipTest, ACutOffLeaderSendsNoWriteStaysAliveAndLeadsAgain) {
  TcpRelay relay(cluster().url());
  hold_first_ = true;
  HostProcess& host = Start("first", kBrief, {.server = relay.url()});
  ASSERT_TRUE(Eventually([&] { return CloudCalls("GET", "first") > 0; }));
  relay.SetMode(TcpRelay::Mode::kDrop);
  ASSERT_TRUE(host.WaitForLog({"lost leadership"}));
  hold_first_ = false;

  ASSERT_TRUE(host.WaitForLog({"the HTTP write failed"}));
  ExpectNoWriteBy(host, "first");
  EXPECT_EQ(host.Get("/healthz").status, 200);
  EXPECT_FALSE(host.Status()["leader"].AsBool());
  EXPECT_NE(host.Status().At("election.problem").AsString(), "");

  relay.SetMode(TcpRelay::Mode::kForward);
  EXPECT_TRUE(host.WaitUntilLeading());
  EXPECT_TRUE(WaitForWriteBy("first"));
}

TEST_F(LeadershipTest, ALeaseThatNamesSomeoneElseEndsTheTermBeforeItsDeadline) {
  HostProcess& host = Start(
      "first", {{"leaseDuration", "20m"}, {"renewDeadline", "15m"}, {"retryPeriod", "100ms"}});
  ASSERT_TRUE(host.WaitForState("two-writes", "running"));
  client().Patch(LeaseRef(), {{"spec", {{"holderIdentity", "intruder"}}}});
  ASSERT_TRUE(host.WaitForState("two-writes", "standby"));
  EXPECT_EQ(host.Terminate(), 0);
  EXPECT_EQ(Holder(), "intruder");
}

TEST_F(LeadershipTest, ContendingWithKubeControllerManagerThereIsNeverASecondLeader) {
  HostProcess& first = Start("first", kBrief);
  ASSERT_TRUE(first.WaitUntilLeading());
  Process peer({"kube-controller-manager", "--kubeconfig=" + cluster().kubeconfig(),
                "--controllers=ttl-controller", "--secure-port=0",
                "--leader-elect-resource-name=davit", "--leader-elect-resource-namespace=" + ns(),
                "--leader-elect-lease-duration=4s", "--leader-elect-renew-deadline=3s",
                "--leader-elect-retry-period=300ms"});
  ASSERT_TRUE(peer.WaitForLog({"to acquire leader lease"})) << peer.Log();
  const std::string identity = IdentityOf(first);
  EXPECT_TRUE(KeepsRenewingBeyondItsDuration(identity));
  EXPECT_TRUE(peer.LogLines({"acquired lease"}).empty());

  EXPECT_EQ(first.Terminate(), 0);
  ASSERT_TRUE(peer.WaitForLog({"acquired lease"})) << peer.Log();
  HostProcess& second = Start("second", kBrief);
  ASSERT_TRUE(WaitUntilWatchingTheLease(second));
  EXPECT_TRUE(KeepsRenewingBeyondItsDuration(Holder()));
  EXPECT_TRUE(second.LogLines({"acquired leadership"}).empty());
  ExpectNoWriteBy(second, "second");

  peer.Kill();
  EXPECT_TRUE(WaitForWriteBy("second"));
  EXPECT_EQ(Spec()["leaseTransitions"].AsInt(), 2);
}

}  // namespace
}  // namespace davit::testing
