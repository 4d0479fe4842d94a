#include <gmock/gmock.h>

#include <cstdlib>
#include <memory>

#include "davit/testing/plugin_rig.h"
#include "plugins/nodeca-daemon/conditions.h"
#include "tests/support/plugin_objects.h"

namespace davit::test {
namespace {

using ::testing::HasSubstr;
using ::testing::IsEmpty;
using ::testing::SizeIs;

constexpr ConstResource kConfigs{"imageregistry.operator.openshift.io", "v1", "configs", "Config",
                                 Scope::kCluster};
constexpr const char* kAvailable = "NodeCADaemonAvailable";
constexpr const char* kProgressing = "NodeCADaemonProgressing";
constexpr const char* kDegraded = "NodeCADaemonControllerDegraded";

class NodecaDaemonRules : public ::testing::Test {
 protected:
  void Load(const Json& changes = Json::Object()) {
    rig_ = std::make_unique<testing::PluginRig>(testing::RigOptions{
        .path = DAVIT_NODECA_DAEMON, .config = Json{{"image", "ca:1"}}.Merge(changes)});
    rig_->Put(kConfigs, NewOperatorResource());
  }

  void LoadAndSettle() {
    Load();
    rig_->Settle();
    rig_->TakeWrites();
    rig_->TakeEvents();
  }

  Json condition(const char* type) const {
    return ConditionOf(rig_->Get(kConfigs, "cluster"), type);
  }
  std::string Summary(const char* type) const {
    const Json found = condition(type);
    return found["status"].AsString() + "|" + found["reason"].AsString() + "|" +
           found["message"].AsString();
  }
  Json daemon_set() const { return rig_->Get(kDaemonSets, key_); }

  const Key key_{"openshift-image-registry", "node-ca"};
  std::unique_ptr<testing::PluginRig> rig_;
};

TEST_F(NodecaDaemonRules, TheFirstReportDescribesTheStateBeforeTheApply) {
  Load();

  ASSERT_TRUE(rig_->Reconcile(key_).done());

  EXPECT_FALSE(daemon_set().IsNull());
  EXPECT_EQ(Summary(kAvailable), "False|NotFound|The daemon set node-ca does not exist");
  EXPECT_EQ(Summary(kProgressing), "True|NotFound|The daemon set node-ca does not exist");
  EXPECT_EQ(Summary(kDegraded), "False|AsExpected|");
}

TEST_F(NodecaDaemonRules, ConditionsFollowTheDaemonSetsStatus) {
  const std::string none =
      "False|NoAvailableReplicas|The daemon set node-ca does not have available replicas";
  const std::string some = "True|AsExpected|The daemon set node-ca has available replicas";
  const std::string updating = "True|Progressing|The daemon set node-ca is updating node pods";
  const std::string deploying = "True|Unavailable|The daemon set node-ca is deploying node pods";
  const std::string deployed = "False|AsExpected|The daemon set node-ca is deployed";
  const std::vector<std::array<std::string, 3>> rows = {
      {"{}", none, updating},
      {R"({"numberAvailable":1,"numberUnavailable":1})", some, updating},
      {R"({"observedGeneration":1,"numberUnavailable":1})", none, deploying},
      {R"({"observedGeneration":1})", none, deployed},
      {R"({"observedGeneration":1,"numberAvailable":2})", some, deployed}};
  for (const auto& [status, available, progressing] : rows) {
    LoadAndSettle();
    rig_->Merge(kDaemonSets, key_, {{"status", Json::Parse(status)}});
    rig_->Settle();
    EXPECT_EQ(Summary(kAvailable), available) << status;
    EXPECT_EQ(Summary(kProgressing), progressing) << status;
  }
}

TEST_F(NodecaDaemonRules, ADaemonSetThatCannotBeReadIsUnknown) {
  const nodeca::Observed observed{.read_error = "no cache"};
  for (const Condition& unknown : {nodeca::Available(observed), nodeca::Progressing(observed)}) {
    EXPECT_EQ(unknown.status + "|" + unknown.reason, "Unknown|Unknown");
  }
  EXPECT_EQ(nodeca::Available(observed).message,
            "Unable to check daemon set availability: no cache");
  EXPECT_EQ(nodeca::Progressing(observed).message, "Unable to check daemon set progress: no cache");
}

TEST_F(NodecaDaemonRules, TheTransitionTimeMovesOnlyWithTheStatus) {
  Load();
  const std::string long_ago = "2020-01-01T00:00:00Z";
  Json conditions;
  for (const char* type : {kAvailable, kProgressing}) {
    conditions.Append(
        {{"type", type}, {"status", "False"}, {"reason", "Old"}, {"lastTransitionTime", long_ago}});
  }
  rig_->Merge(kConfigs, "cluster", {{"status", {{"conditions", conditions}}}});

  rig_->Settle();

  EXPECT_EQ(condition(kAvailable)["reason"], "NoAvailableReplicas");
  EXPECT_EQ(condition(kAvailable)["lastTransitionTime"], long_ago);
  EXPECT_NE(condition(kProgressing)["lastTransitionTime"], long_ago);
}

TEST_F(NodecaDaemonRules, AFailedApplyIsDegradedWithItsTextUntilARetrySucceeds) {
  Load();
  rig_->Inject({.verb = "apply", .code = 403});

  const testing::Outcome outcome = rig_->Reconcile(key_);

  EXPECT_EQ(outcome.status, DAVIT_ERROR);
  EXPECT_EQ(Summary(kDegraded), "True|Error|" + outcome.message);
  EXPECT_EQ(condition(kAvailable)["reason"], "NotFound");
  EXPECT_EQ(rig_->TakeEvents().at(0).reason, "DaemonSetCreateFailed");
  rig_->Retry();
  EXPECT_EQ(Summary(kDegraded), "False|AsExpected|");
}

TEST_F(NodecaDaemonRules, DegradedWaitsUntilTheErrorHasLastedButIsNotClearedMeanwhile) {
  const testing::Fault lasting{.verb = "apply", .times = 1'000'000};
  Load({{"degradedAfter", "1h"}});
  rig_->Inject(lasting);
  EXPECT_EQ(rig_->Reconcile(key_).status, DAVIT_ERROR);
  EXPECT_EQ(condition(kDegraded)["status"], "False");

  const Json of_former_leader = Json::Array({condition(kDegraded).Set("status", "True")});
  rig_->Merge(kConfigs, "cluster", {{"status", {{"conditions", of_former_leader}}}});
  rig_->Settle();
  EXPECT_EQ(condition(kDegraded)["reason"], "Error");

  Load({{"degradedAfter", "50ms"}});
  rig_->Inject(lasting);
  EXPECT_TRUE(testing::Eventually([&] {
    rig_->Retry();
    return condition(kDegraded)["status"] == "True";
  }));
}

TEST_F(NodecaDaemonRules, AFailedStatusWriteIsRetried) {
  Load();
  rig_->Inject({.verb = "patch", .resource = "configs"});

  EXPECT_EQ(rig_->Reconcile(key_).status, DAVIT_UNAVAILABLE);
}

TEST_F(NodecaDaemonRules, OnlyADifferenceInItsOwnFieldsCausesAnApply) {
  const std::vector<std::tuple<std::string, Json, bool>> rows = {
      {"dnsPolicy", "ClusterFirst", false},
      {"volumes[0].configMap.defaultMode", 420, false},
      {"containers[0].env", Json::Array({{{"name", "A"}}}), false},
      {"containers[0].resources.limits.cpu", "1", false},
      {"containers[0].image", "other", true},
      {"containers[0].command[6]", "1", true},
      {"containers[0].securityContext.runAsGroup", nullptr, true},
      {"containers[0].volumeMounts[1].mountPath", "/other", true},
      {"volumes[1].hostPath.path", "/", true},
      {"hostNetwork", nullptr, true},
      {"nodeSelector.disk", "ssd", true},
      {"tolerations", Json::Array(), true}};
  for (const auto& [path, value, applies] : rows) {
    LoadAndSettle();
    rig_->Put(kDaemonSets, daemon_set().Set("spec.template.spec." + path, value));
    ASSERT_TRUE(rig_->Reconcile(key_).done());
    EXPECT_THAT(rig_->TakeWrites(), SizeIs(applies ? 1 : 0)) << path;
  }
}

TEST_F(NodecaDaemonRules, TheHashIsOfTheSpecAloneSoThatAnUpgradeWritesNothing) {
  LoadAndSettle();
  EXPECT_EQ(daemon_set().At(AnnotationPath("davit.dev/spec-hash")),
            StableHash(daemon_set()["spec"].Dump()));
}

TEST_F(NodecaDaemonRules, EveryDaemonSetAndServiceOfItsNamespaceQueuesTheOneKey) {
  LoadAndSettle();
  rig_->Put(kServices, NewObject(kServices, {"elsewhere", "a"}));
  EXPECT_THAT(rig_->Settle(), IsEmpty());

  for (const Resource resource : {kServices, kDaemonSets}) {
    for (const char* value : {"added", "updated"}) {
      rig_->Put(resource, NewObject(resource, {key_.ns, "a"}, {{"spec", {{"any", value}}}}));
      EXPECT_EQ(rig_->Settle().at(0).key, key_.ToString());
    }
  }
  EXPECT_THAT(rig_->TakeWrites(), IsEmpty());
}

TEST_F(NodecaDaemonRules, ThePodRunsTheTestedScriptAsTheConfiguredUser) {
  Load({{"runAsUser", 0}});
  rig_->Settle();

  const Json container = daemon_set().At("spec.template.spec.containers[0]");
  EXPECT_EQ(container.At("securityContext.runAsUser"), 0);
  const std::string script = container.At("command[2]").AsString();
  EXPECT_EQ(script, testing::ReadFile(DAVIT_NODE_SCRIPT));
  // The kubelet would turn it into a single one.
  EXPECT_THAT(script, ::testing::Not(HasSubstr("$$")));
}

TEST_F(NodecaDaemonRules, TheImageFallsBackOnTheOlderVariable) {
  unsetenv("OPERATOR_IMAGE");
  setenv("IMAGE", "older:1", 1);
  Load({{"image", nullptr}});
  rig_->Settle();
  EXPECT_EQ(rig_->List(kDaemonSets).at(0).At("spec.template.spec.containers[0].image"), "older:1");
}

TEST_F(NodecaDaemonRules, WrongSettingsAreRefusedWithTheirCause) {
  unsetenv("OPERATOR_IMAGE");
  unsetenv("IMAGE");
  const std::vector<std::pair<Json, std::string>> rows = {
      {{{"image", nullptr}}, "OPERATOR_IMAGE or IMAGE"},
      {{{"namespace", ""}}, "namespace's name"},
      {{{"statusResource", {{"name", "a,b"}}}}, "object's name"}};
  for (const auto& row : rows) {
    const auto start = [&] {
      Load(row.first);
      rig_->Start();
    };
    EXPECT_THAT(start, ::testing::ThrowsMessage<Error>(HasSubstr(row.second))) << row.first;
  }
}

}  // namespace
}  // namespace davit::test
