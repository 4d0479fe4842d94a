// How changes reach a plugin: filters, mappings, the notifications and tombstones.
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "host/plugin/client/event_correlator.h"
#include "host/plugin/context/handover.h"
#include "tests/unit/cache/recorder.h"

namespace davit::plugin {
namespace {

using namespace std::chrono_literals;
using cache::Pod;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::IsEmpty;

class DeliveryTest : public ::testing::Test, private cache::InformerSource {
 protected:
  // `members` go into the plugin's one watch. A second call replaces the plugin.
  void Declare(const std::string& members) {
    const auto manifest =
        ParseManifest(R"({"name":"p","version":"1","controllers":[{"name":"c"}],)"
                      R"("watches":[{"version":"v1","resource":"pods","fields":[],)" +
                      members + "}]}");
    const InstanceContext::RetainedState fresh{std::make_shared<Telemetry>("p", cache_.clock)};
    auto next = std::make_unique<InstanceContext>(
        Options{.name = "p"}, *manifest, context_ ? context_->retained : fresh, cache_.clock);
    next->watches.Subscribe(*this, false);
    if (context_) {
      HandOver(*context_, *next);
    } else {
      cache_.List("1", {});
    }
    context_ = std::move(next);
  }

  InstanceContext& context() { return *context_; }
  Controller& controller() { return *context().retained.controllers[0]; }

  std::vector<std::string> RunKeys(Outcome::Kind kind = Outcome::Kind::kDone) {
    std::vector<std::string> keys;
    while (const auto job = controller().TryTake()) {
      keys.push_back(job->key() + (job->tombstone ? " " + job->tombstone->object : ""));
      controller().Finish(*job, {.kind = kind});
    }
    return keys;
  }

  // Changes to the key `failing` are not handled.
  std::vector<std::string> Handle(std::string_view failing = "") {
    while (const auto notification = context().notifications.Get()) {
      cache::Change change = notification->change;
      if (change.old) reader_.OnChange({.type = change.type, .object = change.old}, "");
      reader_.OnChange(change, "");
      context().notifications.Done(change.object->key() != failing);
    }
    return reader_.Take();
  }

  cache::Cache cache_;

 private:
  std::shared_ptr<cache::Informer> InformerFor(const cache::WatchKey& /*key*/) override {
    return cache_.informer;
  }

  cache::Recorder reader_;
  std::unique_ptr<InstanceContext> context_;
};

TEST_F(DeliveryTest, AnUpdateCountsOnlyIfAChosenFieldChangesAndMapsBothSides) {
  Declare(
      R"("changes":[["spec","nodeName"]],)"
      R"("triggers":[{"controller":0,"map":"field","path":["spec","nodeName"],"namePrefix":"a"}])");
  cache_.Put(Pod("a", "2"));
  cache_.Put(Pod("b", "3", "n3"));
  EXPECT_THAT(RunKeys(), ElementsAre("n1"));
  cache_.Put(Pod("a", "4"));
  EXPECT_THAT(RunKeys(), IsEmpty());
  cache_.Put(Pod("a", "5", "n2"));
  EXPECT_THAT(RunKeys(), ElementsAre("n2", "n1"));
}

TEST_F(DeliveryTest, OnlyTheControllingOwnerOfTheRightKindAndGroupIsQueued) {
  Declare(R"("triggers":[{"controller":0,"map":"owner","ownerGroup":"apps","ownerKind":"Set"}])");
  cache_.Put(R"({"metadata":{"namespace":"ns","name":"a","ownerReferences":[
      {"apiVersion":"apps/v2","kind":"Set","name":"right","controller":true},
      {"apiVersion":"apps/v1","kind":"Set","name":"not-controlling"},
      {"apiVersion":"v1","kind":"Set","name":"other-group","controller":true}]}})");
  EXPECT_THAT(RunKeys(), ElementsAre("ns/right"));
}

TEST_F(DeliveryTest, TheHintsToSkipCreatesAreAcceptedAndSkipNothing) {
  Declare(R"("changes":[],"triggers":[{"controller":0,"map":"self","skipOwnCreates":true,)"
          R"("skipUnalteredCreates":true}])");
  cache_.Put(Pod("a", "2"));
  EXPECT_THAT(RunKeys(), ElementsAre("a"));
}

TEST_F(DeliveryTest, AnOwnWriteOfAnySizeReadsAsItWillWhenTheWatchDeliversIt) {
  Declare(R"("changes":[["spec","nodeName"]])");
  const Watch& watch = *context().watches.declared()[0];
  for (const size_t filler : {10, 10'000}) {
    const std::string name = std::to_string(filler);
    const std::string pod = fmt::format(
        R"({{"kind":"Pod","metadata":{{"name":"{0}","resourceVersion":"{0}","managedFields":[]}},)"
        R"("spec":{{"nodeName":"n1","undeclared":"{1}"}}}})",
        name, std::string(filler, 'x'));
    const auto json = json::JsonView::Trusted(pod);
    watch.subscription()->RecordWrite(json, cache::ObjectMeta::Of(json));
    const cache::ObjectPtr written = watch.subscription()->Get(name, cache::View::kOwnWrites);
    ASSERT_NE(written, nullptr);
    EXPECT_LT(written->bytes(), 1000);
    cache_.Put(pod);
    EXPECT_EQ(watch.Render(*written, "Pod"),
              watch.Render(*watch.subscription()->Get(name, cache::View::kStored), "Pod"));
  }
}

TEST_F(DeliveryTest, ATombstoneLastsByUidUntilItIsDoneOrAStandbyForgetsIt) {
  Declare(R"("triggers":[{"controller":0,"map":"tombstone"}])");
  cache_.Delete(Pod("a", "2", "n1", "first"));
  cache_.Delete(Pod("a", "3", "n1", "second"));
  EXPECT_THAT(RunKeys(Outcome::Kind::kTerminal),
              ElementsAre(HasSubstr("first"), HasSubstr("second")));
  cache_.clock.Advance(5ms);
  EXPECT_EQ(RunKeys().size(), 2);
  EXPECT_EQ(controller().status().tombstones, 0);

  cache_.Delete(Pod("tried", "4"));
  RunKeys(Outcome::Kind::kError);
  cache_.Delete(Pod("old", "4"));
  cache_.clock.Advance(1min);
  cache_.Delete(Pod("recent", "5"));
  EXPECT_TRUE(controller().Forget(cache_.clock.Now()));
  EXPECT_THAT(RunKeys(), ElementsAre(HasSubstr("recent"), HasSubstr("tried")));
}

TEST_F(DeliveryTest, ASlowHandlerSeesEveryStateInOrder) {
  Declare(R"("handler":true)");
  cache_.Put(Pod("a", "2"));
  Handle();
  cache_.Put(Pod("a", "3"));
  cache_.Put(Pod("b", "4"));
  cache_.Put(Pod("a", "5"));
  cache_.Delete(Pod("b", "6"));
  cache_.Put(Pod("b", "7", "n1", "other"));
  cache_.Put(Pod("b", "8", "n1", "other"));
  EXPECT_THAT(Handle(),
              ElementsAre("update a@2", "update a@3", "add b@4", "update a@3", "update a@5",
                          "delete b@6", "add b@7", "update b@7", "update b@8"));
}

TEST_F(DeliveryTest, AFailingChangeHoldsBackOnlyItsOwnKey) {
  Declare(R"("handler":true)");
  cache_.Delete(Pod("a", "2"));
  cache_.Put(Pod("a", "3", "n1", "other"));
  cache_.Put(Pod("b", "4"));
  EXPECT_THAT(Handle("a"), ElementsAre("delete a@2", "add b@4"));
  EXPECT_EQ(context().notifications.Pending().size(), 2);
  cache_.clock.Advance(5ms);
  EXPECT_THAT(Handle(), ElementsAre("delete a@2", "add a@3"));
}

TEST_F(DeliveryTest, AStateThatAHandlerNeverAcceptsIsReplacedByTheNext) {
  Declare(R"("handler":true)");
  cache_.Put(Pod("a", "2"));
  cache_.Put(Pod("a", "3"));
  for (const char* given : {"add a@2", "add a@2", "add a@2", "add a@3"}) {
    EXPECT_THAT(Handle("a"), ElementsAre(given));
    cache_.clock.Advance(1s);
  }
  cache_.Put(Pod("a", "4"));

  EXPECT_THAT(Handle(), ElementsAre("add a@4"));
  EXPECT_EQ(context().notifications.TakeFolds(), 2);
}

TEST_F(DeliveryTest, ASuccessorGetsTheStatesThatItsPredecessorMissedAfterOneAdd) {
  Declare(R"("handler":true)");
  cache_.Put(Pod("a", "2"));
  Handle();
  cache_.Put(Pod("a", "3"));
  Declare(R"("handler":true)");

  EXPECT_THAT(Handle(), ElementsAre("add a@2", "update a@2", "update a@3"));
}

TEST_F(DeliveryTest, ANewProcessGetsAnObjectThatFailedOnceButNotOneThatFailedTwice) {
  Declare(R"("handler":true)");
  cache_.Put(Pod("a", "2"));
  const auto restart = [&] {
    context().watches.declared()[0]->subscription()->Replay({.initial = true});
    context().notifications.Restart();
    return Handle("a");
  };
  Handle("a");
  EXPECT_THAT(restart(), ElementsAre("add a@2"));
  EXPECT_THAT(restart(), IsEmpty());
}

TEST_F(DeliveryTest, ASuccessorThatWatchesLessInheritsWhatItCanReachAndCountsTheRest) {
  Declare(
      R"("handler":true,"triggers":[{"controller":0,"map":"self"},{"controller":0,"map":"tombstone"}])");
  cache_.Delete(R"({"metadata":{"namespace":"kept","name":"a","resourceVersion":"2"}})");
  cache_.Delete(R"({"metadata":{"namespace":"left","name":"a","resourceVersion":"3"}})");
  Declare(R"("namespace":"kept","handler":true,"triggers":[{"controller":0,"map":"self"}])");
  EXPECT_THAT(Handle(), ElementsAre("delete kept/a@2"));
  EXPECT_THAT(RunKeys(), ElementsAre("kept/a"));
  EXPECT_EQ(context().telemetry.dropped_deletes.Value(), 1);
  EXPECT_EQ(context().telemetry.dropped_tombstones.Value(), 2);
}

TEST(NotificationQueueTest, DropsDeletesPastItsCapAndCountsThoseThatFailed) {
  const test::FakeClock clock;
  NotificationQueue notifications(clock, {.deletes = 1});
  const auto deletion = [](const char* key) {
    return Notification{
        0,
        {cache::ChangeType::kDelete,
         std::make_shared<cache::Object>(cache::ObjectMeta{key}, cache::Packed{"{}"})}};
  };
  EXPECT_TRUE(notifications.Add(deletion("a")));
  notifications.Get();
  notifications.Done(false);
  EXPECT_FALSE(notifications.Add(deletion("b")));
}

TEST(EventCorrelatorTest, CountsRepeatsFoldsTheTenthVariantAndLimitsTheRate) {
  test::FakeClock clock;
  EventCorrelator correlator(clock);
  Event event;
  const auto count = [&](int variant) {
    event = {.name = "a", .reason = "R", .message = std::to_string(variant)};
    const EventSeries* series = correlator.Observe(event);
    return series == nullptr ? 0 : series->count;
  };
  for (int variant = 1; variant <= 9; ++variant) EXPECT_EQ(count(variant), 1);
  EXPECT_EQ(count(9), 2);
  for (int variant = 10; variant < 25; ++variant) EXPECT_EQ(count(variant), variant - 9);
  EXPECT_EQ(event.message, "(combined from similar events): 24");
  EXPECT_EQ(count(25), 0);
  clock.Advance(301s);
  EXPECT_EQ(count(26), 17);
}

TEST(PermissionsTest, AManifestImpliesTheLeastRules) {
  const auto manifest = ParseManifest(R"({"name":"p","version":"1","events":["default"],
      "watches":[{"version":"v1","resource":"pods","namespace":"a","fieldSelector":"metadata.name=x"}],
      "permissions":[{"version":"v1","resource":"pods","verbs":["list"]},
                     {"group":"apps","resource":"sets","names":["n"],"verbs":["apply"]},
                     {"resource":"secrets","names":["n"],"verbs":["create"]}]})");
  std::vector<std::string> rules;
  for (const ResourceAttributes& access : AccessOf(*manifest)) rules.push_back(access.ToString());
  EXPECT_THAT(rules, ElementsAre("list pods", "create secrets", R"(create sets.apps "n")",
                                 R"(patch sets.apps "n")", R"(watch pods "x" in namespace "a")",
                                 R"(create events in namespace "default")",
                                 R"(patch events in namespace "default")"));
}

TEST(ManifestTest, AnErrorNamesTheMember) {
  for (const auto& [members, message] :
       {std::pair(R"("watches":[{"version":"v1"}])", "watches[0].resource is required"),
        {R"("permissions":[{"resource":"*","verbs":["get"]}])", "may not be a wildcard"},
        {R"("metrics":[{"name":"workqueue_depth","type":"gauge"}])", "like the host's own"},
        {R"("controllers":[{"name":"a"},{"name":"a"}])", "has the name a twice"},
        {R"("controllers":[{"name":"a"}],"watches":[{"version":"v1","resource":"a",)"
         R"("triggers":[{"controller":0,"map":"self","skipUnalteredCreates":true}]}])",
         "watches[0].triggers[0].skipUnalteredCreates needs the watch's changes"},
        {R"("watches":[{"version":"v1","resource":"a","triggers":[{"controller":0}]}])",
         "watches[0].triggers[0].controller is 0"}}) {
    EXPECT_THAT(
        ParseManifest(std::string(R"({"name":"p","version":"1",)") + members + "}").error().message,
        HasSubstr(message));
  }
}

}  // namespace
}  // namespace davit::plugin
