#include "tests/e2e/shipping/kubelet.h"

#include <csignal>
#include <regex>

#include "davit/testing/scratch.h"
#include "davit/times.h"
#include "tests/e2e/operations/support.h"

namespace davit::test {

struct Kubelet::Container {
  // Empty until the host has logged it, and once it has ended.
  std::string Address() const {
    if (!process || !process->Running()) return "";
    std::smatch found;
    const std::string log = process->Log();
    return std::regex_search(log, found, std::regex(R"(address\W+(127\.0\.0\.1:\d+))"))
               ? found.str(1)
               : "";
  }

  std::string pod_name;
  testing::TempDir folder;
  std::unique_ptr<testing::Process> process;
  std::string earlier_logs;
  Json status;
  bool signalled = false;
};

Kubelet::Kubelet(testing::ControlPlane& cluster, std::string name_space,
                 testing::Environment environment)
    : cluster_(cluster),
      name_space_(std::move(name_space)),
      environment_(std::move(environment)),
      service_([this](int client, const std::stop_token&) {
        const auto all = Addresses();
        if (all.empty()) return;
        const auto next = std::next(all.begin(), static_cast<int>(connections_++ % all.size()));
        if (const auto host = ConnectToLoopback(PortOf(next->second))) Pipe(client, host.get());
      }),
      thread_([this](const std::stop_token& stop) {
        while (!stop.stop_requested()) {
          Sync();
          std::this_thread::sleep_for(std::chrono::milliseconds(200));
        }
      }) {}

Kubelet::~Kubelet() = default;

std::map<std::string, Json> Kubelet::Statuses() const {
  std::map<std::string, Json> statuses;
  for (const auto& [pod, address] : Addresses()) {
    const auto status = Json::TryParse(testing::HttpGet("http://" + address + "/status").body);
    if (status) statuses[pod] = *status;
  }
  return statuses;
}

std::string Kubelet::Logs() const {
  const std::lock_guard lock(mutex_);
  std::string logs;
  for (const auto& [uid, container] : containers_) {
    if (!container->process) continue;
    logs +=
        "---- " + container->pod_name + "\n" + container->earlier_logs + container->process->Log();
  }
  return logs;
}

std::map<std::string, std::string> Kubelet::Addresses() const {
  const std::lock_guard lock(mutex_);
  std::map<std::string, std::string> addresses;
  for (const auto& [uid, container] : containers_) {
    if (std::string address = container->Address(); !address.empty())
      addresses[container->pod_name] = address;
  }
  return addresses;
}

void Kubelet::Sync() {
  for (const Json& pod : cluster_.client().List({"v1", "Pod", name_space_})) {
    const std::lock_guard lock(mutex_);
    auto& container = containers_[pod.At("metadata.uid").AsString()];
    if (!container) container = std::make_unique<Container>();
    container->pod_name = testing::Ref(pod).name;
    try {
      SyncPod(pod, *container);
    } catch (const Error&) {
      continue;  // The Pod is gone.
    }
  }
}

void Kubelet::SyncPod(const Json& pod, Container& container) {
  testing::ApiClient& client = cluster_.client();
  if (pod["metadata"].Has("deletionTimestamp")) {
    if (!container.process || !container.process->Running()) {
      client.Patch(pod, {{"status", {{"phase", "Succeeded"}}}}, "status");
      client.Delete(pod);
    } else if (!std::exchange(container.signalled, true)) {
      container.process->Signal(SIGTERM);
    }
    return;
  }
  // Only a Pod with a Node is deleted gracefully.
  if (!pod["spec"].Has("nodeName")) {
    const Json binding = testing::Ref("v1", "Binding", name_space_, container.pod_name)
                             .With({{"target", {{"name", "node"}}}});
    client.Send("POST", client.PathOf(pod) + "/binding", binding.Dump());
    return;
  }
  const std::string config_map = pod.At("spec.volumes[0].configMap.name").AsString();
  if (const auto mounted = client.Find({"v1", "ConfigMap", name_space_, config_map})) {
    const std::string config =
        ConfigIn(*mounted).Set("server.address", "127.0.0.1:0").Set("stateDir", "state").Dump();
    if (testing::ReadFile(container.folder / "config.yaml") != config)
      container.folder.Write("config.yaml", config);
  } else if (!container.process) {
    return;
  }
  const bool restarts = pod["spec"]["restartPolicy"] == "Always";
  if (!container.process || (restarts && !container.process->Running())) Start(pod, container);

  const std::optional<int> exit = container.process->Wait({});
  const std::string address = container.Address();
  const std::string probe = pod.At("spec.containers[0].readinessProbe.httpGet.path").AsString();
  const bool ready =
      !address.empty() && testing::HttpGet("http://" + address + probe).status == 200;
  const Json condition = {{"type", "Ready"}, {"status", ready ? "True" : "False"}};
  const Json status = {{"phase", restarts || !exit ? "Running"
                                 : exit == 0       ? "Succeeded"
                                                   : "Failed"},
                       {"conditions", Json::Array({condition})}};
  if (status != container.status) client.Patch(pod, {{"status", status}}, "status");
  container.status = status;
}

void Kubelet::Start(const Json& pod, Container& container) {
  const Json& spec = pod["spec"]["containers"][0];
  std::vector<std::string> command = {testing::DavitProgram()};
  for (const Json& argument : spec["args"].items()) {
    const std::string local =
        std::regex_replace(argument.AsString(), std::regex("/etc/davit"), container.folder.path());
    command.push_back(
        std::regex_replace(local, std::regex(R"([\w.-]+\.svc:8080)"), service_.address()));
  }
  testing::Environment environment = environment_;
  if (pod["spec"]["automountServiceAccountToken"] != false) {
    const std::string folder = container.folder / "account";
    const std::string account = pod["spec"]["serviceAccountName"].AsString();
    environment.merge(AsInCluster(cluster_, cluster_.ServiceAccountUser(name_space_, account),
                                  name_space_, folder));
    environment["DAVIT_SERVICE_ACCOUNT_DIR"] = folder;
  }
  for (const Json& variable : spec["env"].items())
    environment[variable["name"].AsString()] = variable["value"].AsString();
  if (container.process) container.earlier_logs += container.process->Log();
  container.process =
      std::make_unique<testing::Process>(command, testing::ProcessOptions{environment});
}

}  // namespace davit::test
