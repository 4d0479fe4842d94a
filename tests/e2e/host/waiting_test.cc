// A resource that cannot be watched holds back only the plugins that need it, and says why.
#include "tests/e2e/host/probe_test.h"
#include "tests/support/api_proxy.h"

namespace davit::test {
namespace {

using testing::Rule;

bool Mentions(const std::string& text, const std::vector<std::string>& words) {
  for (const std::string& word : words) {
    if (text.find(word) == std::string::npos) return false;
  }
  return true;
}

class WaitingTest : public ProbeTest {
 protected:
  // The log, /readyz and /status must all name the plugin and the cause.
  static void ExpectWaiting(HostProcess& host, const std::string& plugin,
                            std::vector<std::string> cause) {
    EXPECT_TRUE(Eventually([&] {
      const Json status = host.PluginStatus(plugin);
      return status["state"] == "waiting" && Mentions(status["message"].AsString(), cause);
    })) << host.PluginStatus(plugin);
    cause.push_back(plugin);
    const testing::HttpReply ready = host.Get("/readyz");
    EXPECT_EQ(ready.status, 503);
    EXPECT_TRUE(Mentions(ready.body, cause)) << ready.body;
    EXPECT_TRUE(host.WaitForLog(cause));
  }
};

TEST_F(WaitingTest, AMissingCrdHoldsBackOnlyThePluginThatNeedsIt) {
  const ScriptedServer cloud([](auto&, Responder& responder) { responder.Send(500, "{}"); });
  const testing::TempDir keys;
  keys.Write("publicKey", "public");
  keys.Write("privateKey", "private");
  const Json vip = {{"endpoint", cloud.url()},
                    {"region", "test"},
                    {"projectId", "test"},
                    {"credentialsDir", keys.path()}};
  const Json node_ca = {{"image", "example.invalid/tools"}, {"namespace", ns()}};
  HostProcess& host =
      StartHost({.config = ConfigWith({Labeler(),
                                       {{"name", "nodeca-daemon"}, {"config", node_ca}},
                                       {{"name", "vip-release"}, {"config", vip}}})});
  const auto expect_others_work = [&](const std::string& node) {
    MoveLease("vip", node);
    EXPECT_TRUE(WaitForLabelled({node}));
    const Ref daemon_set("apps/v1", "DaemonSet", ns(), "node-ca");
    client().Delete(daemon_set);
    EXPECT_TRUE(Eventually([&] { return client().Find(daemon_set).has_value(); }));
  };
  const auto crd = [](const char* verb) {
    const char* const file = DAVIT_SOURCE_DIR "/deploy/helm/davit/files/crds/vpcipclaims.yaml";
    const testing::CommandResult result = cluster().Kubectl({verb, "-f", file});
    EXPECT_EQ(result.status, 0) << result.err;
  };

  ExpectWaiting(host, "vip-release", {"vpcipclaims", "CRD"});
  expect_others_work("a");
  crd("create");
  EXPECT_TRUE(host.WaitForState("vip-release", "running"));
  EXPECT_TRUE(host.WaitUntilReady());
  crd("delete");
  ExpectWaiting(host, "vip-release", {"vpcipclaims", "CRD"});
  expect_others_work("b");
}

TEST_F(WaitingTest, ACustomResourceIsFoundAgainAfterItsDefinitionWasRemade) {
  Put(Widget("first"), "1");
  const Json settings = {{"resource", "widgets"}, {"action", "mirror"}, {"handler", true}};
  HostProcess& host = RunHost({.config = ConfigWith({Probe(settings)})});
  ASSERT_TRUE(WaitForMirror(Widget("first"), "1"));

  const Ref definition("apiextensions.k8s.io/v1", "CustomResourceDefinition", "",
                       "widgets.test.davit.dev");
  client().Delete(definition);
  ExpectWaiting(host, "probe", {"widgets"});
  ASSERT_TRUE(Eventually([&] { return !client().Find(definition); }));

  Put(Widget("second"), "2");
  EXPECT_TRUE(WaitForMirror(Widget("second"), "2"));
  EXPECT_EQ(journal_.Picture(), (Values{{"second", "2"}}));
}

TEST_F(WaitingTest, ADeniedListOrWatchIsNamedAtOnceAndRecoversWithoutARestart) {
  const testing::User user = cluster().NewUser();
  const auto allow_on_nodes = [&](const std::vector<std::string>& verbs) {
    cluster().Grant(user, Json::Array({Rule("coordination.k8s.io", "leases", {"*"}),
                                       Rule("", "configmaps", {"*"}), Rule("", "nodes", verbs)}));
  };
  allow_on_nodes({"watch", "patch"});
  MoveLease("vip", "a");
  // The time-out is out of reach, so whatever is reported is reported at once.
  Json config = ConfigWith({Labeler(), Probe({{"action", "mirror"}})});
  HostProcess& host = StartHost({.config = config.Set("cacheSyncTimeout", "1h")}, {.user = user});
  ExpectWaiting(host, "lease-labeler", {"cannot list nodes"});

  allow_on_nodes({"list", "patch"});
  ExpectWaiting(host, "lease-labeler", {"cannot watch nodes"});
  Put(Map("other"), "1");
  EXPECT_TRUE(WaitForMirror(Map("other"), "1"));

  allow_on_nodes({"list", "watch", "patch"});
  EXPECT_TRUE(host.WaitUntilReady());
  MoveLease("vip", "b");
  EXPECT_TRUE(WaitForLabelled({"b"}));
}

TEST_F(WaitingTest, ACacheThatDoesNotSyncInTimeIsReportedAndRetried) {
  ApiProxy proxy(cluster().kubeconfig());
  proxy.Intercept([](ProxiedRequest& request, Responder& responder) {
    return request.resource == "configmaps" && responder.SendStatus(500, "InternalError");
  });
  HostProcess& host = StartHost({.config = ConfigWith({Probe()}).Set("cacheSyncTimeout", "1s")},
                                {.server = proxy.url()});
  ExpectWaiting(host, "probe", {"configmaps", "scripted InternalError"});
  EXPECT_TRUE(host.WaitForLog({" error ", "configmaps", "scripted InternalError"}));

  proxy.Intercept({});
  EXPECT_TRUE(host.WaitForState("probe", "running"));
}

}  // namespace
}  // namespace davit::test
