#include <gmock/gmock.h>
#include <gtest/gtest.h>
#include <rapidcheck/gtest.h>

#include "tests/unit/cache/recorder.h"

#include <deque>
#include <thread>

#include "tests/support/json_generator.h"

namespace davit::cache {
namespace {

using ::testing::ElementsAre;
using ::testing::IsEmpty;
using ::testing::Pair;

void RecordWrite(Cache& cache, const std::string& object) {
  const auto json = json::JsonView::Trusted(object);
  cache.subscription.RecordWrite(json, ObjectMeta::Of(json));
}

class InformerTest : public ::testing::Test {
 protected:
  std::string Read(std::string_view key, View view = View::kOwnWrites) const {
    return Describe(cache_.subscription.Get(key, view));
  }

  std::vector<std::string> On(const std::string& node) const {
    std::vector<std::string> found;
    for (const auto& object : cache_.subscription.List({"", &by_node_, node}, View::kOwnWrites)) {
      found.push_back(Describe(object));
    }
    return found;
  }

  void Wrote(const std::string& object) { RecordWrite(cache_, object); }

  const FieldPath node_ = {"spec", "nodeName"};
  const IndexPaths by_node_ = {node_};
  Cache cache_{{node_}, {by_node_}};
};

TEST_F(InformerTest, ARelistYieldsWhatWasMissedAndSharesTheRest) {
  cache_.List("4", {Pod("same", "1"), Pod("changed", "2"), Pod("gone", "3"), Pod("reborn", "4")});
  const ObjectPtr same = cache_.subscription.Get("same", View::kStored);
  cache_.recorder.Take();
  cache_.List("9", {Pod("same", "1"), Pod("changed", "5"), Pod("reborn", "6", "n1", "other"),
                    Pod("new", "7")});
  EXPECT_THAT(cache_.recorder.Take(), ElementsAre("delete gone@3", "update changed@5", "add new@7",
                                                  "delete reborn@4", "add reborn@6"));
  EXPECT_EQ(cache_.subscription.Get("same", View::kStored), same);
}

TEST_F(InformerTest, KeysAreOrderedByEveryByteWhateverTheirLengths) {
  const std::vector<std::string> ordered = {"a",         "a-b",       "abcdefg", "abcdefgh",
                                            "abcdefgh1", "abcdefgh2", "b",       "\u00e9"};
  cache_.List("1", {});
  for (const size_t i : {5, 7, 0, 3, 6, 2, 4, 1}) cache_.Put(Pod(ordered[i], "2"));
  std::vector<std::string> listed;
  for (const ObjectPtr& object : cache_.subscription.List({}, View::kStored))
    listed.emplace_back(object->key());
  EXPECT_EQ(listed, ordered);
  for (const std::string& name : ordered) cache_.Delete(Pod(name, "3"));
  EXPECT_THAT(cache_.subscription.List({}, View::kStored), IsEmpty());
}

TEST_F(InformerTest, AListWithAnOlderVersionMarksItsDeletesRewound) {
  cache_.List("100", {Pod("a", "50"), Pod("b", "100")});
  cache_.recorder.Take();
  cache_.List("60", {Pod("a", "40")});
  EXPECT_THAT(cache_.recorder.Take(), ElementsAre("delete b@100 rewound", "update a@40"));
}

TEST_F(InformerTest, ASubscriberWithWiderFieldsWaitsForOneListThatDisturbsNobody) {
  cache_.List("1", {Pod("a", "1")});
  cache_.recorder.Take();
  Recorder narrow_recorder;
  const Subscription narrow(cache_.informer, {"narrow"}, narrow_recorder);
  EXPECT_THAT(narrow_recorder.Take(), ElementsAre("add a@1"));
  EXPECT_FALSE(cache_.informer->NeedsWiderList());

  Recorder wide_recorder;
  const Subscription wide(cache_.informer, {"wide", {{"status"}}}, wide_recorder);
  EXPECT_FALSE(wide.status().synced);
  EXPECT_TRUE(cache_.informer->NeedsWiderList());
  cache_.List("1", {Pod("a", "1")});
  EXPECT_TRUE(wide.status().synced);
  EXPECT_THAT(wide_recorder.Take(), ElementsAre("add a@1"));
  EXPECT_THAT(cache_.recorder.Take(), IsEmpty());
  EXPECT_FALSE(cache_.informer->NeedsWiderList());
}

TEST_F(InformerTest, IndexesFollowUpdatesAndDeletes) {
  cache_.List("3", {Pod("a", "1"), Pod("b", "2"), Pod("c", "3")});
  cache_.Put(Pod("a", "4", "n2"));
  cache_.Delete(Pod("b", "5"));
  EXPECT_THAT(On("n1"), ElementsAre("c@3"));
  EXPECT_THAT(On("n2"), ElementsAre("a@4"));
}

TEST_F(InformerTest, OwnWritesShowInEveryReadUntilTheWatchPassesThem) {
  cache_.List("1", {Pod("b", "1")});
  Wrote(Pod("b", "5", "n2"));
  Wrote(Pod("b", "4", "n3"));
  Wrote(Pod("a", "6", "n2"));
  cache_.Put(Pod("b", "2"));
  EXPECT_EQ(Read("b"), "b@5");
  EXPECT_EQ(Read("b", View::kStored), "b@2");
  EXPECT_THAT(On("n1"), IsEmpty());
  EXPECT_THAT(On("n2"), ElementsAre("a@6", "b@5"));
  EXPECT_THAT(cache_.subscription.Count(by_node_, View::kOwnWrites).counts,
              ElementsAre(Pair("n2", 2)));
  cache_.Put(Pod("b", "10"));
  EXPECT_EQ(Read("b"), "b@10");
}

TEST_F(InformerTest, ADeletedObjectStaysHiddenWhileTheWatchDeliversOlderStates) {
  cache_.List("1", {});
  Wrote(Pod("a", "2"));
  cache_.subscription.RecordDelete("a", "a", "");
  for (const char* version : {"2", "3"}) {
    EXPECT_EQ(Read("a"), "none");
    cache_.Put(Pod("a", version));
  }
  EXPECT_EQ(Read("a"), "none");
  cache_.Delete(Pod("a", "4"));
  cache_.Put(Pod("a", "5", "n1", "other"));
  EXPECT_EQ(Read("a"), "a@5");
}

TEST_F(InformerTest, OnlyAListBegunAfterAWriteDropsItFromTheOverlay) {
  cache_.List("1", {});
  Listing earlier = cache_.informer->BeginList();
  Wrote(Pod("a", "900"));
  cache_.Finish(std::move(earlier), "2", {});
  EXPECT_EQ(Read("a"), "a@900");
  cache_.List("3", {});
  EXPECT_EQ(Read("a"), "none");
}

TEST(OverlayTest, AWriteThatLeavesTheSelectorHidesTheObject) {
  Cache cache({}, {},
              {{"", "v1", "pods"}, "", {}, *kube::FieldSelector::Parse("spec.nodeName=n1")});
  cache.List("1", {Pod("a", "1")});
  RecordWrite(cache, Pod("a", "2", "n2"));
  EXPECT_EQ(cache.subscription.Get("a", View::kOwnWrites), nullptr);
}

TEST(OverlayTest, AWriteThatOnlyTheServerCanMatchLeavesTheObjectInOrOut) {
  Cache cache({}, {}, {{"", "v1", "pods"}, "", {}, *kube::FieldSelector::Parse("computed=x")});
  cache.List("1", {Pod("in", "1")});
  RecordWrite(cache, Pod("in", "2"));
  RecordWrite(cache, Pod("out", "3"));

  EXPECT_EQ(Describe(cache.subscription.Get("in", View::kOwnWrites)), "in@2");
  EXPECT_EQ(Describe(cache.subscription.Get("out", View::kOwnWrites)), "none");
}

RC_GTEST_PROP(OverlayPropertyTest, NoReadIsOlderThanAnOwnWriteAndAllReadsAgree, ()) {
  const FieldPath node = {"spec", "nodeName"};
  const IndexPaths by_node = {node};
  Cache cache({node}, {by_node});
  cache.List("1", {});
  std::deque<std::string> undelivered;
  std::map<std::string, int> written;
  for (int version = 2; version < 40; ++version) {
    if (test::AnyBelow(5) < 3) {
      const std::string name = test::AnyOf({"a", "b", "c", "d"});
      undelivered.push_back(Pod(name, std::to_string(version), test::AnyOf({"n1", "n2"})));
      if (test::AnyBelow(3) != 0) {
        RecordWrite(cache, undelivered.back());
        written[name] = version;
      }
    } else if (!undelivered.empty()) {
      cache.Put(undelivered.front());
      undelivered.pop_front();
    }

    std::vector<ObjectPtr> all;
    std::vector<ObjectPtr> on_first;
    for (const char* name : {"a", "b", "c", "d"}) {
      const ObjectPtr object = cache.subscription.Get(name, View::kOwnWrites);
      RC_ASSERT((object ? std::stoi(std::string(object->version())) : 0) >= written[name]);
      if (!object) continue;
      all.push_back(object);
      std::string scratch;
      if (ScalarsAt(object->Json(scratch), node).at(0) == "n1") on_first.push_back(object);
    }
    RC_ASSERT(cache.subscription.List({}, View::kOwnWrites) == all);
    RC_ASSERT(cache.subscription.List({"", &by_node, "n1"}, View::kOwnWrites) == on_first);
    IndexCounts counts = cache.subscription.Count(by_node, View::kOwnWrites);
    RC_ASSERT(counts.total == std::ssize(all));
    RC_ASSERT(counts.counts["n1"] == std::ssize(on_first));
  }
}

TEST_F(InformerTest, AListThatLacksTheFieldsOfASubscriberWhoCameMeanwhileIsRefused) {
  Recorder recorder;
  std::optional<Subscription> wide(std::in_place, cache_.informer,
                                   SubscriptionRequest{"wide", {{"status"}}}, recorder);
  cache_.List("1", {});
  wide.reset();
  Listing narrow = cache_.informer->BeginList();
  wide.emplace(cache_.informer, SubscriptionRequest{"wide", {{"status"}}}, recorder);

  EXPECT_FALSE(cache_.informer->FinishList(std::move(narrow)));
  EXPECT_TRUE(wide->status().synced);
}

TEST_F(InformerTest, ReadsAndChangesGoOnDuringAWalkOfTheStore) {
  std::vector<std::string> pods;
  for (int i = 1000; i < 3000; ++i) pods.push_back(Pod(std::to_string(i), "1"));
  cache_.List("1", pods);
  struct Walker : Recorder {
    void OnChange(const Change& change, const std::string& kind) override {
      Recorder::OnChange(change, kind);
      during_each();
    }
    std::function<void()> during_each;
  } walker;
  std::atomic<bool> changed = false;
  std::jthread changer;
  walker.during_each = [&] {
    if (changer.joinable()) {
      if (!changed) std::this_thread::sleep_for(std::chrono::milliseconds(5));
      return;
    }
    std::jthread([&] { EXPECT_EQ(Read("1000"), "1000@1"); }).join();
    changer = std::jthread([&] {
      cache_.Put(Pod("2999", "2"));
      changed = true;
    });
  };
  const Subscription late(cache_.informer, {"late"}, walker);

  const std::vector<std::string> heard = walker.Take();
  EXPECT_EQ(heard.size(), pods.size());
  EXPECT_EQ(heard.back(), "add 2999@2");
}

TEST_F(InformerTest, ABookmarkUpdatesTheLastContactTime) {
  cache_.List("1", {});
  cache_.clock.Advance(std::chrono::minutes(5));
  cache_.informer->Bookmark("2");
  EXPECT_EQ(cache_.informer->status().last_contact, cache_.clock.WallNow());
}

TEST(PackerTest, LargeObjectsShrinkAndComeBackUnchanged) {
  Cache cache({FieldPath()});
  std::vector<std::string> objects;
  size_t size = 0;
  for (int i = 100; i < 400; ++i) {
    std::string filler;
    for (int word = 0; word < 600; ++word) filler += std::to_string(word * 7919 * (i / 100));
    objects.push_back(Pod(std::to_string(i), "1", filler));
    size += objects.back().size();
  }
  cache.List("1", objects);
  EXPECT_LT(cache.informer->status().bytes, size / 2);
  const auto stored = cache.subscription.List({}, View::kStored);
  std::string scratch;
  for (size_t i = 0; i < objects.size(); ++i)
    ASSERT_EQ(stored[i]->Json(scratch).text(), objects[i]);
}

}  // namespace
}  // namespace davit::cache
