#include "tests/unit/bundled_plugins/vip_fixture.h"

namespace davit::test {
namespace {

using namespace std::chrono_literals;
using ::testing::IsEmpty;

class ClaimLifecycle : public VipFixture {
 protected:
  void Manage() { Load({{"manageClaims", true}}); }

  void PutAttachedClaim() {
    PutClaim({{"metadata",
               {{"labels", {{"attached", "true"}, {"owner-statefulset", "web"}}},
                {"finalizers", Json::Array({"a/b", kAgentFinalizer, kVipFinalizer})}}},
              {"status", {{"attached", true}, {"sandboxId", "abc"}, {"releaseTime", "Never"}}}});
  }

  void PutDetachedClaim(const std::string& release_time, const std::string& detached_at) {
    PutClaim({{"metadata", {{"labels", {{"attached", "false"}}}}},
              {"status", {{"releaseTime", release_time}, {"lastDetachtime", detached_at}}}});
  }

  void PutKruisePod(const std::string& name) {
    rig_->Put(kPods, NewStatefulPod("apps", name)
                         .Set("metadata.ownerReferences[0].apiVersion", "apps.kruise.io/v1beta1"));
  }

  bool attached() const { return claim().At("status.attached").AsBool(); }

  static std::string ClaimTime(Time time) { return FormatTime(time).replace(10, 1, " ").erase(19); }
};

TEST_F(ClaimLifecycle, DetachesAClaimOutsideItsStatefulSetsReplicasOnceItsPodHasStopped) {
  struct Row {
    const char* set_patch;
    bool pod_runs;
    bool detached;
  };
  for (const Row& row :
       {Row{R"({"spec":{"replicas":1}})", false, false},
        {R"({"spec":{"replicas":null}})", false, false},
        {R"({"spec":{"replicas":0}})", false, true},
        {R"({"spec":{"replicas":0}})", true, false},
        {R"({"spec":{"replicas":0,"template":{"metadata":{"annotations":null}}}})", false, false},
        {R"({"spec":{"replicas":2,"ordinals":{"start":1}}})", false, true}}) {
    Manage();
    rig_->Put(kStatefulSets, NewStatefulSet("apps", "web", 1).Merge(Json::Parse(row.set_patch)));
    if (row.pod_runs) rig_->Put(kPods, NewStatefulPod("apps", "web-0"));
    PutAttachedClaim();
    rig_->Settle();
    EXPECT_EQ(!attached(), row.detached) << row.set_patch << row.pod_runs;

    if (row.pod_runs) rig_->Delete(kPods, key_);
    rig_->Retry();
    EXPECT_EQ(!attached(), row.detached || row.pod_runs) << row.set_patch;
  }
}

TEST_F(ClaimLifecycle, DetachingRemovesOnlyTheNodeAgentsFinalizer) {
  Manage();
  PutAttachedClaim();
  const std::string before = ClaimTime(Now());

  rig_->Settle();

  EXPECT_EQ(claim().At("metadata.finalizers"), Json::Array({"a/b", kVipFinalizer}));
  EXPECT_EQ(claim().At("metadata.labels.attached"), "false");
  EXPECT_EQ(claim().At("status.attached"), false);
  EXPECT_EQ(claim().At("status.sandboxId"), "");
  EXPECT_GE(claim().At("status.lastDetachtime").AsString(), before);
  EXPECT_LE(claim().At("status.lastDetachtime").AsString(), ClaimTime(Now()));
}

TEST_F(ClaimLifecycle, AStatefulSetThatTheCacheHasNotSeenYetKeepsItsClaimAttached) {
  Manage();
  PutAttachedClaim();
  rig_->Start();
  rig_->HoldWatches(true);
  rig_->Put(kStatefulSets, NewStatefulSet("apps", "web", 1));

  EXPECT_EQ(rig_->Reconcile(key_, "vpcipclaims-lifecycle").status, DAVIT_OK);

  EXPECT_THAT(rig_->TakeWrites(), IsEmpty());
}

TEST_F(ClaimLifecycle, AClaimOfAnotherGroupsStatefulSetIsKnownByAnyOfItsPods) {
  for (const char* pod : {"web-0", "web-1"}) {
    Manage();
    PutKruisePod(pod);
    PutAttachedClaim();
    rig_->Settle();
    rig_->Delete(kPods, {"apps", pod});
    rig_->Put(kStatefulSets, NewStatefulSet("apps", "web", 0));
    rig_->Retry();
    EXPECT_TRUE(attached()) << pod;
  }
}

TEST_F(ClaimLifecycle, AClaimOfAnotherGroupIsNotCollectedBetweenTwoPods) {
  Manage();
  PutKruisePod("web-0");
  PutDetachedClaim("1s", "2020-01-01 00:00:00");
  rig_->Merge(kClaimResource, key_, Json().Set(LabelPath("owner-statefulset"), "web"));
  rig_->Settle();
  rig_->Delete(kPods, key_);
  rig_->Retry();
  EXPECT_TRUE(cloud_.Has(kIp));
}

TEST_F(ClaimLifecycle, AClaimOfAnotherGroupIsManagedOnceItsPodMovesToApps) {
  Manage();
  PutKruisePod("web-0");
  PutAttachedClaim();
  rig_->Settle();
  rig_->Put(kPods, NewStatefulPod("apps", "web-0"));
  rig_->Put(kStatefulSets, NewStatefulSet("apps", "web", 1));
  rig_->Settle();
  ASSERT_TRUE(attached());

  rig_->Delete(kStatefulSets, {"apps", "web"});
  rig_->Settle();
  EXPECT_FALSE(attached());
}

TEST_F(ClaimLifecycle, WithoutTheSettingNothingIsDetached) {
  Load();
  PutAttachedClaim();

  rig_->Settle();

  EXPECT_TRUE(attached());
}

TEST_F(ClaimLifecycle, CollectsAClaimOnlyIfItsTimeIsReadableAndHasPassed) {
  const std::string two_hours_ago = ClaimTime(Now() - 2h);
  const std::vector<std::tuple<std::string, std::string, bool>> rows = {
      {"1h30m", two_hours_ago, true},  {"2h30m", two_hours_ago, false},
      {"Never", two_hours_ago, false}, {"1d", two_hours_ago, false},
      {"", two_hours_ago, false},      {"1s", "", false},
      {"1s", "last Tuesday", false},   {"1s", "2020-02-31 00:00:00", false}};
  for (const auto& [release_time, detached_at, collected] : rows) {
    Manage();
    PutDetachedClaim(release_time, detached_at);
    rig_->Settle();
    EXPECT_EQ(claim().IsNull(), collected) << release_time << " after " << detached_at;
    EXPECT_EQ(!cloud_.Has(kIp), collected) << release_time << " after " << detached_at;
  }
}

TEST_F(ClaimLifecycle, RequeuesUntilAClaimIsDueAndThenWaitsForItsPod) {
  Manage();
  PutDetachedClaim("30m", ClaimTime(Now() - 10min));
  rig_->Settle();
  const auto wait = rig_->Reconcile(key_, "vpcipclaims-lifecycle").requeue_after;
  EXPECT_GT(wait, 15min);
  EXPECT_LE(wait, 20min);

  rig_->Put(kPods, NewStatefulPod("apps", "web-0"));
  rig_->Merge(kClaimResource, key_, {{"status", {{"releaseTime", "5m"}}}});
  rig_->Settle();
  EXPECT_FALSE(claim()["metadata"].Has("deletionTimestamp"));

  rig_->Delete(kPods, key_);
  rig_->Retry();
  EXPECT_TRUE(claim().IsNull());
}

TEST_F(ClaimLifecycle, AnAttachedClaimIsNotCollectedFromAStaleCache) {
  Manage();
  rig_->Put(kPods, NewStatefulPod("apps", "web-0"));
  PutDetachedClaim("1s", "2020-01-01 00:00:00");
  rig_->Settle();
  rig_->HoldWatches(true);
  rig_->Merge(kPods, key_, {{"status", {{"phase", "Pending"}}}});
  rig_->Merge(kClaimResource, key_, {{"status", {{"attached", true}}}});

  EXPECT_EQ(rig_->Reconcile(key_, "vpcipclaims-lifecycle").status, DAVIT_CONFLICT);

  EXPECT_FALSE(claim()["metadata"].Has("deletionTimestamp"));
}

}  // namespace
}  // namespace davit::test
