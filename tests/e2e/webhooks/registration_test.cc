// The configurations that the host keeps, and the chart's part in them.
#include "tests/e2e/operations/support.h"
#include "tests/e2e/webhooks/webhook_test.h"

namespace davit::test {
namespace {

using ::testing::HasSubstr;

TEST_F(WebhookTest, ItRepairsAConfigurationThatIsEditedOrDeleted) {
  Serve(ConfigWith({Probe()}));
  const Json wanted = client().Get(Configuration(kValidating))["webhooks"];
  const auto is_repaired = [&] {
    return client().Get(Configuration(kValidating))["webhooks"] == wanted;
  };
  Json edited = wanted;
  edited.EditItems()[0]
      .Set("failurePolicy", "Ignore")
      .Set("clientConfig.url", "https://127.0.0.1:1");
  client().Patch(Configuration(kValidating), {{"webhooks", edited}});
  EXPECT_TRUE(Eventually(is_repaired));
  client().Delete(Configuration(kValidating));
  EXPECT_TRUE(Eventually(is_repaired));
}

TEST_F(WebhookTest, AWebhookThatTheServerRefusesHoldsBackNoOther) {
  const HostProcess& host = StartHost(
      {.config = ConfigWith({Probe({{"condition", "not CEL"}}, {{"name", "Bad_One"}}), Probe()}),
       .serve_webhooks = true});
  EXPECT_TRUE(Eventually([&] { return !RefusalOf("deny").empty(); }));
  EXPECT_TRUE(Eventually([&] {
    return host.Status()["webhooks"]["items"].Dump().find("refuses this rule") != std::string::npos;
  }));
  EXPECT_EQ(client().Get(Configuration(kValidating))["webhooks"].size(), 1);
  EXPECT_TRUE(
      Eventually([&] { return client().Get(Configuration(kMutating))["webhooks"].size() == 4; }));
}

TEST_F(WebhookTest, ItSparesTheSystemNamespacesAndAlwaysWhatItNeedsToStart) {
  HostProcess& host = Serve(ConfigWith({Probe({{"namespaces", ""}})}));
  EXPECT_NE(RefusalOf("deny"), "");
  EXPECT_EQ(RefusalOf("deny", "kube-system"), "");
  EXPECT_EQ(RefusalOf("deny", host_ns()), "");

  const Json everything = ConfigWith({Probe({{"everything", true}})});
  host.WriteConfig(everything);
  ASSERT_TRUE(Eventually([&] { return RefusalOf("", "kube-system").ends_with("closed"); }));
  host.Signal(SIGKILL);
  EXPECT_THROW(client().Create(Ref("v1", "Node", "", "a").With()), Error);
  client().Delete({"v1", "Secret", host_ns(), "davit-webhook-tls"});
  const Json pod = Json::Parse(R"({"spec": {"containers": [{"name": "a", "image": "a"}]}})");
  EXPECT_NO_THROW(client().Create(Ref("v1", "Pod", host_ns(), "davit").With(pod)));

  // The fixture would now fail to apply the namespace, and to make a user.
  HostProcess next({.config = Json(everything).Set("leaderElection.namespace", host_ns()),
                    .kubeconfig = cluster().kubeconfig(),
                    .serve_webhooks = true});
  EXPECT_TRUE(next.WaitUntilLeading());
  EXPECT_TRUE(Eventually([&] { return RefusalOf("", "kube-system").ends_with("closed"); }))
      << next.Log();
  next.WriteConfig(ConfigWith({}).Set("leaderElection.namespace", host_ns()));
  EXPECT_TRUE(next.WaitForLog({"plugin disabled"}));
}

TEST_F(WebhookTest, WithoutACertificateItSaysWhyAndIsNotServing) {
  const testing::TempDir folder;
  const HostProcess& host =
      StartHost({.config = ConfigWith({Probe()}).Set("webhooks.certDir", folder.path()),
                 .serve_webhooks = true});
  ASSERT_TRUE(host.WaitForLog({"webhooks.certDir", "tls.crt"}));
  EXPECT_TRUE(Eventually(
      [&] { return host.Get("/servingz").body == "webhooks: it has no certificate\n"; }));
  EXPECT_EQ(host.Get("/servingz").status, 503);
  EXPECT_FALSE(client().Find(Configuration(kValidating)));
}

TEST_F(WebhookTest, TheChartsServiceAndRolesWorkAndUninstallingLeavesNoConfiguration) {
  const testing::TempDir folder;
  const testing::ReservedPort webhook_port;
  Json config = ConfigWith({Probe()});
  config.Set("stateDir", folder.path());
  config.Set("webhooks.service.port", webhook_port.number());
  const Json rules = Json::Array({testing::Rule("", "configmaps", {"list", "watch", "create"})});
  const auto helm = [&](std::vector<std::string> words, const Json& values) {
    words.insert(words.begin(), "helm");
    words.insert(words.end(), {"-n", host_ns(), "--kubeconfig", cluster().kubeconfig()});
    OutputOf(words, {.environment = {{"HOME", folder.path()}}, .input = values.Dump()});
  };
  const Json values = {
      {"config", config}, {"webhooks", {{"enabled", true}}}, {"rbac", {{"extraRules", rules}}}};
  helm({"install", "davit", kChart, "--create-namespace", "-f", "-"}, values);
  // No Pod runs here, so the Service is pointed at the host's process.
  const Json external =
      Json::Parse(R"({"spec": {"type": "ExternalName", "externalName": "localhost",
      "clusterIP": null, "clusterIPs": null, "ipFamilies": null, "ipFamilyPolicy": null}})");
  client().Patch({"v1", "Service", host_ns(), "davit-webhooks"}, external);
  const testing::User account = cluster().ServiceAccountUser(host_ns(), "davit");
  Json rendered = ConfigIn(client().Get({"v1", "ConfigMap", host_ns(), "davit"}));
  rendered.Set("server.address", "127.0.0.1:0").Set("webhooks.address", webhook_port.address());
  HostProcess& host = StartHost({.config = rendered}, {.user = account, .name_space = host_ns()});
  ASSERT_TRUE(host.WaitForWebhooks());
  EXPECT_THAT(RefusalOf("deny"), HasSubstr("may not be deny"));
  for (const auto& request : RequestsOf(host)) EXPECT_NE(request.code, 403) << request.uri;

  const Json before = client().Get(Configuration(kValidating))["webhooks"];
  helm({"upgrade", "davit", kChart, "--no-hooks", "-f", "-"}, Json(values).Set("replicas", 3));
  EXPECT_EQ(client().Get(Configuration(kValidating))["webhooks"], before);
  helm({"uninstall", "davit"}, {});
  EXPECT_EQ(host.Terminate(), 0);
  EXPECT_FALSE(client().Find(Configuration(kValidating)));
  EXPECT_FALSE(client().Find(Configuration(kMutating)));
}

}  // namespace
}  // namespace davit::test
