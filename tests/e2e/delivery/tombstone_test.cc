// Objects that leave a watch's selector, which the watch reports as it does deleted ones.
#include "tests/fixtures/puppet/puppet_test.h"
#include "tests/support/api_proxy.h"

namespace davit::test {
namespace {

using ::testing::ElementsAre;

// The parameter is whether a relist, and not the watch, finds the changes.
class SelectorTombstoneTest : public PuppetTest, public ::testing::WithParamInterface<bool> {
 protected:
  static Json EntryOf(Puppet& puppet, bool include_unselected) {
    puppet.SetWatchMember("labelSelector", "managed");
    puppet.SetWatchMember("triggers", Json::Array({{{"controller", 0},
                                                    {"map", "tombstone"},
                                                    {"includeUnselected", include_unselected}}}));
    return puppet.Entry({{"workers", 1}});
  }

  static std::vector<std::string> Tombstones(const Puppet& puppet) {
    puppet.Await(Reconciled("b-deleted"));
    std::vector<std::string> found;
    for (const Json& entry : puppet.Journal(Began(DAVIT_HOOK_RECONCILE))) {
      found.push_back(entry["name"].AsString() + " " +
                      entry.At("payload.tombstone.unselected").Dump());
    }
    return found;
  }
};
INSTANTIATE_TEST_SUITE_P(Relist, SelectorTombstoneTest, ::testing::Bool());

TEST_P(SelectorTombstoneTest, AnUnselectedObjectGetsAMarkedTombstoneOnlyOnRequest) {
  for (const char* name : {"a-live", "b-deleted"}) {
    client().Create(ConfigMap(name).With({{"metadata", {{"labels", {{"managed", "yes"}}}}}}));
  }
  ApiProxy proxy(cluster().kubeconfig());
  Puppet plain("plain", ns());
  Puppet both("both", ns());
  HostProcess& host =
      StartHost({.config = ConfigWith({EntryOf(plain, false), EntryOf(both, true)})},
                {.server = proxy.url()});
  for (const char* plugin : {"plain", "both"}) AwaitState(host, plugin, "running");

  if (GetParam()) proxy.DelayWatches("configmaps", std::chrono::hours(1));
  client().Patch(ConfigMap("a-live"), {{"metadata", {{"labels", nullptr}}}});
  client().Delete(ConfigMap("b-deleted"));
  if (GetParam()) proxy.ExpireWatches("configmaps");

  EXPECT_THAT(Tombstones(plain), ElementsAre("b-deleted false"));
  EXPECT_THAT(Tombstones(both), ElementsAre("a-live true", "b-deleted false"));
  EXPECT_THAT(host.LogLines({"includeUnselected"}), ::testing::IsEmpty());
}

}  // namespace
}  // namespace davit::test
