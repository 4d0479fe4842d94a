// Davit and kube-controller-manager (KCM) in turns, on the same API server.
#include <fmt/core.h>

#include <csignal>
#include <cstdio>
#include <future>

#include "tests/bench/fixture.h"
#include "tests/bench/measure.h"
#include "tests/bench/sections.h"

namespace davit::bench {
namespace {

using testing::ControlPlane;
using testing::Process;

constexpr const char* kPodCollector = "--controllers=pod-garbage-collector-controller";

// A contender whose caches have just been filled.
struct Synced {
  std::unique_ptr<Process> process;
  double seconds = 0;
  double cpu_seconds = 0;
  double server_cpu_seconds = 0;
};

Synced Sync(ControlPlane& cluster, const std::function<std::unique_ptr<Process>()>& start,
            const Words& line) {
  const double server_before = CpuSeconds(cluster.api_server());
  const auto began = Clock::now();
  Synced synced{start()};
  synced.seconds = AwaitLog(*synced.process, line, began);
  synced.cpu_seconds = CpuSeconds(*synced.process);
  synced.server_cpu_seconds = CpuSeconds(cluster.api_server()) - server_before;
  return synced;
}

Synced SyncKcm(ControlPlane& cluster) {
  return Sync(
      cluster,
      [&] { return StartKcm(cluster.kubeconfig(), {kPodCollector, "--leader-elect=false"}); },
      {"\"Caches are synced\"", "controller=\"GC\""});
}

Synced SyncDavit(ControlPlane& cluster, bool whole, int pods, bool protobuf = true) {
  const Json config =
      Unelected({Example("pod-census", {{"whole", whole}})}).Set("client.protobuf", protobuf);
  Synced synced =
      Sync(cluster, [&] { return StartHost(config, cluster.kubeconfig()); }, {"caches are synced"});
  if (dynamic_cast<testing::HostProcess&>(*synced.process).Metric("davit_cache_objects") != pods) {
    throw std::runtime_error("the host is synced without every Pod");
  }
  return synced;
}

double SettledPeak(const Synced& synced) {
  SettledCpuSeconds(*synced.process);
  return PeakRssMib(*synced.process);
}

struct Starts {
  void Add(const Synced& synced) {
    peak.push_back(SettledPeak(synced));
    cpu.push_back(synced.cpu_seconds);
    time.push_back(synced.seconds);
    server_cpu.push_back(synced.server_cpu_seconds);
  }

  Samples peak;
  Samples cpu;
  Samples time;
  Samples server_cpu;
};

void CompareStarts(ControlPlane& cluster, int pods, int rounds, Figures& figures) {
  Starts kcm;
  Starts declared;
  Starts whole;
  Starts json;
  Starts whole_json;
  for (int round = 0; round < rounds; ++round) {
    kcm.Add(SyncKcm(cluster));
    declared.Add(SyncDavit(cluster, false, pods));
    whole.Add(SyncDavit(cluster, true, pods));
    json.Add(SyncDavit(cluster, false, pods, /*protobuf=*/false));
    whole_json.Add(SyncDavit(cluster, true, pods, /*protobuf=*/false));
  }
  figures.Compare("Peak RSS, declared fields", "MiB", {declared.peak, kcm.peak}, 15);
  figures.Compare("Peak RSS, whole Pods", "MiB", {whole.peak, kcm.peak}, 8);
  figures.Compare("CPU from start to synced", "s", {declared.cpu, kcm.cpu}, 7);
  figures.Compare("Time from start to synced", "s", {declared.time, kcm.time}, 2);
  figures.Compare("The API server's CPU for that sync", "s", {declared.server_cpu, kcm.server_cpu},
                  1.5);
  figures.Note("CPU from start to synced, whole Pods", "s", whole.cpu);
  figures.Note("With JSON: CPU from start to synced", "s", json.cpu);
  figures.Note("With JSON: CPU from start to synced, whole Pods", "s", whole_json.cpu);
  figures.Note("With JSON: time from start to synced", "s", json.time);
  figures.Note("With JSON: the API server's CPU for that sync", "s", json.server_cpu);
  figures.Limit("Peak RSS that protobuf adds, declared fields", "MiB",
                {Median(declared.peak) - Median(json.peak)}, 1);
  figures.Limit("Peak RSS that protobuf adds, whole Pods", "MiB",
                {Median(whole.peak) - Median(whole_json.peak)}, 1);
}

void CompareUpdates(ControlPlane& cluster, int pods, int rounds, Figures& figures) {
  std::vector<std::string> paths;
  for (int i = 0; i < pods / 5; ++i) paths.push_back(cluster.client().PathOf(FixturePod(i)));
  int serial = 0;
  const auto cost = [&](const Synced& synced) {
    const std::string patch =
        Json::Object().Set("metadata.labels.turn", std::to_string(++serial)).Dump();
    const double before = SettledCpuSeconds(*synced.process);
    for (const std::string& path : paths) {
      BodyOf(cluster.client().Send("PATCH", path, patch, "application/merge-patch+json"));
    }
    return (SettledCpuSeconds(*synced.process) - before) * kMicro /
           static_cast<double>(paths.size());
  };
  Pair update;
  Samples json;
  for (int round = 0; round < rounds; ++round) {
    update.kcm.push_back(cost(SyncKcm(cluster)));
    update.davit.push_back(cost(SyncDavit(cluster, false, pods)));
    json.push_back(cost(SyncDavit(cluster, false, pods, /*protobuf=*/false)));
  }
  figures.Compare("CPU for a Pod update", "µs", update, 4.5);
  figures.Note("With JSON: CPU for a Pod update", "µs", json);
}

void MeasureSharing(ControlPlane& cluster, int rounds, Figures& figures) {
  const testing::TempDir folder;
  const auto run = [&](size_t count) {
    std::vector<Json> plugins;
    for (size_t i = 0; i < count; ++i) {
      const std::string name = fmt::format("census-{}", i);
      Json& plugin = plugins.emplace_back(Example("pod-census", Json::Object(), name));
      // Files with the same bytes would be loaded only once.
      plugin.Set("path",
                 folder.Write(name + ".so", testing::ReadFile(plugin["path"].AsString()) + name));
    }
    const Host host = StartHost(Unelected(plugins), cluster.kubeconfig());
    AwaitWorkers(*host, count);
    SettledCpuSeconds(*host);
    const double rss = RssMib(*host);
    return std::pair(rss, host->Metric("rest_client_requests_total"));
  };
  Samples rss;
  Samples requests;
  for (int round = 0; round < rounds; ++round) {
    const auto [rss_of_one, requests_of_one] = run(1);
    const auto [rss_of_ten, requests_of_ten] = run(10);
    rss.push_back((rss_of_ten - rss_of_one) / 9);
    requests.push_back(requests_of_ten - requests_of_one);
  }
  figures.Limit("RSS that each of nine more plugins on the Pod watch adds", "MiB", rss, 1);
  figures.Limit("Requests to the API server that those nine add", "", requests, 1);
}

double KcmHandover(ControlPlane& cluster, const Plan& plan, int round) {
  Words flags = {kPodCollector, fmt::format("--leader-elect-resource-name=kcm-{}", round)};
  if (plan.quick) {
    flags.insert(flags.end(),
                 {"--leader-elect-lease-duration=5s", "--leader-elect-renew-deadline=4s"});
  }
  const auto leader = StartKcm(cluster.kubeconfig(), flags);
  AwaitLog(*leader, {"uccessfully acquired lease"});
  const auto standby = StartKcm(cluster.kubeconfig(), flags);
  AwaitLog(*standby, {"ttempting to acquire"});
  Pause(1);
  leader->Signal(SIGTERM);
  return AwaitLog(*standby, {"uccessfully acquired lease"});
}

double DavitHandover(ControlPlane& cluster, int round) {
  const Json config = testing::ConfigWith({Example("pod-census", Json::Object())})
                          .Set("leaderElection.name", fmt::format("davit-{}", round));
  const Host leader = StartHost(config, cluster.kubeconfig());
  AwaitWorkers(*leader);
  const Host standby = StartHost(config, cluster.kubeconfig());
  AwaitLog(*standby, {"caches are synced"});
  Pause(1);
  const auto began = Clock::now();
  leader->Signal(SIGTERM);
  return AwaitLog(*standby, {"workers started"}, began);
}

}  // namespace

void MeasurePods(const Plan& plan, Figures& figures) {
  const int pods = plan.Scaled(10'000);
  ControlPlane cluster({.audit = false});
  LoadPods(cluster.client(), pods);
  const std::string list = BodyOf(cluster.client().Send("GET", "/api/v1/pods?resourceVersion=0"));
  figures.Note(fmt::format("JSON of each of the fixture's {} Pods", pods), "KB",
               {static_cast<double>(list.size()) / pods / 1000});
  if (plan.keep) {
    fmt::print(stderr, "The Pods stay until Ctrl-C: export KUBECONFIG={}\n", cluster.kubeconfig());
    while (cluster.api_server().Running()) Pause(1);
  }
  CompareStarts(cluster, pods, plan.Rounds(5), figures);
  CompareUpdates(cluster, pods, plan.Rounds(3), figures);
  MeasureSharing(cluster, plan.Rounds(3), figures);
}

void MeasurePeaks(const Plan& plan, Figures& figures) {
  const int pods = plan.quick ? 100 : 10'000;
  const auto peaks = [&](ControlPlane& cluster, bool whole) {
    Pair peak;
    for (int round = 0; round < plan.Rounds(3); ++round) {
      peak.kcm.push_back(SettledPeak(SyncKcm(cluster)));
      peak.davit.push_back(SettledPeak(SyncDavit(cluster, whole, pods)));
    }
    return peak;
  };
  {
    // Without its watch cache, the server can stream a list even from an old etcd.
    ControlPlane cluster({.audit = false, .api_server_flags = {"--watch-cache-sizes=pods#0"}});
    LoadPods(cluster.client(), pods);
    figures.Compare("Peak RSS, KCM with a streaming list", "MiB", peaks(cluster, false),
                    std::nullopt);
  }
  ControlPlane cluster({.audit = false});
  LoadPods(cluster.client(), pods, UnlikePod);
  figures.Compare("Peak RSS, unlike Pods, declared fields", "MiB", peaks(cluster, false),
                  std::nullopt);
  figures.Compare("Peak RSS, unlike Pods, whole", "MiB", peaks(cluster, true), std::nullopt);
}

void MeasureEmptyCluster(const Plan& plan, Figures& figures) {
  ControlPlane cluster({.audit = false});
  const BundledPlugins plugins(cluster.client());
  Pair rss;
  for (int round = 0; round < plan.Rounds(5); ++round) {
    const Synced kcm = SyncKcm(cluster);
    SettledCpuSeconds(*kcm.process);
    rss.kcm.push_back(RssMib(*kcm.process));
    kcm.process->Kill();

    const Host host = StartHost(plugins.Config(), cluster.kubeconfig());
    AwaitWorkers(*host, 3);
    SettledCpuSeconds(*host);
    rss.davit.push_back(RssMib(*host));
    host->Terminate();
  }
  figures.Compare("RSS on an empty cluster (Davit: three plugins)", "MiB", rss, 4);
}

void MeasureHandover(const Plan& plan, Figures& figures) {
  ControlPlane cluster({.audit = false});
  // KCM's standby waits for the Lease to run out, so Davit's turn fits into that wait.
  std::vector<std::future<double>> waits;
  Pair handover;
  for (int round = 0; round < plan.Rounds(3); ++round) {
    waits.push_back(std::async(std::launch::async, KcmHandover, std::ref(cluster), plan, round));
    Pause(1);
    handover.davit.push_back(DavitHandover(cluster, round));
  }
  for (auto& wait : waits) handover.kcm.push_back(wait.get());
  figures.Compare("Handover after SIGTERM", "s", handover, 50);
}

}  // namespace davit::bench
