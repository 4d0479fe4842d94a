#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <atomic>
#include <string>
#include <vector>

#include "davit/times.h"
#include "tests/support/api_proxy.h"
#include "tests/support/isolation_test.h"

namespace davit::testing {
namespace {

using ::testing::AllOf;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::IsEmpty;

constexpr const char* kLabel = "example.com/announcer";

class LeaseLabelerTest : public test::IsolationTest {
 protected:
  LeaseLabelerTest() { client().DeleteAll({"v1", "Node"}); }

  Json Entry(Json config = Json::Object()) const {
    return {{"name", "lease-labeler"},
            {"config", config.Merge({{"label", kLabel}, {"namespace", ns()}})}};
  }

  static Ref Node(const std::string& name) { return {"v1", "Node", "", name}; }
  Ref Lease(const std::string& service) const {
    return {"coordination.k8s.io/v1", "Lease", ns(), "cilium-l2announce-" + service};
  }

  static void AddNodes(const std::vector<std::string>& names, const Json& labels = {}) {
    for (const std::string& name : names) {
      client().Create(Node(name).With({{"metadata", {{"labels", labels}}}}));
    }
  }
  void Hold(const std::string& service, const std::string& node) const {
    client().Apply(Lease(service).With({{"spec", {{"holderIdentity", node}}}}));
  }

  static Json LabelsOf(const std::string& node) {
    return client().Get(Node(node)).At("metadata.labels");
  }
  static std::vector<std::string> Labelled() {
    std::vector<std::string> names;
    for (const Json& node : client().List({"v1", "Node"}, std::string(kLabel) + "=true")) {
      names.push_back(node.At("metadata.name").AsString());
    }
    return names;
  }
  static bool LabelledBecome(const std::vector<std::string>& nodes) {
    return Eventually([&] { return Labelled() == nodes; });
  }

  std::vector<std::string> PatchedBy(const HostProcess& host) const {
    std::vector<std::string> names;
    for (const AuditedRequest& patch : RequestsOf(host, "patch", "nodes"))
      names.push_back(patch.name);
    return names;
  }
};

TEST_P(LeaseLabelerTest, ANodeIsLabelledExactlyWhileItHoldsALease) {
  AddNodes({"a", "b"}, {{"other", "true"}});
  RunPlugin(Entry());
  client().Create(Ref("coordination.k8s.io/v1", "Lease", ns(), "unrelated")
                      .With({{"spec", {{"holderIdentity", "b"}}}}));
  Hold("web", "a");
  Hold("dns", "a");
  ASSERT_TRUE(LabelledBecome({"a"}));

  Hold("web", "b");
  ASSERT_TRUE(LabelledBecome({"a", "b"}));
  Hold("dns", "");
  ASSERT_TRUE(LabelledBecome({"b"}));
  client().Delete(Lease("web"));
  ASSERT_TRUE(LabelledBecome({}));
  EXPECT_EQ(LabelsOf("a"), (Json{{"other", "true"}}));
}

TEST_P(LeaseLabelerTest, TheNewHolderIsLabelledBeforeTheOldOneIsUnlabelled) {
  AddNodes({"a", "b"}, {{kLabel, "true"}});
  AddNodes({"z"});
  Hold("web", "z");  // It moved while no host ran.
  Hold("dns", "b");
  const HostProcess& host = RunPlugin(Entry());
  ASSERT_TRUE(LabelledBecome({"b", "z"}));

  Hold("web", "a");
  ASSERT_TRUE(LabelledBecome({"a", "b"}));
  EXPECT_THAT(PatchedBy(host), ElementsAre("z", "a", "a", "z"));
}

TEST_P(LeaseLabelerTest, LabelsChangedByHandAreRestored) {
  AddNodes({"a", "b"});
  Hold("web", "a");
  RunPlugin(Entry());
  ASSERT_TRUE(LabelledBecome({"a"}));

  client().Patch(Node("a"), {{"metadata", {{"labels", {{kLabel, nullptr}}}}}});
  client().Patch(Node("b"), {{"metadata", {{"labels", {{kLabel, "true"}}}}}});
  EXPECT_TRUE(LabelledBecome({"a"}));
}

TEST_P(LeaseLabelerTest, AHolderThatIsNotANodeCausesNoRequestAndNoWait) {
  AddNodes({"a", "b"});
  Hold("web", "a");
  const HostProcess& host = RunPlugin(Entry());
  ASSERT_TRUE(LabelledBecome({"a"}));

  Hold("web", "ghost");
  Hold("dns", "late");
  ASSERT_TRUE(LabelledBecome({}));
  Hold("web", "b");
  ASSERT_TRUE(LabelledBecome({"b"}));
  AddNodes({"late"});
  ASSERT_TRUE(LabelledBecome({"b", "late"}));

  EXPECT_THAT(PatchedBy(host), ElementsAre("a", "a", "b", "late"));
  EXPECT_EQ(host.FindMetric("workqueue_retries_total"), 0);
  EXPECT_EQ(host.FindMetric("controller_runtime_reconcile_errors_total"), 0);
}

TEST_P(LeaseLabelerTest, ANodeThatCannotBePatchedDelaysOnlyItsOwnLease) {
  AddNodes({"a", "b", "broken", "c"});
  Hold("web", "a");
  Hold("dns", "b");
  std::atomic<bool> broken = true;
  test::ApiProxy proxy(cluster().kubeconfig());
  proxy.Intercept([&](test::ProxiedRequest& request, test::Responder& responder) {
    return broken && request.name == "broken" && responder.SendStatus(500, "InternalError");
  });
  HostProcess& host = RunPlugin(Entry(), {.server = proxy.url()});
  ASSERT_TRUE(LabelledBecome({"a", "b"}));

  Hold("web", "broken");
  ASSERT_TRUE(Eventually([&] { return host.Metric("workqueue_retries_total") >= 2; }));
  Hold("dns", "c");
  ASSERT_TRUE(LabelledBecome({"a", "c"}));
  broken = false;
  EXPECT_TRUE(LabelledBecome({"broken", "c"}));
}

TEST_P(LeaseLabelerTest, ARenewalCausesNoReconcileAndNoRequest) {
  AddNodes({"a"}, {{kLabel, "true"}});
  Hold("web", "a");
  const HostProcess& host = RunPlugin(Entry());
  const auto adds = [&] { return host.Metric("workqueue_adds_total"); };
  const auto idle = [&] { return host.Metric("controller_runtime_reconcile_total") == adds(); };
  // The sentinel shows that the changes before it have been handled, at the cost of one reconcile.
  const auto settle = [&](const std::string& sentinel) {
    const double before = adds();
    Hold(sentinel, "no-such-" + sentinel);
    return Eventually([&] { return adds() > before && idle(); });
  };
  ASSERT_TRUE(Eventually([&] { return adds() > 0 && idle(); }));
  ASSERT_TRUE(settle("first"));
  const double before = adds();

  for (int i = 0; i < 20; ++i) {
    client().Patch(Lease("web"), {{"spec", {{"renewTime", FormatMicroTime(Now())}}}});
  }
  ASSERT_TRUE(settle("second"));
  EXPECT_EQ(adds(), before + 1);
  EXPECT_THAT(PatchedBy(host), IsEmpty());
  EXPECT_THAT(RequestsOf(host, "get", "nodes"), IsEmpty());
}

TEST_P(LeaseLabelerTest, EachLeaseGetsALabelThatTheServerAccepts) {
  AddNodes({"a", "b"});
  const std::string long_name = std::string(63, 'n') + "-" + std::string(62, 's');
  for (const std::string& service : {long_name + "1", long_name + "2"}) Hold(service, "a");
  Hold("shop-web", "a");
  RunPlugin(Entry({{"perLeaseLabelPrefix", "l2.example.com"}}));
  ASSERT_TRUE(Eventually([&] { return LabelsOf("a").size() == 4; }));
  EXPECT_EQ(LabelsOf("a")["l2.example.com/shop-web"], "true");

  Hold("shop-web", "b");
  ASSERT_TRUE(Eventually([&] { return !LabelsOf("a").Has("l2.example.com/shop-web"); }));
  EXPECT_EQ(LabelsOf("a").size(), 3U);
  EXPECT_EQ(LabelsOf("b"), (Json{{kLabel, "true"}, {"l2.example.com/shop-web", "true"}}));
}

TEST_P(LeaseLabelerTest, ADryRunSaysWhatItWouldDoAndChangesNothing) {
  AddNodes({"stale"}, {{kLabel, "true"}});
  AddNodes({"a"});
  Hold("web", "a");
  const HostProcess& host = RunPlugin(Entry(), {}, {"--dry-run"});

  EXPECT_TRUE(
      host.WaitForLog({"would label node", "node=a", kLabel, "lease=cilium-l2announce-web"}));
  EXPECT_TRUE(host.WaitForLog({"would unlabel node", "node=stale"}));
  EXPECT_THAT(Labelled(), ElementsAre("stale"));
}

DAVIT_TEST_BOTH_ISOLATIONS(LeaseLabelerTest);

TEST(LeaseLabelerConfigTest, AnInvalidLabelKeyIsRefusedWithFileLineAndCause) {
  const TempDir folder;
  const std::string config = folder.Write("davit.yaml",
                                          "plugins:\n"
                                          "  - name: lease-labeler\n"
                                          "    config:\n"
                                          "      label: no spaces\n");
  const CommandResult check = RunCommand({DavitProgram(), "check", "--config", config});
  EXPECT_EQ(check.status, 2);
  EXPECT_THAT(check.err, AllOf(HasSubstr("davit.yaml:4"), HasSubstr("not a valid label key")));
}

}  // namespace
}  // namespace davit::testing
