#include "tests/bench/fixture.h"

#include <fmt/core.h>

#include <array>
#include <atomic>
#include <future>
#include <random>
#include <stdexcept>
#include <vector>

namespace davit::bench {
namespace {

using testing::Ref;

constexpr int kNodes = 100;
constexpr int kNamespaces = 20;
constexpr int kWriters = 4;
constexpr const char* kTokenFolder = "/var/run/secrets/kubernetes.io/serviceaccount";

constexpr std::array kWords = {
    "account", "audit",  "basket",  "billing", "catalog", "checkout", "coupon",  "delivery",
    "export",  "fraud",  "gateway", "geo",     "history", "import",   "invoice", "ledger",
    "mail",    "media",  "order",   "partner", "pricing", "profile",  "queue",   "rating",
    "refund",  "report", "review",  "search",  "session", "stock",    "tax",     "wallet"};

// The engine's output is fixed by the standard, unlike that of the distributions.
class Dice {
 public:
  explicit Dice(int seed) : engine_(static_cast<unsigned>(seed)) {}

  int Below(int limit) { return static_cast<int>(engine_() % static_cast<unsigned>(limit)); }
  std::string Word() { return kWords.at(Below(kWords.size())); }
  std::string Hex(int length) { return Text(length, "0123456789abcdef"); }
  std::string Suffix(int length) { return Text(length, "bcdfghjklmnpqrstvwxz2456789"); }
  std::string Uid() {
    return Hex(32).insert(20, "-").insert(16, "-").insert(12, "-").insert(8, "-");
  }
  std::string Time() {
    const int second = Below(28 * 86400);
    return fmt::format("2025-03-{:02}T{:02}:{:02}:{:02}Z", 1 + second / 86400, second / 3600 % 24,
                       second / 60 % 60, second % 60);
  }

 private:
  std::string Text(int length, std::string_view letters) {
    std::string text;
    while (length-- > 0) text += letters[Below(static_cast<int>(letters.size()))];
    return text;
  }

  std::mt19937 engine_;
};

std::string NodeName(int number) { return fmt::format("node-{:03}", number % kNodes); }
std::string NamespaceName(int number) {
  return fmt::format("team-{}", kWords.at(number % kNamespaces));
}

Json Environment(Dice& dice) {
  const Json own_name = {{"fieldRef", {{"fieldPath", "metadata.name"}}}};
  Json variables = Json::Array({{{"name", "POD_NAME"}, {"valueFrom", own_name}}});
  for (int left = 2 + dice.Below(6); left > 0; --left) {
    const std::string peer = dice.Word();
    std::string name = fmt::format("{}_url_{}", peer, left);
    for (char& letter : name) letter = static_cast<char>(std::toupper(letter));
    Json variable = {{"name", name}};
    if (dice.Below(4) == 0) {
      variable.Set("valueFrom.secretKeyRef", {{"name", peer + "-access"}, {"key", dice.Word()}});
    } else {
      variable.Set("value", fmt::format("http://{}.team-{}.svc", peer, dice.Word()));
    }
    variables.Append(variable);
  }
  return variables;
}

Json Probe(Dice& dice, int port) {
  Json probe = {{"initialDelaySeconds", 1 + dice.Below(30)}, {"periodSeconds", 5 + dice.Below(20)}};
  if (dice.Below(3) == 0) return probe.Set("tcpSocket.port", port);
  return probe.Set("httpGet", {{"path", "/health/" + dice.Word()}, {"port", port}});
}

Json Container(Dice& dice, const std::string& name, const std::string& volume) {
  const int port = 1024 + dice.Below(9000);
  const Json requests = {{"cpu", fmt::format("{}m", 10 + 10 * dice.Below(90))},
                         {"memory", fmt::format("{}Mi", 32 + 32 * dice.Below(15))}};
  Json container = {
      {"name", name},
      {"image", fmt::format("registry.example.com/{}:1.{}", name, dice.Below(90))},
      {"env", Environment(dice)},
      {"ports", Json::Array({{{"name", "p" + dice.Suffix(4)}, {"containerPort", port}}})},
      {"resources", {{"requests", requests}, {"limits", {{"memory", "1Gi"}}}}},
      {"readinessProbe", Probe(dice, port)},
      {"volumeMounts", Json::Array({{{"name", volume}, {"mountPath", "/etc/" + dice.Word()}}})}};
  container.Edit("volumeMounts")
      .Append({{"name", "token"}, {"mountPath", kTokenFolder}, {"readOnly", true}});
  if (dice.Below(2) == 0) container.Set("livenessProbe", Probe(dice, port));
  if (dice.Below(2) == 0) container.Set("args", Json::Array({"--" + dice.Word(), dice.Word()}));
  if (dice.Below(3) == 0) container.Set("securityContext.runAsUser", 1000 + dice.Below(999));
  return container;
}

Json TokenVolume() {
  const Json token = {{"serviceAccountToken", {{"expirationSeconds", 3607}, {"path", "token"}}}};
  const Json authority = {{"configMap", {{"name", "kube-root-ca.crt"}}}};
  return {{"name", "token"}, {"projected", {{"sources", Json::Array({token, authority})}}}};
}

Json Template(int number) {
  Dice dice(-1 - number);
  const std::string app = fmt::format("{}-{}", dice.Word(), kWords.at(number % kWords.size()));
  const std::string hash = dice.Suffix(10);
  const Json owner = {{"apiVersion", "apps/v1"},  {"kind", "ReplicaSet"},
                      {"name", app + "-" + hash}, {"uid", dice.Uid()},
                      {"controller", true},       {"blockOwnerDeletion", true}};
  const Json metadata = {
      {"generateName", fmt::format("{}-{}-", app, hash)},
      {"labels", {{"app", app}, {"pod-template-hash", hash}, {"tier", dice.Word()}}},
      {"annotations", {{"checksum/" + dice.Word(), dice.Hex(64)}}},
      {"ownerReferences", Json::Array({owner})}};
  const Json volumes = Json::Array({{{"name", "config"}, {"configMap", {{"name", app}}}},
                                    {{"name", "keys"}, {"secret", {{"secretName", app}}}},
                                    TokenVolume()});
  Json spec = {{"containers", Json::Array({Container(dice, app, "config"),
                                           Container(dice, dice.Word() + "-sidecar", "keys")})},
               {"serviceAccountName", app},
               {"volumes", volumes}};
  if (dice.Below(2) == 0) spec.Set("nodeSelector.pool", dice.Word());
  return Ref("v1", "Pod", NamespaceName(number)).With({{"metadata", metadata}, {"spec", spec}});
}

Json Status(Dice& dice, const Json& pod, int number) {
  const std::string started = dice.Time();
  const std::string ip = fmt::format("10.{}.{}.{}", number >> 16, number / 256 % 256, number % 256);
  const std::string host_ip = fmt::format("192.168.0.{}", 1 + number % kNodes);
  Json status = {{"phase", "Running"}, {"startTime", started},
                 {"podIP", ip},        {"podIPs", Json::Array({{{"ip", ip}}})},
                 {"hostIP", host_ip},  {"hostIPs", Json::Array({{{"ip", host_ip}}})}};
  for (const char* type :
       {"PodReadyToStartContainers", "Initialized", "Ready", "ContainersReady", "PodScheduled"}) {
    status.Edit("conditions")
        .Append({{"type", type}, {"status", "True"}, {"lastTransitionTime", started}});
  }
  for (const Json& container : pod.At("spec.containers").items()) {
    const std::string& image = container["image"].AsString();
    Dice of_image(static_cast<int>(std::hash<std::string>()(image)));
    status.Edit("containerStatuses")
        .Append({{"name", container["name"]},
                 {"image", image},
                 {"imageID", image.substr(0, image.find(':')) + "@sha256:" + of_image.Hex(64)},
                 {"containerID", "containerd://" + dice.Hex(64)},
                 {"ready", true},
                 {"started", true},
                 {"restartCount", dice.Below(3)},
                 {"state", {{"running", {{"startedAt", dice.Time()}}}}}});
  }
  return status;
}

Json Scheduled(Json pod, int number) {
  Dice dice(number);
  pod.Set("metadata.name", pod.At("metadata.generateName").AsString() + dice.Suffix(8));
  pod.Set("spec.nodeName", NodeName(dice.Below(kNodes)));
  return pod.Set("status", Status(dice, pod, number));
}

}  // namespace

Json FixturePod(int number) {
  static const std::vector<Json> kTemplates = [] {
    std::vector<Json> templates;
    for (int each = 0; each < kPodTemplates; ++each) templates.push_back(Template(each));
    return templates;
  }();
  return Scheduled(kTemplates[number % kPodTemplates], number);
}

Json UnlikePod(int number) { return Scheduled(Template(number), number); }

void LoadPods(testing::ApiClient& client, int count, Json (*pod_of)(int)) {
  for (int i = 0; i < kNodes; ++i) client.Create(Ref("v1", "Node", "", NodeName(i)).With());
  for (int i = 0; i < kNamespaces; ++i) {
    client.Create(Ref("v1", "Namespace", "", NamespaceName(i)).With());
  }
  ForEachInParallel(count, [&](int number) {
    Json pod = pod_of(number);
    const std::string status = Json{{"status", pod["status"]}}.Dump();
    pod.Erase("status");
    const std::string path = client.PathOf(pod);
    const std::string collection = path.substr(0, path.rfind('/'));
    BodyOf(client.Send("POST", collection + "?fieldManager=kube-controller-manager", pod.Dump()));
    BodyOf(client.Send("PATCH", path + "/status?fieldManager=kubelet", status,
                       "application/merge-patch+json"));
  });
}

void ForEachInParallel(int count, const std::function<void(int)>& work) {
  std::atomic<int> next = 0;
  std::array<std::future<void>, kWriters> workers;
  for (auto& worker : workers) {
    worker = std::async(std::launch::async, [&] {
      for (int number = next++; number < count; number = next++) work(number);
    });
  }
  for (auto& worker : workers) worker.get();
}

std::string BodyOf(testing::HttpReply reply) {
  if (reply.status < 200 || reply.status >= 300) {
    throw std::runtime_error(fmt::format("the server answered {}: {}", reply.status, reply.body));
  }
  return std::move(reply.body);
}

}  // namespace davit::bench
