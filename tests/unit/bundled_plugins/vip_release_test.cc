#include "tests/unit/bundled_plugins/vip_fixture.h"

namespace davit::test {
namespace {

using namespace std::chrono_literals;
using ::testing::Contains;
using ::testing::ElementsAre;
using ::testing::IsEmpty;

using VipReleaseRules = VipFixture;

// A merge patch, and whether the address is then to be released.
struct Row {
  const char* patch;
  bool released;
};

TEST_F(VipReleaseRules, OnlyARunningStatefulPodThatHasNotOptedOutKeepsItsAddress) {
  const std::string opt_in = std::string(R"({"metadata":{"annotations":{")") + kStaticIpAnnotation;
  const std::vector<std::pair<std::string, bool>> rows = {
      {"{}", false},
      {R"({"metadata":{"ownerReferences":null}})", true},
      {R"({"metadata":{"ownerReferences":[{"kind":"Job"}]}})", true},
      {R"({"metadata":{"ownerReferences":[{"kind":"Job"},{"kind":"StatefulSet"}]}})", false},
      {opt_in + R"(":"TRUE"}}})", false},
      {opt_in + R"(":null}}})", false},
      {opt_in + R"(":"false"}}})", true},
      {opt_in + R"(":""}}})", true},
      {R"({"status":{"phase":"Pending"}})", true},
      {R"({"status":{"phase":"Failed"}})", true}};
  for (const auto& [patch, released] : rows) {
    Load();
    rig_->Put(kPods, NewStatefulPod("apps", "web-0").Merge(Json::Parse(patch)));
    PutAndDeleteClaim();
    EXPECT_EQ(!cloud_.Has(kIp), released) << patch;
    EXPECT_EQ(claim().IsNull(), released) << patch;
  }
}

TEST_F(VipReleaseRules, ATerminatingPodKeepsItsAddressAndIsLookedAtAgainSoon) {
  Load();
  rig_->Put(kPods,
            NewStatefulPod("apps", "web-0").Set("metadata.finalizers", Json::Array({"a/b"})));
  rig_->Delete(kPods, key_);

  EXPECT_EQ(PutAndDeleteClaim().back().requeue_after, 5s);
  EXPECT_EQ(rig_->Metric("davit_vip_release_pending"), 1);

  rig_->Merge(kPods, key_, {{"metadata", {{"finalizers", nullptr}}}});
  rig_->Retry();
  EXPECT_FALSE(cloud_.Has(kIp));
  EXPECT_EQ(rig_->Metric("davit_vip_release_pending"), 0);
}

TEST_F(VipReleaseRules, AnyCheckThatCannotBeMadeKeepsTheAddressWithoutBackingOff) {
  for (const testing::Fault& fault :
       {testing::Fault{.verb = "get", .resource = "pods", .code = 403},
        {.verb = "list", .resource = "pods"},
        {.verb = "list", .resource = "vpcipclaims", .code = 404}}) {
    Load();
    rig_->Start();
    rig_->Inject(fault);
    EXPECT_EQ(PutAndDeleteClaim().back().requeue_after, 5s) << fault.verb << fault.resource;
    EXPECT_TRUE(cloud_.Has(kIp));
    EXPECT_THAT(TakeReasons(), ElementsAre("CheckFailed"));

    rig_->Retry();
    EXPECT_FALSE(cloud_.Has(kIp));
  }
}

TEST_F(VipReleaseRules, AClaimGoesWithoutAReleaseIfAnotherMayHaveItsAddress) {
  for (const auto& [patch, released] :
       {Row{"{}", false},
        {R"({"metadata":{"annotations":{"davit.dev/released":"true"}}})", false},
        {R"({"spec":{"ip":"10.9.0.70"}})", true},
        {R"({"spec":{"vpcId":"uvnet-other"}})", true},
        {R"({"spec":{"vpcId":null}})", false},
        {R"({"spec":{"vpcId":null,"subnetId":"subnet-other"}})", true},
        {R"({"spec":{"vpcId":null,"subnetId":null}})", false}}) {
    Load();
    rig_->Put(kClaimResource, NewClaim("other", "db-0", {.ip = kIp}).Merge(Json::Parse(patch)));
    PutAndDeleteClaim();
    EXPECT_EQ(!cloud_.Has(kIp), released) << patch;
    EXPECT_TRUE(claim().IsNull()) << patch;
  }
}

TEST_F(VipReleaseRules, AClaimThatTheCacheHasNotSeenYetProtectsItsAddress) {
  Load();
  cloud_.SetFault(kIp, UcloudStandIn::Fault::kLoseReply);
  PutAndDeleteClaim();
  rig_->HoldWatches(true);
  cloud_.Allocate({.ip = kIp});
  rig_->Put(kClaimResource, NewClaim("other", "db-0", {.ip = kIp}));

  rig_->Retry();

  EXPECT_TRUE(claim().IsNull());
  EXPECT_EQ(cloud_.CallsFor(kIp), 1);
}

TEST_F(VipReleaseRules, APodThatGetsTheAddressBetweenTheChecksKeepsIt) {
  Load();
  rig_->Put(
      kPods,
      NewStatefulPod("apps", "web-0").Merge({{"status", {{"phase", "Pending"}, {"podIP", kIp}}}}));
  rig_->Start();
  rig_->Inject({.verb = "list", .resource = "pods", .code = 200});  // A list without it.

  EXPECT_EQ(PutAndDeleteClaim().back().requeue_after, 5s);
  EXPECT_THAT(TakeReasons(), ElementsAre("WaitingForPod"));
}

TEST_F(VipReleaseRules, AnUnfinishedPodWithTheAddressKeepsTheClaim) {
  for (const auto& [phase, released] :
       {Row{"Pending", false}, {"Running", false}, {"Succeeded", true}, {"Failed", true}}) {
    Load();
    rig_->Put(kPods,
              NewObject(kPods, {"other", "job"}, {{"status", {{"phase", phase}, {"podIP", kIp}}}}));
    PutAndDeleteClaim();
    EXPECT_EQ(!cloud_.Has(kIp), released) << phase;
    EXPECT_EQ(claim().IsNull(), released) << phase;
  }
}

TEST_F(VipReleaseRules, APodThatStartsWhileTheKeysAreFetchedKeepsItsAddress) {
  Load({{"metadataEndpoint", cloud_.url()}});
  rig_->ServeHttp([this](const HttpRequest& request) {
    rig_->Put(kPods, NewStatefulPod("apps", "web-0"));
    return AskCloud(request);
  });

  PutAndDeleteClaim();

  EXPECT_EQ(cloud_.requests(), 1);
  EXPECT_EQ(cloud_.CallsFor(kIp), 0);
}

TEST_F(VipReleaseRules, TheAnnotationIsWrittenByUidBeforeTheFinalizerIsRemoved) {
  Load();
  PutAndDeleteClaim();

  const std::vector<testing::Write> writes = rig_->TakeWrites();
  ASSERT_EQ(writes.size(), 2);
  EXPECT_TRUE(writes[0].body.At("metadata.annotations").Has("davit.dev/released"));
  EXPECT_TRUE(writes[0].body["metadata"].Has("uid"));
  EXPECT_FALSE(writes[0].body["metadata"].Has("finalizers"));
  EXPECT_EQ(writes[1].body.At("metadata.finalizers"), Json::Array());
  EXPECT_EQ(cloud_.CallsFor(kIp), 1);
}

TEST_F(VipReleaseRules, AFailedWriteAfterTheReleaseIsRetriedAndAlreadyGoneIsSuccess) {
  Load();
  PutClaim();
  rig_->Settle();
  rig_->Inject({.verb = "patch"});
  rig_->Delete(kClaimResource, key_);
  ASSERT_EQ(rig_->Settle().back().status, DAVIT_UNAVAILABLE);
  ASSERT_FALSE(cloud_.Has(kIp));

  rig_->Retry();

  EXPECT_TRUE(claim().IsNull());
  EXPECT_EQ(rig_->Metric("davit_vip_release_failed_total"), 0);
}

TEST_F(VipReleaseRules, TheCallUsesTheLiveClaimAndNotAStaleCache) {
  Load();
  rig_->Put(kPods, NewStatefulPod("apps", "web-0"));
  PutAndDeleteClaim();
  rig_->HoldWatches(true);
  rig_->Delete(kPods, key_);
  cloud_.Allocate({.ip = kIp, .mac = "moved"});
  rig_->Merge(kClaimResource, key_, {{"status", {{"mac", "moved"}}}});

  rig_->Retry();

  EXPECT_FALSE(cloud_.Has(kIp));
}

TEST_F(VipReleaseRules, AStaleCacheDoesNotGetASuccessorReleased) {
  Load();
  rig_->Put(kPods, NewStatefulPod("apps", "web-0"));
  PutAndDeleteClaim();
  rig_->HoldWatches(true);
  rig_->Delete(kPods, key_);
  rig_->Merge(kClaimResource, key_, {{"metadata", {{"finalizers", nullptr}}}});
  PutClaim();

  rig_->Retry();
  rig_->HoldWatches(false);
  rig_->Settle();

  EXPECT_EQ(cloud_.requests(), 0);
  EXPECT_FALSE(claim()["metadata"].Has("annotations"));
}

TEST_F(VipReleaseRules, AClaimWithNoAddressOrWithTheAnnotationGoesWithoutACall) {
  for (const bool finalizer : {true, false}) {
    for (const char* patch :
         {R"({"spec":null})", R"({"metadata":{"annotations":{"davit.dev/released":"by hand"}}})"}) {
      Load({{"finalizer", finalizer}});
      EXPECT_TRUE(PutAndDeleteClaim(Json::Parse(patch)).back().done()) << patch;
      EXPECT_TRUE(claim().IsNull()) << patch;
    }
  }
  EXPECT_EQ(cloud_.requests(), 0);
}

TEST_F(VipReleaseRules, AVanishedClaimWaitsForItsPodAndForTheCloudLikeAnyOther) {
  Load({{"finalizer", false}});
  rig_->Put(kPods, NewStatefulPod("apps", "web-0"));
  PutAndDeleteClaim();
  ASSERT_TRUE(claim().IsNull());
  EXPECT_EQ(cloud_.requests(), 0);

  rig_->Delete(kPods, key_);
  cloud_.SetFault(kIp, UcloudStandIn::Fault::kBadGateway);
  rig_->Retry();
  EXPECT_THAT(TakeReasons(), Contains("ReleaseFailed"));
  EXPECT_EQ(rig_->Metric("davit_vip_release_pending"), 1);

  cloud_.SetFault(kIp, UcloudStandIn::Fault::kNone);
  rig_->Retry();
  EXPECT_FALSE(cloud_.Has(kIp));
  EXPECT_EQ(rig_->Metric("davit_vip_release_pending"), 0);
}

TEST_F(VipReleaseRules, WithoutTheFinalizerSettingOnlyItsOwnIsTakenOff) {
  Load({{"finalizer", false}});
  PutClaim({{"metadata", {{"finalizers", Json::Array({kVipFinalizer, kAgentFinalizer})}}}});

  rig_->Settle();

  EXPECT_EQ(claim().At("metadata.finalizers"), Json::Array({kAgentFinalizer}));
}

TEST_F(VipReleaseRules, AStatusUpdateCausesNoReconcileAndAGuardedClaimNoWrite) {
  Load();
  PutClaim({{"metadata", {{"finalizers", Json::Array({kVipFinalizer})}}}});
  ASSERT_THAT(rig_->Settle(), ::testing::Not(IsEmpty()));
  EXPECT_THAT(rig_->TakeWrites(), IsEmpty());

  rig_->Merge(kClaimResource, key_, {{"status", {{"mac", "moved"}}}});

  EXPECT_THAT(rig_->Settle(), IsEmpty());
}

}  // namespace
}  // namespace davit::test
