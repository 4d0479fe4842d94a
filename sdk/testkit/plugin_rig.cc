#include "davit/testing/plugin_rig.h"

#include <utility>

#include "sdk/testkit/memory_api.h"
#include "sdk/testkit/memory_informers.h"
#include "sdk/testkit/rig_instance.h"

namespace davit::testing {
namespace {

constexpr size_t kMostReconciles = 100'000;
constexpr std::chrono::days kLongestDelay(30);

std::string NameOf(const Resource& resource) { return FullName(resource.group, resource.plural); }

}  // namespace

class PluginRig::State {
 public:
  explicit State(const RigOptions& options) : instance(options, api, web, clock, recorder) {}

  // Lets caches and handlers follow the cluster.
  void CatchUp() {
    if (!watches_held) {
      for (const ClusterChange& change :
           api->With([](MemoryCluster& cluster) { return cluster.TakeChanges(); })) {
        informers.Deliver(change);
      }
    }
    instance.RunHooks();
  }

  StillClock clock;
  Recorder recorder;
  const std::shared_ptr<MemoryApi> api = std::make_shared<MemoryApi>();
  const std::shared_ptr<MemoryWeb> web = std::make_shared<MemoryWeb>();
  MemoryInformers informers{clock};
  RigInstance instance;
  bool started = false;
  bool watches_held = false;
};

PluginRig::PluginRig(const RigOptions& options) : state_(std::make_unique<State>(options)) {}

PluginRig::~PluginRig() = default;

const Json& PluginRig::manifest() const { return state_->instance.manifest(); }

Json PluginRig::Put(const Resource& resource, Json object) {
  object = NewObject(resource, {}, std::move(object));
  return state_->api->With([&](MemoryCluster& cluster) {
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
  state_->clock.SleepFor(kLongestDelay, {});
  return Settle();
}

void PluginRig::SetLeading(bool leading) {
  Start();
  state_->CatchUp();
  state_->instance.SetLeading(leading);
}

std::vector<Write> PluginRig::TakeWrites() { return state_->api->TakeWrites(); }

std::vector<RecordedEvent> PluginRig::TakeEvents() { return state_->recorder.TakeEvents(); }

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
