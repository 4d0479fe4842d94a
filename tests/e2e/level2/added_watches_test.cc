// Watches that a plugin adds at run time, through the bare ABI.
#include "tests/e2e/level2/level2_test.h"

namespace davit::test {
namespace {

using ::testing::HasSubstr;
using ::testing::IsEmpty;
using ::testing::SizeIs;

class AddedWatchTest : public LevelTwoTest {
 protected:
  // The number that the first added watch gets, after the puppet's declared one.
  static constexpr int kAdded = 1;

  AddedWatchTest() { Allow(puppet_); }

  void Allow(Puppet& puppet) const {
    puppet.manifest().Edit("abiLevel") = 2;
    puppet.manifest()
        .Edit("permissions")
        .Append(
            {{"resource", "*"}, {"namespace", ns()}, {"verbs", Json::Array({"list", "watch"})}});
  }

  Json Secrets(const char* map = "self") const {
    return {{"name", "mine"},
            {"version", "v1"},
            {"resource", "secrets"},
            {"namespace", ns()},
            {"triggers", Json::Array({{{"controller", 0}, {"map", map}}})}};
  }

  Json PutSecret(const std::string& name) const {
    return client().Create(Ref("v1", "Secret", ns(), name).With());
  }
};
DAVIT_TEST_IN_BOTH_MODES(AddedWatchTest);

TEST_P(AddedWatchTest, ItQueuesWhatExistsAndWhatComesUntilItIsRemoved) {
  PutSecret("before");
  Prepare("add", DAVIT_OP_ADD_WATCH, Secrets());
  Prepare("again", DAVIT_OP_ADD_WATCH, Secrets());
  Prepare("before", DAVIT_OP_CACHE_GET, {{"watch", kAdded}, {"name", "before"}});
  Prepare("remove", DAVIT_OP_REMOVE_WATCH, {{"name", "mine"}});
  Prepare("stale", DAVIT_OP_CACHE_LIST, {{"watch", kAdded}});
  const HostProcess& host = Run({puppet_.Entry()});

  EXPECT_EQ(Trigger("add").At("payload.watch"), kAdded);
  EXPECT_EQ(puppet_.ResultOf("before").At("payload.kind"), "Secret");
  EXPECT_EQ(Trigger("again").At("payload.watch"), kAdded);
  PutSecret("during");
  puppet_.Await(Reconciled("during"));

  EXPECT_EQ(Trigger("remove")["status"], DAVIT_OK);
  EXPECT_TRUE(Eventually([&] { return CachesOf(host, "secrets").empty(); }));
  PutSecret("after");
  EXPECT_EQ(Trigger("stale")["status"], DAVIT_UNDECLARED);
  EXPECT_THAT(puppet_.Journal(Reconciled("after")), IsEmpty());
}

TEST_P(AddedWatchTest, PluginsShareItsInformerUntilTheLastLeaves) {
  Puppet other("other", ns());
  Allow(other);
  other.On(DAVIT_HOOK_START, "", {Invoke(DAVIT_OP_ADD_WATCH, Secrets())});
  Prepare("add", DAVIT_OP_ADD_WATCH, Secrets());
  PutSecret("first");
  const HostProcess& host = Run({puppet_.Entry(), other.Entry()});
  other.Await(Reconciled("first"));

  Trigger("add");
  puppet_.Await(Reconciled("first"));
  host.WriteConfig(ConfigWith({puppet_.Entry()}));
  other.Await(Began(DAVIT_HOOK_STOP));
  PutSecret("second");
  puppet_.Await(Reconciled("second"));
  EXPECT_THAT(RequestsOf(host, "list", "secrets"), SizeIs(1));

  host.WriteConfig(ConfigWith({}).Set("plugins", Json::Array()));
  EXPECT_TRUE(Eventually([&] { return CachesOf(host, "secrets").empty(); }));
}

TEST_P(AddedWatchTest, OneOutsideTheManifestOrMalformedIsRefusedAndReplacesNothing) {
  const std::vector<std::tuple<std::string, Json, std::string>> cases = {
      {"group", Secrets().Set("group", "apps"), "list secrets.apps"},
      {"all", Secrets().Set("namespace", ""), "does not declare the permission"},
      {"one-of",
       Secrets().Merge({{"namespace", nullptr}, {"namespaces", Json::Array({ns(), "default"})}}),
       R"(in namespace "default")"},
      {"wildcard", Secrets().Set("resource", "*"), "may not be a wildcard"},
      {"path", Secrets().Set("resource", "secrets/a"), "resource is"},
      {"selector", Secrets().Set("labelSelector", "a in"), "labelSelector is a malformed"},
      {"misspelt", Secrets().Set("selector", "a"), R"(did you mean "labelSelector")"},
      {"controller", Secrets().Set("triggers[0].controller", 1), "declares only 1"},
      {"nameless", Secrets().Set("name", ""), "name is required"}};
  puppet_.On(DAVIT_HOOK_START, "", {Invoke(DAVIT_OP_ADD_WATCH, Secrets())});
  for (const auto& [name, request, cause] : cases) Prepare(name, DAVIT_OP_ADD_WATCH, request);
  const HostProcess& host = Run({puppet_.Entry()});

  for (const auto& [name, request, cause] : cases) {
    EXPECT_THAT(Trigger(name).At("payload.message").AsString(), HasSubstr(cause)) << name;
  }
  PutSecret("still");
  puppet_.Await(Reconciled("still"));
  EXPECT_THAT(host.Status()["caches"].items(), SizeIs(2));
}

TEST_P(AddedWatchTest, OneThatCannotSyncIsReportedAndHoldsNothingBack) {
  puppet_.On(DAVIT_HOOK_START, "",
             {Invoke(DAVIT_OP_ADD_WATCH, Secrets().Set("resource", "absents"))});
  Prepare("read", DAVIT_OP_CACHE_GET, {{"watch", kAdded}, {"name", "a"}});
  HostProcess& host = Run({puppet_.Entry()});

  EXPECT_EQ(Trigger("read")["status"], DAVIT_NOT_SYNCED);
  EXPECT_TRUE(host.WaitUntilReady());
  EXPECT_TRUE(Eventually([&] {
    return host.PluginStatus("subject")["message"].AsString().starts_with("its watch mine");
  }));
}

TEST_P(AddedWatchTest, AHandlerThatKeepsFailingIsReported) {
  PutSecret("bad");
  puppet_.On(
      DAVIT_HOOK_START, "",
      {Invoke(DAVIT_OP_ADD_WATCH, Secrets().Merge({{"name", "v1/Secret"}, {"handler", true}}))});
  puppet_.On(DAVIT_HOOK_CHANGE, "bad", {Step("fail", {{"unless", puppet_.release_file()}})});
  const HostProcess& host = Run({puppet_.Entry()});
  const auto message_becomes = [&](const std::string& text) {
    return Eventually([&] { return host.PluginStatus("subject")["message"] == text; });
  };

  EXPECT_TRUE(message_becomes("a handler keeps failing, last for " + ns() + "/bad: told to fail"));
  puppet_.Release();
  puppet_.Await({{"event", "end"}, {"hook", DAVIT_HOOK_CHANGE}, {"status", DAVIT_OK}});
  EXPECT_TRUE(message_becomes(""));
}

TEST_P(AddedWatchTest, ADeleteBetweenTwoInstancesStillGetsItsTombstone) {
  const Json secret = PutSecret("doomed");
  puppet_.On(DAVIT_HOOK_LEADING, "",
             {puppet_.Block({{"version", "2"}}), Invoke(DAVIT_OP_ADD_WATCH, Secrets("tombstone"))});
  const HostProcess& host = Run({puppet_.Entry()});
  const auto holds = [&](int count) {
    return Eventually([&] {
      const std::vector<Json> caches = CachesOf(host, "secrets");
      return caches.size() == 1 && caches[0]["objects"] == count;
    });
  };
  ASSERT_TRUE(holds(1));

  puppet_.Install("2");
  puppet_.Await({{"event", "waiting"}});
  client().Delete(secret);
  ASSERT_TRUE(holds(0));
  puppet_.Release();

  const Json tombstone =
      puppet_.Await(Reconciled("doomed", {{"version", "2"}})).At("payload.tombstone");
  EXPECT_EQ(tombstone["watchName"], "mine");
  EXPECT_EQ(tombstone.At("object.metadata.uid"), secret.At("metadata.uid"));
  EXPECT_THAT(RequestsOf(host, "list", "secrets"), SizeIs(1));
}

TEST_P(AddedWatchTest, ARollbackToLevelOneGetsNoTombstoneThatItWouldMisread) {
  Puppet old("subject", ns(), isolation());
  puppet_.On(DAVIT_HOOK_START, "", {Invoke(DAVIT_OP_ADD_WATCH, Secrets("tombstone"))});
  puppet_.OnReconcile("doomed", {Step("fail")});
  const Json secret = PutSecret("doomed");
  HostProcess& host = Run({puppet_.Entry()});
  ASSERT_TRUE(Eventually([&] { return CachesOf(host, "secrets").at(0)["objects"] == 1; }));
  client().Delete(secret);
  puppet_.Await(Began(DAVIT_HOOK_RECONCILE, {{"name", "doomed"}}));

  host.WriteConfig(ConfigWith({old.Entry()}));

  EXPECT_TRUE(host.WaitForLog({"dropped a tombstone", "doomed"}));
  ProveWorking(old);
  EXPECT_THAT(old.Journal({{"name", "doomed"}}), IsEmpty());
}

using IsolatedAddedWatchTest = PuppetTest;

TEST_F(IsolatedAddedWatchTest, AnObjectThatCrashesItsHandlerDoesNotStopThePlugin) {
  Puppet puppet("subject", ns(), "process");
  puppet.manifest().Edit("abiLevel") = 2;
  puppet.manifest()
      .Edit("permissions")
      .Append({{"resource", "secrets"}, {"verbs", Json::Array({"list", "watch"})}});
  const Json watch = {{"name", "mine"},
                      {"version", "v1"},
                      {"resource", "secrets"},
                      {"namespace", ns()},
                      {"handler", true}};
  puppet.On(DAVIT_HOOK_START, "", {Invoke(DAVIT_OP_ADD_WATCH, watch)});
  puppet.On(DAVIT_HOOK_CHANGE, "a-poison", {Step("segfault")});
  for (const char* name : {"a-poison", "b-healthy"})
    client().Create(Ref("v1", "Secret", ns(), name).With());

  StartHost({.config = ConfigWith({puppet.Entry()})});

  puppet.Await({{"event", "end"}, {"hook", DAVIT_HOOK_CHANGE}, {"name", "b-healthy"}});
  ProveWorking(puppet);
}

}  // namespace
}  // namespace davit::test
