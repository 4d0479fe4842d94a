// The chart under real Helm, with Kubernetes' own Deployment, ReplicaSet and Job controllers.
#include <gmock/gmock.h>

#include <set>

#include "davit/testing/cluster_test.h"
#include "tests/e2e/operations/support.h"
#include "tests/e2e/shipping/kubelet.h"
#include "tests/e2e/shipping/registry.h"

namespace davit::test {
namespace {

using testing::ConfigWith;
using testing::Eventually;
using ::testing::HasSubstr;

class HelmTest : public testing::ClusterTest {
 public:
  ~HelmTest() override {
    if (HasFailure()) std::cerr << kubelet_.Logs();
  }

 protected:
  testing::CommandResult Helm(std::vector<std::string> words, const Json& values = {}) const {
    words.insert(words.begin(), "helm");
    words.insert(words.end(), {"-n", ns(), "--kubeconfig", cluster().kubeconfig(), "--timeout=3m"});
    return testing::RunCommand(words,
                               {.environment = {{"HOME", home_.path()}}, .input = values.Dump()});
  }

  // Empty if it succeeds.
  std::string Upgrade(const Json& config, Json values = Json::Object()) const {
    const auto result = Helm({"upgrade", "--install", "--wait", "davit", kChart, "-f", "-"},
                             values.Set("config", config));
    return result.status == 0 ? "" : result.err;
  }

  std::set<std::string> Pods() const {
    std::set<std::string> names;
    for (const Json& pod : client().List({"v1", "Pod", ns()}, "app.kubernetes.io/name=davit")) {
      names.insert(testing::Ref(pod).name);
    }
    return names;
  }

  const testing::TempDir home_;
  const Registry registry_;
  const testing::Process controllers_{
      {"kube-controller-manager", "--kubeconfig=" + cluster().kubeconfig(), "--secure-port=0",
       "--leader-elect=false", "--controllers=deployment,replicaset,job,garbagecollector"}};
  Kubelet kubelet_{cluster(), ns(), {{"SSL_CERT_FILE", registry_.ca_file()}}};
};

TEST_F(HelmTest, ABadUpgradeFailsAndChangesNothing) {
  const Json labeler = LabelerFor(ns());
  ASSERT_EQ(Upgrade(ConfigWith({labeler})), "");
  const std::set<std::string> pods = Pods();
  const Json config = client().Get({"v1", "ConfigMap", ns(), "davit"});

  EXPECT_THAT(Upgrade(ConfigWith({{{"name", "lease-labler"}}})), HasSubstr("unknown plugin"));
  EXPECT_THAT(Upgrade(ConfigWith({{{"name", "lease-labeler"}}})), HasSubstr("pre-upgrade"));
  EXPECT_THAT(Upgrade(ConfigWith({{{"name", "nodeca-daemon"}}})), HasSubstr("pre-upgrade"));
  EXPECT_THAT(kubelet_.Logs(), HasSubstr("config.image: is required"));
  EXPECT_EQ(client().Get(config), config);
  EXPECT_TRUE(LabelsAHolder(client(), ns()));

  ASSERT_EQ(Upgrade(ConfigWith({Json(labeler).Set("workers", 3)})), "");
  EXPECT_EQ(Helm({"test", "davit"}).status, 0);
  EXPECT_EQ(Pods(), pods);
  EXPECT_EQ(Helm({"uninstall", "davit"}).status, 0);
  EXPECT_TRUE(Eventually([&] { return Pods().empty() && kubelet_.Statuses().empty(); }));
}

TEST_F(HelmTest, AWaitingPluginBlocksNoRolloutButFailsTheTest) {
  const Json values = {{"test", {{"timeout", "1s"}}}};
  const std::string without_crd = testing::InstallPrefix() + "/lib/davit/examples/notice-board.so";
  Json config = ConfigWith(
      {LabelerFor(ns()),
       {{"name", "notice-board"}, {"path", without_crd}, {"config", {{"boardNamespace", ns()}}}}});
  ASSERT_EQ(Upgrade(config, values), "");
  const std::set<std::string> pods = Pods();
  ASSERT_EQ(Upgrade(config.Set("log.format", "json"), values), "");
  ASSERT_TRUE(Eventually([&] { return Pods().size() == 2; }));
  for (const std::string& pod : Pods()) EXPECT_FALSE(pods.contains(pod));
  EXPECT_TRUE(LabelsAHolder(client(), ns()));
  EXPECT_NE(Helm({"test", "davit"}).status, 0);
  EXPECT_THAT(kubelet_.Logs(), HasSubstr("notice-board is waiting"));
}

TEST_F(HelmTest, RenamingTheLeaseAndRollingBackNeverGivesTwoLeaders) {
  Json config = ConfigWith({LabelerFor(ns())});
  ASSERT_EQ(Upgrade(config), "");
  const auto leaders = [&] {
    std::set<std::string> pods;
    for (const auto& [pod, status] : kubelet_.Statuses()) {
      if (status["leader"].AsBool()) pods.insert(pod);
    }
    return pods;
  };
  const std::jthread watcher([&](const std::stop_token& stop) {
    while (!stop.stop_requested()) {
      // A handover can fall between two answers, but not twice in a row.
      const std::set<std::string> seen = leaders();
      EXPECT_TRUE(seen.size() < 2 || leaders() != seen);
      std::this_thread::sleep_for(std::chrono::milliseconds(50));
    }
  });
  for (const char* name : {"first", "second"}) {
    ASSERT_EQ(Upgrade(config.Set("leaderElection.name", name)), "");
    EXPECT_EQ(Helm({"test", "davit"}).status, 0);
  }
  ASSERT_EQ(Helm({"rollback", "davit", "--wait"}).status, 0);
  EXPECT_EQ(Helm({"test", "davit"}).status, 0);
  EXPECT_EQ(kubelet_.Statuses().at(*leaders().begin()).At("election.lease"), ns() + "/first");
}

TEST_F(HelmTest, ShardsCanBeTurnedOnRolledOutAndTurnedOffAgain) {
  const auto upgrade = [&](int shards, const char* log_format) {
    const Json config =
        ConfigWith({LabelerFor(ns()).Set("shards", shards)}).Set("log.format", log_format);
    ASSERT_EQ(Upgrade(config), "");
    EXPECT_EQ(Helm({"test", "davit"}).status, 0);
  };
  const auto shard_leases = [&] {
    return client().List({"coordination.k8s.io/v1", "Lease", ns()}, "davit.dev/plugin").size();
  };
  upgrade(0, "text");
  upgrade(1, "text");
  EXPECT_EQ(shard_leases(), 1);
  upgrade(1, "json");
  EXPECT_TRUE(LabelsAHolder(client(), ns()));
  // Deleting the Lease takes the permissions that the new config no longer asks for.
  upgrade(0, "json");
  EXPECT_TRUE(Eventually([&] { return shard_leases() == 0; }));
}

TEST_F(HelmTest, TheManualShipsAPluginFromScaffoldToCluster) {
  const std::string page = testing::ReadFile(DAVIT_SOURCE_DIR "/docs/shipping.md");
  std::string script = "kubectl config set-context --current --namespace=" + ns() + "\n";
  const std::string opener = "```sh\n";
  // The first block only sets the variables.
  for (size_t at = page.find(opener, page.find(opener) + 1); at != std::string::npos;
       at = page.find(opener, at)) {
    at += opener.size();
    script += page.substr(at, page.find("```", at) - at);
  }
  const testing::CommandResult result = testing::RunCommand(
      {"bash", "-euxc", script},
      {.environment = {{"PATH", testing::InstallPrefix() + "/bin:" + std::getenv("PATH")},
                       {"HOME", home_.path()},
                       {"KUBECONFIG",
                        home_.Write("kubeconfig", testing::ReadFile(cluster().kubeconfig()))},
                       {"SSL_CERT_FILE", registry_.ca_file()},
                       {"HTTPS_PROXY", "http://127.0.0.1:1"},  // Keeps cosign to loopback.
                       {"COSIGN_PASSWORD", ""},
                       {"PREFIX", testing::InstallPrefix()},
                       {"CHART", kChart},
                       {"REGISTRY", registry_.host()},
                       {"NAMESPACE", ns()}},
       .directory = home_.path()});
  ASSERT_EQ(result.status, 0) << result.out << result.err;
  EXPECT_EQ(client().Get({"v1", "ConfigMap", ns(), "sample-greeting"}).At("data.text"),
            "Hi, world");
  for (const auto& [pod, status] : kubelet_.Statuses())
    EXPECT_GT(status.At("reload.attempts").AsInt(), 0) << pod;
}

}  // namespace
}  // namespace davit::test
