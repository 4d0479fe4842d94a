// How the host's costs grow when one dimension of its work is multiplied by ten.
#include <fmt/core.h>

#include <algorithm>

#include "tests/bench/measure.h"
#include "tests/bench/replay_server.h"
#include "tests/bench/sections.h"

namespace davit::bench {
namespace {

constexpr const char* kDone = "all done";

// What one host is given to do.
struct Workload {
  std::vector<Original> originals;
  int pods = 0;
  std::vector<Json> plugins;
};

struct Cost {
  Samples cpu;
  Samples peak;
};

// An entry for bench-worker, whose controllers each reconcile `keys` keys that `trigger` gives.
Json Worker(int controllers, int keys, Json trigger = {{"map", "self"}}) {
  Json settings = Json::Parse(R"({"controllers": [], "watch": {"version": "v1", "resource": "pods",
      "fields": [["metadata", "labels"], ["spec", "nodeName"], ["status", "phase"]],
      "indexes": [{"name": "name", "path": ["metadata", "name"]}], "triggers": []}})");
  for (int i = 0; i < controllers; ++i) {
    settings.Edit("controllers").Append({{"name", fmt::format("c{}", i)}});
    settings.Edit("watch").Edit("triggers").Append(trigger.Set("controller", i));
  }
  return {{"name", "worker"},
          {"path", WORKER_PLUGIN},
          {"config", settings.Set("expected", controllers * keys)}};
}

class Scaling {
 public:
  Scaling(const Plan& plan, Figures& figures) : plan_(plan), figures_(figures) {}

  void Objects() {
    Multiply("cached objects", plan_.Scaled(10'000),
             [&](int pods) { return Workload{originals_, pods, {Worker(1, pods)}}; });
  }

  void Values() {
    Multiply("values at a ToField path", plan_.quick ? 500 : 20'000, [&](int values) {
      Json pod = Json::Parse(originals_.front().text());
      Json& names = pod.Set("spec.names", Json::Array()).Edit("spec").Edit("names");
      for (int i = 0; i < values; ++i) names.Append(fmt::format("n{:06}", i));
      const Json trigger = {{"map", "field"}, {"path", Json::Array({"spec", "names", "*"})}};
      return Workload{
          {Original(json::JsonView::Trusted(pod.Dump()))}, 1, {Worker(1, values, trigger)}};
    });
  }

  void PendingWrites() {
    Multiply("pending writes", plan_.quick ? 50 : 2000, [&](int pods) {
      return Workload{originals_, pods, {Worker(1, pods).Set("config.patches", true)}};
    });
  }

  // One more plugin only watches, so that the cache is part of what is subtracted.
  void Plugins() {
    const int pods = plan_.quick ? 100 : 10'000;
    Multiply("plugins", plan_.quick ? 1 : 4, [&](int plugins) {
      Workload workload{originals_, pods, {Worker(0, 0)}};
      for (int i = 0; i < plugins; ++i) {
        workload.plugins.push_back(Worker(1, pods).Set("name", fmt::format("worker-{}", i)));
      }
      return workload;
    });
  }

  void Controllers() {
    const int pods = plan_.quick ? 100 : 10'000;
    Multiply("controllers", 6, [&](int controllers) {
      return Workload{originals_, pods, {Worker(controllers, pods)}};
    });
  }

  void ProbeInARelist() {
    const int pods = plan_.quick ? 1000 : 100'000;
    Stage stage(cluster_, originals_, pods);
    const Host host = Finish(stage, {Worker(1, pods)});
    Samples slowest;
    for (int round = 0; round < plan_.Rounds(3); ++round) {
      Await("the watch", [&] { return stage.watches() > round; });
      SettledCpuSeconds(*host);
      stage.ChangeAll();
      double longest = 0;
      const auto probe = [&] {
        const auto began = Clock::now();
        if (host->Get("/healthz").status != 200) throw std::runtime_error("/healthz fails");
        longest = std::max(longest, SecondsSince(began) * 1000);
      };
      Await("the relist", [&] {
        probe();
        return stage.watches() > round + 1;
      });
      // The changes reach the plugin after the next watch has begun.
      for (const auto listed = Clock::now(); SecondsSince(listed) < 1; Pause(0.01)) probe();
      slowest.push_back(longest);
    }
    figures_.Limit(fmt::format("Slowest /healthz in a relist of {} Pods", pods), "ms",
                   {std::ranges::max(slowest)}, 100);
  }

  void WholeLists() {
    constexpr int kWorkers = 4;
    const int pods = plan_.quick ? 200 : 10'000;
    const Stage stage(cluster_, originals_, pods);
    const auto run = [&](int lists) {
      Json plugin = Worker(0, 0).Set("workers", kWorkers);
      Json& settings = plugin.Edit("config");
      settings.Edit("watch").Erase("fields");
      settings.Edit("controllers")
          .Append({{"name", "c"}, {"keys", Json::Array({"a", "b", "c", "d"})}});
      settings.Merge({{"lists", lists}, {"expected", kWorkers}});
      return Finish(stage, {plugin});
    };
    const double idle = PeakRssMib(*run(0));
    const Host host = run(5);
    const double peak = PeakRssMib(*host);
    const std::string line = host->LogLines({kDone}).front();
    const double list_mib = std::stod(line.substr(line.find('=', line.find("listKiB")) + 1)) / 1024;
    figures_.Note(fmt::format("Peak RSS, four workers that each list {} whole Pods", pods), "MiB",
                  {peak});
    figures_.Limit("What those lists add to the peak, over the size of four replies", "×",
                   {(peak - idle) / (kWorkers * list_mib)}, 1.5);
  }

 private:
  static Host Finish(const Stage& stage, const std::vector<Json>& plugins) {
    Host host = stage.Start(plugins);
    AwaitLog(*host, {kDone});
    Await("the work's end", [&] { return host->LogLines({kDone}).size() == plugins.size(); });
    return host;
  }

  Cost CostOf(const Workload& workload) {
    const Stage stage(cluster_, workload.originals, workload.pods);
    Cost cost;
    for (int round = 0; round < plan_.Rounds(3); ++round) {
      const Host host = Finish(stage, workload.plugins);
      cost.cpu.push_back(CpuSeconds(*host));
      cost.peak.push_back(PeakRssMib(*host));
    }
    return cost;
  }

  // The cost at size 0 is subtracted, or it would hide the growth.
  void Multiply(const std::string& what, int size, const std::function<Workload(int)>& at) {
    const Cost none = CostOf(at(0));
    const Cost small = CostOf(at(size));
    const Cost large = CostOf(at(10 * size));
    const auto growth = [&](Samples Cost::* measure, double resolution) -> Samples {
      const double idle = Median(none.*measure);
      return {(Median(large.*measure) - idle) /
              std::max(Median(small.*measure) - idle, resolution)};
    };
    const std::string sizes = fmt::format(" from {} to {} {}", size, 10 * size, what);
    figures_.Limit("Growth of CPU" + sizes, "×", growth(&Cost::cpu, 0.01), 15);
    figures_.Limit("Growth of memory" + sizes, "×", growth(&Cost::peak, 1), 15);
  }

  const Plan& plan_;
  Figures& figures_;
  testing::ControlPlane cluster_{{.audit = false}};
  const std::vector<Original> originals_ = TakeOriginals(cluster_);
};

}  // namespace

void MeasureHistoryMemory(const Plan& plan, Figures& figures) {
  testing::ControlPlane cluster({.audit = false});
  const std::vector<Original> originals = TakeOriginals(cluster);
  const int keys = plan.quick ? 1000 : 100'000;
  const Stage stage(cluster, originals, keys);
  const auto rss = [&](const testing::Environment& environment) {
    const Host host = stage.Start(std::vector(1, Worker(1, keys)), environment);
    AwaitLog(*host, {"all done"});
    SettledCpuSeconds(*host);
    return RssMib(*host);
  };
  Samples added;
  for (int round = 0; round < plan.Rounds(3); ++round)
    added.push_back(rss({}) - rss(kWithoutHistory));
  figures.Limit("RSS that the history adds after 100,000 keys", "MiB", added, 2);
}

void MeasureScaling(const Plan& plan, Figures& figures) {
  Scaling scaling(plan, figures);
  scaling.Objects();
  scaling.Values();
  scaling.PendingWrites();
  scaling.Plugins();
  scaling.Controllers();
  scaling.ProbeInARelist();
  scaling.WholeLists();
}

}  // namespace davit::bench
