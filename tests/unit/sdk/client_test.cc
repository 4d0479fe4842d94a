// The SDK's client, and with it the test kit's fast level, through the real ABI.
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <optional>
#include <string>
#include <vector>

#include "davit/testing/plugin_rig.h"

namespace davit::testing {
namespace {

using ::testing::HasSubstr;
using ::testing::IsEmpty;
using ::testing::SizeIs;
using ::testing::ThrowsMessage;

Json Pod(const Key& key, const std::string& node = "n1") {
  const Json containers = Json::Array({{{"name", "c"}, {"image", "old"}}});
  return NewObject(kPods, key, {{"spec", {{"nodeName", node}, {"containers", containers}}}});
}

// The probe plugin, started with one Pod.
class Probe : public PluginRig {
 public:
  explicit Probe(const std::string& call, bool dry_run = false)
      : PluginRig({.path = PROBE, .config = {{"call", call}}, .dry_run = dry_run}) {
    Put(kPods, Pod(web));
    Start();
  }

  Outcome Run() { return Reconcile(web); }
  Json Result() {
    EXPECT_EQ(Run().message, "");
    return TakeLogs().at(0).fields["value"];
  }
  Json Web(const Path& path) const { return Get(kPods, web).At(path); }
  void Change(const Path& path, const Json& value) { Merge(kPods, web, Json().Set(path, value)); }

  const Key web{"shop", "web"};
};

TEST(ClientTest, AnUndeclaredFieldFailsTheReconcileByName) {
  const Outcome outcome = Probe("field").Run();
  EXPECT_EQ(outcome.status, DAVIT_UNDECLARED);
  EXPECT_THAT(outcome.message, HasSubstr("spec.priority"));
}

TEST(ClientTest, AMergePatchOfAPartlySeenArrayIsNotSent) {
  for (const char* call : {"patch array", "patch array by key"}) {
    Probe probe(call);
    EXPECT_THAT(probe.Run().message, HasSubstr("would replace the array spec.containers"));
    EXPECT_THAT(probe.TakeWrites(), IsEmpty());
  }
}

TEST(ClientTest, APartlySeenArrayCanBePatchedAfterALiveReadOrByItem) {
  for (const char* call : {"patch array read live", "json patch"}) {
    Probe probe(call);
    EXPECT_TRUE(probe.Run().done());
    EXPECT_EQ(probe.Web("spec.containers[0].image"), "new");
  }
}

TEST(ClientTest, APartialObjectCannotBeSentAsAnUpdate) {
  Probe probe("update partial");
  EXPECT_EQ(probe.Run().status, DAVIT_BAD_REQUEST);
  EXPECT_THAT(probe.TakeWrites(), IsEmpty());
}

TEST(ClientTest, ACallWithoutAPermissionIsRefused) {
  EXPECT_THAT(Probe("undeclared").Run().message, HasSubstr("secrets"));
}

TEST(ClientTest, ListsFollowTheirSelectors) {
  for (const char* call : {"list", "list live"}) {
    Probe probe(call);
    probe.Put(kPods, Pod({"shop", "match"}, "n2").Set("metadata.labels.a", "b"));
    probe.Put(kPods, Pod({"other", "pod"}).Set("metadata.labels.a", "b"));
    EXPECT_EQ(probe.Result(), Json::Array({"shop/match"}));
  }
}

TEST(ClientTest, AMissingObjectIsNoErrorInALiveRead) {
  EXPECT_EQ(Probe("get missing").Result(), false);
}

TEST(ClientTest, TheServersRefusalsKeepTheirTypes) {
  Probe probe("json patch");
  for (const auto& [code, status] : {std::pair(403, DAVIT_FORBIDDEN),
                                     {404, DAVIT_NOT_FOUND},
                                     {409, DAVIT_CONFLICT},
                                     {422, DAVIT_INVALID},
                                     {503, DAVIT_UNAVAILABLE}}) {
    probe.Inject({.verb = "patch", .resource = "pods", .code = code});
    EXPECT_EQ(probe.Run().status, status) << code;
  }
  EXPECT_TRUE(probe.Retry().at(0).done());
}

TEST(ClientTest, ADeleteSparesANewObjectOfTheSameName) {
  Probe probe("delete");
  probe.HoldWatches(true);
  probe.Delete(kPods, probe.web);
  probe.Put(kPods, Pod(probe.web));
  EXPECT_EQ(probe.Run().status, DAVIT_CONFLICT);
  probe.HoldWatches(false);
  EXPECT_TRUE(probe.Run().done());
  EXPECT_THAT(probe.List(kPods), IsEmpty());
}

TEST(ClientTest, APluginsOwnThreadCanWrite) {
  Probe probe("thread");
  EXPECT_TRUE(probe.Run().done());
  EXPECT_EQ(probe.Web("metadata.labels.from"), "thread");
}

TEST(ClientTest, EventsAndMetricsReachTheHost) {
  Probe probe("report");
  probe.Run();
  probe.Run();
  const std::vector<RecordedEvent> events = probe.TakeEvents();
  ASSERT_THAT(events, SizeIs(2));
  EXPECT_EQ(events[0].type + events[0].reason, "WarningOdd");
  EXPECT_EQ(events[0].object["kind"], "Pod");
  EXPECT_EQ(events[0].object["uid"], probe.Web("metadata.uid"));
  EXPECT_EQ(probe.Metric("probe_seconds", {"x"}), 0.5);
}

TEST(ClientTest, AMessageThatQuotesStrayBytesStillArrives) {
  Probe probe("stray bytes");
  EXPECT_EQ(probe.Run().message, "error \xef\xbf\xbd");
  EXPECT_EQ(probe.TakeLogs().at(0).message, "log \xef\xbf\xbd");
  EXPECT_EQ(probe.TakeEvents().at(0).message, "event \xef\xbf\xbd");
}

TEST(ClientTest, HttpCarriesAnyBytesBothWays) {
  Probe probe("http");
  EXPECT_EQ(probe.Run().status, DAVIT_UNAVAILABLE);
  probe.ServeHttp([](const HttpRequest& request) {
    return HttpResponse{500, {{"C", request.headers.at("A")}}, request.body + request.body};
  });
  EXPECT_EQ(probe.Result(), Json::Array({500, "b", "//8="}));
}

TEST(ClientTest, InADryRunAnHttpWriteEndsTheReconcileAsDone) {
  Probe probe("http", /*dry_run=*/true);
  EXPECT_TRUE(probe.Run().done());
  EXPECT_THAT(probe.TakeLogs(), IsEmpty());
}

TEST(ClientTest, InADryRunAWriteChangesNothing) {
  Probe probe("delete", /*dry_run=*/true);
  EXPECT_TRUE(probe.Run().done());
  EXPECT_THAT(probe.List(kPods), SizeIs(1));
}

TEST(FinalizerTest, AddingOneDoesNotLoseAnotherThatCameMeanwhile) {
  Probe probe("add finalizer");
  probe.HoldWatches(true);
  probe.Change("metadata.finalizers", Json::Array({"theirs"}));
  EXPECT_EQ(probe.Run().status, DAVIT_CONFLICT);
  probe.HoldWatches(false);
  probe.Retry();
  EXPECT_EQ(probe.Web("metadata.finalizers"), Json::Array({"theirs", "ours"}));
}

TEST(FinalizerTest, RemovingOneDoesNotReviveAnotherThatWentMeanwhile) {
  Probe probe("remove finalizer");
  probe.Change("metadata.finalizers", Json::Array({"ours", "theirs"}));
  probe.HoldWatches(true);
  probe.Change("metadata.finalizers", Json::Array({"ours"}));
  EXPECT_EQ(probe.Run().status, DAVIT_CONFLICT);
  probe.HoldWatches(false);
  probe.Retry();
  EXPECT_EQ(probe.Web("metadata.finalizers"), Json::Array());
}

TEST(StatusTest, OthersConditionsStayAndARepeatSendsNothing) {
  Probe probe("status");
  probe.Change("status.conditions", Json::Array({{{"type", "Theirs"}}}));
  probe.HoldWatches(true);
  probe.Run();
  probe.Run();
  EXPECT_EQ(probe.Web("status.n"), 1);
  EXPECT_EQ(probe.Web("status.conditions[0].type"), "Theirs");
  EXPECT_EQ(probe.Web("status.conditions[1].type"), "Ours");
  const std::vector<Write> writes = probe.TakeWrites();
  ASSERT_THAT(writes, SizeIs(1));
  EXPECT_EQ(writes[0].subresource, "status");
}

TEST(StatusTest, AnEmptyObjectIsWrittenOnce) {
  Probe probe("status object");
  probe.Run();
  probe.Run();
  EXPECT_EQ(probe.Web("status.storage"), Json::Object());
  EXPECT_THAT(probe.TakeWrites(), SizeIs(1));
}

TEST(StatusTest, ReplacingRemovesTheRestButKeepsTheTransitionTime) {
  Probe probe("replace status");
  Json ours = {{"type", "Ours"}, {"status", "True"}, {"lastTransitionTime", "long ago"}};
  probe.Change("status", {{"old", 1},
                          {"map", {{"a", 1}, {"b", 2}}},
                          {"conditions", Json::Array({{{"type", "Theirs"}}, ours})}});
  probe.Run();
  probe.Run();
  EXPECT_EQ(probe.Web("status"),
            (Json{{"map", {{"a", 1}}}, {"conditions", Json::Array({ours.Set("message", "")})}}));
  EXPECT_THAT(probe.TakeWrites(), SizeIs(1));
}

TEST(ControllerTest, EachWayToEndIsReported) {
  EXPECT_EQ(Probe("requeue").Run().requeue_after, std::chrono::milliseconds(2));
  EXPECT_EQ(Probe("throw").Run().status, DAVIT_PANIC);
  Probe terminal("terminal");
  EXPECT_EQ(terminal.Run().status, DAVIT_TERMINAL);
  EXPECT_THAT(terminal.Retry(), IsEmpty());
}

TEST(ControllerTest, TheGenerationFilterPassesOnlyChangesOfTheSpec) {
  Probe probe("");
  probe.Settle();
  probe.Change("metadata.labels.a", "b");
  EXPECT_THAT(probe.Settle(), IsEmpty());
  probe.Change("spec.priority", 1);
  EXPECT_THAT(probe.Settle(), SizeIs(1));
}

TEST(ControllerTest, AMappingFunctionQueuesItsKeys) {
  Probe probe("");
  probe.Put(kPods, Pod({"shop", "db"}, "n2"));
  probe.Settle();
  probe.Put(kNodes, NewObject(kNodes, "n2"));
  const std::vector<Outcome> outcomes = probe.Settle();
  ASSERT_THAT(outcomes, SizeIs(1));
  EXPECT_EQ(outcomes[0].key, "shop/db");
}

TEST(ControllerTest, ATombstoneCarriesTheLastState) {
  Probe probe("");
  probe.Delete(kPods, probe.web);
  probe.Settle();
  EXPECT_EQ(probe.TakeLogs().at(0).fields["node"], "n1");
}

TEST(PluginRigTest, AWrongFileOrSettingIsRefusedWithTheCause) {
  EXPECT_THAT([] { PluginRig({.path = "no-such.so"}); },
              ThrowsMessage<Error>(HasSubstr("no-such.so")));
  EXPECT_THAT([] { PluginRig({.path = PROBE, .config = {{"cal", "x"}}}); },
              ThrowsMessage<Invalid>(HasSubstr("did you mean")));
}

}  // namespace
}  // namespace davit::testing
