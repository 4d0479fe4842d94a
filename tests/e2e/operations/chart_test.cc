#include <gmock/gmock.h>

#include <filesystem>
#include <map>
#include <regex>
#include <set>

#include "davit/testing/cluster_test.h"
#include "tests/e2e/operations/support.h"
#include "tests/support/plugin_objects.h"

namespace davit::test {
namespace {

using testing::Eventually;
using ::testing::HasSubstr;
using ::testing::IsEmpty;
using testing::Ref;

std::string Render(const std::string& values,
                   const std::vector<std::string>& flags = {"--no-hooks"}) {
  std::vector<std::string> command = {"helm", "template",     "davit", kChart,
                                      "-n",   "davit-system", "-f",    "-"};
  command.insert(command.end(), flags.begin(), flags.end());
  // With the names that `davit rbac` gives its roles.
  return std::regex_replace(
      OutputOf(command, {.environment = {{"KUBECONFIG", "/dev/null"}}, .input = values}),
      std::regex("davit-chart:"), "davit:");
}

// By "KIND NAMESPACE/NAME".
std::map<std::string, Json> Objects(const std::string& yaml) {
  std::map<std::string, Json> objects;
  for (const Json& object : ParseYaml(yaml)) {
    const Ref ref(object);
    objects[ref.kind + " " + ref.name_space + "/" + ref.name] = object;
  }
  return objects;
}

constexpr const char* kConfigMap = "ConfigMap davit-system/davit";
constexpr const char* kDeployment = "Deployment davit-system/davit";

// One line for each verb that is granted on each thing, and one for each binding.
std::set<std::string> Grants(const std::string& yaml) {
  std::set<std::string> grants;
  for (const auto& [id, object] : Objects(yaml)) {
    if (id.ends_with("-reader")) continue;  // For clients of the endpoints.
    if (object.Has("roleRef")) {
      grants.insert(id + " " + object.At("roleRef.kind").AsString() + " " +
                    object.At("roleRef.name").AsString() + " to " +
                    object["subjects"][0]["namespace"].AsString() + "/" +
                    object["subjects"][0]["name"].AsString());
    }
    for (const Json& rule : object["rules"].items()) {
      for (const Json& verb : rule["verbs"].items()) {
        grants.insert(id + " " + verb.AsString() + rule["apiGroups"].Dump() +
                      rule["resources"].Dump() + rule["resourceNames"].Dump());
      }
    }
  }
  return grants;
}

std::string DavitRbac(const Json& config, const std::string& format = "yaml") {
  const testing::TempDir folder;
  return OutputOf({testing::DavitProgram(), "rbac", "--config",
                   folder.Write("c.yaml", config.Dump()), "-o", format, "--namespace",
                   "davit-system", "--service-account", "davit"});
}

TEST(ChartTest, ThePlainManifestsAreTheChartsDefaults) {
  auto chart = Objects(Render("{}"));
  auto plain = Objects(OutputOf({"kustomize", "build", kDeployDir + "/kustomize"}));
  EXPECT_EQ(plain.erase("Namespace /davit-system"), 1);
  for (auto* objects : {&chart, &plain}) {
    Json& config_map = objects->at(kConfigMap);
    config_map.Edit("data") = ConfigIn(config_map);
  }
  EXPECT_TRUE(
      chart.at(kDeployment).Edit("spec").Edit("template").Edit("metadata").Erase("annotations"));
  EXPECT_EQ(plain, chart);
}

TEST(ChartTest, ThePlainFlowSchemaMatchesTheChart) {
  const std::string id = "FlowSchema /davit.davit-system";
  EXPECT_EQ(Objects(testing::ReadFile(kDeployDir + "/kustomize/flowschema.yaml")).at(id)["spec"],
            Objects(Render("flowSchema: {enabled: true}")).at(id)["spec"]);
}

TEST(ChartTest, ItGrantsWhatDavitRbacPrints) {
  for (const char* values : {
           "{}",
           "webhooks: {enabled: true}",
           "{webhooks: {enabled: true}, config: {leaderElection: {name: l}}}",
           "{webhooks: {certSecret: a}, config: {webhooks: {url: 'https://a'},"
           " leaderElection: {name: l, namespace: '1'}}}",
           "{webhooks: {enabled: true}, replicas: 1, config: {leaderElection: {enabled: false}}}",
           "config: {plugins: [{name: lease-labeler, config: {label: a}}, {name: vip-release},"
           " {name: nodeca-daemon}]}",
           "config: {plugins: [{name: vip-release, config: {manageClaims: true}},"
           " {name: nodeca-daemon, enabled: false}], leaderElection: {name: l, namespace: '1'}}",
           "config: {plugins: [{name: lease-labeler, serviceAccount: a, config: {label: a}},"
           " {name: vip-release, serviceAccount: a}, {name: nodeca-daemon, serviceAccount: b}]}",
           "config: {leaderElection: {namespace: '1'}, plugins: [{name: vip-release, "
           "serviceAccount: a}]}",
           "config: {plugins: [{name: vip-release, shards: 1, serviceAccount: a}]}",
           "config: {plugins: [{name: vip-release, shards: 1, enabled: false}]}",
           "{webhooks: {enabled: true}, config: {plugins: [{name: vip-release, shards: 1}],"
           " leaderElection: {name: l, namespace: '1'}}}",
           "config: {server: {auth: kubernetes}, plugins: [{name: vip-release, serviceAccount: "
           "davit}]}",
           "{replicas: 1, config: {leaderElection: {enabled: false}, plugins: ["
           " {name: l2, path: lease-labeler.so, config: {label: a, namespace: cilium}},"
           " {name: nodeca-daemon, config: {namespace: ca, statusResource:"
           "  {group: '', resource: services, namespace: s, name: o}}}]}}",
       }) {
    const std::string chart = Render(values);
    const std::set<std::string> granted = Grants(chart);
    EXPECT_EQ(granted, Grants(DavitRbac(ConfigIn(Objects(chart).at(kConfigMap))))) << values;
    EXPECT_THAT(granted, ::testing::Each(::testing::Not(HasSubstr("*"))));
    EXPECT_FALSE(granted.empty());
  }
}

TEST(ChartTest, EnablingAPluginChangesTheConfigAndNotThePods) {
  const auto before = Objects(Render("{}"));
  const auto after = Objects(Render("config: {plugins: [{name: vip-release}]}"));
  EXPECT_NE(after.at(kConfigMap), before.at(kConfigMap));
  EXPECT_EQ(after.at(kDeployment), before.at(kDeployment));
}

TEST(ChartTest, EachSettingThatNeedsARestartChangesThePods) {
  const Json before = Objects(Render("{}")).at(kDeployment);
  for (const std::string setting :
       {"log: {format: json}", "client: {protobuf: false}", "leaderElection: {retryPeriod: 1s}",
        "leaderElection: {name: a}", "server: {address: '0.0.0.0:8080'}"}) {
    EXPECT_NE(Objects(Render("config: {" + setting + "}")).at(kDeployment), before) << setting;
  }
  EXPECT_EQ(Objects(Render("config: {log: {level: debug}}")).at(kDeployment), before);
}

TEST(ChartTest, WrongValuesAreRefused) {
  for (const auto& [values, cause] : std::map<std::string, std::string>{
           {"replicaCount: 3", "replicaCount"},
           {"config: {plugins: [{name: a, worker: 1}]}", "worker"},
           {"config: {shutdownTimeout: 30}", "shutdownTimeout"},
           {"config: {shutdownTimeout: 0.5m1s}", "is below config.shutdownTimeout"},
           {"config: {server: {address: '127.0.0.1:8080'}}", "the probes cannot reach"},
           {"config: {server: {address: ':0'}}", "the probes cannot reach"},
           {"{webhooks: {enabled: true}, config: {webhooks: {address: 'localhost:1'}}}",
            "API server cannot"},
           {"config: {plugins: [{name: lease-labler}]}", "unknown plugin"},
           {"config: {plugins: [{name: vip-release}, {name: vip-release}]}", "twice"},
           {"config: {plugins: [{name: a, image: 'a.example/a:1'}]}", "oras resolve a.example/a:1"},
           {"config: {plugins: [{name: vip-release, shards: 65}]}", "shards"},
           {"{replicas: 1, config: {leaderElection: {enabled: false}, plugins: [{name: a, shards: "
            "1}]}}",
            "a plugin has shards"},
           {R"(crds: "k\0i\0")", "UTF-16"},
           {"crds: 'kind: Pod'", "output of `davit crds`"},
           {"config: {leaderElection: {enabled: false}}", "every replica would write"}}) {
    EXPECT_THAT([&] { Render(values); },
                ::testing::ThrowsMessage<std::runtime_error>(HasSubstr(cause)));
  }
}

TEST(ChartTest, AnUnknownPluginRendersIfAnythingCouldSupplyIt) {
  for (const char* values :
       {"config: {plugins: [{name: a, path: /a.so}, {name: b, enabled: false}]}",
        "config: {plugins: [{name: a}], pluginDirs: [/opt], shutdownTimeout: 30000ms}",
        "{config: {plugins: [{name: a}]}, pluginImages: [{name: a, image: a}]}",
        "{config: {plugins: [{name: a}]}, rbac: {create: false}}",
        R"({config: {plugins: [{name: a}]},
            rbac: {extraRules: [{apiGroups: [a], resources: [a], verbs: [get]}]}})"}) {
    EXPECT_NO_THROW(Render(values)) << values;
  }
}

TEST(ChartTest, TheHelmValuesOfDavitRbacGrantWhatItsRolesDo) {
  const Json config = testing::ConfigWith(
      {LabelerFor("shop"), {{"name", "nodeca-daemon"}, {"serviceAccount", "a"}}});
  EXPECT_EQ(Grants(Render(DavitRbac(config, "helm-values"))), Grants(DavitRbac(config)));
}

TEST(ChartTest, OnlyAPluginsImageGetsAFixedUserAndNotOnOpenShift) {
  const std::string values = "pluginImages: [{name: a, image: a}]";
  EXPECT_THAT(Render("{}", {}), ::testing::Not(HasSubstr("runAsUser")));
  EXPECT_THAT(Render(values), HasSubstr("runAsUser"));
  EXPECT_THAT(Render(values, {"--api-versions=security.openshift.io/v1"}),
              ::testing::Not(HasSubstr("runAsUser")));
}

TEST(ChartTest, AParentChartCanTurnItOnAndOff) {
  const testing::TempDir parent;
  parent.Write("Chart.yaml",
               "{apiVersion: v2, name: parent, version: 1.0.0, dependencies: "
               "[{name: davit, version: '*', condition: davit.enabled}]}");
  std::filesystem::create_directory(parent / "charts");
  std::filesystem::copy(kChart, parent / "charts/davit", std::filesystem::copy_options::recursive);
  const auto render = [&](const std::string& enabled) {
    return OutputOf(
        {"helm", "template", "a", parent.path(), "--set=global.a=b,davit.enabled=" + enabled},
        {.environment = {{"KUBECONFIG", "/dev/null"}}});
  };
  EXPECT_THAT(render("true"), HasSubstr("kind: Deployment"));
  EXPECT_THAT(Objects(render("false")), IsEmpty());
}

TEST(ChartTest, TheManualsOverlayMovesTheHostAndLeavesARoleInItsOwnNamespace) {
  const testing::TempDir folder;
  std::filesystem::copy(kDeployDir + "/kustomize", folder / "base");
  folder.Write("base/rbac.yaml", DavitRbac(testing::ConfigWith({LabelerFor("kube-system")})));
  const std::string page = testing::ReadFile(DAVIT_SOURCE_DIR "/docs/install.md");
  const size_t start = page.find("# overlay/kustomization.yaml");
  folder.Write("overlay/kustomization.yaml", page.substr(start, page.find("```", start) - start));
  const auto objects = Objects(OutputOf({"kustomize", "build", folder / "overlay"}));
  EXPECT_TRUE(objects.contains("Deployment platform/davit"));
  EXPECT_TRUE(objects.contains("Role kube-system/davit:davit-system:davit:kube-system"));
  for (const auto& [id, object] : objects) {
    if (!object.Has("subjects")) continue;
    EXPECT_EQ(object.At("subjects[0].namespace"), "platform") << id;
  }
}

TEST(ChartTest, ItHasTheHostsVersionAndTheConfigsSchema) {
  const Json chart = ParseYaml(testing::ReadFile(kChart + "/Chart.yaml")).at(0);
  EXPECT_THAT(OutputOf({testing::DavitProgram(), "version"}),
              HasSubstr(chart["appVersion"].AsString()));
  Json embedded = Json::Parse(testing::ReadFile(kChart + "/values.schema.json"))["definitions"];
  embedded.Erase("stringMap");
  EXPECT_EQ(embedded,
            Json::Parse(testing::ReadFile(kDeployDir + "/config.schema.json"))["definitions"]);
}

class InstallTest : public testing::ClusterTest {
 protected:
  InstallTest() {
    client().Patch(Ref("v1", "Namespace", "", ns()),
                   {{"metadata",
                     {{"labels",
                       {{"pod-security.kubernetes.io/enforce", "restricted"},
                        {"pod-security.kubernetes.io/warn", "restricted"}}}}}});
  }

  static void ApplyStrictly(std::vector<std::string> source, const std::string& input = {}) {
    source.insert(source.begin(), {"apply", "--validate=strict", "--warnings-as-errors"});
    const testing::CommandResult result = cluster().Kubectl(source, input);
    EXPECT_EQ(result.status, 0);
    EXPECT_EQ(result.err, "");
  }

  // The level is enforced on Pods alone, and no controller is here to make one.
  static void CreatePodOf(const std::string& name_space, const std::string& deployment) {
    const Json spec =
        client().Get(Ref("apps/v1", "Deployment", name_space, deployment)).At("spec.template.spec");
    EXPECT_NO_THROW(client().Create(Ref("v1", "Pod", name_space, "davit").With({{"spec", spec}})));
  }

  void HelmInstall(const Json& values, const std::string& release = "prod") {
    OutputOf({"helm", "install", release, kChart, "-n", ns(), "--kubeconfig",
              cluster().kubeconfig(), "-f", "-"},
             {.environment = {{"HOME", folder_.path()}}, .input = values.Dump()});
  }

  testing::TempDir folder_;
};

TEST_F(InstallTest, ThePlainManifestsPassStrictValidationAndTheRestrictedLevel) {
  ApplyStrictly({"-k", kDeployDir + "/kustomize"});
  CreatePodOf("davit-system", "davit");
}

TEST_F(InstallTest, TheChartWithEveryOptionPassesStrictValidationAndTheRestrictedLevel) {
  const std::string group = "monitoring.coreos.com";
  client().InstallCrd(testing::SchemalessCrd(group, "ServiceMonitor", "servicemonitors"));
  client().InstallCrd(testing::SchemalessCrd(group, "PrometheusRule", "prometheusrules"));
  const std::string manifests = OutputOf({"helm", "template", "all", kChart, "-n", ns(), "-f", "-"},
                                         {.environment = {{"KUBECONFIG", "/dev/null"}}, .input = R"(
config: {server: {auth: kubernetes}, plugins: [{name: vip-release, serviceAccount: a}, {name: acme}]}
serverTlsSecret: tls
pluginImages: [{name: acme, image: acme}]
cloudCredentials: {secretName: keys}
webhooks: {enabled: true, certSecret: tls}
rbac: {extraRules: [{namespace: default, apiGroups: [""], resources: [pods], verbs: [get]}]}
serviceMonitor: {enabled: true, labels: {release: a}}
alerts: {enabled: true, labels: {release: a}}
dashboard: {enabled: true}
flowSchema: {enabled: true}
networkPolicy: {enabled: true, from: [{podSelector: {}}]}
env: [{name: A, value: b}]
podLabels: {a: b}
podAnnotations: {a: b}
nodeSelector: {a: b}
tolerations: [{operator: Exists}]
imagePullSecrets: [{name: pull}]
image: {digest: "sha256:0123456789012345678901234567890123456789012345678901234567890123"}
commonLabels: {team: a}
registryAuthSecret: pull
topologySpreadConstraints: [{topologyKey: zone, maxSkew: 1, whenUnsatisfiable: DoNotSchedule}]
extraArgs: [--dry-run]
extraVolumes: [{name: a, configMap: {name: a}}]
extraVolumeMounts: [{name: a, mountPath: /a}]
extraContainers:
  - {name: b, image: b, securityContext: {allowPrivilegeEscalation: false, capabilities: {drop: [ALL]}}}
extraObjects:
  - {apiVersion: v1, kind: ConfigMap, metadata: {name: a, namespace: default, labels: {team: a}}, data: {a: "{{ a }}"}}
)"});
  for (const Json& object : ParseYaml(manifests)) {
    const Ref ref(object);
    EXPECT_EQ(ref.name_space.empty(), ref.kind.starts_with("Cluster") || ref.kind == "FlowSchema" ||
                                          ref.kind.ends_with("Configuration"))
        << ref.kind;
    EXPECT_EQ(object.At("metadata.labels.team"), "a") << ref.kind;
  }
  ApplyStrictly({"-f", "-"}, manifests);
  CreatePodOf(ns(), "all-davit");
  EXPECT_THAT(client().Get(Ref(group + "/v1", "PrometheusRule", ns(), "all-davit"))["spec"].Dump(),
              HasSubstr(R"(davit_build_info{job=\"all-davit\", namespace=\")" + ns()));
}

TEST_F(InstallTest, WhatAnotherReleaseHasKeptAndWhatDavitRbacPrintsBlockNoInstall) {
  const std::string crd = testing::SchemalessCrd("kept.example.com", "A", "as").Dump();
  const Json values = {{"crds", "# A comment.\n---\n" + crd},
                       {"fullnameOverride", "davit"},
                       {"podDisruptionBudget", {{"enabled", false}}},
                       {"hostNetwork", true}};
  HelmInstall(values, "first");
  OutputOf({"helm", "uninstall", "first", "-n", ns(), "--kubeconfig", cluster().kubeconfig()});
  EXPECT_TRUE(client().Find(
      {"apiextensions.k8s.io/v1", "CustomResourceDefinition", "", "as.kept.example.com"}));
  ApplyStrictly({"-f", "-"}, OutputOf({testing::DavitProgram(), "rbac", "-c",
                                       folder_.Write("c.yaml", "plugins: []"), "-n", ns(),
                                       "--service-account", "davit"}));
  HelmInstall(values, "second");
  EXPECT_EQ(
      client().Get({"apps/v1", "Deployment", ns(), "davit"}).At("spec.template.spec.hostNetwork"),
      true);
  EXPECT_THAT(client().List({"policy/v1", "PodDisruptionBudget", ns()}), IsEmpty());
}

TEST_F(InstallTest, TheFlowSchemaTakesTheHostsRequestsForItsLease) {
  HelmInstall({{"flowSchema", {{"enabled", true}}}});
  testing::ApiClient account(
      cluster().WriteKubeconfig({.user = cluster().ServiceAccountUser(ns(), "prod-davit")}));
  EXPECT_TRUE(Eventually([&] {
    account.Find(Ref("coordination.k8s.io/v1", "Lease", ns(), "prod"));
    return client()
               .Send("GET", "/metrics")
               .body.find(R"(dispatched_requests_total{flow_schema="prod-davit.)" + ns() +
                          R"(",priority_level="leader-election"})") != std::string::npos;
  }));
}

TEST_F(InstallTest, AllThreePluginsWorkWithTheChartsConfigAndServiceAccount) {
  UcloudStandIn cloud;
  cloud.WriteKeys(folder_ / "keys");
  const Json vip = {{"endpoint", cloud.url()},
                    {"region", UcloudStandIn::kRegion},
                    {"projectId", UcloudStandIn::kProjectId},
                    {"credentialsDir", folder_ / "keys"}};
  Json config = testing::ConfigWith({LabelerFor(ns()),
                                     {{"name", "vip-release"}, {"config", vip}},
                                     {{"name", "nodeca-daemon"}, {"config", {{"image", "sh"}}}}});
  config.Set("stateDir", folder_.path());
  HelmInstall(
      {{"config", config}, {"prerequisites", {{"vipRelease", true}, {"nodecaDaemon", true}}}});
  CreatePodOf(ns(), "prod-davit");
  ASSERT_TRUE(Eventually([&] { return client().Create(NewOperatorResource()).IsObject(); }));

  const testing::User account = cluster().ServiceAccountUser(ns(), "prod-davit");
  testing::Environment pod = AsInCluster(cluster(), account, ns(), folder_ / "account");
  pod["DAVIT_SERVICE_ACCOUNT_DIR"] = folder_ / "account";
  testing::HostProcess host(
      {.config = ConfigIn(client().Get(Ref("v1", "ConfigMap", ns(), "prod-davit")))
                     .Set("server.address", "127.0.0.1:0"),
       .environment = pod});
  ASSERT_TRUE(host.WaitUntilReady()) << host.Log();

  EXPECT_TRUE(LabelsAHolder(client(), ns()));
  EXPECT_TRUE(client().Find(Ref("coordination.k8s.io/v1", "Lease", ns(), "prod")));
  EXPECT_TRUE(Eventually([&] {
    return ConditionOf(client().Get(NewOperatorResource()), "NodeCADaemonAvailable")["reason"] ==
           "NoAvailableReplicas";
  }));
  cloud.Allocate({.ip = "10.9.0.7"});
  const Json claim = client().Create(NewClaim(ns(), "web-0", {.ip = "10.9.0.7"}));
  ASSERT_TRUE(Eventually([&] { return client().Get(claim)["metadata"].Has("finalizers"); }));
  client().Delete(claim);
  EXPECT_TRUE(Eventually([&] { return !client().Find(claim) && !cloud.Has("10.9.0.7"); }));
  for (const std::string& name_space : {ns(), std::string("openshift-image-registry")}) {
    EXPECT_TRUE(Eventually([&] { return !client().List(Ref("v1", "Event", name_space)).empty(); }));
  }

  EXPECT_EQ(host.Terminate(), 0);
  EXPECT_THAT(host.LogLines({"missing permission"}), IsEmpty());
  const auto requests = cluster().Requests(account);
  EXPECT_FALSE(requests.empty());
  for (const auto& request : requests) EXPECT_NE(request.code, 403) << request.uri;
}

}  // namespace
}  // namespace davit::test
