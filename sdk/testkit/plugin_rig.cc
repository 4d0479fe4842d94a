#include "davit/testing/plugin_rig.h"

#include <algorithm>
#include <iterator>
#include <utility>

#include "davit/testing/api_client.h"
#include "sdk/testkit/memory_api.h"
#include "sdk/testkit/memory_informers.h"
#include "sdk/testkit/rig_instance.h"

namespace davit::testing {
namespace {

constexpr size_t kMostReconciles = 100'000;
constexpr size_t kMostSteps = 1'000'000;
constexpr std::chrono::days kLongestDelay(30);

std::string NameOf(const Resource& resource) { return FullName(resource.group, resource.plural); }

}  // namespace

class PluginRig::State {
 public:
  explicit State(const RigOptions& options)
      : clock(options.now), instance(options, api, web, clock, recorder) {
    for (const plugin::Crd& crd : instance.crds()) Install({Json::Parse(crd.json)});
  }

  void Install(const std::vector<Json>& crds) const {
    api->With([&](MemoryCluster& cluster) {
      for (const Json& crd : crds) cluster.resources().InstallCrd(crd);
    });
  }

  // Lets caches, handlers and tasks follow the cluster and the clock.
  void CatchUp() {
    Deliver();
    instance.RunHooks();
    // A hook or a task may have added a watch, and a task may have written.
    for (size_t step = 0; Fill() || instance.RunTask(); ++step) {
      if (step == kMostSteps) throw Error("the plugin does not settle; it keeps adding watches");
      Deliver();
      instance.RunHooks();
    }
  }

  void Deliver() {
    if (watches_held) return;
    api->With([&](MemoryCluster& cluster) {
      for (const ClusterChange& change : cluster.TakeChanges()) informers.Deliver(change);
    });
  }

  bool Fill() {
    return !watches_held && api->With([&](MemoryCluster& cluster) {
      // A list must not be followed by changes that it already shows.
      if (!informers.NeedList()) return false;
      for (const ClusterChange& change : cluster.TakeChanges()) informers.Deliver(change);
      informers.Fill(cluster);
      return true;
    });
  }

  RigClock clock;
  Recorder recorder;
  const std::shared_ptr<MemoryApi> api = std::make_shared<MemoryApi>(clock);
  const std::shared_ptr<MemoryWeb> web = std::make_shared<MemoryWeb>();
  MemoryInformers informers;
  RigInstance instance;
  bool started = false;
  bool watches_held = false;
};

PluginRig::PluginRig(const RigOptions& options) : state_(std::make_unique<State>(options)) {}

PluginRig::~PluginRig() = default;

const Json& PluginRig::manifest() const { return state_->instance.manifest(); }

void PluginRig::InstallCrds(const std::string& yaml) { state_->Install(ParseCrds(yaml)); }

Json PluginRig::Put(const Resource& resource, Json object) {
  object = NewObject(resource, {}, std::move(object));
  return state_->api->With([&](MemoryCluster& cluster) {
    cluster.resources().Add(resource);
    return cluster.Find(NameOf(resource), Key::Of(object)).IsNull()
               ? cluster.Create(NameOf(resource), object)
               : cluster.Replace(NameOf(resource), object);
  });
}

Json PluginRig::Merge(const Resource& resource, const Key& key, const Json& patch) {
  return state_->api->With([&](MemoryCluster& cluster) {
    return cluster.Replace(NameOf(resource), cluster.Get(NameOf(resource), key).Merge(patch));
  });
}

void PluginRig::Delete(const Resource& resource, const Key& key) {
  state_->api->With([&](MemoryCluster& cluster) { cluster.Delete(NameOf(resource), key, {}); });
}

Json PluginRig::Get(const Resource& resource, const Key& key) const {
  return state_->api->With(
      [&](MemoryCluster& cluster) { return cluster.Find(NameOf(resource), key); });
}

std::vector<Json> PluginRig::List(const Resource& resource) const {
  return state_->api->With([&](MemoryCluster& cluster) { return cluster.List(NameOf(resource)); });
}

void PluginRig::HoldWatches(bool held) {
  if (state_->started) state_->CatchUp();  // Deliver earlier changes before holding.
  state_->watches_held = held;
}

void PluginRig::DenyWatches(const Resource& resource, const std::string& ns, bool denied) {
  state_->informers.Deny(NameOf(resource), ns, denied);
}

void PluginRig::Inject(const Fault& fault) { state_->api->Inject(fault); }

void PluginRig::ServeHttp(std::function<HttpResponse(const HttpRequest&)> server) {
  state_->web->Serve(std::move(server));
}

void PluginRig::Start() {
  if (state_->started) return;
  state_->instance.Start(state_->informers);
  state_->started = true;
  state_->api->With([&](MemoryCluster& cluster) {
    cluster.TakeChanges();
    state_->informers.Fill(cluster);
  });
  SetLeading(true);
}

Outcome PluginRig::Reconcile(const Key& key, const std::string& controller) {
  Start();
  state_->CatchUp();
  return state_->instance.Reconcile(key.ToString(), controller);
}

std::vector<Outcome> PluginRig::Settle() {
  Start();
  std::vector<Outcome> outcomes;
  while (outcomes.size() < kMostReconciles) {
    state_->CatchUp();
    std::optional<Outcome> outcome = state_->instance.ReconcileNext();
    if (!outcome) return outcomes;
    outcomes.push_back(std::move(*outcome));
  }
  throw Error("the plugin does not settle; the last key was " + outcomes.back().key);
}

std::vector<Outcome> PluginRig::Retry() {
  state_->clock.SkipTimers(kLongestDelay);
  return Settle();
}

std::vector<Outcome> PluginRig::Advance(davit::Duration duration) {
  std::vector<Outcome> outcomes = Settle();
  const RigClock& clock = state_->clock;
  const base::TimePoint end = clock.Now() + duration;
  for (size_t step = 0; clock.Now() < end; ++step) {
    if (step == kMostSteps) throw Error("the plugin wakes over a million times in that time");
    const base::TimePoint next = std::min(state_->instance.NextDue().value_or(end), end);
    clock.Advance(std::max(next - clock.Now(), base::Duration()));
    std::ranges::move(Settle(), std::back_inserter(outcomes));
  }
  return outcomes;
}

Time PluginRig::Now() const { return std::chrono::floor<Time::duration>(state_->clock.WallNow()); }

std::string PluginRig::WhyNotReady() {
  Start();
  state_->CatchUp();
  return state_->instance.not_ready();
}

void PluginRig::SetLeading(bool leading) {
  Start();
  state_->CatchUp();
  state_->instance.SetLeading(leading);
  while (state_->instance.RunTask()) {
  }
}

AdmissionResult PluginRig::Admit(const Resource& resource, const AdmissionCall& call) {
  Start();
  state_->CatchUp();
  return state_->instance.webhooks().Admit(resource, call);
}

Json PluginRig::Convert(const Resource& resource, const Json& object, const std::string& version) {
  Start();
  state_->CatchUp();
  return state_->instance.webhooks().Convert(resource, object, version);
}

std::vector<Write> PluginRig::TakeWrites() { return state_->api->TakeWrites(); }

std::vector<RecordedEvent> PluginRig::TakeEvents() { return state_->recorder.TakeEvents(); }

std::vector<std::string> PluginRig::TakeTaskFailures() {
  return state_->recorder.TakeTaskFailures();
}

std::vector<LogLine> PluginRig::TakeLogs() { return state_->recorder.TakeLogs(); }

std::optional<double> PluginRig::Metric(const std::string& name,
                                        const std::vector<std::string>& labels) const {
  const Json::Items& metrics = manifest()["metrics"].items();
  for (size_t position = 0; position < metrics.size(); ++position) {
    if (metrics[position]["name"] == name) {
      return state_->recorder.Metric(position, Json::ArrayOf(labels));
    }
  }
  throw Undeclared("the plugin declares no metric " + name);
}

}  // namespace davit::testing
