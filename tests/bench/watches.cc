// What watches cost: those that come and go, and one over many namespaces.
#include <fmt/core.h>

#include <array>
#include <filesystem>

#include "tests/bench/measure.h"
#include "tests/bench/sections.h"

namespace davit::bench {
namespace {

using testing::Ref;

double CountEntries(const testing::Process& process, const char* folder) {
  const std::filesystem::directory_iterator entries(
      fmt::format("/proc/{}/{}", process.pid(), folder));
  return static_cast<double>(std::distance(begin(entries), end(entries)));
}

Host StartWatcher(testing::ControlPlane& cluster, const Words& namespaces) {
  const Json plugin = {{"name", "watcher"},
                       {"path", WATCHER_PLUGIN},
                       {"reconcileTimeout", "10m"},
                       {"config", {{"namespaces", Json::ArrayOf(namespaces)}}}};
  Host host = StartHost(Unelected({plugin}), cluster.kubeconfig());
  AwaitWorkers(*host);
  SettledCpuSeconds(*host);
  return host;
}

void MeasureAddingAndRemoving(testing::ControlPlane& cluster, int rounds, Figures& figures) {
  const Host host = StartWatcher(cluster, {"default"});
  const auto run = [&](const std::string& name, int count) {
    cluster.client().Create(Ref("v1", "ConfigMap", "default", name)
                                .With({{"data", {{"rounds", std::to_string(count)}}}}));
    AwaitLog(*host, {"rounds done", name});
    Await("the caches' end", [&] { return host->Status()["caches"].size() == 1; });
    SettledCpuSeconds(*host);
    return std::array{CountEntries(*host, "task"), CountEntries(*host, "fd"), RssMib(*host)};
  };
  const auto before = run("warm-up", rounds / 10);
  const auto after = run("measured", rounds);
  const std::string what =
      fmt::format(" gained in {} rounds of adding and removing a watch", rounds);
  figures.Limit("Threads" + what, "", {after[0] - before[0]}, 1);
  figures.Limit("Descriptors" + what, "", {after[1] - before[1]}, 4);
  figures.Limit("RSS" + what, "MiB", {after[2] - before[2]}, 2);
}

void MeasureNamespaces(testing::ControlPlane& cluster, const Plan& plan, Figures& figures) {
  Words namespaces;
  for (int i = 0; i < plan.Scaled(200); ++i) {
    namespaces.push_back(fmt::format("tenant-{}", i));
    cluster.client().Create(Ref("v1", "Namespace", "", namespaces.back()).With());
    cluster.client().Create(Ref("v1", "ConfigMap", namespaces.back(), "settings").With());
  }
  Samples added;
  for (int round = 0; round < plan.Rounds(3); ++round) {
    const double one = PeakRssMib(*StartWatcher(cluster, {namespaces.front()}));
    added.push_back(PeakRssMib(*StartWatcher(cluster, namespaces)) - one);
  }
  figures.Limit(fmt::format("Peak RSS that a watch over {} namespaces adds to that over one",
                            namespaces.size()),
                "MiB", added, 20);
}

}  // namespace

void MeasureWatches(const Plan& plan, Figures& figures) {
  testing::ControlPlane cluster({.audit = false});
  MeasureAddingAndRemoving(cluster, plan.Scaled(1000), figures);
  MeasureNamespaces(cluster, plan, figures);
}

}  // namespace davit::bench
