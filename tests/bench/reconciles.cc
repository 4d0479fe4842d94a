// namespace-ca and kube-controller-manager's (KCM) root CA publisher in turns.
#include <fmt/core.h>

#include <algorithm>
#include <atomic>
#include <condition_variable>
#include <thread>

#include "host/kube/connection.h"
#include "tests/bench/fixture.h"
#include "tests/bench/measure.h"
#include "tests/bench/sections.h"

namespace davit::bench {
namespace {

// Counts the events of a watch on the ConfigMaps of one name.
class ConfigMapWatch : public net::BodySink {
 public:
  ConfigMapWatch(const std::string& kubeconfig, const std::string& name)
      : api_(kube::Connection::Open({.kubeconfig = kubeconfig})
                 ->NewApi(std::make_shared<observe::MetricSet>())),
        thread_([this, name](const std::stop_token& stop) {
          static_cast<void>(api_->Stream(
              {.target =
                   "/api/v1/configmaps?watch=1&resourceVersion=0&fieldSelector=metadata.name%3D" +
                   name},
              {.timeout = std::chrono::hours(1), .cancel = stop}, *this));
        }) {}

  void AwaitEvents(long count) {
    std::unique_lock lock(mutex_);
    if (!arrived_.wait_for(lock, testing::kPatience, [&] { return events_ >= count; })) {
      throw std::runtime_error("a Namespace got no ConfigMap");
    }
  }

 private:
  bool OnData(std::string_view bytes) override {
    const std::scoped_lock lock(mutex_);
    events_ += std::ranges::count(bytes, '\n');
    arrived_.notify_all();
    return true;
  }

  std::shared_ptr<kube::Api> api_;
  std::mutex mutex_;
  std::condition_variable arrived_;
  long events_ = 0;
  std::jthread thread_;
};

// A running program that keeps a ConfigMap of this name in every Namespace.
struct Publisher {
  std::unique_ptr<testing::Process> process;
  std::string config_map;
};

struct Record {
  Samples cpu;      // For each Namespace, in microseconds.
  Samples latency;  // Each turn's median, in milliseconds.
};

// A cluster of its own, in which publishers take turns at new Namespaces.
class Race {
 public:
  enum class Pace { kOneByOne, kBurst };

  Race(Pace pace, int namespaces_in_a_turn) : pace_(pace), count_(namespaces_in_a_turn) {}

  Publisher Kcm() {
    return {StartKcm(cluster_.kubeconfig(),
                     {"--controllers=root-ca-certificate-publisher-controller",
                      "--root-ca-file=" + folder_.Write("ca.crt", cluster_.ca_pem()),
                      "--leader-elect=false", "--kube-api-qps=5000", "--kube-api-burst=10000"}),
            "kube-root-ca.crt"};
  }

  Publisher Davit(testing::Environment environment = {}) {
    const std::string name = "davit-root-ca.crt";
    const Json settings = {{"name", name}, {"data", {{"ca.crt", cluster_.ca_pem()}}}};
    const Json config = Unelected({Example("namespace-ca", settings)});
    return {StartHost(config, cluster_.kubeconfig(), std::move(environment)), name};
  }

  void Turn(const Publisher& publisher, Record& record) {
    ConfigMapWatch watch(cluster_.kubeconfig(), publisher.config_map);
    watch.AwaitEvents(namespaces_);
    MillisecondsForOne(watch);  // So that the publisher has a connection for writes.
    const double before = SettledCpuSeconds(*publisher.process);
    if (pace_ == Pace::kBurst) {
      ForEachInParallel(count_, [&](int /*number*/) { CreateNamespace(); });
      watch.AwaitEvents(namespaces_);
    } else {
      Samples waits;
      for (int i = 0; i < count_; ++i) waits.push_back(MillisecondsForOne(watch));
      record.latency.push_back(Median(waits));
    }
    record.cpu.push_back((SettledCpuSeconds(*publisher.process) - before) * kMicro / count_);
  }

 private:
  void CreateNamespace() {
    const testing::Ref ref("v1", "Namespace", "", fmt::format("n-{}", ++namespaces_));
    BodyOf(cluster_.client().Send("POST", "/api/v1/namespaces", ref.With().Dump()));
  }

  double MillisecondsForOne(ConfigMapWatch& watch) {
    const auto began = Clock::now();
    CreateNamespace();
    watch.AwaitEvents(namespaces_);
    return SecondsSince(began) * 1000;
  }

  const Pace pace_;
  const int count_;
  testing::ControlPlane cluster_{{.audit = false}};
  const testing::TempDir folder_;
  std::atomic<long> namespaces_ = std::ssize(cluster_.client().List({"v1", "Namespace"}));
};

void CompareOneByOne(const Plan& plan, Figures& figures) {
  Record kcm;
  Record davit;
  // Many turns, since on a shared machine one may cost twice as much as the next. They are spread
  // over clusters, so that the last meets no more Namespaces than the third.
  for (int cluster = 0; cluster < plan.Rounds(5); ++cluster) {
    Race race(Race::Pace::kOneByOne, plan.Scaled(300));
    for (int round = 0; round < plan.Rounds(3); ++round) {
      race.Turn(race.Kcm(), kcm);
      race.Turn(race.Davit(), davit);
    }
  }
  figures.Compare("CPU for a reconcile that creates an object", "µs", {davit.cpu, kcm.cpu},
                  std::nullopt);
  figures.Compare("Namespace created to its ConfigMap seen, p50", "ms",
                  {davit.latency, kcm.latency}, 1 / 1.15);
}

void CompareBursts(const Plan& plan, Figures& figures) {
  Race race(Race::Pace::kBurst, plan.Scaled(600));
  Record kcm;
  Record davit;
  for (int round = 0; round < plan.Rounds(7); ++round) {
    race.Turn(race.Kcm(), kcm);
    race.Turn(race.Davit(), davit);
  }
  figures.Compare("CPU for a creating reconcile, in a burst", "µs", {davit.cpu, kcm.cpu}, 3);
}

// Both publish the same ConfigMap, and take turns at going first.
void CompareHistories(const Plan& plan, Figures& figures) {
  Samples ratios;
  for (int cluster = 0; cluster < plan.Rounds(3); ++cluster) {
    Race race(Race::Pace::kOneByOne, plan.Scaled(300));
    for (int round = 0; round < plan.Rounds(4); ++round) {
      Record with;
      Record without;
      for (const bool history : {round % 2 == 0, round % 2 != 0}) {
        race.Turn(race.Davit(history ? testing::Environment() : kWithoutHistory),
                  history ? with : without);
      }
      ratios.push_back(with.cpu.at(0) / without.cpu.at(0));
    }
  }
  figures.Limit("CPU for a creating reconcile, with the history against without", "×", ratios, 1.1);
}

}  // namespace

void MeasureHistory(const Plan& plan, Figures& figures) {
  CompareHistories(plan, figures);
  MeasureHistoryMemory(plan, figures);
}

void MeasureReconciles(const Plan& plan, Figures& figures) {
  CompareOneByOne(plan, figures);
  CompareBursts(plan, figures);
}

}  // namespace davit::bench
