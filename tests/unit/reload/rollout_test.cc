#include "host/reload/rollout.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "tests/unit/reload/rollout_fixture.h"

namespace davit::reload {
namespace {

using namespace std::chrono_literals;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::IsEmpty;
using ::testing::UnorderedElementsAre;

constexpr const char* kWatchesPods = R"("watches":[{"version":"v1","resource":"pods"}])";

class RolloutTest : public RolloutFixture {
 protected:
  // Also checks that no new instance is left in the registry.
  void ExpectOnlyRunning(const std::vector<std::string>& ids) const {
    std::vector<std::string> states = ids;
    for (std::string& state : states) state += " running";
    EXPECT_EQ(States(), states);
    EXPECT_EQ(registry_->instances().size(), ids.size());
  }

  void ExpectCommitToReplace(const std::string& id) {
    ASSERT_TRUE(Commit());
    ASSERT_TRUE(script_.Await(id + " reconcile"));
    ExpectOnlyRunning({id});
    EXPECT_FALSE(Pending());
  }

  std::optional<PendingUpgrade> Pending() const {
    return registry_->entries().at("a").pending_upgrade;
  }
};

TEST_F(RolloutTest, AnAddedPluginActsOnlyOnceCommittedAndTheOthersAreLeftAlone) {
  Lead({"a@1"});
  ASSERT_EQ(Reload({"a@1", "b@1"}), "");
  EXPECT_THAT(States(), ElementsAre("a@1 running"));
  EXPECT_FALSE(registry_->instances().at(1)->status().active);

  ASSERT_TRUE(Commit());
  ASSERT_TRUE(script_.Await("b@1 reconcile"));
  EXPECT_THAT(script_.TakeCalls(), ElementsAre("b@1 start", "b@1 leading", "b@1 reconcile"));
  ExpectOnlyRunning({"a@1", "b@1"});
}

TEST_F(RolloutTest, ANewVersionStartsBeforeTheOldOneStopsAndLeadsAfter) {
  Lead({"a@1"});
  ASSERT_EQ(Reload({"a@2"}), "");
  EXPECT_THAT(States(), ElementsAre("a@1 running"));

  ExpectCommitToReplace("a@2");
  EXPECT_THAT(script_.TakeCalls(), ElementsAre("a@2 start", "a@1 not_leading", "a@1 stop",
                                               "a@2 leading", "a@2 reconcile"));
  EXPECT_EQ(Elapsed(), 0s);
}

TEST_F(RolloutTest, AChangedOptionReplacesTheInstance) {
  Lead({"a@1"});
  options_.workers = 1;
  ASSERT_EQ(Reload({"a@1"}), "");
  ExpectCommitToReplace("a@1");
  EXPECT_EQ(registry_->entries().at("a").plugin->config.options.workers, 1);
}

TEST_F(RolloutTest, APluginThatIsRemovedOrDisabledStops) {
  Lead({"a@1", "b@1", "c@1"});
  Configure({"a@1", "b@1"});
  config_.plugins[1].enabled = false;
  ASSERT_EQ(StartRollout(), "");
  ExpectOnlyRunning({"a@1", "b@1", "c@1"});

  ASSERT_TRUE(Commit());
  EXPECT_THAT(script_.TakeCalls(),
              UnorderedElementsAre("b@1 not_leading", "b@1 stop", "c@1 not_leading", "c@1 stop"));
  ExpectOnlyRunning({"a@1"});
}

TEST_F(RolloutTest, AnUnchangedPluginIsNotLoadedAgain) {
  Lead({"a@1"});
  loader_.load = [](const auto&...) -> LoadedPlugin { throw base::InvalidInput("loaded"); };
  ASSERT_EQ(Reload({"a@1"}), "");
  ASSERT_TRUE(Commit());
  EXPECT_THAT(script_.TakeCalls(), IsEmpty());
  ExpectOnlyRunning({"a@1"});
}

TEST_F(RolloutTest, AFileThatCannotBeReadChangesNoPlugin) {
  Lead({"a@1", "c@1"});
  loader_.read = [read = loader_.read](const auto& host, const config::PluginConfig& config) {
    if (config.path == "b@1") throw base::InvalidInput("no such file");
    return read(host, config);
  };
  EXPECT_EQ(Reload({"a@2", "b@1"}), "no such file");
  EXPECT_THAT(script_.TakeCalls(), IsEmpty());
  ExpectOnlyRunning({"a@1", "c@1"});
}

TEST_F(RolloutTest, AFailedPreflightChangesNoPlugin) {
  Lead({"a@1", "c@1"});
  loader_.load = [load = loader_.load](const config::PluginConfig& config, const auto& binary) {
    if (config.path == "b@1") throw base::InvalidInput("its manifest is invalid");
    return load(config, binary);
  };
  EXPECT_EQ(Reload({"a@2", "b@1"}), "its manifest is invalid");
  EXPECT_THAT(script_.TakeCalls(), IsEmpty());
  ExpectOnlyRunning({"a@1", "c@1"});
}

TEST_F(RolloutTest, CodeThatCannotBeLoadedLeavesTheOldVersionRunning) {
  Lead({"a@1"});
  dependencies_.start_runner = [](const auto&...) { return base::Failed("undefined symbol"); };
  EXPECT_EQ(Reload({"a@2"}), "davit.yaml: plugin a: a@2: undefined symbol");
  ExpectOnlyRunning({"a@1"});
}

TEST_F(RolloutTest, OneFailedStartHookStopsEveryNewInstanceAndNoOldOne) {
  Lead({"a@1", "b@1", "c@1"});
  script_.Answer("b@2 start", DAVIT_ERROR);
  EXPECT_EQ(Reload({"a@2", "b@2"}), "davit.yaml: plugin b: b@2: no");
  EXPECT_THAT(script_.TakeCalls(), UnorderedElementsAre("a@2 start", "b@2 start", "a@2 stop"));
  ExpectOnlyRunning({"a@1", "b@1", "c@1"});
}

TEST_F(RolloutTest, AStartHookThatDoesNotReturnFailsTheReloadAndNeverLeads) {
  Lead({"a@1"});
  script_.Block("a@2 start");
  EXPECT_THAT(Reload({"a@2"}), HasSubstr("its start hook does not return"));
  EXPECT_EQ(Elapsed(), 20s + 2s);  // For the start hook, and for the stop hook.

  script_.Resume();
  ASSERT_TRUE(script_.Await("a@2 stop"));
  EXPECT_THAT(script_.TakeCalls(), ElementsAre("a@2 start", "a@2 stop"));
  ExpectOnlyRunning({"a@1"});
}

TEST_F(RolloutTest, AtStartUpAFailedOrSlowStartHookHoldsUpNoOtherPlugin) {
  script_.Answer("a@1 start", DAVIT_ERROR);
  script_.Block("b@1 start");
  Configure({"a@1", "b@1", "c@1"});
  ASSERT_EQ(StartRollout(/*reload=*/false), "");
  EXPECT_EQ(Elapsed(), 5s);
  ASSERT_TRUE(Commit());
  ASSERT_TRUE(script_.Await("c@1 reconcile"));
  EXPECT_THAT(States(), ElementsAre("a@1 failed", "b@1 starting", "c@1 running"));

  script_.Answer("a@1 start", DAVIT_OK);
  script_.Resume();
  ASSERT_TRUE(test::Eventually([this] {
    clock_.Advance(100ms);  // For the backoff.
    return States().at(0) == "a@1 running";
  }));
  ASSERT_TRUE(script_.Await("b@1 reconcile"));
  ExpectOnlyRunning({"a@1", "b@1", "c@1"});
}

TEST_F(RolloutTest, RejectedSettingsFailEvenAtStartUp) {
  script_.Answer("a@1 start", DAVIT_INVALID);
  Configure({"a@1"});
  EXPECT_THAT(StartRollout(/*reload=*/false), HasSubstr("plugin a: config: no"));
  ExpectOnlyRunning({});
}

TEST_F(RolloutTest, AnInformerThatCannotStartLeavesTheOldVersionRunning) {
  Lead({"a@1"});
  declarations_["a@2"] = kWatchesPods;
  dependencies_.sync_informers = [] { return base::Failed("no thread"); };
  EXPECT_EQ(Reload({"a@2"}), "cannot start a watch: no thread");
  EXPECT_THAT(script_.TakeCalls(), ElementsAre("a@2 start", "a@2 stop"));
  EXPECT_THAT(pods_.informer->status().subscribers, ElementsAre("test"));
  ExpectOnlyRunning({"a@1"});
}

TEST_F(RolloutTest, NothingIsAddedOnceTheRegistryIsClosed) {
  Lead({"a@1"});
  registry_->Close();
  EXPECT_EQ(Reload({"a@2"}), "the host is stopping");
  ExpectOnlyRunning({"a@1"});
}

TEST_F(RolloutTest, TheOldVersionRunsWhileTheCachesOfTheNewOneFill) {
  Lead({"a@1"});
  declarations_["a@2"] = kWatchesPods;
  ASSERT_EQ(Reload({"a@2"}), "");
  after_time_passes_ = [this] {
    EXPECT_THAT(States(), ElementsAre("a@1 running"));
    EXPECT_FALSE(Pending());
    if (Elapsed() == 3s) pods_.List("1", {});
  };
  ExpectCommitToReplace("a@2");
  EXPECT_EQ(Elapsed(), 3s);
}

TEST_F(RolloutTest, AnUpgradeIsPendingUntilItsCacheSyncsAndHoldsUpNoOther) {
  Lead({"a@1", "b@1"});
  declarations_["a@2"] = kWatchesPods;
  ASSERT_EQ(Reload({"a@2", "b@2"}), "");
  EXPECT_FALSE(Commit());
  EXPECT_FALSE(Commit());
  EXPECT_EQ(Elapsed(), config_.cache_sync_timeout);
  EXPECT_EQ(
      Pending(),
      (PendingUpgrade{"2", PendingUpgrade::Reason::kCacheNotSynced,
                      "the cache of pods is not synced: the server has not finished its answer"}));
  ASSERT_TRUE(script_.Await("b@2 reconcile"));
  EXPECT_THAT(States(), ElementsAre("a@1 running", "b@2 running"));

  pods_.List("1", {});
  ASSERT_TRUE(Commit());
  ASSERT_TRUE(script_.Await("a@2 reconcile"));
  EXPECT_FALSE(Pending());
  ExpectOnlyRunning({"a@2", "b@2"});
}

TEST_F(RolloutTest, ARefusedCacheMakesAnUpgradePendingAtOnceUntilTheRolloutIsDropped) {
  Lead({"a@1"});
  declarations_["a@2"] = kWatchesPods;
  pods_.informer->SetProblem({"forbidden", true});
  ASSERT_EQ(Reload({"a@2"}), "");
  EXPECT_FALSE(Commit());
  EXPECT_EQ(Elapsed(), 0s);
  EXPECT_THAT(Pending().value().cause, HasSubstr("forbidden"));

  rollout_.reset();
  EXPECT_FALSE(Pending());
  EXPECT_THAT(script_.TakeCalls(), ElementsAre("a@2 start", "a@2 stop"));
  ExpectOnlyRunning({"a@1"});
}

TEST_F(RolloutTest, AnOldVersionThatWaitsForItsOwnCacheIsReplacedRegardless) {
  declarations_ = {{"a@1", kWatchesPods}, {"a@2", kWatchesPods}};
  pods_.informer->SetProblem({"forbidden", true});
  ASSERT_EQ(Reload({"a@1"}), "");
  ASSERT_TRUE(Commit());
  ASSERT_EQ(Reload({"a@2"}), "");
  EXPECT_TRUE(Commit());
  EXPECT_THAT(States(), ElementsAre("a@2 waiting"));
}

TEST_F(RolloutTest, AnUpgradeIsPendingUntilTheServerGrantsItsNewPermission) {
  Lead({"a@1"});
  declarations_["a@2"] = R"("permissions":[{"resource":"nodes","verbs":["patch"]}])";
  const net::Response allowed =
      std::exchange(server_.review, {200, {}, R"({"status":{"allowed":false}})"});
  ASSERT_EQ(Reload({"a@2"}), "");
  EXPECT_FALSE(Commit());
  EXPECT_EQ(Pending(), (PendingUpgrade{"2", PendingUpgrade::Reason::kPermissionMissing,
                                       "missing permission: patch nodes"}));

  server_.review = {503};
  clock_.Advance(5s);
  EXPECT_FALSE(Commit());
  EXPECT_THAT(States(), ElementsAre("a@1 running"));

  server_.review = allowed;
  clock_.Advance(5s);
  ExpectCommitToReplace("a@2");
}

TEST_F(RolloutTest, ANewVersionWaitsForTheRunningReconcileOfTheOldOne) {
  script_.Block("a@1 reconcile");
  Lead({"a@1"});
  ASSERT_EQ(Reload({"a@2"}), "");
  after_time_passes_ = [this] {
    if (Elapsed() != 3s) return;
    EXPECT_THAT(States(), ElementsAre("a@1 draining"));
    EXPECT_TRUE(registry_->entries().at("a").instance->status().may_write);
    script_.Resume();
  };
  ExpectCommitToReplace("a@2");
  EXPECT_EQ(Elapsed(), 3s);
}

TEST_F(RolloutTest, AnOldVersionThatDoesNotDrainLosesItsKeyAndItsRightToWrite) {
  script_.Block("a@1 reconcile");
  Lead({"a@1"});
  const auto old = registry_->entries().at("a").instance;
  ASSERT_EQ(Reload({"a@2"}), "");

  ExpectCommitToReplace("a@2");
  EXPECT_EQ(Elapsed(), config_.shutdown_timeout);
  EXPECT_FALSE(old->stopped());
  EXPECT_FALSE(old->status().may_write);
}

}  // namespace
}  // namespace davit::reload
