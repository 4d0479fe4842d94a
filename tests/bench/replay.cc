// Starts, relists and reads of large caches, against the replay server.
#include "tests/bench/measure.h"
#include "tests/bench/replay_server.h"
#include "tests/bench/sections.h"

namespace davit::bench {
namespace {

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
  const std::vector<Original> originals = TakeOriginals(cluster);
  const Stage none(cluster, originals, 0);
  Stage small(cluster, originals, plan.Scaled(10'000));
  const Stage large(cluster, originals, plan.Scaled(100'000));
  MeasureGrowth(none, small, large, plan.Rounds(5), figures);
  for (const bool whole : {false, true}) MeasureRelist(small, whole, figures);
  MeasureReads(small, large, plan.Rounds(3), figures);
}

}  // namespace davit::bench
