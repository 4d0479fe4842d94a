#include <csignal>

#include "tests/e2e/bundled_plugins/plugin_fixture.h"
#include "tests/support/api_proxy.h"

namespace davit::test {
namespace {

using ::testing::HasSubstr;
using ::testing::IsEmpty;
using ::testing::Not;
using Fault = UcloudStandIn::Fault;

constexpr const char* kIp = "10.9.0.7";
constexpr const char* kOtherIp = "10.9.0.8";

class VipReleaseTest : public BundledPluginTest {
 protected:
  VipReleaseTest() { cloud_.WriteKeys(keys_.path()); }
  void TearDown() override { EXPECT_THAT(cloud_.violations(), IsEmpty()); }

  Json VipEntry(const Json& changes = Json::Object()) const {
    return Entry("vip-release", Json{{"endpoint", cloud_.url()},
                                     {"region", UcloudStandIn::kRegion},
                                     {"projectId", UcloudStandIn::kProjectId},
                                     {"credentialsDir", keys_.path()}}
                                    .Merge(changes));
  }

  HostProcess& Start(const Json& changes = Json::Object(), const testing::Access& access = {}) {
    HostProcess& host = StartHost({.config = testing::ConfigWith({VipEntry(changes)})}, access);
    EXPECT_TRUE(host.WaitForState("vip-release", "running"));
    return host;
  }

  Json Claim(const std::string& name, const std::string& ip, const Json& more = Json::Object()) {
    cloud_.Allocate({.ip = ip});
    return client().Create(NewClaim(ns(), name, {.ip = ip}).Merge(more));
  }

  Json GuardedClaim(const std::string& name, const std::string& ip) {
    Json claim = Claim(name, ip);
    EXPECT_TRUE(FinalizersBecome(claim, Json::Array({kVipFinalizer})));
    return claim;
  }

  static bool FinalizersBecome(const Ref& claim, const Json& wanted) {
    return Eventually([&] { return client().Get(claim).At("metadata.finalizers") == wanted; });
  }
  static bool Goes(const Ref& claim) {
    return Eventually([&] { return !client().Find(claim); });
  }
  bool IsReleased(const std::string& ip) const {
    return Eventually([&] { return !cloud_.Has(ip); });
  }
  bool IsCalledFor(const std::string& ip, int times = 1) const {
    return Eventually([&] { return cloud_.CallsFor(ip) >= times; });
  }

  // Whatever happened to claims before this call has been acted on when it returns.
  void Settle(const HostProcess& host) {
    const Json sentinel = Claim("sentinel", "10.9.9.9");
    client().Delete(sentinel);
    EXPECT_TRUE(IsReleased("10.9.9.9"));
    EXPECT_TRUE(Goes(sentinel));
    EXPECT_TRUE(Eventually([&] {
      const Json controller = host.PluginStatus("vip-release")["controllers"][0];
      return controller["tombstones"] == 0 && controller["activeWorkers"] == 0;
    }));
  }

  UcloudStandIn cloud_;
  testing::TempDir keys_;
};

INSTANTIATE_TEST_SUITE_P(, VipReleaseTest, ::testing::Values("none", "process"), IsolationName);

TEST_P(VipReleaseTest, ReleasesADeletedClaimOnceAndCachesNoPods) {
  const HostProcess& host = Start();
  const Json claim = GuardedClaim("web-0", kIp);
  EXPECT_EQ(cloud_.requests(), 0);

  client().Delete(claim);

  ASSERT_TRUE(Goes(claim));
  EXPECT_FALSE(cloud_.Has(kIp));
  EXPECT_TRUE(EventAppears("Normal", "AddressReleased", kIp));
  Settle(host);
  EXPECT_EQ(cloud_.CallsFor(kIp), 1);
  EXPECT_EQ(host.Metric("davit_vip_release_released_total"), 2);
  EXPECT_EQ(host.FindMetric("davit_vip_release_pending"), 0);
  EXPECT_GT(host.Metric("workqueue_adds_total", {{"name", "vpcipclaims"}}), 0);
  EXPECT_THAT(RequestsOf(host, "watch", "pods"), IsEmpty());
}

TEST_P(VipReleaseTest, KeepsAnAddressWhileItsPodRunsOrAnotherPodHasIt) {
  const HostProcess& host = Start();
  const Json own = GuardedClaim("web-0", kIp);
  const Json borrowed = GuardedClaim("web-1", kOtherIp);
  const Json pod = StartPod(client(), NewStatefulPod(ns(), "web-0"), kIp);
  const Json borrower = StartPod(client(), NewStatefulPod("default", "other"), kOtherIp);

  client().Delete(own);
  client().Delete(borrowed);

  ASSERT_TRUE(EventAppears("Normal", "WaitingForPod", "web-0"));
  ASSERT_TRUE(EventAppears("Warning", "AddressInUse", "default/other"));
  EXPECT_EQ(cloud_.requests(), 0);
  EXPECT_EQ(host.Metric("davit_vip_release_pending"), 2);

  client().Delete(pod);
  client().Patch(borrower, {{"status", {{"phase", "Succeeded"}}}}, "status");
  EXPECT_TRUE(Goes(own) && Goes(borrowed));
  EXPECT_FALSE(cloud_.Has(kIp) || cloud_.Has(kOtherIp));
}

TEST_P(VipReleaseTest, RestoresItsFinalizerAndWaitsForTheNodeAgentsFinalizer) {
  Start();
  const Json claim = GuardedClaim("web-0", kIp);
  SetFinalizers(claim, Json::Array({kAgentFinalizer}));
  ASSERT_TRUE(FinalizersBecome(claim, Json::Array({kAgentFinalizer, kVipFinalizer})));

  client().Delete(claim);
  ASSERT_TRUE(EventAppears("Normal", "WaitingForFinalizers", kAgentFinalizer));
  EXPECT_EQ(cloud_.requests(), 0);

  SetFinalizers(claim, Json::Array({kVipFinalizer}));
  EXPECT_TRUE(Goes(claim));
  EXPECT_FALSE(cloud_.Has(kIp));
}

TEST_P(VipReleaseTest, AFinalizerChangedDuringItsPatchIsNeitherLostNorRevived) {
  const Json claim =
      Claim("web-0", kIp, {{"metadata", {{"finalizers", Json::Array({"example.com/old"})}}}});
  std::atomic<bool> raced = false;
  ApiProxy proxy(cluster().kubeconfig());
  proxy.Intercept([&](ProxiedRequest& request, Responder&) {
    if (request.verb == "patch" && request.name == "web-0" && !raced.exchange(true)) {
      SetFinalizers(claim, Json::Array({"example.com/new"}));
    }
    return false;
  });

  Start(Json::Object(), {.server = proxy.url()});

  EXPECT_TRUE(FinalizersBecome(claim, Json::Array({"example.com/new", kVipFinalizer})));
}

TEST_P(VipReleaseTest, AClaimReplacedDuringAWatchGapIsReleasedOnceAndItsSuccessorKept) {
  ApiProxy proxy(cluster().kubeconfig());
  const Json claim = Claim("web-0", kIp);
  const HostProcess& host = Start({{"finalizer", false}}, {.server = proxy.url()});
  ASSERT_TRUE(Eventually([&] { return proxy.OpenWatches("vpcipclaims") == 1; }));
  proxy.DelayWatches("vpcipclaims", std::chrono::hours(1));

  client().Delete(claim);
  const Json successor = Claim("web-0", kOtherIp);
  proxy.ExpireWatches("vpcipclaims");
  ASSERT_TRUE(IsReleased(kIp));

  proxy.DelayWatches("vpcipclaims", {});
  Settle(host);
  EXPECT_EQ(host.Metric("davit_cache_lists_total", {{"resource", "vpcipclaims"}}), 2);
  EXPECT_EQ(cloud_.CallsFor(kIp), 1);
  EXPECT_EQ(cloud_.CallsFor(kOtherIp), 0);
  EXPECT_EQ(client().Get(successor), successor);
}

TEST_P(VipReleaseTest, TheFinalizerOutlivesThePluginAndCarriesAReleaseAcrossARestart) {
  HostProcess& first = Start();
  const Json deleted = GuardedClaim("web-0", kIp);
  const Json kept = client().Get(GuardedClaim("web-1", kOtherIp));
  first.WriteConfig(testing::ConfigWith({}));
  first.Signal(SIGHUP);
  ASSERT_TRUE(Eventually([&] { return first.PluginStatus("vip-release").IsNull(); }));
  ASSERT_EQ(first.Terminate(), 0);

  client().Delete(deleted);
  ASSERT_TRUE(client().Find(deleted));
  const HostProcess& second = Start();

  EXPECT_TRUE(Goes(deleted));
  EXPECT_FALSE(cloud_.Has(kIp));
  Settle(second);
  EXPECT_EQ(client().Get(kept), kept);
  EXPECT_THAT(WritesOf(second), Not(::testing::Contains(HasSubstr("web-1"))));

  // The documented way out.
  second.WriteConfig(testing::ConfigWith({VipEntry({{"finalizer", false}})}));
  EXPECT_TRUE(FinalizersBecome(kept, nullptr));
  EXPECT_EQ(cloud_.CallsFor(kOtherIp), 0);
}

TEST_P(VipReleaseTest, ClaimsDroppedByARestoreAreReportedAndNeverReleased) {
  const HostProcess& host = Start();
  cluster().Snapshot();
  const Json claim = GuardedClaim("web-0", kIp);
  // The restarted server's own writes must not overtake the version that the host has seen.
  for (int i = 0; i < 200; ++i) client().Patch(claim, {{"spec", {{"mask", std::to_string(i)}}}});

  cluster().Restore();

  ASSERT_TRUE(EventAppears("Warning", "ClaimLostInRestore", kIp));
  EXPECT_THAT(host.LogLines({"restore", kIp}), Not(IsEmpty()));
  Settle(host);
  EXPECT_EQ(cloud_.CallsFor(kIp), 0);
}

TEST_P(VipReleaseTest, AfterALostReplyAnAddressThatWentToANewClaimIsLeftAlone) {
  const HostProcess& host = Start();
  const Json old_claim = GuardedClaim("web-0", kIp);
  cloud_.SetFault(kIp, Fault::kFreeThenHangUp);
  client().Delete(old_claim);
  ASSERT_TRUE(IsReleased(kIp));

  Claim("db-0", kIp);
  cloud_.SetFault(kIp, Fault::kNone);

  EXPECT_TRUE(Goes(old_claim));
  Settle(host);
  EXPECT_TRUE(cloud_.Has(kIp));
  EXPECT_EQ(cloud_.CallsFor(kIp), 1);
}

TEST_P(VipReleaseTest, ClaimsOfOneAddressThatGoTogetherDoNotLeaveItToEachOther) {
  for (int i = 0; i < 6; ++i) {
    client().Delete(Claim("web-" + std::to_string(i), kIp,
                          {{"metadata", {{"finalizers", Json::Array({kVipFinalizer})}}}}));
  }

  Start();

  EXPECT_TRUE(Eventually([] { return client().List(kClaims).empty(); }));
  EXPECT_EQ(cloud_.CallsFor(kIp), 1);
}

TEST_P(VipReleaseTest, ACloudErrorIsRetriedAndShownWithoutKeysAndHoldsUpNoOtherClaim) {
  Json config = testing::ConfigWith({VipEntry()});
  const HostProcess& host = StartHost({.config = config.Set("log.level", "debug")});
  const Json failing = GuardedClaim("web-0", kIp);
  const Json hanging = GuardedClaim("web-1", kOtherIp);
  cloud_.SetFault(kIp, Fault::kErrorCode);
  cloud_.SetFault(kOtherIp, Fault::kHold);

  client().Delete(failing);
  client().Delete(hanging);
  ASSERT_TRUE(IsCalledFor(kIp, 3) && IsCalledFor(kOtherIp));
  ASSERT_TRUE(EventAppears("Warning", "ReleaseFailed", "RetCode 5000"));
  EXPECT_TRUE(client().Delete(GuardedClaim("web-2", "10.9.0.9")) && IsReleased("10.9.0.9"));

  EXPECT_GE(host.Metric("davit_vip_release_failed_total"), 2);
  const std::string shown = host.Log() + host.Get("/metrics").body + host.Get("/status").body +
                            Json::ArrayOf(client().List({"v1", "Event", ns()})).Dump();
  EXPECT_THAT(shown, HasSubstr("internal error for [redacted]"));
  for (const std::string& secret : cloud_.secrets()) EXPECT_THAT(shown, Not(HasSubstr(secret)));

  cloud_.SetFault(kIp, Fault::kNone);
  cloud_.SetFault(kOtherIp, Fault::kNone);
  EXPECT_TRUE(Goes(failing) && Goes(hanging));
  EXPECT_FALSE(cloud_.Has(kIp) || cloud_.Has(kOtherIp));
}

TEST_P(VipReleaseTest, SigtermLetsACloudCallFinishBeforeTheLeaseIsReleased) {
  HostProcess& host = Start();
  const Json claim = GuardedClaim("web-0", kIp);
  const Json later = GuardedClaim("web-1", kOtherIp);
  const Ref lease("coordination.k8s.io/v1", "Lease", ns(), "davit");
  cloud_.SetFault(kIp, Fault::kHold);
  client().Delete(claim);
  ASSERT_TRUE(IsCalledFor(kIp));

  host.Signal(SIGTERM);
  ASSERT_TRUE(host.WaitForState("vip-release", "draining"));
  client().Delete(later);
  const Json renewed = client().Get(lease).At("spec.renewTime");
  ASSERT_TRUE(Eventually([&] { return client().Get(lease).At("spec.renewTime") != renewed; }));
  EXPECT_NE(client().Get(lease).At("spec.holderIdentity").AsString(), "");
  EXPECT_EQ(host.Get("/healthz").status, 200);
  cloud_.SetFault(kIp, Fault::kNone);

  EXPECT_EQ(host.Wait(), 0);
  EXPECT_FALSE(client().Find(claim));
  EXPECT_FALSE(cloud_.Has(kIp));
  EXPECT_EQ(cloud_.CallsFor(kOtherIp), 0);
  EXPECT_EQ(client().Get(lease).At("spec.holderIdentity").AsString(), "");
}

TEST_P(VipReleaseTest, ADryRunCallsAndChangesNothing) {
  const Json live = Claim("web-0", kIp);
  const Json deleted =
      Claim("web-1", kOtherIp, {{"metadata", {{"finalizers", Json::Array({kVipFinalizer})}}}});
  client().Delete(deleted);
  const std::vector<Json> before = client().List(kClaims);

  const HostProcess& host =
      StartHost({.config = testing::ConfigWith({VipEntry({{"metadataEndpoint", cloud_.url()}})}),
                 .arguments = {"--dry-run"}});

  ASSERT_TRUE(host.WaitForLog({"would release", kOtherIp}));
  ASSERT_TRUE(Eventually([&] { return Reconciles(host, "vpcipclaims") >= 2; }));
  EXPECT_THAT(host.LogLines({"warn", "will wait"}), Not(IsEmpty()));
  EXPECT_EQ(cloud_.requests(), 0);
  EXPECT_EQ(client().List(kClaims), before);
}

TEST_P(VipReleaseTest, WithManageClaimsAScaleDownEndsInARelease) {
  const Json set = client().Create(NewStatefulSet(ns(), "web", 2));
  const Json attached = {{"metadata",
                          {{"labels", {{"attached", "true"}, {"owner-statefulset", "web"}}},
                           {"finalizers", Json::Array({kAgentFinalizer})}}},
                         {"status", {{"attached", true}, {"releaseTime", "1s"}}}};
  const Json staying = Claim("web-0", kIp, attached);
  const Json surplus = Claim("web-1", kOtherIp, attached);
  Start({{"manageClaims", true}});
  ASSERT_TRUE(FinalizersBecome(surplus, Json::Array({kAgentFinalizer, kVipFinalizer})));

  client().Patch(set, {{"spec", {{"replicas", 1}}}});
  EXPECT_TRUE(Goes(surplus));
  EXPECT_FALSE(cloud_.Has(kOtherIp));
  EXPECT_EQ(client().Get(staying).At("status.attached"), true);

  client().Delete(set);
  EXPECT_TRUE(Goes(staying));
  EXPECT_FALSE(cloud_.Has(kIp));
}

TEST_P(VipReleaseTest, AClaimOfAKruiseStatefulSetIsLeftAloneBetweenTwoPodsAndHosts) {
  const Json pod =
      StartPod(client(),
               NewStatefulPod(ns(), "web-0")
                   .Set("metadata.ownerReferences[0].apiVersion", "apps.kruise.io/v1beta1"),
               kIp);
  const Json claim =
      Claim("web-0", kIp,
            {{"metadata", {{"labels", {{"attached", "true"}, {"owner-statefulset", "web"}}}}},
             {"status", {{"attached", true}, {"releaseTime", "0s"}}}});
  const auto run_a_host = [&] {
    HostProcess& host = Start({{"manageClaims", true}});
    EXPECT_TRUE(Eventually([&] { return Reconciles(host, "vpcipclaims-lifecycle") > 0; }));
    EXPECT_EQ(host.Terminate(), 0);
  };

  run_a_host();
  client().Delete(pod);
  run_a_host();

  EXPECT_EQ(client().Get(claim).At("status.attached"), true);
  EXPECT_TRUE(cloud_.Has(kIp));
}

TEST_P(VipReleaseTest, WithoutItsCrdItWaitsWhileTheOtherPluginsWork) {
  const Ref crd("apiextensions.k8s.io/v1", "CustomResourceDefinition", "",
                "vpcipclaims.vpc.uk8s.ucloud.cn");
  ASSERT_TRUE(client().Delete(crd) && Goes(crd));
  HostProcess& host = StartHost(
      {.config = testing::ConfigWith(
           {VipEntry(), Entry("nodeca-daemon", {{"image", "ca:1"}, {"namespace", ns()}}),
            Entry("lease-labeler", {{"label", "example.com/l2"}, {"namespace", ns()}})})});
  const auto only_the_others_work = [&](const std::string& round) {
    EXPECT_TRUE(Eventually([&] {
      const Json status = host.PluginStatus("vip-release");
      return status["state"] == "waiting" &&
             status["message"].AsString().find("vpcipclaims") != std::string::npos;
    }));
    const Json node = client().Create(Ref("v1", "Node", "", ns() + round).With());
    client().Create(Ref("coordination.k8s.io/v1", "Lease", ns(), "cilium-l2announce-" + round)
                        .With({{"spec", {{"holderIdentity", ns() + round}}}}));
    const Ref daemon_set("apps/v1", "DaemonSet", ns(), "node-ca");
    client().Delete(daemon_set);
    EXPECT_TRUE(Eventually([&] {
      return client().Find(daemon_set) &&
             client().Get(node).At("metadata.labels").Has("example.com/l2");
    }));
  };
  only_the_others_work("before");

  InstallPluginCrds(client(), DAVIT_SOURCE_DIR);
  ASSERT_TRUE(host.WaitForState("vip-release", "running"));
  Settle(host);

  client().Delete(crd);
  only_the_others_work("after");
  EXPECT_TRUE(Goes(crd));
}

}  // namespace
}  // namespace davit::test
