// What more replicas gain with shards, and how fast shards move. All timings are the defaults.
#include <fmt/core.h>

#include <algorithm>
#include <csignal>
#include <map>
#include <numeric>

#include "davit/times.h"
#include "host/base/shards.h"
#include "tests/bench/fixture.h"
#include "tests/bench/measure.h"
#include "tests/bench/sections.h"

namespace davit::bench {
namespace {

constexpr size_t kShards = 16;

class Replicas {
 public:
  explicit Replicas(int keys) : keys_(keys) {
    ForEachInParallel(keys, [&](int i) { cluster_.client().Create(MapRef(i).With()); });
  }

  // Returns the seconds from the start of the last replica until the shares are even.
  double ScaleTo(size_t count) {
    const Json plugin = {{"name", "sleeper"}, {"path", SLEEPER_PLUGIN}, {"shards", kShards}};
    while (hosts_.size() < count) {
      hosts_.push_back(StartHost(testing::ConfigWith({plugin}), cluster_.kubeconfig()));
    }
    const auto began = Clock::now();
    for (const Host& host : hosts_) AwaitLog(*host, {"serving"});
    const double seconds = AwaitEven(began);
    AwaitRest();
    return seconds;
  }

  double SecondsForEveryKey() {
    const double before = Sum("controller_runtime_reconcile_total");
    const auto began = Clock::now();
    QueueEveryKey();
    return Await(
        "every reconcile",
        [&] { return Sum("controller_runtime_reconcile_total") >= before + keys_; }, began);
  }

  // Until another replica has reconciled a key in each of the leader's shards. All are busy.
  double SecondsAfterSigterm() {
    QueueEveryKey();
    const Host leaver = TakeLeader();
    const Json held = leaver->PluginStatus("sleeper").At("shards.held");
    std::vector<int> keys;
    for (const Json& shard : held.items()) {
      int key = 0;
      while (base::ShardOf(KeyOf(key), kShards) != static_cast<size_t>(shard.AsInt())) ++key;
      keys.push_back(key);
    }
    const std::string since = FormatMicroTime(Now());
    const auto began = Clock::now();
    leaver->Signal(SIGTERM);
    for (const int key : keys) {
      cluster_.client().Patch(MapRef(key), {{"data", {{"at", since}}}});
    }
    double seconds = 0;
    for (const int key : keys) {
      seconds = Await("a new holder", [&] { return LastReconcile(key) > since; }, began);
    }
    leaver->Wait();
    AwaitEven(began);
    return seconds;
  }

  double SecondsAfterSigkill() {
    const Host victim = TakeLeader();
    const auto began = Clock::now();
    victim->Kill();
    return AwaitEven(began);
  }

  double RequestsPerSecondAtRest(double seconds) const {
    const double before = Sum("rest_client_requests_total");
    Pause(seconds);
    return (Sum("rest_client_requests_total") - before) / seconds;
  }

 private:
  static testing::Ref MapRef(int key) {
    return {"v1", "ConfigMap", "default", fmt::format("map-{}", key)};
  }
  static std::string KeyOf(int key) { return "default/" + MapRef(key).name; }

  double Sum(const std::string& metric) const {
    double sum = 0;
    for (const Host& host : hosts_) sum += host->Metric(metric);
    return sum;
  }

  double AwaitEven(Clock::time_point began) const {
    const auto is_even = [&] {
      Samples shares;
      for (const Host& host : hosts_) shares.push_back(host->Metric("davit_shards_held"));
      const auto [least, most] = std::ranges::minmax(shares);
      return most - least <= 1 && std::accumulate(shares.begin(), shares.end(), 0.0) == kShards;
    };
    return Await("even shares", is_even, began);
  }

  void AwaitRest() const {
    Await("empty queues", [&] {
      const double before = Sum("controller_runtime_reconcile_total");
      Pause(0.2);
      return Sum("controller_runtime_reconcile_total") == before;
    });
  }

  void QueueEveryKey() const {
    const testing::CommandResult result = testing::RunCommand(
        {testing::DavitProgram(), "reconcile", "sleeper", "--kubeconfig", cluster_.kubeconfig()});
    if (result.status != 0) throw std::runtime_error(result.err);
  }

  Host TakeLeader() {
    const auto leads = [](const Host& host) { return host->Status()["leader"].AsBool(); };
    auto leader = hosts_.end();
    Await("a leader",
          [&] { return (leader = std::ranges::find_if(hosts_, leads)) != hosts_.end(); });
    Host taken = std::move(*leader);
    hosts_.erase(leader);
    return taken;
  }

  // When the last finished reconcile of that key began, on any replica.
  std::string LastReconcile(int key) const {
    std::string last;
    for (const Host& host : hosts_) {
      const Json reply =
          Json::Parse(BodyOf(host->Get("/explain?plugin=sleeper&key=" + KeyOf(key))));
      last = std::max(last, reply.At("history[0].time").AsString());
    }
    return last;
  }

  const int keys_;
  testing::ControlPlane cluster_{{.audit = false}};
  std::vector<Host> hosts_;
};

}  // namespace

void MeasureShards(const Plan& plan, Figures& figures) {
  const int keys = plan.Scaled(2000);
  Replicas replicas(keys);
  std::map<size_t, Samples> rates;
  for (const size_t count : {1, 4}) {
    replicas.ScaleTo(count);
    for (int round = 0; round < plan.Rounds(3); ++round) {
      rates[count].push_back(keys / replicas.SecondsForEveryKey());
    }
  }
  figures.Note("Reconciles of 20 ms in a second, one replica", "", rates[1]);
  figures.Note("The same with four replicas", "", rates[4]);
  figures.Limit("Time that four replicas take, as a share of one's", "",
                {Median(rates[1]) / Median(rates[4])}, 1 / 3.5);
  figures.Note("Requests in a second at rest, four replicas with 16 shards", "",
               {replicas.RequestsPerSecondAtRest(plan.quick ? 1 : 20)});

  Samples handover;
  Samples join;
  for (int round = 0; round < plan.Rounds(5); ++round) {
    handover.push_back(replicas.SecondsAfterSigterm());
    join.push_back(replicas.ScaleTo(4));
  }
  figures.Limit("SIGTERM until each of its shards has been reconciled elsewhere", "s", handover, 1);
  figures.Limit("A replica's start until the shares are even", "s", join, 30);
  if (plan.quick) return;
  figures.Limit("SIGKILL until the shares are even", "s", {replicas.SecondsAfterSigkill()}, 30);
}

}  // namespace davit::bench
