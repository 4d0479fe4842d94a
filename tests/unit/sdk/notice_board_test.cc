#include <davit/davit.h>
#include <davit/testing/plugin_rig.h>
#include <gtest/gtest.h>

namespace {

constexpr davit::ConstResource kNotices{"examples.davit.dev", "v1", "notices", "Notice"};

class NoticeBoardTest : public testing::Test {
 protected:
  NoticeBoardTest() {
    rig.Put(davit::kConfigMaps, NewObject(davit::kConfigMaps, board));
    rig.Put(kNotices, NewObject(kNotices, lunch, {{"spec", {{"text", "at noon"}}}}));
  }

  const davit::Key board{"hall", "notice-board"};
  const davit::Key lunch{"shop", "lunch"};
  davit::testing::PluginRig rig{{.path = PLUGIN_FILE, .config = {{"boardNamespace", "hall"}}}};
};

TEST_F(NoticeBoardTest, PublishesOnceAndThenWritesNothing) {
  EXPECT_TRUE(rig.Reconcile(lunch).done());
  EXPECT_EQ(rig.Get(davit::kConfigMaps, board)["data"]["shop.lunch"], "at noon");
  EXPECT_EQ(rig.Get(kNotices, lunch).At("status.conditions[0].status"), "True");
  EXPECT_EQ(rig.TakeEvents().at(0).reason, "Published");

  rig.TakeWrites();
  EXPECT_TRUE(rig.Reconcile(lunch).done());
  EXPECT_TRUE(rig.TakeWrites().empty());
}

TEST_F(NoticeBoardTest, ANoticeStaysUntilItsEntryIsGone) {
  rig.Settle();
  rig.Delete(kNotices, lunch);
  rig.Inject({.verb = "patch", .name = "notice-board", .code = 503});
  EXPECT_EQ(rig.Reconcile(lunch).status, DAVIT_UNAVAILABLE);
  EXPECT_FALSE(rig.Get(kNotices, lunch).IsNull());

  rig.Retry();
  EXPECT_TRUE(rig.Get(kNotices, lunch).IsNull());
  EXPECT_TRUE(rig.Get(davit::kConfigMaps, board)["data"].empty());
}

}  // namespace
