// Measures against a loopback server, which can list more Pods than a real one can soon be given.
#include <fmt/core.h>

#include <atomic>

#include "host/base/json_view.h"
#include "tests/bench/fixture.h"
#include "tests/bench/measure.h"
#include "tests/bench/sections.h"
#include "tests/support/scripted_server.h"

namespace davit::bench {
namespace {

// A Pod as the real server writes it, to be sent many times under other identities.
class Original {
 public:
  explicit Original(base::JsonView pod)
      : text_(pod.text()),
        name_end_(EndOf(pod, "name")),
        uid_end_(EndOf(pod, "uid")),
        version_end_(EndOf(pod, "resourceVersion")) {}

  void AppendCopy(int number, int version, std::string& out) const {
    const size_t start = out.size();
    out += text_;
    const std::string serial = fmt::format("{:06}", number);
    for (const size_t end : {name_end_, uid_end_}) {
      serial.copy(&out[start + end - serial.size()], serial.size());
    }
    out[start + version_end_ - 1] = static_cast<char>('0' + version % 10);
  }

 private:
  static size_t EndOf(base::JsonView pod, std::string_view member) {
    const std::string_view quoted = pod["metadata"][member].text();
    return &quoted.back() - pod.text().data();
  }

  std::string text_;
  size_t name_end_;
  size_t uid_end_;
  size_t version_end_;
};

// Serves `pods` Pods over plain HTTP, in one page.
class ReplayServer {
 public:
  ReplayServer(const std::vector<Original>& originals, int pods)
      : originals_(originals),
        pods_(pods),
        server_([this](const net::Request& request, test::Responder& responder) {
          Serve(request.target, responder);
        }) {}

  std::string url() const { return server_.url(); }
  // Gives every Pod a new resource version, and expires the watch.
  void ChangeAll() { ++version_; }

 private:
  void Serve(const std::string& target, test::Responder& responder) const {
    if (target == "/api/v1") {
      responder.Send(200, R"({"resources":[{"name":"pods","kind":"Pod","namespaced":true}]})");
    } else if (!target.starts_with("/api/v1/pods")) {
      responder.SendStatus(404, "NotFound");
    } else if (target.find("watch=") == std::string::npos) {
      List(responder);
    } else {
      Watch(responder);
    }
  }

  void List(test::Responder& responder) const {
    constexpr size_t kChunk = 256 << 10;
    const int version = version_;
    std::string chunk = fmt::format(
        R"({{"kind":"PodList","apiVersion":"v1","metadata":{{"resourceVersion":"{}"}},"items":[)",
        1'000'000 + version);
    responder.BeginStream();
    for (int number = 0; number < pods_; ++number) {
      if (number > 0) chunk += ',';
      originals_[number * originals_.size() / pods_].AppendCopy(number, version, chunk);
      if (chunk.size() < kChunk) continue;
      if (!responder.Write(chunk)) return;
      chunk.clear();
    }
    responder.Write(chunk + "]}");
    responder.EndStream();
  }

  void Watch(test::Responder& responder) const {
    const int version = version_;
    responder.BeginStream();
    while (version_ == version) {
      if (!responder.Pause(std::chrono::milliseconds(50))) return;
    }
    responder.Write(R"({"type":"ERROR","object":)" + test::StatusJson(410, "Expired") + "}\n");
    responder.EndStream();
  }

  const std::vector<Original>& originals_;
  const int pods_;
  std::atomic<int> version_ = 0;
  test::ScriptedServer server_;
};

// A replay server, and the kubeconfig that leads to it.
class Stage {
 public:
  Stage(testing::ControlPlane& cluster, const std::vector<Original>& originals, int pods)
      : server_(originals, pods), kubeconfig_(cluster.WriteKubeconfig({.server = server_.url()})) {}

  Host Start(const Json& plugin) const { return StartHost(Unelected({plugin}), kubeconfig_); }
  void ChangeAll() { server_.ChangeAll(); }

 private:
  ReplayServer server_;
  std::string kubeconfig_;
};

struct StartCosts {
  void Measure(const Stage& stage) {
    const auto began = Clock::now();
    const Host host = stage.Start(Example("pod-census", Json::Object()));
    seconds.push_back(AwaitLog(*host, {"caches are synced"}, began));
    peak.push_back(PeakRssMib(*host));
  }

  Samples seconds;
  Samples peak;
};

// What a start costs whatever the cluster holds is taken off, or it would flatter the larger one.
void MeasureGrowth(const Stage& none, const Stage& small, const Stage& large, int rounds,
                   Figures& figures) {
  StartCosts fixed;
  StartCosts few;
  StartCosts many;
  for (int round = 0; round < rounds; ++round) {
    fixed.Measure(none);
    few.Measure(small);
    many.Measure(large);
  }
  const auto growth = [&](Samples StartCosts::* measure) -> Samples {
    const double base = Median(fixed.*measure);
    return {(Median(many.*measure) - base) / (Median(few.*measure) - base) / 10};
  };
  figures.Note("Time to synced, ten times the Pods replayed", "s", many.seconds);
  figures.Note("Peak RSS, ten times the Pods replayed", "MiB", many.peak);
  figures.Limit("Time for each Pod, ten times the Pods against the fixture's", "×",
                growth(&StartCosts::seconds), 1.2);
  figures.Limit("Memory for each Pod, ten times the Pods against the fixture's", "×",
                growth(&StartCosts::peak), 1.2);
}

void MeasureRelist(Stage& stage, bool whole, Figures& figures) {
  const Host host = stage.Start(Example("pod-census", {{"whole", whole}}));
  AwaitWorkers(*host);
  const auto await_lists = [&](int lists) {
    Await("a list", [&] { return host->Metric("davit_watch_starts_total") >= lists; });
    SettledCpuSeconds(*host);
    Pause(1);
  };
  await_lists(1);
  const double steady = RssMib(*host);
  stage.ChangeAll();
  await_lists(2);
  const std::string fields = whole ? "whole Pods" : "declared fields";
  figures.Limit("Peak RSS in a relist that changes every Pod, over steady; " + fields, "×",
                {PeakRssMib(*host) / steady}, 2);
  figures.Limit("RSS after that relist, over steady; " + fields, "×", {RssMib(*host) / steady},
                1.1);
}

// In microseconds of CPU.
Samples ReconcileCost(const Stage& stage, Json plugin, int rounds) {
  const Host host = stage.Start(plugin.Merge({{"name", "reader"}, {"path", READER_PLUGIN}}));
  AwaitWorkers(*host);
  const auto reconciles = [&] { return host->Metric("controller_runtime_reconcile_total"); };
  Samples costs;
  for (int round = 0; round < rounds; ++round) {
    const double cpu = CpuSeconds(*host);
    const double count = reconciles();
    Pause(0.4);
    const double done = reconciles() - count;
    costs.push_back((CpuSeconds(*host) - cpu) * kMicro / done);
  }
  if (host->Metric("controller_runtime_reconcile_errors_total") > 0) {
    throw std::runtime_error("the reader's calls fail:\n" + host->Log().substr(0, 4000));
  }
  return costs;
}

void MeasureReads(const Stage& small, const Stage& large, int rounds, Figures& figures) {
  const auto gets = [&](const char* isolation, int workers) {
    return ReconcileCost(
        small, {{"config", {{"gets", 1}}}, {"isolation", isolation}, {"workers", workers}}, rounds);
  };
  const std::string what = "CPU for a reconcile that reads the cache, ";
  figures.Limit(what + "in process, one worker", "µs", gets("none", 1), 5);
  figures.Limit(what + "in process, two workers flat out", "µs", gets("none", 2), 5);
  figures.Limit(what + "isolated, two workers flat out", "µs", gets("process", 2), 100);
  const auto lookups = [&](const Stage& stage) {
    return Median(ReconcileCost(stage, {{"config", {{"lookups", 10}}}, {"workers", 1}}, rounds));
  };
  figures.Limit("CPU for an index look-up with one result, in ten times the cache", "×",
                {lookups(large) / lookups(small)}, 2);
}

}  // namespace

void MeasureReplay(const Plan& plan, Figures& figures) {
  testing::ControlPlane cluster({.audit = false});
  LoadPods(cluster.client(), 2 * kPodTemplates);
  const std::string list = BodyOf(cluster.client().Send("GET", "/api/v1/pods"));
  std::vector<Original> originals;
  for (const base::JsonView pod : base::JsonView::Trusted(list)["items"].Elements()) {
    originals.emplace_back(pod);
  }
  cluster.KillApiServer();

  const Stage none(cluster, originals, 0);
  Stage small(cluster, originals, plan.Scaled(10'000));
  const Stage large(cluster, originals, plan.Scaled(100'000));
  MeasureGrowth(none, small, large, plan.Rounds(5), figures);
  for (const bool whole : {false, true}) MeasureRelist(small, whole, figures);
  MeasureReads(small, large, plan.Rounds(3), figures);
}

}  // namespace davit::bench
