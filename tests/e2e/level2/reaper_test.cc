// The reaper example, under exactly the roles that `davit rbac` prints.
#include "davit/times.h"
#include "tests/e2e/level2/level2_test.h"

namespace davit::test {
namespace {

using namespace std::chrono_literals;
using ::testing::SizeIs;

constexpr const char* kPast = "2001-02-03T04:05:06+07:00";
constexpr const char* kFuture = "9999-12-31T23:59:59Z";

class ReaperTest : public BothModesTest {
 protected:
  ReaperTest() {
    client().InstallCrds(Davit({"crds"}, Config()).out);
    client().DeleteAll({"examples.davit.dev/v1", "ReapPolicy"});
    access_ = PrintedAccess(Config(), ns());
  }

  Json Config(int workers = 1) const {
    return ConfigWith({{{"name", "reaper"},
                        {"path", REAPER},
                        {"isolation", isolation()},
                        {"workers", workers},
                        {"config", {{"groups", Json::Array({group_})}}}}});
  }

  HostProcess& Start(const std::string& state = "running",
                     std::vector<std::string> arguments = {}) {
    HostProcess& host = StartHost({.config = Config(), .arguments = std::move(arguments)}, access_);
    AwaitState(host, "reaper", state);
    return host;
  }

  Json Crd() const { return testing::SchemalessCrd(group_, "Ticket", "tickets"); }

  static Json PutPolicy(const std::string& name, const std::string& group,
                        const std::string& resource) {
    return client().Apply(
        Ref("examples.davit.dev/v1", "ReapPolicy", "", name)
            .With({{"spec", {{"group", group}, {"version", "v1"}, {"resource", resource}}}}));
  }

  static Json Expiring(const Ref& object, const std::string& expires) {
    return client().Apply(object.With().Set(AnnotationPath("examples.davit.dev/expires"), expires));
  }

  Json PutTicket(const std::string& name, const std::string& expires) const {
    return Expiring({group_ + "/v1", "Ticket", ns(), name}, expires);
  }

  static bool IsReaped(const Json& object) {
    return Eventually([&] { return !client().Find(object); });
  }

  static bool IsSynced(const HostProcess& host) {
    return Eventually([&] {
      const std::vector<Json> caches = CachesOf(host, "tickets");
      return caches.size() == 1 && caches[0]["synced"].AsBool();
    });
  }

  const std::string group_ = ns() + ".example.com";
  testing::Access access_;
};
DAVIT_TEST_IN_BOTH_MODES(ReaperTest);

TEST_P(ReaperTest, ItDeletesWhatHasExpiredWhileAPolicyNamesIt) {
  client().InstallCrd(Crd());
  const Json kept = PutTicket("a-future", kFuture);
  const Json garbled = PutTicket("b-garbled", "tomorrow");
  const Json expired = PutTicket("c-expired", kPast);
  HostProcess& host = Start();

  const Json policy = PutPolicy("tickets", group_, "tickets");
  EXPECT_TRUE(IsReaped(expired));
  EXPECT_TRUE(IsReaped(PutTicket("soon", FormatMicroTime(Now() + 500ms))));
  EXPECT_TRUE(host.WaitForLog({"b-garbled", "is not an RFC 3339 time"}));

  client().Delete(policy);
  EXPECT_TRUE(Eventually([&] { return CachesOf(host, "tickets").empty(); }));
  EXPECT_TRUE(client().Find(kept));
  EXPECT_TRUE(client().Find(garbled));
}

TEST_P(ReaperTest, ItFollowsACrdThatComesAndGoesAndChangesItsScope) {
  PutPolicy("tickets", group_, "tickets");
  HostProcess& host = Start();
  const auto reports_problem = [&] {
    return Eventually([&] {
      return host.PluginStatus("reaper")["message"].AsString().starts_with("its watch tickets");
    });
  };
  ASSERT_TRUE(reports_problem());

  client().InstallCrd(Crd());
  EXPECT_TRUE(IsReaped(PutTicket("first", kPast)));
  PutTicket("stays", kFuture);
  client().Delete(Crd());
  ASSERT_TRUE(IsReaped(Crd()));
  ASSERT_TRUE(reports_problem());

  client().InstallCrd(Crd().Set("spec.scope", "Cluster"));
  EXPECT_TRUE(IsReaped(Expiring({group_ + "/v1", "Ticket", "", "second"}, kPast)));
}

TEST_P(ReaperTest, APolicyOutsideItsGroupsIsRefusedAndHoldsBackNoOther) {
  client().InstallCrd(Crd());
  const Json safe = Expiring(ConfigMap("safe"), kPast);
  PutPolicy("a-outside", "", "configmaps");
  PutPolicy("b-inside", group_, "tickets");
  HostProcess& host = Start();

  EXPECT_TRUE(IsReaped(PutTicket("expired", kPast)));
  EXPECT_TRUE(host.WaitForLog({"cannot follow a policy", "a-outside", "list configmaps"}));
  EXPECT_TRUE(client().Find(safe));
  EXPECT_THAT(RequestsOf(host, "", "configmaps"), SizeIs(0));
}

TEST_P(ReaperTest, NeitherAReloadNorAHandoverListsAgain) {
  client().InstallCrd(Crd());
  PutPolicy("tickets", group_, "tickets");
  HostProcess& leader = Start();
  ASSERT_TRUE(IsSynced(leader));
  const HostProcess& standby = Start("standby");
  ASSERT_TRUE(IsSynced(standby));

  leader.WriteConfig(Config(2));
  ASSERT_TRUE(Eventually([&] { return leader.LogLines({"workers started"}).size() == 2; }));
  EXPECT_TRUE(IsReaped(PutTicket("after-reload", kPast)));
  EXPECT_EQ(leader.Terminate(), 0);
  EXPECT_TRUE(IsReaped(PutTicket("after-handover", kPast)));

  EXPECT_THAT(cluster().Requests(access_.user, "list", "tickets"), SizeIs(2));
}

TEST_P(ReaperTest, ADryRunDeletesNothing) {
  client().InstallCrd(Crd());
  const Json expired = PutTicket("expired", kPast);
  PutPolicy("tickets", group_, "tickets");

  EXPECT_TRUE(Start("running", {"--dry-run"}).WaitForLog({"deleted an expired object"}));
  EXPECT_TRUE(client().Find(expired));
}

}  // namespace
}  // namespace davit::test
