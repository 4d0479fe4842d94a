// What the host tells of a key, a write, and a plugin's use of resources.
#include "tests/e2e/incidents/incident_test.h"

namespace davit::test {
namespace {

class ExplainTest : public IncidentTest, public ::testing::WithParamInterface<std::string> {
 protected:
  HostProcess& Start(Json members = Json::Object()) {
    return Run({puppet_.Entry(members.Set("isolation", GetParam()))});
  }
};

TEST_P(ExplainTest, AReconcileShowsItsTriggerAndWritesWithPathsButNoValues) {
  Put("target");
  puppet_.OnReconcile("a", {PatchStep("target", {{"a.b", "written-secret"}})});
  HostProcess& host = Start({{"logLevel", "debug"}});
  Put("a", "first-secret");
  Await(host, "a", 1);
  Put("a", "second-secret");
  const Json explanation = Await(host, "a", 2);

  EXPECT_EQ(explanation["state"], "idle");
  EXPECT_EQ(explanation["cached"], true);
  EXPECT_EQ(explanation.At("history[1].trigger.events[0].type"), "add");
  const Json& last = explanation["history"][0];
  EXPECT_EQ(last["result"], "success");
  EXPECT_EQ(last.At("trigger.events"), Json::Array({{{"type", "update"},
                                                     {"resource", "configmaps"},
                                                     {"object", KeyOf("a")},
                                                     {"fields", Json::Array({"data.value"})}}}));
  EXPECT_EQ(last["writes"], Json::Array({{{"verb", "patch"},
                                          {"target", "configmaps " + KeyOf("target")},
                                          {"fields", Json::Array({R"(data["a.b"])"})},
                                          {"code", 200}}}));
  EXPECT_EQ(Await(host, "target", 1)["history"].items().back().At("trigger.reason"),
            "initial-list");

  const std::string text =
      Davit({"explain", "subject", KeyOf("a"), "--address", host.address()}).out;
  EXPECT_THAT(text, HasSubstr("update of configmaps " + KeyOf("a") + ": data.value"));
  EXPECT_TRUE(
      host.WaitForLog({"debug write", "key=" + KeyOf("a"), "verb=patch", "trigger=\"update of"}));
  EXPECT_THAT(text + host.Log(), Not(HasSubstr("-secret")));
}

TEST_P(ExplainTest, ItTellsTheStatesOfKeysApartAlsoAfterAReload) {
  puppet_.OnReconcile("failing", {Step("fail", {{"status", DAVIT_ERROR}})});
  puppet_.OnReconcile("terminal", {Step("fail", {{"status", DAVIT_TERMINAL}})});
  puppet_.OnReconcile("running", {puppet_.Block()});
  HostProcess& host = Start({{"workers", 1}});
  Put("terminal");
  EXPECT_EQ(Await(host, "terminal", 1)["state"], "failed");
  Put("failing");
  EXPECT_EQ(Await(host, "failing", 2).At("history[0].trigger.reason"), "retry");
  EXPECT_TRUE(Eventually([&] {
    const Json explanation = Explain(host, "failing");
    return explanation["state"] == "backing-off" && explanation.Has("until");
  }));
  Put("running");
  EXPECT_TRUE(Eventually([&] { return Explain(host, "running")["state"] == "running"; }));
  Put("queued");
  EXPECT_TRUE(Eventually([&] { return Explain(host, "queued")["state"] == "queued"; }));
  puppet_.Release();
  Await(host, "queued", 1);

  puppet_.SetTag("reloaded");
  host.WriteConfig(ConfigWith({puppet_.Entry()}));
  EXPECT_EQ(Await(host, "queued", 2).At("history[1].trigger.reason"), "event");
}

TEST_P(ExplainTest, APluginsCpuAndMemoryAreItsOwn) {
  const Puppet idle("idle", "kube-node-lease", GetParam());
  puppet_.OnReconcile("a", {Invoke(DAVIT_OP_CACHE_LIST, {{"watch", 0}}, {{"times", 20'000}})});
  HostProcess& host = Run({puppet_.Entry({{"isolation", GetParam()}}), idle.Entry()});
  const auto cpu = [&](const char* plugin) {
    return host.Metric("davit_plugin_cpu_seconds_total", {{"plugin", plugin}});
  };
  const double idle_before = cpu("idle");
  const double before = cpu("subject");
  Put("a");
  Await(host, "a", 1);
  const double after = cpu("subject");
  EXPECT_GT(after - before, 5 * (cpu("idle") - idle_before));
  EXPECT_GT(host.Metric("davit_plugin_cache_bytes", {{"plugin", "subject"}}), 0);
  EXPECT_EQ(host.Metric("davit_plugin_cache_bytes", {{"plugin", "idle"}}), 0);
  EXPECT_EQ(host.Metric("davit_plugin_resident_memory_bytes") > 0, GetParam() == "process");

  host.WriteConfig(ConfigWith({puppet_.Entry({{"enabled", true}, {"workers", 1}}), idle.Entry()}));
  Await(host, "a", 2);
  EXPECT_GT(cpu("subject"), after);
}

DAVIT_TEST_IN_BOTH_MODES(ExplainTest);

TEST_F(IncidentTest, ForAKeyThatIsNotCachedItSaysWhatTheWatchesSelect) {
  puppet_.SetWatchMember("labelSelector", "team=a");
  HostProcess& host = Run({puppet_.Entry()});
  EXPECT_THAT(
      Davit({"explain", "subject", "a b&c", "--address", host.address()}).out,
      AllOf(HasSubstr("a b&c"), HasSubstr("configmaps in " + ns() + " with the labels team=a")));
  const CommandResult unknown = Davit({"explain", "subjet", "a", "--address", host.address()});
  EXPECT_EQ(unknown.status, 2);
  EXPECT_THAT(unknown.err, HasSubstr("the host has: subject"));
}

TEST_F(IncidentTest, ADryRunTellsACreateFromAChangeFromNoChangeWhateverThePluginMayRead) {
  Put("same");
  Put("other");
  client().Create(testing::Ref("v1", "Secret", ns(), "hidden").With());
  puppet_.manifest()
      .Edit("permissions")
      .Append({{"resource", "secrets"}, {"namespace", ns()}, {"verbs", Json::Array({"patch"})}});
  Json secret = Target("hidden", {{"patch", {{"stringData", {{"a", "b"}}}}}});
  puppet_.OnReconcile("a", {CreateStep("new"), PatchStep("same", {{"value", "1"}}),
                            PatchStep("other", {{"value", "1"}, {"more", "2"}}),
                            Invoke(DAVIT_OP_PATCH, secret.Set("resource", "secrets"))});
  HostProcess& host = Run({puppet_.Entry({{"dryRun", true}})});
  Put("a");
  EXPECT_TRUE(host.WaitForLog({"dry run: create", "name=new", "effect=create"}));
  EXPECT_TRUE(host.WaitForLog({"dry run: patch", "same", "effect=\"no change\""}));
  EXPECT_TRUE(host.WaitForLog({"dry run: patch", "other", "effect=change fields=data.more"}));
  EXPECT_TRUE(host.WaitForLog({"dry run: patch", "hidden", "effect=change fields=data.a"}));
  EXPECT_EQ(Await(host, "a", 1).At("history[0].writes[1].dryRun"), "no change");
}

}  // namespace
}  // namespace davit::test
