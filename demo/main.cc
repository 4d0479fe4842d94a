// Runs the three bundled plugins and the example cronjob in one host, against a throwaway real
// control plane.

#include <iostream>
#include <map>
#include <sstream>
#include <string>
#include <vector>

#include "davit/testing/control_plane.h"
#include "davit/testing/host_process.h"
#include "demo/narrator.h"
#include "tests/support/plugin_objects.h"

namespace davit::demo {
namespace {

using testing::Ref;

constexpr const char* kLabel = "example.com/announcing";
constexpr const char* kRegistryNamespace = "openshift-image-registry";
constexpr const char* kImage = "busybox:1.36";

class Demo {
 public:
  Demo() : user_(cluster_.NewAdmin()), host_(PrepareCluster()) {}

  void Run() {
    ShowStart();
    ShowLeaseLabeler();
    ShowExplain();
    ShowNodecaDaemon();
    ShowLiveEnabling();
    ShowVipRelease();
    ShowWebhooks();
    ShowMetrics();
  }

  void StayUp() {
    CreateClaim("web-1", "10.9.0.8");
    Heading("Everything stays up until Ctrl-C. In another terminal, try:");
    Print("   export KUBECONFIG={}", cluster_.kubeconfig());
    Print("   alias kubectl={}", testing::FindProgram("kubectl"));
    Print(
        R"(   kubectl -n kube-system patch lease {} -p '{{"spec":{{"holderIdentity":"node-a"}}}}')",
        lease_.name);
    Print("   kubectl get nodes -L {}", kLabel);
    Print("   kubectl -n {} delete daemonset node-ca", kRegistryNamespace);
    Print("   kubectl delete vpcipclaim web-1");
    Print("   kubectl get events -A");
    Print("   {} status --address {}", testing::DavitProgram(), host_.address());
    Print("   {} pause lease-labeler", testing::DavitProgram());
    Print("   curl http://{}/metrics", host_.address());
    Print("   $EDITOR {}   # the host follows the file", host_.config_file());
    while (!interrupted && host_.Running()) std::this_thread::sleep_for(testing::Duration(200));
    if (!interrupted) throw std::runtime_error("the host has ended");
  }

  void Stop() {
    Heading("Cleaning up");
    if (host_.Terminate() != 0) throw std::runtime_error("the host did not end with status 0");
    Print("   The host released its Lease and ended with status 0.");
  }

  std::string HostLog() const { return host_.Log(); }

 private:
  testing::HostOptions PrepareCluster() {
    Print("   The API server answers at {}.", cluster_.url());
    test::InstallPluginCrds(client_, DAVIT_SOURCE_DIR);
    for (const char* name : {"node-a", "node-b"})
      client_.Create(Ref("v1", "Node", "", name).With());
    client_.Create(Ref("v1", "Namespace", "", kRegistryNamespace).With());
    client_.Create(test::NewOperatorResource());
    cloud_.WriteKeys(keys_.path());
    Print("   It has two Nodes and the plugins' CRDs. A stand-in plays UCloud at {}.",
          cloud_.url());
    return {.config = testing::ConfigWith(plugins_),
            .kubeconfig = cluster_.WriteKubeconfig({.user = user_}),
            .serve_webhooks = true};
  }

  void ShowRunning(const std::string& plugin) {
    Show(plugin + ".so is loaded and running",
         [&] { return host_.PluginStatus(plugin)["state"] == "running"; });
  }

  void ShowStart() {
    Heading("Starting `davit run` with two plugins");
    ShowRunning("lease-labeler");
    ShowRunning("nodeca-daemon");
    Await("/servingz passes", [&] { return host_.Get("/servingz").status == 200; });
  }

  bool IsLabelled(const std::string& node) {
    return client_.Get({"v1", "Node", "", node}).At("metadata.labels").Has(kLabel);
  }

  void ShowLeaseLabeler() {
    Heading("lease-labeler: a Node's label follows a Lease");
    Print("   node-a takes the Lease {}.", lease_.name);
    client_.Create(lease_.With({{"spec", {{"holderIdentity", "node-a"}}}}));
    Show(fmt::format("node-a has {}=true", kLabel), [&] { return IsLabelled("node-a"); });
    Print("   The Lease moves to node-b.");
    client_.Patch(lease_, {{"spec", {{"holderIdentity", "node-b"}}}});
    Show("node-b has the label, and node-a has lost it",
         [&] { return IsLabelled("node-b") && !IsLabelled("node-a"); });
  }

  void ShowExplain() {
    Heading("Why did node-b get it? `davit explain lease-labeler node-b`");
    std::string text;
    Await("the reconcile has ended", [&] {
      text = testing::RunCommand({testing::DavitProgram(), "explain", "lease-labeler", "node-b",
                                  "--address", host_.address()})
                 .out;
      return text.find("spec.holderIdentity") != std::string::npos;
    });
    std::istringstream lines(text);
    for (std::string line; std::getline(lines, line);) Print("   {}", line);
  }

  void ShowNodecaDaemon() {
    Heading("nodeca-daemon: a DaemonSet is kept as it should be, and reported on");
    const Ref daemon_set("apps/v1", "DaemonSet", kRegistryNamespace, "node-ca");
    const Path image = "spec.template.spec.containers[0].image";
    Await("node-ca exists", [&] { return client_.Find(daemon_set).has_value(); });
    Print("   The plugin has created {}/node-ca. Someone edits its image.", kRegistryNamespace);
    client_.Update(client_.Get(daemon_set).Set(image, "wrong:latest"));
    Show(fmt::format("the image is {} again", kImage),
         [&] { return client_.Get(daemon_set).At(image) == kImage; });

    Print("   Its Pods become available. (No kubelet runs here, so the demo writes that.)");
    const Json generation = client_.Get(daemon_set).At("metadata.generation");
    client_.Patch(daemon_set,
                  {{"status", {{"observedGeneration", generation}, {"numberAvailable", 2}}}},
                  "status");
    Json reported;
    Show("the operator's resource says so", [&] {
      reported = client_.Get(test::NewOperatorResource());
      return test::ConditionOf(reported, "NodeCADaemonAvailable")["status"] == "True";
    });
    for (const Json& condition : reported.At("status.conditions").items()) {
      Print("      {:<31} {:<6} {}", condition["type"].AsString(), condition["status"].AsString(),
            condition["reason"].AsString());
    }
  }

  // Counts the list requests for each resource, from the API server's audit log.
  std::map<std::string, int> ListsByResource() {
    std::map<std::string, int> lists;
    for (const auto& request : cluster_.Requests(user_, "list")) ++lists[request.resource];
    return lists;
  }

  void ShowLiveEnabling() {
    Heading("Enabling a third plugin, with no restart");
    const Ref election("coordination.k8s.io/v1", "Lease", "default", "davit");
    const Json acquired = client_.Get(election).At("spec.acquireTime");
    std::map<std::string, int> before = ListsByResource();
    Print("   vip-release is added to the config file.");
    plugins_.push_back({{"name", "vip-release"},
                        {"config",
                         {{"endpoint", cloud_.url()},
                          {"region", test::UcloudStandIn::kRegion},
                          {"projectId", test::UcloudStandIn::kProjectId},
                          {"credentialsDir", keys_.path()}}}});
    host_.WriteConfig(testing::ConfigWith(plugins_));
    ShowRunning("vip-release");

    Print("      {:<24} {:>6} {:>6}", "lists in the audit log", "before", "after");
    for (const auto& [resource, lists] : ListsByResource()) {
      Print("      {:<24} {:>6} {:>6}", resource, before[resource], lists);
      if (resource != "vpcipclaims" && lists != before[resource]) {
        throw std::runtime_error(resource + " were listed again");
      }
    }
    if (client_.Get(election).At("spec.acquireTime") != acquired) {
      throw std::runtime_error("the host gave up its Lease");
    }
    Print("   Nothing was relisted, and the host kept its Lease.");
  }

  Json CreateClaim(const std::string& name, const std::string& ip) {
    cloud_.Allocate({.ip = ip});
    return client_.Create(test::NewClaim("default", name, {.ip = ip}));
  }

  void ShowVipRelease() {
    Heading("vip-release: a deleted claim's address is released, once no Pod uses it");
    const std::string ip = "10.9.0.7";
    Print("   The claim web-0 holds {} for a running Pod.", ip);
    const Json pod = test::StartPod(client_, test::NewStatefulPod("default", "web-0"), ip);
    const Json claim = CreateClaim("web-0", ip);
    Show(fmt::format("it has the finalizer {}", test::kVipFinalizer), [&] {
      return client_.Get(claim).At("metadata.finalizers").Contains(test::kVipFinalizer);
    });
    Print("   The claim is deleted too early.");
    client_.Delete(claim);
    Show("an Event says that it waits for the Pod, and the address is kept", [&] {
      return !client_.List({"v1", "Event", "default"}, "", "reason=WaitingForPod").empty() &&
             cloud_.Has(ip);
    });
    Print("   The Pod is deleted. The plugin looks every 5 s.");
    client_.Delete(pod);
    Show("a signed DeleteSecondaryIp call has freed the address, and the claim is gone",
         [&] { return !cloud_.Has(ip) && !client_.Find(claim); });
  }

  void ShowWebhooks() {
    Heading("Webhooks: the example cronjob defaults, checks and converts, with no set-up");
    plugins_.push_back({{"name", "cronjob"}, {"path", CRONJOB}});
    host_.WriteConfig(testing::ConfigWith(plugins_));
    client_.InstallCrds(
        testing::RunCommand({testing::DavitProgram(), "crds", "--config", host_.config_file()})
            .out);
    Print("   cronjob is added to the config file, and `davit crds` gives its CRD.");
    Show("the host has made a certificate, and registered three webhooks",
         [&] { return host_.WaitForWebhooks(testing::Duration(1)); });
    client_.Create(Ref("v1", "Namespace", "", "shop").With());
    const auto create = [&](const std::string& schedule) {
      const Json spec = {
          {"schedule", schedule}, {"suspend", true}, {"jobTemplate", {{"spec", Json::Object()}}}};
      return client_.Create(
          Ref("examples.davit.dev/v1", "CronJob", "shop", "a").With({{"spec", spec}}));
    };
    try {
      create("61 * * * *");
      throw std::runtime_error("a bad schedule was admitted");
    } catch (const Invalid& error) {
      Print("   -> a bad schedule is refused: {}", error.causes().at(0).message);
    }
    Print("   -> a good one gets the concurrencyPolicy {}",
          create("30 2 * * mon").At("spec.concurrencyPolicy").AsString());
    Print(
        "   -> version v2 shows it as {}",
        client_.Get({"examples.davit.dev/v2", "CronJob", "shop", "a"}).At("spec.schedule").Dump());
  }

  void ShowMetrics() {
    Heading("A few lines of /metrics");
    std::istringstream lines(host_.Get("/metrics").body);
    for (std::string line; std::getline(lines, line);) {
      const bool successes = line.starts_with("controller_runtime_reconcile_total") &&
                             line.find("success") != std::string::npos;
      if (successes || line.starts_with("davit_cache_objects") ||
          line.starts_with("davit_vip_release_released") || line.starts_with("leader_election_m") ||
          line.starts_with("process_resident")) {
        Print("   {}", line);
      }
    }
  }

  const Ref lease_{"coordination.k8s.io/v1", "Lease", "kube-system",
                   "cilium-l2announce-default-web"};
  std::vector<Json> plugins_ = {{{"name", "lease-labeler"}, {"config", {{"label", kLabel}}}},
                                {{"name", "nodeca-daemon"}, {"config", {{"image", kImage}}}}};
  testing::ControlPlane cluster_;
  testing::ApiClient& client_ = cluster_.client();
  test::UcloudStandIn cloud_;
  testing::TempDir keys_;
  const testing::User user_;
  testing::HostProcess host_;
};

void RunDemo(bool keep) {
  Heading("Starting a throwaway etcd and kube-apiserver on loopback");
  Demo demo;
  try {
    demo.Run();
    if (keep) demo.StayUp();
    demo.Stop();
  } catch (const std::exception&) {
    if (!interrupted) std::cerr << "The host's log:\n" << demo.HostLog();
    throw;
  }
}

}  // namespace
}  // namespace davit::demo

int main(int argc, char** argv) {
  const std::vector<std::string> arguments(argv + 1, argv + argc);
  const bool keep = arguments == std::vector<std::string>{"--keep"};
  if (!keep && !arguments.empty()) {
    std::cerr << "usage: davit-demo [--keep]\n";
    return 2;
  }
  davit::demo::CatchSignals();
  try {
    davit::demo::RunDemo(keep);
  } catch (const std::exception& error) {
    if (davit::demo::interrupted) {
      std::cerr << "\nInterrupted. The servers are stopped and their files removed.\n";
      return 128 + SIGINT;
    }
    std::cerr << "The demo failed: " << error.what() << '\n';
    return 1;
  }
  davit::demo::Print("   The servers are stopped and their files removed.");
}
