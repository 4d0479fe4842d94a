// One watch over several namespaces.
#include "tests/e2e/level2/level2_test.h"

namespace davit::test {
namespace {

using ::testing::AllOf;
using ::testing::HasSubstr;
using ::testing::Not;
using ::testing::SizeIs;

class NamespacesTest : public LevelTwoTest {
 protected:
  // Watches ns() and `count` more, which it returns.
  std::vector<std::string> WatchTenants(int count) {
    std::vector<std::string> tenants;
    for (int i = 0; i < count; ++i) {
      tenants.push_back(ns() + "-" + std::to_string(i));
      client().Create(Ref("v1", "Namespace", "", tenants.back()).With());
      PutIn(tenants.back(), "in-" + std::to_string(i));
    }
    puppet_.SetWatchMember("namespace", nullptr);
    puppet_.SetWatchMember("namespaces", Json::ArrayOf(tenants).Append(ns()));
    puppet_.SetWatchMember(
        "indexes", Json::Array({{{"name", "value"}, {"path", Json::Array({"data", "value"})}}}));
    return tenants;
  }

  static void PutIn(const std::string& name_space, const std::string& name) {
    client().Apply(
        Ref("v1", "ConfigMap", name_space, name).With({{"data", {{"value", "tenant"}}}}));
  }
};
DAVIT_TEST_IN_BOTH_MODES(NamespacesTest);

TEST_P(NamespacesTest, TwoHundredReadAsOneCache) {
  const std::vector<std::string> tenants = WatchTenants(199);
  Prepare("list", DAVIT_OP_CACHE_LOOKUP, {{"watch", 0}, {"index", "value"}, {"value", "tenant"}});
  Prepare("count", DAVIT_OP_CACHE_COUNT, {{"watch", 0}, {"index", "value"}});
  Prepare("get", DAVIT_OP_CACHE_GET, {{"watch", 0}, {"namespace", tenants[7]}, {"name", "in-7"}});
  Prepare("outside", DAVIT_OP_CACHE_GET, {{"watch", 0}, {"namespace", "default"}, {"name", "a"}});
  Run({puppet_.Entry()});

  std::vector<std::string> keys;
  for (const Json& item : Trigger("list").At("payload.items").items())
    keys.push_back(Key::Of(item).ToString());
  EXPECT_THAT(keys, SizeIs(199));
  EXPECT_TRUE(std::ranges::is_sorted(keys));
  EXPECT_EQ(Trigger("count").At("payload.counts.tenant"), 199);
  EXPECT_EQ(Trigger("get")["status"], DAVIT_OK);
  EXPECT_EQ(Trigger("outside")["status"], DAVIT_UNDECLARED);
  for (const char* name : {"in-0", "in-198"}) puppet_.Await(Reconciled(name));
  PutIn(tenants[100], "later");
  puppet_.Await(Reconciled("later"));
}

TEST_P(NamespacesTest, ALostRoleBindingIsReportedAndHoldsBackNoOtherNamespace) {
  const std::vector<std::string> tenants = WatchTenants(2);
  Prepare("lost", DAVIT_OP_CACHE_GET, {{"watch", 0}, {"namespace", tenants[0]}, {"name", "none"}});
  Prepare("all", DAVIT_OP_CACHE_LIST, {{"watch", 0}});
  Prepare("kept", DAVIT_OP_CACHE_LIST, {{"watch", 0}, {"namespace", tenants[1]}});
  Prepare("status", DAVIT_OP_WATCH_STATUS, {{"watch", 0}});
  const Json config = ConfigWith({puppet_.Entry()});
  EXPECT_THAT(Davit({"rbac", "-n", "a", "--service-account", "b"}, config).out,
              AllOf(HasSubstr("kind: Role"), Not(HasSubstr("ClusterRole"))));
  const testing::Access access = PrintedAccess(config, ns());
  client().DeleteAll({"rbac.authorization.k8s.io/v1", "RoleBinding", tenants[0]});
  testing::ApiClient own(cluster().WriteKubeconfig(access));
  ASSERT_TRUE(Eventually([&] {
    return own.Send("GET", "/api/v1/namespaces/" + tenants[0] + "/configmaps").status == 403;
  }));
  HostProcess& host = StartHost({.config = config}, access);

  puppet_.Await(Reconciled("in-1"));
  EXPECT_TRUE(host.WaitUntilReady());
  EXPECT_THAT(host.PluginStatus("subject")["message"].AsString(),
              HasSubstr("in namespace " + tenants[0]));
  EXPECT_EQ(Trigger("lost")["status"], DAVIT_NOT_SYNCED);
  EXPECT_THAT(Trigger("all").At("payload.message").AsString(),
              HasSubstr(tenants[0] + " is not synced"));
  EXPECT_THAT(Trigger("kept").At("payload.items").items(), SizeIs(1));
  EXPECT_EQ(Trigger("status").At("payload.unsynced[0].namespace"), tenants[0]);

  PrintedAccess(config, ns());
  puppet_.Await(Reconciled("in-0"));
  EXPECT_TRUE(Eventually([&] { return host.PluginStatus("subject")["message"] == ""; }));
}

TEST_P(NamespacesTest, ANewNamespaceWithoutARoleDoesNotHoldUpTheReload) {
  const std::vector<std::string> tenants = WatchTenants(2);
  puppet_.SetWatchMember("namespaces", Json::Array({ns(), tenants[0]}));
  const Json config = ConfigWith({puppet_.Entry()});
  const HostProcess& host = StartHost({.config = config}, PrintedAccess(config, ns()));
  puppet_.Await(Reconciled("in-0"));

  puppet_.SetTag("new");
  puppet_.SetWatchMember("namespaces", Json::ArrayOf(tenants).Append(ns()));
  puppet_.manifest()
      .Edit("permissions")
      .Append({{"resource", "configmaps"},
               {"namespace", tenants[1]},
               {"verbs", Json::Array({"patch"})}});
  host.WriteConfig(ConfigWith({puppet_.Entry()}));

  puppet_.Await(Reconciled("in-0", {{"tag", "new"}}));
}

TEST_P(NamespacesTest, AReloadThatAddsANamespaceListsOnlyThat) {
  const std::vector<std::string> tenants = WatchTenants(2);
  puppet_.SetWatchMember("namespaces", Json::Array({ns(), tenants[0]}));
  const HostProcess& host = Run({puppet_.Entry()});
  ASSERT_THAT(RequestsOf(host, "list", "configmaps"), SizeIs(2));

  puppet_.SetWatchMember("namespaces", Json::Array({ns(), tenants[1]}));
  host.WriteConfig(ConfigWith({puppet_.Entry()}));

  puppet_.Await(Reconciled("in-1"));
  EXPECT_THAT(RequestsOf(host, "list", "configmaps"), SizeIs(3));
  EXPECT_TRUE(Eventually([&] { return CachesOf(host, "configmaps").size() == 2; }));
}

}  // namespace
}  // namespace davit::test
