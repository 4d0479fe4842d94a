#include "host/plugin/instance/lifecycle.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>
#include <rapidcheck/gtest.h>

#include <set>

#include "tests/support/json_generator.h"
#include "tests/unit/cache/recorder.h"

namespace davit::plugin {
namespace {

using namespace std::chrono_literals;
using cache::Pod;
using ::testing::ElementsAre;
using ::testing::IsEmpty;
using State = Lifecycle::State;

// What the fake plugin does, and what it has been asked. It outlasts the plugin's processes.
struct Script {
  std::vector<std::string> hooks;
  std::set<std::uint32_t> failing;
  bool dead = false;
  std::string crashing_node = "none";  // A change to a Pod on it ends the process.
  bool asks_for_replay = false;
  std::function<void()> during_leading_hook = [] {};
};

// Its handler maps each side of a change to the key that is the Pod's node.
class FakeRunner : public Runner {
 public:
  explicit FakeRunner(Script& script) : script_(script) { script_.dead = false; }

  HookResult Call(const HookRequest& request, OperationSink& operations) override {
    script_.hooks.emplace_back(FindHook(request.hook).name);
    if (request.hook == DAVIT_HOOK_LEADING) script_.during_leading_hook();
    if (script_.failing.contains(request.hook)) return {DAVIT_ERROR, MessagePayload("no")};
    if (json::JsonView::Trusted(request.payload)["object"]["spec"]["nodeName"].IsString(
            script_.crashing_node)) {
      script_.dead = true;
      return {DAVIT_ERROR, MessagePayload("crashed"), true};
    }
    for (const char* side : {"old", "object"}) {
      const auto node = json::JsonView::Trusted(request.payload)[side]["spec"]["nodeName"];
      std::string reply;
      if (!node.exists()) continue;
      operations.Invoke(DAVIT_OP_ENQUEUE,
                        fmt::format(R"({{"controller":0,"key":{}}})", node.text()), reply);
    }
    return {DAVIT_OK, script_.asks_for_replay ? R"({"replay":true})" : ""};
  }

  std::optional<std::string> death() const override {
    return script_.dead ? std::optional<std::string>("crashed") : std::nullopt;
  }

 private:
  Script& script_;
};

// One plugin with a handler on Pods. It is subscribed, but has not taken a step.
struct Plugin : cache::InformerSource {
  Plugin() { context->watches.Subscribe(*this, false); }

  std::shared_ptr<cache::Informer> InformerFor(const cache::WatchKey& /*key*/) override {
    return cache.informer;
  }

  // Steps until nothing is due.
  State Settle() {
    while (lifecycle.Step() <= 0s) {
    }
    return lifecycle.status().state;
  }

  std::shared_ptr<election::Term> Elect(base::Duration length = 24h) {
    auto term = std::make_shared<election::Term>(cache.clock, cache.clock.Now() + length);
    lifecycle.SetTerms({term});
    return term;
  }

  void BecomeStandby(const std::vector<std::string>& pods = {}) {
    cache.List("1", pods);
    lifecycle.Activate();
    Settle();
    TakeHooks();
  }

  std::vector<std::string> TakeHooks() { return std::exchange(script.hooks, {}); }

  std::set<std::string> TakeKeys() const {
    std::set<std::string> keys;
    Controller& controller = *context->retained.controllers[0];
    while (const auto job = controller.TryTake()) {
      keys.insert(job->key());
      controller.Finish(*job, {});
    }
    return keys;
  }

  cache::Cache cache;
  Script script;
  const std::shared_ptr<InstanceContext> context = std::make_shared<InstanceContext>(
      Options{.name = "p", .isolation = Isolation::kProcess},
      *ParseManifest(R"({"name":"p","version":"1","controllers":[{"name":"c"}],"watches":[)"
                     R"({"version":"v1","resource":"pods","fields":[["spec"]],"handler":true}]})"),
      InstanceContext::RetainedState{std::make_shared<Telemetry>("p", cache.clock)}, cache.clock);
  Lifecycle lifecycle{context, "{}",
                      [this](const auto& /*own_handle*/) {
                        return std::shared_ptr<Runner>(std::make_shared<FakeRunner>(script));
                      },
                      cache.clock};
};

class LifecycleTest : public ::testing::Test, protected Plugin {};

class ShardedLifecycleTest : public LifecycleTest {
 protected:
  // Of two shards, "a" is in the first and "b" in the second.
  ShardedLifecycleTest() { BecomeStandby({Pod("p", "1", "a"), Pod("q", "1", "b")}); }

  std::shared_ptr<election::Term> NewTerm() {
    return std::make_shared<election::Term>(cache.clock, cache.clock.Now() + 10s);
  }
  State Hold(election::Terms terms) {
    lifecycle.SetTerms(std::move(terms));
    return Settle();
  }

  const std::shared_ptr<election::Term> first_ = NewTerm();
  const std::shared_ptr<election::Term> second_ = NewTerm();
  Controller& controller_ = *context->retained.controllers[0];
};

TEST_F(ShardedLifecycleTest, OnlyTheHolderOfShardZeroLeadsAndANewShardQueuesOnlyItsOwnKeys) {
  EXPECT_EQ(Hold({nullptr, second_}), State::kStandby);
  EXPECT_TRUE(lifecycle.status().may_write);
  EXPECT_THAT(TakeKeys(), ElementsAre("b"));
  EXPECT_THAT(TakeHooks(), IsEmpty());
  EXPECT_EQ(Hold({first_, second_}), State::kLeading);
  EXPECT_THAT(TakeKeys(), ElementsAre("a"));
  EXPECT_THAT(TakeHooks(), ElementsAre("leading"));

  Hold({first_, nullptr});
  Hold({first_, NewTerm()});
  EXPECT_THAT(TakeKeys(), ElementsAre("b"));
}

TEST_F(ShardedLifecycleTest, AShardIsUsedUntilItsReconcilesEndAndHoldsUpNoOther) {
  Hold({first_, second_});
  const Job running = controller_.TryTake().value();
  ASSERT_EQ(running.key(), "a");
  EXPECT_EQ(Hold({nullptr, nullptr}), State::kLeading);
  EXPECT_TRUE(lifecycle.Uses(*first_));
  EXPECT_FALSE(lifecycle.Uses(*second_));
  EXPECT_THAT(TakeKeys(), IsEmpty());

  controller_.Finish(running, {});
  EXPECT_EQ(Settle(), State::kStandby);
  EXPECT_FALSE(lifecycle.Uses(*first_));
}

TEST_F(ShardedLifecycleTest, NoKeyOfAnExpiredShardIsTakenEvenBeforeTheNextStep) {
  Hold({first_, second_});
  first_->Extend(cache.clock.Now() + 1h);
  cache.clock.Advance(10s);
  EXPECT_THAT(TakeKeys(), ElementsAre("a"));
}

TEST_F(ShardedLifecycleTest, AfterAChangeOfTheirNumberEveryKeyIsQueuedAgain) {
  Hold({nullptr, second_});
  TakeKeys();
  Hold({NewTerm()});
  EXPECT_FALSE(lifecycle.Uses(*second_));
  EXPECT_THAT(TakeKeys(), ::testing::UnorderedElementsAre("a", "b"));
}

TEST_F(LifecycleTest, ItLeadsOnlyOnceActiveSyncedAndThroughItsInitialAdds) {
  Elect();
  EXPECT_EQ(Settle(), State::kSyncing);
  EXPECT_EQ(lifecycle.status().first_start.value().status, DAVIT_OK);
  cache.List("1", {Pod("a", "1"), Pod("b", "1")});
  EXPECT_EQ(Settle(), State::kSyncing);
  lifecycle.Activate();

  EXPECT_EQ(Settle(), State::kLeading);
  EXPECT_THAT(TakeHooks(), ElementsAre("start", "change", "change", "leading"));
  EXPECT_NE(lifecycle.workers().assignment(), nullptr);
}

TEST_F(LifecycleTest, ItStandsByAtTheDeadlineOfItsTermEvenIfNobodyEndsThat) {
  BecomeStandby();
  Elect(10s);
  Settle();
  EXPECT_EQ(lifecycle.Step(), 10s);
  cache.clock.Advance(10s);

  EXPECT_EQ(Settle(), State::kStandby);
  EXPECT_EQ(lifecycle.workers().assignment(), nullptr);
  Elect();
  EXPECT_EQ(Settle(), State::kLeading);
  EXPECT_THAT(TakeHooks(), ElementsAre("leading", "not_leading", "leading"));
}

TEST_F(LifecycleTest, ARefusedCacheStopsTheWorkersUntilItIsBack) {
  BecomeStandby();
  Elect();
  Settle();
  cache.informer->SetProblem({"forbidden", true});
  EXPECT_EQ(Settle(), State::kSyncing);
  EXPECT_FALSE(lifecycle.status().may_write);
  cache.informer->SetProblem({});
  EXPECT_EQ(Settle(), State::kLeading);
}

TEST_F(LifecycleTest, AFailedStartIsRetriedWithBackoffButOnlyOnceItIsActive) {
  script.failing = {DAVIT_HOOK_START};
  EXPECT_EQ(Settle(), State::kBackoff);
  cache.clock.Advance(1s);
  Settle();
  EXPECT_THAT(TakeHooks(), ElementsAre("start"));
  lifecycle.Activate();
  EXPECT_EQ(Settle(), State::kBackoff);
  EXPECT_EQ(lifecycle.Step(), 200ms);
  EXPECT_EQ(lifecycle.status().failure, "it could not start: no");

  script.failing.clear();
  cache.clock.Advance(200ms);
  EXPECT_EQ(Settle(), State::kSyncing);
  EXPECT_EQ(lifecycle.status().failure, "");
  EXPECT_EQ(lifecycle.status().first_start.value().status, DAVIT_ERROR);
}

TEST_F(LifecycleTest, AFailedLeadingHookStartsNoWorkerAndIsRetried) {
  BecomeStandby();
  script.failing = {DAVIT_HOOK_LEADING};
  Elect();
  EXPECT_EQ(Settle(), State::kStandby);
  EXPECT_EQ(lifecycle.workers().assignment(), nullptr);
  EXPECT_THAT(TakeHooks(), ElementsAre("leading", "not_leading"));

  script.failing.clear();
  cache.clock.Advance(lifecycle.Step());
  EXPECT_EQ(Settle(), State::kLeading);
}

TEST_F(LifecycleTest, ANewProcessGetsEveryObjectBeforeItLeads) {
  BecomeStandby({Pod("a", "1")});
  Elect();
  Settle();
  TakeHooks();
  script.dead = true;
  EXPECT_EQ(Settle(), State::kBackoff);
  EXPECT_FALSE(lifecycle.status().may_write);
  cache.clock.Advance(1s);

  EXPECT_EQ(Settle(), State::kLeading);
  EXPECT_THAT(TakeHooks(), ElementsAre("start", "change", "leading"));
  EXPECT_EQ(context->telemetry.restarts.Value(), 1);
}

TEST_F(LifecycleTest, AnUpdateThatAlwaysCrashesTheHandlerHoldsUpNeitherLeadingNorItsOwnFix) {
  BecomeStandby({Pod("a", "1", "n1")});
  script.crashing_node = "bad";
  cache.Put(Pod("a", "2", "bad"));
  Elect();
  const auto run_for = [&](int seconds) {
    std::set<State> seen;
    for (int second = 0; second < seconds; ++second) {
      cache.clock.Advance(1s);
      seen.insert(Settle());
    }
    return seen;
  };
  run_for(5);
  EXPECT_THAT(run_for(60), ::testing::Contains(State::kLeading));

  TakeKeys();
  cache.Put(Pod("a", "3", "good"));
  run_for(600);
  EXPECT_THAT(TakeKeys(), ::testing::Contains("good"));
}

TEST_F(LifecycleTest, AStandbyThatDropsOldKeysAsItWinsTheLeaseStillQueuesEveryKey) {
  BecomeStandby({Pod("a", "1", "n1"), Pod("b", "1", "n2")});
  cache.clock.Advance(11min);
  const auto forget = [&] { lifecycle.Forget(cache.clock.Now() + 1s); };
  forget();
  script.during_leading_hook = forget;
  Elect();

  EXPECT_EQ(Settle(), State::kLeading);
  forget();
  Settle();
  EXPECT_THAT(TakeKeys(), ElementsAre("n1", "n2"));
}

TEST_F(LifecycleTest, AStandbyForgetsOldKeys) {
  BecomeStandby({Pod("a", "1")});
  cache.clock.Advance(11min);
  lifecycle.Forget(cache.clock.Now() - 10min);
  Settle();
  EXPECT_THAT(TakeKeys(), IsEmpty());
}

TEST_F(LifecycleTest, AHandlerThatAlwaysAsksForAReplayGetsOneASecond) {
  script.asks_for_replay = true;
  BecomeStandby({Pod("a", "1")});
  cache.clock.Advance(1s);
  Settle();
  EXPECT_THAT(TakeHooks(), ElementsAre("change"));
}

TEST_F(LifecycleTest, StatesPastTheLimitAreFoldedCountedAndFollowedByAResync) {
  BecomeStandby({Pod("a", "1", "n1"), Pod("other", "1", "n2")});
  TakeKeys();
  std::string filler;  // That does not compress.
  for (int word = 0; word < 30'000; ++word)
    filler += std::to_string(std::hash<std::string>()(std::to_string(word)));
  std::string pod;
  for (int version = 100; version < 200; ++version) {
    pod = Pod("a", std::to_string(version), "n1");
    cache.Put(pod.insert(pod.size() - 2, fmt::format(R"(,"filler":"{}")", filler)));
  }
  Settle();

  EXPECT_GT(context->telemetry.dropped_states.Value(), 0);
  EXPECT_THAT(TakeKeys(), ElementsAre("n1", "n2"));
}

TEST_F(LifecycleTest, DrainingEndsItsWritesBeforeItsLastHooks) {
  BecomeStandby();
  Elect();
  Settle();
  TakeHooks();
  lifecycle.BeginDrain();
  lifecycle.Step();
  EXPECT_TRUE(lifecycle.status().idle);
  EXPECT_FALSE(lifecycle.status().may_write);
  EXPECT_THAT(TakeHooks(), IsEmpty());

  EXPECT_EQ(Settle(), State::kStopped);
  EXPECT_THAT(TakeHooks(), ElementsAre("not_leading", "stop"));
}

TEST_F(LifecycleTest, ARevokedInstanceRunsOnlyItsStopHook) {
  BecomeStandby();
  Elect();
  Settle();
  TakeHooks();
  lifecycle.Revoke();
  EXPECT_FALSE(lifecycle.status().may_write);
  EXPECT_EQ(Settle(), State::kStopped);
  EXPECT_THAT(TakeHooks(), ElementsAre("stop"));
}

TEST_F(LifecycleTest, AnInstanceThatNeverStartedRunsNoHook) {
  lifecycle.BeginDrain();
  EXPECT_EQ(Settle(), State::kStopped);
  EXPECT_THAT(TakeHooks(), IsEmpty());
}

RC_GTEST_PROP(LifecyclePropertyTest, EveryKeyOfEveryStoredStateIsQueued, ()) {
  Plugin plugin;
  plugin.BecomeStandby();
  std::map<std::string, std::string> pods;  // What the server has, by name.
  std::set<std::string> expected;
  for (int version = 2; version < 60; ++version) {
    const std::string name = test::AnyOf({"a", "b", "c"});
    const std::string node = "n" + std::to_string(version);
    const int action = test::AnyBelow(8);
    if (action < 4) {
      pods[name] =
          Pod(name, std::to_string(version), node, name + test::AnyOf({"", "", "-reborn"}));
      expected.insert(node);
    }
    if (action < 3) {
      plugin.cache.Put(pods[name]);
    } else if (action == 3) {
      std::vector<std::string> all;
      for (const auto& [key, pod] : pods) all.push_back(pod);
      plugin.cache.List(std::to_string(version), all);
    } else if (action == 4) {
      if (const auto pod = pods.extract(name)) plugin.cache.Delete(pod.mapped());
    } else if (action == 5) {
      plugin.script.dead = test::AnyBelow(3) == 0 || plugin.script.dead;
      plugin.cache.clock.Advance(10s);
    } else {
      for (int steps = test::AnyBelow(5); steps > 0; --steps) plugin.lifecycle.Step();
    }
  }
  while (plugin.Settle() != State::kStandby) plugin.cache.clock.Advance(10s);

  RC_ASSERT(plugin.TakeKeys() == expected);
}

}  // namespace
}  // namespace davit::plugin
