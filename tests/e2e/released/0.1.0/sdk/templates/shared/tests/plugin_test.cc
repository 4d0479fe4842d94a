// Runs the built plugin through the real ABI, with no cluster.
#include <davit/testing/plugin_rig.h>
#include <gtest/gtest.h>

namespace {

using davit::Json;
using davit::kConfigMaps;

class PluginTest : public testing::Test {
 protected:
  void PutConfigMap(const Json& data, const char* label = "my-plugin") {
    const Json metadata = {
        {"namespace", "default"}, {"name", "sample"}, {"labels", {{"davit.dev/example", label}}}};
    rig_.Put(kConfigMaps, {{"metadata", metadata}, {"data", data}});
  }

  Json Annotation() const {
    return rig_.Get(kConfigMaps, key_)["metadata"]["annotations"]["davit.dev/keys"];
  }

  const davit::Key key_{"default", "sample"};
  davit::testing::PluginRig rig_{{.path = PLUGIN_FILE}};
};

TEST_F(PluginTest, TheAnnotationFollowsTheNumberOfEntries) {
  PutConfigMap({{"a", "1"}, {"b", "2"}});
  rig_.Settle();
  EXPECT_EQ(Annotation(), "2");

  rig_.Merge(kConfigMaps, key_, {{"data", nullptr}});
  rig_.Settle();
  EXPECT_EQ(Annotation(), "0");
}

TEST_F(PluginTest, ARightCountIsNotWrittenAgain) {
  PutConfigMap({{"a", "1"}});

  EXPECT_TRUE(rig_.Reconcile(key_).done());
  EXPECT_TRUE(rig_.Reconcile(key_).done());

  EXPECT_EQ(rig_.TakeWrites().size(), 1U);
}

TEST_F(PluginTest, OtherConfigMapsAreLeftAlone) {
  PutConfigMap({{"a", "1"}}, "not.ours");

  EXPECT_TRUE(rig_.Reconcile(key_).done());

  EXPECT_TRUE(rig_.TakeWrites().empty());
}

TEST_F(PluginTest, AFailedWriteIsRetried) {
  PutConfigMap({{"a", "1"}});
  rig_.Inject({.verb = "patch", .code = 503});

  EXPECT_EQ(rig_.Settle().at(0).status, DAVIT_UNAVAILABLE);
  rig_.Retry();

  EXPECT_EQ(Annotation(), "1");
}

}  // namespace
