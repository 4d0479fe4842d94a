#include <atomic>

#include "tests/e2e/bundled_plugins/plugin_fixture.h"
#include "tests/support/api_proxy.h"

namespace davit::test {
namespace {

using ::testing::HasSubstr;
using ::testing::IsEmpty;

constexpr const char* kController = "NodeCADaemonController";
constexpr const char* kAvailable = "NodeCADaemonAvailable";
constexpr const char* kProgressing = "NodeCADaemonProgressing";
constexpr const char* kDegraded = "NodeCADaemonControllerDegraded";
constexpr const char* kImagePath = "spec.template.spec.containers[0].image";

class NodecaDaemonTest : public BundledPluginTest {
 protected:
  Json Config(const Json& changes = Json::Object()) const {
    return testing::ConfigWith(
        {Entry("nodeca-daemon", Json{{"image", "ca:1"}, {"namespace", ns()}}.Merge(changes))});
  }

  static bool ReasonBecomes(const Ref& resource, const std::string& type,
                            const std::string& reason) {
    return Eventually(
        [&] { return ConditionOf(client().Get(resource), type)["reason"] == reason; });
  }

  bool ImageBecomes(const std::string& image) const {
    return Eventually([&] { return client().Get(daemon_set_).At(kImagePath) == image; });
  }

  // Has one more reconcile run to its end, through a change that means nothing.
  void ReconcileAgain(const HostProcess& host) const {
    const double before = Reconciles(host, kController);
    client().Create(Ref("v1", "Service", ns())
                        .With({{"metadata", {{"generateName", "poke-"}}},
                               {"spec", {{"type", "ExternalName"}, {"externalName", "a.test"}}}}));
    EXPECT_TRUE(Eventually([&] { return Reconciles(host, kController) > before; }));
  }

  const Ref daemon_set_{"apps/v1", "DaemonSet", ns(), "node-ca"};
};

INSTANTIATE_TEST_SUITE_P(, NodecaDaemonTest, ::testing::Values("none", "process"), IsolationName);

TEST_P(NodecaDaemonTest, CreatesTheDaemonSetUnpromptedAndAgainWhenItIsDeleted) {
  StartHost({.config = Config({{"image", nullptr}}),
             .environment = {{"OPERATOR_IMAGE", "from-env:1"}, {"IMAGE", "second-choice:1"}}});
  ASSERT_TRUE(ImageBecomes("from-env:1"));
  EXPECT_TRUE(EventAppears("Normal", "DaemonSetCreated"));

  client().Delete(daemon_set_);

  EXPECT_TRUE(ImageBecomes("from-env:1"));
}

TEST_P(NodecaDaemonTest, RevertsItsOwnFieldsKeepsAdditionsAndRollsToANewImage) {
  const HostProcess& host = StartHost({.config = Config()});
  ASSERT_TRUE(ImageBecomes("ca:1"));
  Json edited = client().Get(daemon_set_);
  const Json volumes = edited.At("spec.template.spec.volumes");
  const Json env = Json::Array({{{"name", "ADDED"}, {"value", "1"}}});
  edited.Set(kImagePath, "edited:1").Set("spec.template.spec.containers[0].env", env);
  edited.Set("spec.template.spec.volumes[0]",
             {{"name", "serviceca"}, {"emptyDir", Json::Object()}});
  edited.Edit("spec")
      .Edit("template")
      .Edit("spec")
      .Edit("containers")
      .Append({{"name", "sidecar"}, {"image", "sidecar:1"}});

  client().Update(edited);
  ASSERT_TRUE(ImageBecomes("ca:1"));
  EXPECT_TRUE(EventAppears("Normal", "DaemonSetUpdated"));
  host.WriteConfig(Config({{"image", "ca:2"}}));
  ASSERT_TRUE(ImageBecomes("ca:2"));

  const Json pod = client().Get(daemon_set_).At("spec.template.spec");
  EXPECT_EQ(pod.At("containers[0].env"), env);
  EXPECT_EQ(pod.At("containers[1].name"), "sidecar");
  EXPECT_EQ(pod["volumes"], volumes);
}

TEST_P(NodecaDaemonTest, AReconcileThatFindsNothingToChangeSendsNoWrite) {
  const Json resource = client().Create(NewOperatorResource());
  HostProcess& first = StartHost({.config = Config()});
  ASSERT_TRUE(ReasonBecomes(resource, kAvailable, "NoAvailableReplicas"));
  ASSERT_EQ(first.Terminate(), 0);

  HostProcess& second = StartHost({.config = Config()});
  ASSERT_TRUE(second.WaitForState("nodeca-daemon", "running"));
  client().Patch(daemon_set_, {{"metadata", {{"labels", {{"added", "by-someone"}}}}}});
  for (int i = 0; i < 3; ++i) ReconcileAgain(second);

  EXPECT_THAT(WritesOf(second), IsEmpty());
  EXPECT_THAT(RequestsOf(second, "create", "events"), IsEmpty());
  EXPECT_GT(second.Metric("workqueue_adds_total", {{"name", kController}}), 0);
}

TEST_P(NodecaDaemonTest, ConditionsFollowTheDaemonSetAndComeBackWhenRemoved) {
  const Json resource = client().Create(NewOperatorResource());
  StartHost({.config = Config()});
  ASSERT_TRUE(ReasonBecomes(resource, kProgressing, "Progressing"));

  client().Patch(daemon_set_, {{"status", {{"observedGeneration", 1}, {"numberAvailable", 1}}}},
                 "status");
  EXPECT_TRUE(ReasonBecomes(resource, kProgressing, "AsExpected"));
  EXPECT_TRUE(ReasonBecomes(resource, kAvailable, "AsExpected"));

  client().Patch(resource, {{"status", {{"conditions", Json::Array()}}}}, "status");
  EXPECT_TRUE(ReasonBecomes(resource, kDegraded, "AsExpected"));
}

TEST_P(NodecaDaemonTest, WhatAnotherWriterPutsInTheStatusMeanwhileSurvives) {
  const Json resource = client().Create(NewOperatorResource());
  const Json theirs = {{"type", "StorageExists"},
                       {"status", "True"},
                       {"lastTransitionTime", "2020-01-01T00:00:00Z"}};
  const Json storage = {{"emptyDir", Json::Object()}};
  std::atomic<bool> raced = false;
  ApiProxy proxy(cluster().kubeconfig());
  proxy.Intercept([&](ProxiedRequest& request, Responder&) {
    if (request.verb == "patch" && request.resource == "configs" && !raced.exchange(true)) {
      const Json status = {
          {"conditions", Json::Array({theirs})}, {"storage", storage}, {"storageManaged", true}};
      client().Patch(resource, {{"status", status}}, "status");
    }
    return false;
  });

  StartHost({.config = Config()}, {.server = proxy.url()});

  ASSERT_TRUE(ReasonBecomes(resource, kAvailable, "NoAvailableReplicas"));
  const Json now = client().Get(resource);
  EXPECT_EQ(ConditionOf(now, "StorageExists"), theirs);
  EXPECT_EQ(now.At("status.storage"), storage);
  EXPECT_EQ(now.At("status.storageManaged"), true);
}

TEST_P(NodecaDaemonTest, AMissingNamespaceIsDegradedAndRetriedButNeverCreated) {
  const Json resource = client().Create(NewOperatorResource());
  const Ref name_space("v1", "Namespace", "", ns() + "-late");
  StartHost({.config = Config({{"namespace", name_space.name}})});

  ASSERT_TRUE(ReasonBecomes(resource, kDegraded, "Error"));
  EXPECT_THAT(ConditionOf(client().Get(resource), kDegraded)["message"].AsString(),
              HasSubstr("namespaces \"" + name_space.name + "\" not found"));
  ASSERT_FALSE(client().Find(name_space));

  client().Create(name_space.With());
  ASSERT_TRUE(ReasonBecomes(resource, kDegraded, "AsExpected"));
  EXPECT_EQ(ConditionOf(client().Get(resource), kDegraded)["message"], "");
}

TEST_P(NodecaDaemonTest, ReportsOnAResourceWithTheStandardSchemaOfConditions) {
  const char* crd = DAVIT_SOURCE_DIR "/sdk/examples/notice-board/crd.yaml";
  ASSERT_EQ(cluster().Kubectl({"apply", "-f", crd}).status, 0);
  const Ref notice("examples.davit.dev/v1", "Notice", ns(), "ca");
  ASSERT_TRUE(Eventually(
      [&] { return client().Apply(notice.With({{"spec", {{"text", "t"}}}})).IsObject(); }));

  StartHost({.config = Config({{"statusResource",
                                {{"group", "examples.davit.dev"},
                                 {"resource", "notices"},
                                 {"namespace", ns()},
                                 {"name", "ca"}}}})});

  EXPECT_TRUE(ReasonBecomes(notice, kDegraded, "AsExpected"));
}

TEST_P(NodecaDaemonTest, CheckSaysWhatRunWillNeed) {
  const testing::TempDir folder;
  const auto check = [&](const Json& entry) {
    const std::string file = folder.Write("config.yaml", testing::ConfigWith({entry}).Dump());
    const auto result = testing::RunCommand({testing::DavitProgram(), "check", "--config", file});
    EXPECT_EQ(result.status, 0) << result.err;
    return result.err;
  };
  EXPECT_THAT(check(Entry("nodeca-daemon", Json::Object())), HasSubstr("OPERATOR_IMAGE or IMAGE"));
  EXPECT_EQ(check(Entry("nodeca-daemon", {{"image", "ca:1"}})), "");
  EXPECT_THAT(check(Entry("vip-release", Json::Object())),
              ::testing::AllOf(HasSubstr("UCLOUD_API_ENDPOINT"), HasSubstr("UCLOUD_REGION_ID"),
                               HasSubstr("UCLOUD_PROJECT_ID"), HasSubstr("UCLOUD_API_PRIKEY")));
}

TEST_P(NodecaDaemonTest, AppliesWithoutTheStatusCrdAndReportsOnceThatExists) {
  const std::string group = ns() + ".example.com";
  HostProcess& host = StartHost({.config = Config({{"statusResource",
                                                    {{"group", group},
                                                     {"version", "v1"},
                                                     {"resource", "reports"},
                                                     {"namespace", ns()},
                                                     {"name", "ca"}}}})});
  ASSERT_TRUE(ImageBecomes("ca:1"));
  EXPECT_TRUE(host.WaitUntilReady());

  client().InstallCrd(testing::SchemalessCrd(group, "Report", "reports"));
  const Json report = client().Create(Ref(group + "/v1", "Report", ns(), "ca").With());

  ASSERT_TRUE(ReasonBecomes(report, kAvailable, "NoAvailableReplicas"));
  EXPECT_FALSE(client().Get(report)["status"].Has("storage"));
}

}  // namespace
}  // namespace davit::test
