// What the host does about a plugin's mistakes: wrong calls, undeclared calls, writes in a dry run
// and changes to what is read-only.
#include <map>
#include <string>
#include <vector>

#include "tests/fixtures/puppet/puppet_test.h"
#include "tests/support/scripted_server.h"

namespace davit::test {
namespace {

using testing::AuditedRequest;
using ::testing::HasSubstr;
using ::testing::IsEmpty;
using testing::Ref;
using ::testing::SizeIs;

// Collects calls with the status that each should get, and has the puppet make them in one hook.
class CallsTest : public BothModesTest {
 protected:
  CallsTest() { Put("trigger"); }

  void Expect(davit_status status, Json step, const std::string& message_part = {}) {
    step.Edit("label") = std::to_string(expected_.size());
    expected_.push_back({status, message_part, step});
  }

  void ScriptCalls(uint32_t hook = DAVIT_HOOK_RECONCILE) {
    for (const Expected& call : expected_) puppet_.On(hook, "trigger", {call.step});
  }

  void CheckResults() const {
    for (const Expected& call : expected_) {
      const Json result = puppet_.ResultOf(call.step["label"].AsString());
      EXPECT_EQ(result["status"], call.status) << call.step << " got " << result["payload"];
      EXPECT_THAT(result.At("payload.message").AsString(), HasSubstr(call.message_part))
          << call.step;
    }
  }

  HostProcess& RunCalls(uint32_t hook = DAVIT_HOOK_RECONCILE) {
    ScriptCalls(hook);
    HostProcess& host = Run({puppet_.Entry()});
    CheckResults();
    ProveWorking(puppet_);
    EXPECT_EQ(host.PluginStatus("subject")["restarts"], 0);
    return host;
  }

  // Those for objects; the host itself only lists and watches.
  std::vector<std::string> WritesOf(const HostProcess& host) const {
    std::vector<std::string> writes;
    for (const AuditedRequest& request : RequestsOf(host)) {
      const bool own = request.resource == "leases" || request.resource.ends_with("reviews");
      if (request.is_write() && !own) writes.push_back(request.uri);
    }
    return writes;
  }

  Json Cached(const std::string& name) const {
    return {{"watch", 0}, {"namespace", ns()}, {"name", name}};
  }
  Json EventAbout(const std::string& name_space) const {
    return {
        {"object",
         {{"apiVersion", "v1"}, {"kind", "ConfigMap"}, {"namespace", name_space}, {"name", "a"}}},
        {"type", "Normal"},
        {"reason", "Noted"},
        {"message", "by the puppet"}};
  }
  Json WebCall(const std::string& method) const {
    return {{"method", method}, {"url", web_.url()}};
  }

  ScriptedServer web_{[](const net::Request&, Responder& out) { out.Send(200, ""); }};

 private:
  struct Expected {
    davit_status status;
    std::string message_part;
    Json step;
  };
  std::vector<Expected> expected_;
};

using WrongCallTest = CallsTest;
DAVIT_TEST_IN_BOTH_MODES(WrongCallTest);

TEST_P(WrongCallTest, HandlesThatAreStaleForeignOrMadeUpAreRefused) {
  const auto read = [&](const Json& how) {
    return Invoke(DAVIT_OP_CACHE_GET, Cached("trigger"), how);
  };
  Expect(DAVIT_BAD_HANDLE, read({{"handle", "finished"}}));
  Expect(DAVIT_BAD_HANDLE, read({{"handle", 0}}));
  Expect(DAVIT_BAD_HANDLE, read({{"handle", -1}}));
  Expect(DAVIT_BAD_HANDLE, read({{"thread", true}}));
  Expect(DAVIT_BAD_HANDLE, Invoke(DAVIT_OP_ANSWER, Json::Object(), {{"handle", "instance"}}));
  Expect(DAVIT_OK, read({{"handle", "instance"}, {"thread", true}}));
  Expect(DAVIT_OK, read({{"releaseTwice", true}}));
  Expect(DAVIT_OK, read({{"releaseTwice", true}, {"handle", "instance"}}));

  RunCalls();

  EXPECT_THAT(puppet_.Journal({{"event", "released"}, {"status", DAVIT_BAD_HANDLE}}), SizeIs(2));
}

TEST_P(WrongCallTest, UnknownOperationsAreUnsupported) {
  for (const uint32_t operation : {0U, 1000U, UINT32_MAX}) {
    Expect(DAVIT_UNSUPPORTED, Invoke(operation, Json::Object()));
  }
  RunCalls();
}

TEST_P(WrongCallTest, NoOperationAcceptsAMalformedPayload) {
  puppet_.manifest().Merge({{"http", true}, {"events", Json::Array({ns()})}});
  for (uint32_t operation = DAVIT_OP_LOG; operation <= DAVIT_OP_HTTP; ++operation) {
    for (const char* text : {R"({"watch": 0)", "[]", "{} {}", "nonsense", "{}"}) {
      Expect(DAVIT_BAD_REQUEST, Invoke(operation, nullptr, {{"text", text}}));
    }
  }
  Expect(DAVIT_BAD_REQUEST, Invoke(DAVIT_OP_CACHE_GET, Cached("trigger"), {{"nullData", true}}));
  Expect(DAVIT_BAD_REQUEST, CreateStep("short-reply", {{"replySize", 8}}));

  EXPECT_THAT(WritesOf(RunCalls()), IsEmpty());
}

TEST_P(WrongCallTest, MembersOfTheWrongTypeOrValueAreRefusedAndUnknownOnesIgnored) {
  const Json patch = {{"data", {{"a", "1"}}}};
  Expect(DAVIT_BAD_REQUEST, Invoke(DAVIT_OP_CACHE_GET, {{"watch", "0"}, {"name", "trigger"}}));
  Expect(DAVIT_BAD_REQUEST, Invoke(DAVIT_OP_CACHE_GET, {{"watch", 0}, {"name", 5}}));
  Expect(DAVIT_BAD_REQUEST, Invoke(DAVIT_OP_CACHE_LIST, {{"watch", 0}, {"labelSelector", "a in"}}));
  Expect(DAVIT_BAD_REQUEST, Invoke(DAVIT_OP_LOG, {{"level", "shout"}, {"message", "hello"}}));
  Expect(DAVIT_BAD_REQUEST, Invoke(DAVIT_OP_CREATE, Target("", {{"object", "text"}})));
  Expect(DAVIT_BAD_REQUEST,
         Invoke(DAVIT_OP_PATCH, Target("trigger", {{"patch", patch}, {"type", "quilt"}})));
  // Each of these would otherwise do more than was asked for.
  Expect(DAVIT_BAD_REQUEST, Invoke(DAVIT_OP_DELETE, Target("")));
  Expect(DAVIT_BAD_REQUEST, Invoke(DAVIT_OP_DELETE, Target("..")));
  Expect(DAVIT_BAD_REQUEST, Invoke(DAVIT_OP_DELETE, Target("trigger", {{"uid", 5}})));
  Expect(DAVIT_OK, Invoke(DAVIT_OP_GET, Target("trigger", {{"ofALaterLevel", true}})));

  EXPECT_THAT(WritesOf(RunCalls()), IsEmpty());
}

TEST_P(WrongCallTest, AChangeHandlerMayReadButNotWrite) {
  puppet_.SetWatchMember("handler", true);
  puppet_.manifest().Edit("http") = true;
  Expect(DAVIT_OK, Invoke(DAVIT_OP_CACHE_GET, Cached("trigger")));
  Expect(DAVIT_NOT_LEADER, CreateStep("from-a-handler"));
  Expect(DAVIT_NOT_LEADER, Invoke(DAVIT_OP_HTTP, WebCall("POST")));

  EXPECT_THAT(WritesOf(RunCalls(DAVIT_HOOK_CHANGE)), IsEmpty());
  EXPECT_THAT(web_.requests(), IsEmpty());
}

using PermissionTest = CallsTest;
DAVIT_TEST_IN_BOTH_MODES(PermissionTest);

TEST_P(PermissionTest, ACallBeyondTheDeclaredRuleIsRefusedUnsentAndTheMissingRuleIsNamed) {
  puppet_.manifest().Edit("permissions") = Json::Array({{{"resource", "configmaps"},
                                                         {"namespace", ns()},
                                                         {"names", Json::Array({"trigger"})},
                                                         {"verbs", Json::Array({"patch"})}}});
  const auto patch = [&](const Json& difference) {
    Json request = Target("trigger", {{"patch", Json::Object()}});
    return Invoke(DAVIT_OP_PATCH, request.Merge(difference));
  };
  const Json object = {{"object", ConfigMap("trigger").With()}};
  Expect(DAVIT_OK, patch(Json::Object()));
  Expect(DAVIT_UNDECLARED, patch({{"name", "other-name"}}), "other-name");
  Expect(DAVIT_UNDECLARED, patch({{"namespace", "kube-public"}}), "kube-public");
  Expect(DAVIT_UNDECLARED, patch({{"resource", "secrets"}}), "secrets");
  Expect(DAVIT_UNDECLARED, patch({{"subresource", "status"}}), "status");
  Expect(DAVIT_UNDECLARED, patch({{"group", "example.com"}}), "example.com");
  Expect(DAVIT_UNDECLARED, Invoke(DAVIT_OP_GET, Target("trigger")), "get");
  Expect(DAVIT_UNDECLARED, Invoke(DAVIT_OP_LIST, Target("").Merge({{"resource", "pods"}})), "list");
  Expect(DAVIT_UNDECLARED, Invoke(DAVIT_OP_CREATE, Target("", object)), "create");
  Expect(DAVIT_UNDECLARED, Invoke(DAVIT_OP_UPDATE, Target("trigger", object)), "update");
  Expect(DAVIT_UNDECLARED, Invoke(DAVIT_OP_APPLY, Target("trigger", object)), "create");
  Expect(DAVIT_UNDECLARED, Invoke(DAVIT_OP_DELETE, Target("trigger")), "delete");

  HostProcess& host = RunCalls();

  EXPECT_THAT(WritesOf(host), SizeIs(1));
  EXPECT_EQ(host.Metric("davit_plugin_refused_calls_total", {{"reason", "undeclared"}}), 11);
}

TEST_P(PermissionTest, WhateverElseTheManifestLacksIsRefused) {
  puppet_.manifest().Edit("events") = Json::Array({ns()});
  Expect(DAVIT_UNDECLARED, Invoke(DAVIT_OP_HTTP, WebCall("GET")), "http");
  Expect(DAVIT_UNDECLARED, Invoke(DAVIT_OP_EVENT, EventAbout("kube-public")), "kube-public");
  Expect(DAVIT_UNDECLARED, Invoke(DAVIT_OP_CACHE_LIST, {{"watch", 1}}), "watch");
  Expect(DAVIT_UNDECLARED, Invoke(DAVIT_OP_CACHE_COUNT, {{"watch", 0}, {"index", "hue"}}), "hue");
  Expect(DAVIT_UNDECLARED, Invoke(DAVIT_OP_ENQUEUE, {{"controller", 1}, {"key", "a"}}),
         "controller");
  Expect(DAVIT_UNDECLARED,
         Invoke(DAVIT_OP_METRIC, {{"metric", 0}, {"action", "add"}, {"value", 1}}), "metric");

  EXPECT_THAT(WritesOf(RunCalls()), IsEmpty());
  EXPECT_THAT(web_.requests(), IsEmpty());
}

class DryRunTest : public CallsTest {
 protected:
  DryRunTest() {
    const Json container = {{"name", "main"}, {"image", "none"}};
    client().Create(pod_.With({{"spec", {{"containers", Json::Array({container})}}}}));
    before_ = Snapshot();
    puppet_.manifest().Merge({{"http", true}, {"events", Json::Array({ns()})}});
    ExpectConfigMapWrites();
    ExpectSubresourceWrites();
    Expect(DAVIT_OK, Invoke(DAVIT_OP_EVENT, EventAbout(ns())));
    for (const char* method : {"POST", "PUT", "PATCH", "DELETE", "OPTIONS"}) {
      Expect(DAVIT_DRY_RUN, Invoke(DAVIT_OP_HTTP, WebCall(method)));
    }
    Expect(DAVIT_OK, Invoke(DAVIT_OP_HTTP, WebCall("GET")));
    ScriptCalls();
  }

  void ExpectNothingChanged(HostProcess& host) {
    CheckResults();
    EXPECT_TRUE(host.WaitForLog({"plugin=subject", "dry run", "Noted"}));
    EXPECT_EQ(host.Terminate(), 0);  // So that no Event is still on its way.
    EXPECT_EQ(Snapshot(), before_);
    EXPECT_THAT(WritesOf(host), SizeIs(8)) << "the server should have checked each write";
    EXPECT_THAT(host.LogLines({"plugin=subject", "dry run", "rehearsed"}), SizeIs(1));
    ASSERT_THAT(web_.requests(), SizeIs(1));
    EXPECT_EQ(web_.requests()[0].method, "GET");
  }

 private:
  void ExpectConfigMapWrites() {
    const Json data = {{"data", {{"value", "changed"}}}};
    const Json object = ConfigMap("trigger").With(data);
    const Json uid = client().Get(object).At("metadata.uid");
    Expect(DAVIT_OK, CreateStep("rehearsed"));
    Expect(DAVIT_NOT_FOUND, Invoke(DAVIT_OP_CACHE_GET, Cached("rehearsed")));
    Expect(DAVIT_OK, Invoke(DAVIT_OP_UPDATE, Target("trigger", {{"object", object}})));
    Expect(DAVIT_OK, Invoke(DAVIT_OP_PATCH, Target("trigger", {{"patch", data}})));
    Expect(DAVIT_OK,
           Invoke(DAVIT_OP_APPLY, Target("trigger", {{"object", object}, {"force", true}})));
    Expect(DAVIT_OK, Invoke(DAVIT_OP_DELETE, Target("trigger")));
    // A delete with a body is one for which the server ignores the query's dryRun.
    Expect(DAVIT_OK, Invoke(DAVIT_OP_DELETE, Target("trigger", {{"uid", uid}})));
    Expect(DAVIT_OK, Invoke(DAVIT_OP_CACHE_GET, Cached("trigger")));
  }

  void ExpectSubresourceWrites() {
    const auto on_the_pod = [&](const std::string& subresource, const char* verb, Json request) {
      puppet_.manifest()
          .Edit("permissions")
          .Append(
              {{"resource", "pods"}, {"subresource", subresource}, {"verbs", Json::Array({verb})}});
      request.Merge(Target(pod_.name));
      return request.Merge({{"resource", "pods"}, {"subresource", subresource}});
    };
    const Json status = {{"status", {{"message", "changed"}}}};
    const Json eviction = Ref("policy/v1", "Eviction", ns(), pod_.name).With();
    Expect(DAVIT_OK, Invoke(DAVIT_OP_PATCH, on_the_pod("status", "patch", {{"patch", status}})));
    Expect(DAVIT_OK,
           Invoke(DAVIT_OP_CREATE, on_the_pod("eviction", "create", {{"object", eviction}})));
  }

  Json Snapshot() const {
    Json objects;
    for (const char* kind : {"ConfigMap", "Pod", "Event"}) {
      objects.Edit(kind) = Json::ArrayOf(client().List({"v1", kind, ns()}));
    }
    return objects;
  }

  Ref pod_{"v1", "Pod", ns(), "pod"};
  Json before_;
};
DAVIT_TEST_IN_BOTH_MODES(DryRunTest);

TEST_P(DryRunTest, APluginSetToDryRunChangesNothingWhateverItTries) {
  ExpectNothingChanged(Run({puppet_.Entry({{"dryRun", true}})}));
}

TEST_P(DryRunTest, AHostInADryRunChangesNothingAndStaysOutOfTheElection) {
  HostProcess& host =
      StartHost({.config = ConfigWith({puppet_.Entry()}), .arguments = {"--dry-run"}});

  ExpectNothingChanged(host);

  EXPECT_EQ(puppet_.Await(Began(DAVIT_HOOK_START)).At("payload.dryRun"), true);
  EXPECT_THAT(client().List({"coordination.k8s.io/v1", "Lease", ns()}), IsEmpty());
}

class MutationDetectorTest : public CallsTest {
 protected:
  void ExpectTheEndOfTheProcess() {
    HostProcess& host = StartHost({.config = ConfigWith({puppet_.Entry()})});
    EXPECT_TRUE(host.WaitForLog({"mutation", "plugin=subject", "key=" + ns() + "/trigger"}));
    if (isolated()) {
      EXPECT_TRUE(Eventually([&] { return host.PluginStatus("subject")["restarts"].AsInt() > 0; }));
    } else {
      EXPECT_NE(host.Wait().value_or(0), 0);
    }
  }

  void ScribbleOnAReply() {
    puppet_.OnReconcile("trigger",
                        {Invoke(DAVIT_OP_CACHE_GET, Cached("trigger"), {{"scribble", true}})});
  }
};
DAVIT_TEST_IN_BOTH_MODES(MutationDetectorTest);

TEST_P(MutationDetectorTest, ChangingACachedObjectEndsTheProcessAndNamesPluginAndKey) {
  ScribbleOnAReply();
  ExpectTheEndOfTheProcess();
}

TEST_P(MutationDetectorTest, ChangingTheObjectGivenToAHandlerEndsTheProcess) {
  puppet_.SetWatchMember("handler", true);
  puppet_.On(DAVIT_HOOK_CHANGE, "trigger", {Step("scribble")});
  ExpectTheEndOfTheProcess();
}

TEST_P(MutationDetectorTest, NothingIsCheckedWhenItIsOff) {
  ScribbleOnAReply();
  StartHost({.config = ConfigWith({puppet_.Entry()}),
             .environment = {{"DAVIT_CACHE_MUTATION_DETECTOR", std::nullopt}}});

  const Json pid = puppet_.Await(Reconciled("trigger"))["pid"];

  EXPECT_EQ(ProveWorking(puppet_)["pid"], pid);
}

}  // namespace
}  // namespace davit::test
