#include "host/plugin/telemetry/history.h"

#include <gmock/gmock.h>

#include "host/json/json_writer.h"

namespace davit::plugin {
namespace {

using ::testing::ElementsAre;
using ::testing::IsEmpty;

json::JsonView View(std::string_view text) { return json::JsonView::Trusted(text); }

TEST(PathsTest, AChangeNamesAddedRemovedAndChangedFields) {
  EXPECT_THAT(
      ChangedPaths(
          View(R"({"metadata":{"resourceVersion":"1","labels":{"a.b/c":"x"},"managedFields":[1]},
                   "spec":{"list":[{"a":1},{"a":2}],"grown":[1],"same":{"a":1}}})"),
          View(R"({"metadata":{"resourceVersion":"2","managedFields":[2]},
                   "spec":{"same":{"a":1},"list":[{"a":1},{"a":3}],"grown":[1,2],"empty":{}}})")),
      ElementsAre(R"(metadata.labels["a.b/c"])", "spec.list[1].a", "spec.grown", "spec.empty"));
}

TEST(PathsTest, APatchNamesWhatItSetsOrRemoves) {
  EXPECT_THAT(WrittenPaths(View(R"({"kind":"A","metadata":{"name":"a","labels":{"b":null}}})")),
              ElementsAre("metadata.labels.b"));
  EXPECT_THAT(
      WrittenPaths(View(R"([{"op":"test","path":"/a"},{"op":"add","path":"/b/0/c~1d~01"}])")),
      ElementsAre(R"(b[0]["c/d~1"])"));
  EXPECT_THAT(WrittenPaths(View("{}")), IsEmpty());
  EXPECT_THAT(WrittenPaths({}), IsEmpty());
}

TEST(PathsTest, ALongListSaysThatItIsCut) {
  json::JsonWriter json;
  json.BeginObject();
  for (int i = 0; i < 1000; ++i) json.Member(std::to_string(i), i);
  const Paths paths = WrittenPaths(View(json.EndObject().Take()));
  EXPECT_EQ(paths.size(), kMaxPaths + 1);
  EXPECT_EQ(paths.back(), "...");
}

TEST(HistoryTest, AKeyKeepsItsNewestRecords) {
  History history(History::kDefaultBytes);
  for (int i = 0; i < 50; ++i) history.Add("a", {.message = std::to_string(i)});
  ASSERT_EQ(history.Of("a").size(), History::kMaxRecordsOfKey);
  EXPECT_EQ(history.Of("a").front().message, "49");
}

TEST(HistoryTest, AFailingKeyOutlastsTheOthersUntilItSucceeds) {
  History history(size_t{64} << 10U);
  const auto flood = [&](bool failed) {
    for (int i = 0; i < 1000; ++i) history.Add("k" + std::to_string(i), {.failed = failed});
  };
  history.Add("failing", {.failed = true});
  flood(false);
  EXPECT_EQ(history.Of("failing").size(), 1);
  EXPECT_THAT(history.Of("k0"), IsEmpty());
  history.Add("failing", {});
  flood(false);
  EXPECT_THAT(history.Of("failing"), IsEmpty());

  flood(true);
  history.Add("healthy", {});
  EXPECT_EQ(history.Of("healthy").size(), 1);
}

TEST(HistoryTest, OneHugeReconcileLeavesRoomForOtherKeys) {
  History history(History::kDefaultBytes);
  history.Add("small", {});
  const WriteRecord write{.fields = Paths(kMaxPaths, std::string(400, 'a'))};
  history.Add("huge", {.writes = std::vector(100, write)});
  EXPECT_EQ(history.Of("small").size(), 1);
  const ReconcileRecord huge = history.Of("huge").at(0);
  EXPECT_GT(huge.more_writes, 0);
  EXPECT_EQ(huge.writes.size() + huge.more_writes, 100);
}

}  // namespace
}  // namespace davit::plugin
