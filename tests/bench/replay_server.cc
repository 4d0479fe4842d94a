#include "tests/bench/replay_server.h"

#include <fmt/core.h>

#include "tests/bench/fixture.h"

namespace davit::bench {
namespace {

// A copy's number replaces the end of its name and of its uid.
constexpr size_t kSerialDigits = 6;
constexpr int kFirstListVersion = 1'000'000;

size_t EndOf(json::JsonView pod, std::string_view member) {
  const std::string_view quoted = pod["metadata"][member].text();
  return &quoted.back() - pod.text().data();
}

}  // namespace

Original::Original(json::JsonView pod)
    : text_(pod.text()),
      name_end_(EndOf(pod, "name")),
      uid_end_(EndOf(pod, "uid")),
      version_end_(EndOf(pod, "resourceVersion")) {}

void Original::AppendCopy(int number, int version, std::string& out) const {
  const size_t start = out.size();
  out += text_;
  const std::string serial = fmt::format("{:0{}}", number, kSerialDigits);
  for (const size_t end : {name_end_, uid_end_}) {
    serial.copy(&out[start + end - serial.size()], serial.size());
  }
  out[start + version_end_ - 1] = static_cast<char>('0' + version % 10);
}

std::string Original::Patched(int number) const {
  std::string pod;
  AppendCopy(number, 0, pod);
  const size_t start = pod.rfind('"', version_end_ - 1) + 1;
  return pod.replace(start, version_end_ - start, std::to_string(2 * kFirstListVersion + number));
}

std::vector<Original> TakeOriginals(testing::ControlPlane& cluster) {
  LoadPods(cluster.client(), 2 * kPodTemplates);
  const std::string list = BodyOf(cluster.client().Send("GET", "/api/v1/pods"));
  std::vector<Original> originals;
  for (const json::JsonView pod : json::JsonView::Trusted(list)["items"].Elements()) {
    originals.emplace_back(pod);
  }
  cluster.KillApiServer();
  return originals;
}

ReplayServer::ReplayServer(const std::vector<Original>& originals, int pods)
    : originals_(originals),
      pods_(pods),
      server_([this](const net::Request& request, test::Responder& responder) {
        Serve(request, responder);
      }) {}

void ReplayServer::Serve(const net::Request& request, test::Responder& responder) {
  const std::string& target = request.target;
  if (request.method == "PATCH") {
    const int number = std::stoi(target.substr(target.find('?') - kSerialDigits));
    responder.Send(200, OriginalOf(number).Patched(number));
  } else if (target == "/api/v1") {
    responder.Send(200, R"({"resources":[{"name":"pods","kind":"Pod","namespaced":true}]})");
  } else if (!target.starts_with("/api/v1/pods")) {
    responder.SendStatus(404, "NotFound");
  } else if (target.find("watch=") == std::string::npos) {
    List(responder);
  } else {
    Watch(responder);
  }
}

void ReplayServer::List(test::Responder& responder) const {
  constexpr size_t kChunk = 256 << 10;
  const int version = version_;
  std::string chunk = fmt::format(
      R"({{"kind":"PodList","apiVersion":"v1","metadata":{{"resourceVersion":"{}"}},"items":[)",
      kFirstListVersion + version);
  responder.BeginStream();
  for (int number = 0; number < pods_; ++number) {
    if (number > 0) chunk += ',';
    OriginalOf(number).AppendCopy(number, version, chunk);
    if (chunk.size() < kChunk) continue;
    if (!responder.Write(chunk)) return;
    chunk.clear();
  }
  responder.Write(chunk + "]}");
  responder.EndStream();
}

void ReplayServer::Watch(test::Responder& responder) {
  const int version = version_;
  ++watches_;
  responder.BeginStream();
  while (version_ == version) {
    if (!responder.Pause(std::chrono::milliseconds(50))) return;
  }
  responder.Write(R"({"type":"ERROR","object":)" + test::StatusJson(410, "Expired") + "}\n");
  responder.EndStream();
}

}  // namespace davit::bench
