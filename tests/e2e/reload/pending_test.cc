// Reloads whose new version cannot work, or cannot work yet.
#include <sys/resource.h>

#include <atomic>
#include <csignal>

#include "tests/fixtures/puppet/puppet_test.h"
#include "tests/support/api_proxy.h"

namespace davit::test {
namespace {

using ::testing::HasSubstr;
using ::testing::IsEmpty;
using testing::Rule;

class PendingUpgradeTest : public PuppetTest {
 protected:
  // Returns once the host has refused, completed or deferred it.
  static void Reload(HostProcess& host, const Json& config) {
    const auto attempts = [&] { return host.Status().At("reload.attempts").AsInt(); };
    const int64_t before = attempts();
    host.WriteConfig(config);
    host.Signal(SIGHUP);
    ASSERT_TRUE(Eventually([&] { return attempts() > before; }));
  }

  void ExpectPending(HostProcess& host, const std::string& reason, const std::string& cause) {
    EXPECT_THAT(host.PluginStatus("subject").At("pendingUpgrade.cause").AsString(),
                HasSubstr(cause));
    EXPECT_EQ(host.Metric("davit_plugin_upgrade_pending", {{"reason", reason}}), 1);
    EXPECT_EQ(host.Metric("davit_config_last_reload_successful"), 0);
    EXPECT_EQ(host.Get("/readyz").status, 200);
    EXPECT_THAT(
        testing::RunCommand({testing::DavitProgram(), "status", "--address", host.address()}).out,
        HasSubstr(cause));
    EXPECT_TRUE(ProveWorking(puppet_)["tag"].IsNull());
  }

  void ExpectComplete(HostProcess& host) {
    EXPECT_TRUE(
        Eventually([&] { return host.Metric("davit_config_last_reload_successful") == 1; }));
    EXPECT_EQ(host.Metric("davit_plugin_upgrade_pending"), 0);
  }

  Json ConfigThatWatches(const std::string& plural) {
    puppet_.SetTag("new");
    puppet_.manifest().Edit("watches").Append(
        {{"group", "pending.davit.dev"}, {"version", "v1"}, {"resource", plural}});
    return ConfigWith({puppet_.Entry()});
  }

  Puppet puppet_{"subject", ns()};
};

TEST_F(PendingUpgradeTest, TheOldVersionWorksUntilTheNewOnesCrdIsInstalled) {
  HostProcess& host = Run({puppet_.Entry()});
  Reload(host, ConfigThatWatches("gadgets"));
  ExpectPending(host, "cache_not_synced", "is its CRD installed?");

  client().InstallCrd(testing::SchemalessCrd("pending.davit.dev", "Gadget", "gadgets"));
  ExpectComplete(host);
  EXPECT_EQ(ProveWorking(puppet_)["tag"], "new");
}

TEST_F(PendingUpgradeTest, ARefusedReloadKeepsTheUpgradePendingAndARevertCancelsIt) {
  const Json original = ConfigWith({puppet_.Entry()});
  HostProcess& host = Run({puppet_.Entry()});
  Reload(host, ConfigThatWatches("absents"));
  Reload(host, {{"plugins", "none"}});
  ExpectPending(host, "cache_not_synced", "absents");

  Reload(host, original);
  ExpectComplete(host);
  puppet_.Await(Began(DAVIT_HOOK_STOP, {{"tag", "new"}}));
  EXPECT_TRUE(Eventually([&] { return host.Status()["caches"].items().size() == 1; }));
  EXPECT_THAT(puppet_.Journal(Began(DAVIT_HOOK_NOT_LEADING)), IsEmpty());
}

TEST_F(PendingUpgradeTest, TheOldVersionWorksUntilTheNewOnesPermissionIsGranted) {
  const testing::User user = cluster().NewUser();
  Json rules =
      Json::Array({Rule("coordination.k8s.io", "leases", {"*"}), Rule("", "configmaps", {"*"})});
  cluster().Grant(user, rules);
  HostProcess& host = StartHost({.config = ConfigWith({puppet_.Entry()})}, {.user = user});
  AwaitState(host, "subject", "running");
  puppet_.SetTag("new");
  puppet_.manifest()
      .Edit("permissions")
      .Append({{"resource", "secrets"}, {"verbs", Json::Array({"create"})}});
  Reload(host, ConfigWith({puppet_.Entry()}));
  ExpectPending(host, "permission_missing", "create secrets");

  rules.Append(Rule("", "secrets", {"create"}));
  cluster().Grant(user, rules);
  ExpectComplete(host);
  EXPECT_EQ(ProveWorking(puppet_)["tag"], "new");
}

TEST_F(PendingUpgradeTest, TheSharedWatchGoesOnWhileAListWithMoreFieldsIsRefusedOrSlow) {
  ApiProxy proxy(cluster().kubeconfig());
  HostProcess& host = StartHost({.config = ConfigWith({puppet_.Entry()})}, {.server = proxy.url()});
  AwaitState(host, "subject", "running");
  Put("doomed");
  std::atomic<int> lists = 0;
  std::atomic<bool> listed = false;
  std::atomic<bool> released = false;
  proxy.Intercept([&](ProxiedRequest& request, Responder& responder) {
    if (request.verb != "list") return false;
    if (++lists == 1) return responder.SendStatus(429, "TooManyRequests") || true;
    const net::Response response = proxy.Fetch(request.http);
    listed = true;
    while (!released && responder.Pause(std::chrono::milliseconds(10))) {
    }
    return responder.Send(response.status, response.body) || true;
  });
  Puppet wide("wide", ns());
  wide.SetWatchMember("fields", Json::Array({Json::Array({"data"})}));
  Reload(host, ConfigWith({puppet_.Entry(), wide.Entry()}));
  ASSERT_TRUE(Eventually([&] { return listed.load(); }));

  client().Delete(ConfigMap("doomed"));
  const std::string newer = ProveWorking(puppet_)["name"].AsString();
  released = true;
  wide.Await(Reconciled(newer));
  ProveWorking(wide);
  EXPECT_THAT(wide.Journal(Reconciled("doomed")), IsEmpty());
  EXPECT_EQ(puppet_.Journal(Reconciled(newer)).size(), 1);
  EXPECT_EQ(lists, 2);
}

TEST_F(PendingUpgradeTest, ACacheThatAReloadStartsIsNeverListedFromALaggingServer) {
  ApiProxy proxy(cluster().kubeconfig());
  HostProcess& host = StartHost({.config = ConfigWith({puppet_.Entry()})}, {.server = proxy.url()});
  AwaitState(host, "subject", "running");
  puppet_.SetWatchMember("labelSelector", "!ignored");
  Reload(host, ConfigWith({puppet_.Entry()}));

  const std::vector<ProxiedRequest> lists = proxy.Requests("list", "configmaps");
  ASSERT_EQ(lists.size(), 2);
  EXPECT_EQ(lists[0].Query("resourceVersion"), "0");
  EXPECT_EQ(lists[1].Query("resourceVersion"), "");
}

TEST_F(PendingUpgradeTest, AReloadThatRunsOutOfThreadsIsRefusedWhole) {
  HostProcess& host = Run({puppet_.Entry()});
  // Leaves address space for a few stacks, and not for 2,048.
  const auto bytes = static_cast<rlim_t>(host.Metric("process_virtual_memory_bytes"));
  const rlimit limit{.rlim_cur = bytes + (rlim_t{512} << 20U), .rlim_max = RLIM_INFINITY};
  ASSERT_EQ(prlimit(host.pid(), RLIMIT_AS, &limit, nullptr), 0);
  Puppet greedy("greedy", ns());
  for (int i = 1; i < 8; ++i)
    greedy.manifest().Edit("controllers").Append({{"name", std::to_string(i)}});
  puppet_.SetTag("new");
  Reload(host, ConfigWith({puppet_.Entry(), greedy.Entry({{"workers", 256}})}));

  EXPECT_THAT(host.Status().At("reload.message").AsString(), HasSubstr("threads"));
  EXPECT_TRUE(ProveWorking(puppet_)["tag"].IsNull());
  Reload(host, ConfigWith({puppet_.Entry()}));
  EXPECT_EQ(ProveWorking(puppet_)["tag"], "new");
}

}  // namespace
}  // namespace davit::test
