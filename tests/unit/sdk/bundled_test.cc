// lease-labeler, pod-census and namespace-ca on the test kit's fast level.
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <string>
#include <vector>

#include "davit/testing/plugin_rig.h"
#include "davit/text.h"

namespace davit::testing {
namespace {

using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::IsEmpty;
using ::testing::SizeIs;
using ::testing::ThrowsMessage;

class Labeler : public PluginRig {
 public:
  explicit Labeler(Json config = Json::Object())
      : PluginRig({.path = LEASE_LABELER, .config = Json{{"label", "l2"}}.Merge(config)}) {
    for (const char* node : {"a", "b", "c", "d"}) Label(node, {});
  }

  void Label(const std::string& node, const Json& labels) {
    Put(kNodes, NewObject(kNodes, node, {{"metadata", {{"labels", labels}}}}));
  }
  void Hold(const std::string& suffix, const std::string& node) {
    Put(kLeases, NewObject(kLeases, {"kube-system", "cilium-l2announce" + suffix},
                           {{"spec", {{"holderIdentity", node}}}}));
  }

  // Settles, and gives the labels that were set as "node+key", and those removed as "node-key".
  std::vector<std::string> Changes() {
    Settle();
    std::vector<std::string> changes;
    for (const Write& write : TakeWrites()) {
      if (write.code != 200) continue;
      for (const auto& [key, value] : write.body["metadata"]["labels"].members()) {
        changes.push_back(write.key.name + (value.IsNull() ? "-" : "+") + key);
      }
    }
    return changes;
  }
};

TEST(LeaseLabelerTest, TheOldHolderWaitsEvenIfItIsReconciledFirst) {
  Labeler labeler;
  labeler.Hold("-web", "a");
  ASSERT_THAT(labeler.Changes(), ElementsAre("a+l2"));
  labeler.Hold("-web", "b");
  labeler.Reconcile("a");
  EXPECT_THAT(labeler.Changes(), ElementsAre("b+l2", "a-l2"));
}

TEST(LeaseLabelerTest, StaleLabelsAreRemovedOnceEveryHolderWasReconciled) {
  Labeler labeler;
  labeler.Label("a", {{"l2", "true"}});
  labeler.Label("b", {{"l2", "false"}});
  labeler.Hold("-web", "c");
  labeler.Hold("-dns", "d");
  labeler.Inject({.name = "c", .times = 100});
  labeler.Reconcile("a");
  EXPECT_THAT(labeler.Changes(), ElementsAre("d+l2", "a-l2"));
}

TEST(LeaseLabelerTest, TheOldHolderIsReleasedWhenALeaseMovesOnFromAFailingNode) {
  Labeler labeler;
  labeler.Hold("-web", "a");
  labeler.Changes();
  labeler.Inject({.name = "b", .times = 100});
  labeler.Hold("-web", "b");
  EXPECT_THAT(labeler.Changes(), IsEmpty());
  labeler.Hold("-web", "c");
  EXPECT_THAT(labeler.Changes(), ElementsAre("c+l2", "a-l2"));
}

TEST(LeaseLabelerTest, ANodeThatWaitsForOneLeaseStillFollowsItsOthers) {
  Labeler labeler({{"perLeaseLabelPrefix", "p"}});
  labeler.Hold("-web", "a");
  labeler.Hold("-dns", "a");
  labeler.Changes();
  labeler.Inject({.name = "b"});
  labeler.Hold("-web", "b");
  labeler.Hold("-dns", "");
  EXPECT_THAT(labeler.Changes(), ElementsAre("a-p/dns"));
  labeler.Retry();
  EXPECT_THAT(labeler.Changes(), ElementsAre("b+l2", "b+p/web", "a-l2", "a-p/web"));
}

TEST(LeaseLabelerTest, NodesThatSwapLeasesDoNotWaitForEachOther) {
  Labeler labeler({{"perLeaseLabelPrefix", "p"}});
  labeler.Hold("-web", "a");
  labeler.Hold("-dns", "b");
  labeler.Changes();
  labeler.Hold("-web", "b");
  labeler.Hold("-dns", "a");
  EXPECT_THAT(labeler.Changes(), ElementsAre("b+p/web", "a+p/dns", "a-p/web", "b-p/dns"));
}

TEST(LeaseLabelerTest, ANodeThatIsDeletedUnderThePatchIsNoError) {
  Labeler labeler;
  labeler.Hold("-web", "a");
  labeler.Start();
  labeler.HoldWatches(true);
  labeler.Delete(kNodes, "a");
  EXPECT_TRUE(labeler.Reconcile("a").done());
  EXPECT_EQ(labeler.TakeWrites().at(0).code, 404);
}

TEST(LeaseLabelerTest, MovesSeenAsAStandbyAreCarriedOutOnLeading) {
  Labeler labeler;
  labeler.Hold("-web", "a");
  labeler.Changes();
  labeler.SetLeading(false);
  labeler.Hold("-web", "b");
  EXPECT_THAT(labeler.Changes(), IsEmpty());
  labeler.SetLeading(true);
  EXPECT_THAT(labeler.Changes(), ElementsAre("b+l2", "a-l2"));
}

TEST(LeaseLabelerTest, AMoveCostsTheSameAmongManyNodes) {
  Labeler labeler;
  for (int i = 0; i < 200; ++i) {
    labeler.Label("n" + std::to_string(i), {});
    labeler.Hold("-" + std::to_string(i), "n" + std::to_string(i));
  }
  labeler.Hold("-web", "a");
  labeler.Settle();
  labeler.Hold("-web", "b");
  // One for each of the two Nodes, and one more when its own patch comes back.
  EXPECT_LE(labeler.Settle().size(), 4U);
}

TEST(LeaseLabelerTest, OddLeaseNamesGiveValidKeysThatNeverChange) {
  Labeler labeler({{"perLeaseLabelPrefix", "p"}});
  const std::string longest(63, 'x');
  for (const std::string& suffix :
       {"-" + longest, "-" + longest + "y", std::string(), std::string(".z")}) {
    labeler.Hold(suffix, "a");
  }
  const std::string lease = "cilium-l2announce";
  EXPECT_THAT(labeler.Changes(),
              ::testing::UnorderedElementsAre(
                  "a+l2", "a+p/" + longest,
                  "a+p/" + longest.substr(0, 46) + "-" + StableHash(lease + "-" + longest + "y"),
                  "a+p/" + StableHash(lease), "a+p/z-" + StableHash(lease + ".z")));
}

TEST(LeaseLabelerTest, SettingsThatCouldNeverWorkAreRefusedByName) {
  for (const char* setting : {"label", "namespace", "leasePrefix", "perLeaseLabelPrefix"}) {
    EXPECT_THAT([&] { Labeler({{setting, "Not/valid/"}}); },
                ThrowsMessage<Error>(HasSubstr(std::string(setting) + ": \"Not/valid/\"")));
  }
}

Json Pod(const std::string& name, const Json& phase) {
  return NewObject(kPods, {"shop", name}, {{"status", {{"phase", phase}}}});
}

TEST(PodCensusTest, CountsByPhaseWithWholePodsToo) {
  for (const bool whole : {false, true}) {
    PluginRig rig({.path = POD_CENSUS, .config = {{"whole", whole}}});
    EXPECT_EQ(rig.manifest()["watches"][0].Has("fields"), !whole);
    rig.Settle();
    EXPECT_EQ(rig.Metric("pod_census_pods", {"Running"}), 0);
    rig.Put(kPods, Pod("a", "Running"));
    rig.Put(kPods, Pod("b", "Running"));
    rig.Put(kPods, Pod("c", nullptr));
    EXPECT_THAT(rig.Settle(), SizeIs(1));
    EXPECT_EQ(rig.Metric("pod_census_pods", {"Running"}), 2);
    EXPECT_EQ(rig.Metric("pod_census_pods", {"Unknown"}), 1);
  }
}

TEST(PodCensusTest, ALabelUpdateCostsNoReconcile) {
  PluginRig rig({.path = POD_CENSUS});
  rig.Put(kPods, Pod("a", "Running"));
  rig.Settle();
  rig.Merge(kPods, {"shop", "a"}, {{"metadata", {{"labels", {{"x", "y"}}}}}});
  EXPECT_THAT(rig.Settle(), IsEmpty());
}

TEST(PodCensusTest, AStandbyShowsNoFigures) {
  PluginRig rig({.path = POD_CENSUS});
  rig.Settle();
  rig.SetLeading(false);
  EXPECT_EQ(rig.Metric("pod_census_pods", {"Running"}), std::nullopt);
}

TEST(NamespaceCaTest, WritesOnceInEachNamespaceThatIsNotTerminating) {
  PluginRig rig({.path = NAMESPACE_CA, .config = {{"name", "ca"}, {"data", {{"k", "v"}}}}});
  rig.Put(kNamespaces, NewObject(kNamespaces, "shop"));
  rig.Put(kNamespaces,
          NewObject(kNamespaces, "ending").Set("metadata.finalizers", Json::Array({"f"})));
  rig.Delete(kNamespaces, "ending");
  rig.Settle();

  const std::vector<Write> writes = rig.TakeWrites();
  ASSERT_THAT(writes, SizeIs(1));
  EXPECT_EQ(writes[0].verb + " " + writes[0].key.ToString(), "create shop/ca");
  EXPECT_EQ(writes[0].body["data"], (Json{{"k", "v"}}));
}

}  // namespace
}  // namespace davit::testing
