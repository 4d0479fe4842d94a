// Level 2 in the C++ SDK, on the test kit and its clock.
#include <davit/davit.h>
#include <davit/testing/plugin_rig.h>
#include <dlfcn.h>
#include <gmock/gmock.h>

#include <algorithm>
#include <string>
#include <vector>

namespace davit::testing {
namespace {

using namespace std::chrono_literals;
using ::testing::Contains;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::IsEmpty;
using ::testing::SizeIs;

constexpr Time kStart(946'684'800s);  // 2000-01-01.

std::vector<std::string> KeysOf(const std::vector<Outcome>& outcomes) {
  std::vector<std::string> keys;
  keys.reserve(outcomes.size());
  for (const Outcome& outcome : outcomes) keys.push_back(outcome.key);
  return keys;
}

class PollerTest : public ::testing::Test {
 protected:
  void Put(const Key& key) { rig_.Put(kConfigMaps, NewObject(kConfigMaps, key)); }

  PluginRig rig_{{.path = POLLER, .now = kStart}};
};

TEST_F(PollerTest, ATaskWakesAtEachTimeThatItSleptUntil) {
  EXPECT_THAT(rig_.Advance(9s), IsEmpty());
  EXPECT_THAT(KeysOf(rig_.Advance(21s)),
              ElementsAre("2000-01-01T00:00:10Z", "2000-01-01T00:00:20Z", "2000-01-01T00:00:30Z"));
  EXPECT_EQ(rig_.Now(), kStart + 30s);
  EXPECT_EQ(rig_.Put(kNodes, NewObject(kNodes, "a")).At("metadata.creationTimestamp"),
            "2000-01-01T00:00:30Z");
}

TEST_F(PollerTest, OnlyTheTaskForEveryReplicaRunsOnAStandby) {
  rig_.SetLeading(false);
  rig_.Advance(3min);
  EXPECT_EQ(rig_.Metric("minutes_total"), 3);

  rig_.SetLeading(true);
  EXPECT_THAT(KeysOf(rig_.Advance(10s)), ElementsAre("2000-01-01T00:03:10Z"));
  EXPECT_THAT(rig_.TakeTaskFailures(), IsEmpty());
}

TEST_F(PollerTest, AFailedTaskRunsAgainWithBackoff) {
  Put({"a", "broken"});
  rig_.Advance(1749ms);  // It runs at 0, 250, 750 and 1750 ms.
  EXPECT_THAT(rig_.TakeTaskFailures(), ElementsAre("it is broken", "it is broken", "it is broken"));

  rig_.Delete(kConfigMaps, {"a", "broken"});
  EXPECT_THAT(KeysOf(rig_.Advance(11s)), Contains("2000-01-01T00:00:11Z"));
}

TEST_F(PollerTest, AControllersBackoffDoublesUpToItsMaximum) {
  Put({"b", "failing"});
  const auto runs_in = [&](davit::Duration time) {
    return std::ranges::count(KeysOf(rig_.Advance(time)), "b/failing");
  };

  EXPECT_EQ(runs_in(999ms), 1);
  EXPECT_EQ(runs_in(6001ms), 3);  // At 1, 3 and 7 s.
  EXPECT_EQ(runs_in(40s), 10);
}

TEST_F(PollerTest, TheReadinessCheckRunsOnceInEachPeriod) {
  EXPECT_EQ(rig_.WhyNotReady(), "");
  Put({"a", "unready"});
  rig_.Advance(29s);
  EXPECT_EQ(rig_.WhyNotReady(), "");
  rig_.Advance(1s);
  EXPECT_THAT(rig_.WhyNotReady(), HasSubstr("it is unready"));
}

TEST_F(PollerTest, AnAddedWatchHasHandlersTriggersTombstonesAndResyncs) {
  rig_.Put(kSecrets, NewObject(kSecrets, {"c", "key"}, {{"type", "Opaque"}}));
  Put({"c", "unwatched"});
  Put({"a", "follow"});

  EXPECT_THAT(KeysOf(rig_.Settle()), ElementsAre("a/follow", "secret:c/key"));
  EXPECT_EQ(rig_.TakeLogs().at(0).message, "added: key");
  EXPECT_EQ(std::ranges::count(KeysOf(rig_.Advance(90min)), "secret:c/key"), 1);
  rig_.Delete(kSecrets, {"c", "key"});
  rig_.Settle();
  EXPECT_EQ(rig_.TakeLogs().at(0).message, "gone: Opaque");

  rig_.Reconcile("unfollow");
  rig_.Put(kSecrets, NewObject(kSecrets, {"c", "later"}));
  EXPECT_THAT(rig_.Settle(), IsEmpty());
}

TEST_F(PollerTest, ADeniedNamespaceHoldsBackNoOtherAndCatchesUpLater) {
  rig_.Settle();
  rig_.DenyWatches(kConfigMaps, "b");
  rig_.Settle();
  Put({"a", "one"});
  Put({"b", "two"});
  EXPECT_THAT(KeysOf(rig_.Settle()), ElementsAre("a/one"));

  rig_.DenyWatches(kConfigMaps, "b", false);
  EXPECT_THAT(KeysOf(rig_.Settle()), ElementsAre("b/two"));
}

TEST_F(PollerTest, TheScaleSubresourceChangesTheReplicas) {
  rig_.Put(kDeployments, NewObject(kDeployments, {"a", "web"}, {{"spec", {{"replicas", 1}}}}));

  EXPECT_TRUE(rig_.Reconcile("scale").done());
  EXPECT_EQ(rig_.Get(kDeployments, {"a", "web"}).At("spec.replicas"), 2);
}

TEST_F(PollerTest, CertificatesReachTheTestsServer) {
  std::string given;
  rig_.ServeHttp([&](const HttpRequest& request) {
    given = request.ca + request.client_certificate + request.client_key;
    return HttpResponse{.status = 200};
  });

  EXPECT_TRUE(rig_.Reconcile("https").done());
  EXPECT_EQ(given, "ABC");
}

TEST(ReaperRigTest, AnObjectIsDeletedWhenItsTimeComesUnlessThatIsExtended) {
  constexpr ConstResource kPolicies{"examples.davit.dev", "v1", "reappolicies", "ReapPolicy",
                                    Scope::kCluster};
  constexpr ConstResource kTickets{"example.com", "v1", "tickets", "Ticket"};
  PluginRig rig({.path = REAPER});
  const auto put = [&](const char* name, davit::Duration lifetime) {
    const Time expires = std::chrono::floor<Time::duration>(rig.Now() + lifetime);
    rig.Put(kTickets, NewObject(kTickets, {"a", name})
                          .Set(AnnotationPath("examples.davit.dev/expires"), FormatTime(expires)));
  };
  EXPECT_THROW(rig.Put(kPolicies, NewObject(kPolicies, "incomplete")), Invalid);
  rig.Put(kPolicies,
          NewObject(
              kPolicies, "p",
              {{"spec", {{"group", "example.com"}, {"version", "v1"}, {"resource", "tickets"}}}}));
  put("plain", 48h);
  put("extended", 48h);

  rig.Advance(47h);
  EXPECT_THAT(rig.List(kTickets), SizeIs(2));
  put("extended", 48h);
  rig.Advance(1h);
  ASSERT_THAT(rig.List(kTickets), SizeIs(1));
  EXPECT_EQ(Key::Of(rig.List(kTickets)[0]).name, "extended");
}

// A host of level 1, which keeps the last request that it got.
class OldHost {
 public:
  static davit_status Invoke(davit_handle handle, uint32_t /*operation*/, davit_bytes request,
                             davit_reply* /*reply*/) {
    reinterpret_cast<OldHost*>(handle)->last.assign(request.data, request.size);
    return DAVIT_OK;
  }

  static constexpr davit_host kHost{sizeof(davit_host), 1, Invoke};
  std::string last;

  davit_handle handle() { return reinterpret_cast<davit_handle>(this); }

  davit_status AskManifest(const char* file, const Json& config = Json::Object()) {
    const auto entry = reinterpret_cast<decltype(&davit_plugin_entry)>(
        dlsym(dlopen(file, RTLD_NOW), DAVIT_ENTRY_SYMBOL));
    EXPECT_EQ(entry(1)->abi_level, 1U);
    const std::string request = Json{{"name", "a"}, {"config", config}}.Dump();
    davit_call call{sizeof call,
                    &kHost,
                    DAVIT_HOOK_MANIFEST,
                    handle(),
                    0,
                    nullptr,
                    {request.data(), request.size()}};
    return entry(1)->call(&call);
  }
};

TEST(OldHostTest, OnlyAPluginThatNeedsLevelTwoIsRefused) {
  OldHost host;
  EXPECT_EQ(host.AskManifest(POD_CENSUS), DAVIT_OK);
  EXPECT_FALSE(Json::Parse(host.last).Has("abiLevel"));

  EXPECT_EQ(host.AskManifest(NAMESPACE_CA, {{"name", "ca"}, {"data", {{"a", "b"}}}}), DAVIT_OK);
  EXPECT_FALSE(Json::Parse(host.last).Has("abiLevel")) << "being shardable needs no level";

  EXPECT_EQ(host.AskManifest(POLLER), DAVIT_ERROR);
  EXPECT_THAT(host.last, HasSubstr("a task needs ABI level 2, but this host has level 1"));
}

TEST(OldHostTest, NoCallIsSentWhoseOptionsItWouldIgnore) {
  OldHost host;
  const davit::internal::InstanceFacts facts;
  const Client client({&OldHost::kHost, host.handle()}, facts);

  EXPECT_THROW(client.With({.dry_run = true}).Delete(kNodes, "a"), Error);
  EXPECT_THROW(client.Http({.url = "https://a.invalid", .ca = "A"}), Error);
  EXPECT_GT(client.Now(), kStart);
  EXPECT_EQ(host.last, "");
}

TEST(AbiLevelTest, EachDeclarationOfLevelTwoClaimsIt) {
  for (const char* manifest :
       {R"({"tasks": []})", R"({"readiness": {}})", R"({"crds": []})", R"({"abiLevel": 2})",
        R"({"controllers": [{"backoff": {}}]})", R"({"watches": [{}, {"namespaces": []}]})",
        R"({"watches": [{"indexes": [{"paths": []}]}]})",
        R"({"watches": [{"triggers": [{"keyPrefix": ""}]}]})",
        R"({"permissions": [{"resource": "*"}]})",
        R"({"permissions": [{"verbs": ["get", "use"]}]})"}) {
    EXPECT_NE(davit::internal::LevelTwoFeature(Json::Parse(manifest)), "") << manifest;
  }
}

TEST(LabelMatcherTest, ASelectorObjectMeansWhatItsTextDoes) {
  const LabelMatcher matcher = LabelMatcher::Of(Json::Parse(R"({"matchLabels": {"app": "web"},
      "matchExpressions": [{"key": "tier", "operator": "In", "values": ["b", "a"]},
        {"key": "zone", "operator": "NotIn", "values": ["x"]}, {"key": "a.io/b", "operator": "Exists"},
        {"key": "canary", "operator": "DoesNotExist"}]})"));
  ASSERT_EQ(matcher.ToString(), "a.io/b,app=web,!canary,tier in (a,b),zone!=x");

  const Json labels = {{"app", "web"}, {"tier", "a"}, {"a.io/b", ""}};
  for (const LabelMatcher& same : {matcher, LabelMatcher::Parse(matcher.ToString())}) {
    EXPECT_TRUE(same.Matches(Object(kPods, {{"metadata", {{"labels", labels}}}})));
    for (const char* change : {R"({"app": "db"})", R"({"tier": null})", R"({"zone": "x"})",
                               R"({"a.io/b": null})", R"({"canary": ""})"}) {
      EXPECT_FALSE(same.MatchesLabels(Json(labels).Merge(Json::Parse(change)))) << change;
    }
  }
}

TEST(LabelMatcherTest, AnEmptySelectorMatchesEverythingAndAnAbsentOneNothing) {
  for (const Json& labels : {Json(), Json{{"none", ""}}}) {
    EXPECT_TRUE(LabelMatcher::Of(Json::Object()).MatchesLabels(labels));
    EXPECT_FALSE(LabelMatcher::Parse(LabelMatcher::Of(Json()).ToString()).MatchesLabels(labels));
  }
}

TEST(LabelMatcherTest, AMalformedSelectorIsRefused) {
  for (const char* selector :
       {R"({"app": "web"})", R"({"matchLabels": ["a"]})", R"({"matchLabels": {"a": "b,c"}})",
        R"({"matchLabels": {"a": 1}})", R"({"matchLabels": {"a,b": "c"}})",
        R"({"matchExpressions": [{"key": "a", "operator": "In"}]})",
        R"({"matchExpressions": [{"key": "a", "operator": "Exists", "values": ["b"]}]})",
        R"({"matchExpressions": [{"key": "a", "operator": "in", "values": ["b"]}]})", R"("a=b")"}) {
    EXPECT_THROW(LabelMatcher::Of(Json::Parse(selector)), Invalid) << selector;
  }
  EXPECT_THROW(LabelMatcher::Parse("a in b"), Invalid);
}

}  // namespace
}  // namespace davit::testing
