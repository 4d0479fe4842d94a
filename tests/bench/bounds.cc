// How soon the host reacts, on default settings. A quick run shortens the waits.
#include <fmt/core.h>

#include <algorithm>
#include <csignal>
#include <future>

#include "tests/bench/fixture.h"
#include "tests/bench/measure.h"
#include "tests/bench/sections.h"
#include "tests/support/api_proxy.h"
#include "tests/support/plugin_objects.h"
#include "tests/support/tcp_relay.h"

namespace davit::bench {
namespace {

using testing::ControlPlane;
using testing::Ref;

double Minute(const Plan& plan) { return plan.quick ? 3 : 60; }

// lease-labeler with a Lease, two Nodes and an election of its own, so that several can share a
// cluster.
class Labeler {
 public:
  Labeler(ControlPlane& cluster, const std::string& name)
      : cluster_(cluster),
        name_(name),
        lease_("coordination.k8s.io/v1", "Lease", "kube-system", name) {
    for (const char* node : {"-a", "-b"})
      client().Create(Ref("v1", "Node", "", name + node).With());
    client().Create(lease_.With({{"spec", {{"holderIdentity", name + "-a"}}}}));
  }

  Host Launch(const testing::Access& access, const testing::Environment& environment = {}) const {
    const Json settings = {{"label", "example.com/" + name_}, {"leasePrefix", name_}};
    const Json config = testing::ConfigWith({{{"name", "lease-labeler"}, {"config", settings}}})
                            .Set("leaderElection.name", name_);
    return StartHost(config, cluster_.WriteKubeconfig(access), environment);
  }

  Host Start(const testing::Access& access = {},
             const testing::Environment& environment = {}) const {
    Host host = Launch(access, environment);
    AwaitLabel("-a", Clock::now());
    return host;
  }

  void GiveLeaseTo(const std::string& node) const {
    client().Patch(lease_, {{"spec", {{"holderIdentity", name_ + node}}}});
  }

  // Returns the seconds until the other Node has the label.
  double MoveLease() const {
    const auto began = Clock::now();
    GiveLeaseTo("-b");
    return AwaitLabel("-b", began);
  }

 private:
  testing::ApiClient& client() const { return cluster_.client(); }

  double AwaitLabel(const std::string& node, Clock::time_point began) const {
    const Ref ref("v1", "Node", "", name_ + node);
    const auto labelled = [&] {
      return client().Get(ref).At("metadata.labels").Has("example.com/" + name_);
    };
    return Await("the label on " + ref.name, labelled, began);
  }

  ControlPlane& cluster_;
  std::string name_;
  Ref lease_;
};

double SilentWatch(ControlPlane& cluster, const Plan& plan) {
  test::TcpRelay relay(cluster.url());
  const Labeler labeler(cluster, "silent");
  testing::Environment environment;
  if (plan.quick) environment["DAVIT_WATCH_TIMEOUT_SECONDS"] = "2";
  const Host host = labeler.Start({.server = relay.url()}, environment);
  relay.Silence();
  return labeler.MoveLease();
}

// Counts the requests for Nodes in the minute from when `answer` starts to end each watch.
double TriesInAMinute(ControlPlane& cluster, const Plan& plan, const std::string& name,
                      const std::function<void(test::Responder&)>& answer) {
  test::ApiProxy proxy(cluster.kubeconfig());
  const Host host = Labeler(cluster, name).Start({.server = proxy.url()});
  Await("the watch on Nodes", [&] { return proxy.OpenWatches("nodes") > 0; });
  proxy.Intercept([&](const test::ProxiedRequest& request, test::Responder& responder) {
    if (request.verb != "watch" || request.resource != "nodes") return false;
    answer(responder);
    return true;
  });
  const size_t before = proxy.Requests({}, "nodes").size();
  proxy.CloseWatches("nodes");
  Pause(Minute(plan));
  return static_cast<double>(proxy.Requests({}, "nodes").size() - before);
}

double NextHolder(ControlPlane& cluster, const Plan& plan) {
  const Labeler labeler(cluster, "absent");
  const Host host = labeler.Start();
  labeler.GiveLeaseTo("-nowhere");
  Pause(Minute(plan));
  return labeler.MoveLease();
}

double Outage(ControlPlane& cluster, const Plan& plan) {
  const Labeler labeler(cluster, "outage");
  const Host host = labeler.Start();
  cluster.KillApiServer();
  Pause(Minute(plan));
  cluster.StartApiServer();
  return labeler.MoveLease();
}

double Restore(ControlPlane& cluster) {
  const Labeler labeler(cluster, "restore");
  const Host host = labeler.Start();
  cluster.Snapshot();
  // The versions must get far enough ahead for the restored server not to overtake them.
  for (int i = 0; i < 100; ++i) {
    cluster.client().Patch({"v1", "Node", "", "restore-b"},
                           Json::Object().Set("metadata.labels.turn", std::to_string(i)));
    labeler.GiveLeaseTo(i % 2 == 0 ? "-nowhere" : "-a");
  }
  SettledCpuSeconds(*host);
  cluster.Restore();
  const auto ready = Clock::now();
  labeler.MoveLease();
  return Await(
      "a noticed restore", [&] { return host->Metric("davit_cache_rewinds_total") > 0; }, ready);
}

double IdleCpuPercent(ControlPlane& cluster, const BundledPlugins& plugins, const Plan& plan) {
  const Host host = StartHost(plugins.Config(), cluster.kubeconfig());
  AwaitWorkers(*host, 3);
  const double before = SettledCpuSeconds(*host);
  Pause(Minute(plan));
  const double used = CpuSeconds(*host) - before;
  host->Terminate();
  return 100 * used / Minute(plan);
}

// The Pod goes just after the plugin has looked for it, which is the worst moment.
double AddressRelease(ControlPlane& cluster) {
  const std::string ip = "10.9.0.7";
  testing::ApiClient& client = cluster.client();
  BundledPlugins plugins(client);
  const Host host = StartHost(plugins.Config(), cluster.kubeconfig());
  plugins.cloud().Allocate({.ip = ip});
  const Json pod = test::StartPod(client, test::NewStatefulPod("default", "web-0"), ip);
  const Json claim = client.Create(test::NewClaim("default", "web-0", {.ip = ip}));
  Await("the finalizer", [&] { return !client.Get(claim).At("metadata.finalizers").empty(); });
  client.Delete(claim);
  Await("the wait for the Pod", [&] {
    return !client.List({"v1", "Event", "default"}, "", "reason=WaitingForPod").empty();
  });
  client.Delete(pod);
  return Await("the address's release", [&] { return !plugins.cloud().Has(ip); });
}

double Refusal(ControlPlane& cluster, const std::string& denied, const std::string& allowed) {
  const testing::User user = cluster.NewUser();
  cluster.Grant(user, Json::Array({testing::Rule("coordination.k8s.io", "leases", {"*"}),
                                   testing::Rule("", "nodes", {allowed, "patch"})}));
  const Labeler labeler(cluster, "no-" + denied);
  const auto began = Clock::now();
  const Host host = labeler.Launch({.user = user});
  const Words names = {"lease-labeler", denied + " ", "nodes"};
  AwaitLog(*host, names, began);
  const auto named = [&] {
    const std::string answer = host->Get("/readyz").body;
    return std::ranges::all_of(names,
                               [&](const auto& name) { return answer.find(name) != answer.npos; });
  };
  return Await("the refusal in /readyz", named, began);
}

Json Probe(const Json& settings, const std::string& name = "probe") {
  return {{"name", name}, {"path", PROBE_PLUGIN}, {"config", settings}};
}

Ref ConfigMap(int number) {
  return {"v1", "ConfigMap", "default", fmt::format("map-{:05}", number)};
}

void MeasureReloads(ControlPlane& cluster, Figures& figures) {
  const testing::TempDir folder;
  const std::string code = testing::ReadFile(PROBE_PLUGIN);
  const Json first = Probe(Json::Object()).Set("path", folder.Write("probe.so", code));
  const Host host = StartHost(Unelected({first}), cluster.kubeconfig());
  AwaitWorkers(*host);
  const auto until_started = [&](size_t starts) -> Samples {
    return {
        Await("the reload", [&] { return host->LogLines({"workers started"}).size() >= starts; })};
  };
  host->WriteConfig(Unelected({first, Probe(Json::Object(), "second")}));
  figures.Limit("Config file changed to the new plugin running", "s", until_started(2), 3);
  folder.Write("probe.so", code + "another version");
  figures.Limit("Plugin file changed to the new version running", "s", until_started(3), 3);
}

void MeasureFailover(ControlPlane& cluster, const Plan& plan, int objects, Figures& figures) {
  const int lease_seconds = plan.quick ? 5 : 15;
  Json config = testing::ConfigWith({Probe(Json::Object())});
  if (plan.quick) {
    config.Set("leaderElection",
               {{"leaseDuration", "5s"}, {"renewDeadline", "3s"}, {"retryPeriod", "500ms"}});
  }
  Host leader = StartHost(config, cluster.kubeconfig());
  AwaitWorkers(*leader);
  const auto take_over = [&](int signal) -> Samples {
    Host standby = StartHost(config, cluster.kubeconfig());
    AwaitLog(*standby, {"caches are synced"});
    const double lists = standby->Metric("davit_cache_lists_total");
    const auto began = Clock::now();
    leader->Signal(signal);
    const double seconds = AwaitLog(*standby, {"first reconcile"}, began);
    if (standby->Metric("davit_cache_lists_total") != lists) {
      throw std::runtime_error("the standby listed again to take over");
    }
    leader = std::move(standby);
    return {seconds};
  };
  const std::string what = fmt::format(" to the standby's first reconcile, {} objects", objects);
  figures.Limit("SIGTERM" + what, "s", take_over(SIGTERM), 1);
  figures.Limit("SIGKILL" + what, "s", take_over(SIGKILL), lease_seconds + 1);
}

// The edited objects are those that the first list and a resync queue last.
void MeasureEdits(ControlPlane& cluster, int objects, Figures& figures) {
  const Json settings = {{"selector", "half=first"}, {"workMs", 20}, {"resyncMs", 2000}};
  const Host host = StartHost(Unelected({Probe(settings)}), cluster.kubeconfig());
  const auto edit = [&](int number, const std::string& text) -> Samples {
    const auto began = Clock::now();
    cluster.client().Patch(ConfigMap(number), {{"data", {{"edit", text}}}});
    return {AwaitLog(*host, {"saw " + text}, began)};
  };
  const std::string what = fmt::format(" to its reconcile, {} objects at 20 ms", objects);
  AwaitLog(*host, {"first reconcile"});
  figures.Limit("An edit during start-up" + what, "s", edit(objects - 1, "start"), 1);
  Pause(2);
  figures.Limit("An edit during a resync" + what, "s", edit(objects - 2, "resync"), 1);
}

// The delay of a change that matters, just after a dense run of those that do not.
Samples EditsBehindNoise(ControlPlane& cluster, int edits) {
  const Json labels = {{"noisy", "true"}};
  const Json noisy = cluster.client().Create(
      Ref("v1", "ConfigMap", "default")
          .With({{"metadata", {{"generateName", "noisy-"}, {"labels", labels}}}}));
  const Host host = StartHost(Unelected({Probe({{"selector", "noisy"}})}), cluster.kubeconfig());
  AwaitLog(*host, {"first reconcile"});
  Samples delays;
  for (int edit = 0; edit < edits; ++edit) {
    for (int i = 0; i < 30 + edit; ++i) {
      cluster.client().Patch(noisy, Json::Object().Set("metadata.labels.turn", std::to_string(i)));
    }
    const std::string text = fmt::format("edit {}.", edit);
    const auto began = Clock::now();
    cluster.client().Patch(noisy, {{"data", {{"edit", text}}}});
    delays.push_back(AwaitLog(*host, {"saw " + text}, began) * 1000);
  }
  cluster.client().Delete(noisy);
  return delays;
}

void MeasureSecrets(ControlPlane& cluster, int secrets, Figures& figures) {
  const auto create = [&](int number) {
    const Json data = {{"key", std::string(32'000 / 3 * 4, 'A')}};
    cluster.client().Create(
        Ref("v1", "Secret", "default", fmt::format("s-{}", number)).With({{"data", data}}));
  };
  const auto peak = [&](const Json& settings, const char* line) {
    const Host host = StartHost(Unelected({Probe(settings)}), cluster.kubeconfig());
    AwaitLog(*host, {line});
    SettledCpuSeconds(*host);
    return PeakRssMib(*host) * 1.048576;
  };
  const double without = peak({{"selector", "none"}}, "workers started");
  ForEachInParallel(secrets, create);
  const double with = peak({{"selector", "none"}, {"secret", "s-0"}}, "read the Secret");
  figures.Limit(fmt::format("Memory for reading one of {} Secrets of 32 KB", secrets), "MB",
                {with - without}, 5);
}

}  // namespace

void MeasureReactions(const Plan& plan, Figures& figures) {
  ControlPlane cluster({.audit = false});
  figures.Limit("Start to a denied list named in the log and /readyz", "s",
                {Refusal(cluster, "list", "watch")}, 5);
  figures.Limit("Start to a denied watch named in the log and /readyz", "s",
                {Refusal(cluster, "watch", "list")}, 5);
  MeasureReloads(cluster, figures);
  figures.Note("An edit behind a dense run of ignored ones to its reconcile", "ms",
               EditsBehindNoise(cluster, plan.Scaled(30)));

  const int objects = plan.Scaled(20'000);
  ForEachInParallel(objects, [&](int number) {
    const Json labels = {{"half", number < objects / 2 ? "first" : "second"}};
    const Json object =
        ConfigMap(number).With({{"metadata", {{"labels", labels}}}, {"data", {{"a", "b"}}}});
    BodyOf(cluster.client().Send("POST", "/api/v1/namespaces/default/configmaps", object.Dump()));
  });
  MeasureEdits(cluster, objects / 2, figures);
  MeasureFailover(cluster, plan, objects, figures);
  MeasureSecrets(cluster, plan.Scaled(2000), figures);
}

// These spend their time waiting, so they run side by side.
void MeasureFaults(const Plan& plan, Figures& figures) {
  ControlPlane shared({.audit = false});
  ControlPlane quiet({.audit = false});
  ControlPlane killed({.audit = false});
  ControlPlane restored({.audit = false});
  const BundledPlugins plugins(quiet.client());
  const auto close = [](test::Responder& responder) {
    responder.BeginStream();
    responder.EndStream();
  };
  const auto throttle = [](test::Responder& responder) {
    responder.SendStatus(429, "TooManyRequests", {{"Retry-After", "1"}});
  };
  const auto run = [](const std::function<double()>& measure) {
    return std::async(std::launch::async, measure);
  };
  struct Bound {
    const char* name;
    const char* unit;
    double limit;
    std::future<double> value;
  };
  Bound bounds[] = {{"CPU of an idle leader with three plugins, of one core", "%", 0.1,
                     run([&] { return IdleCpuPercent(quiet, plugins, plan); })},
                    {"Connections go silent to the label moved", "s", 45,
                     run([&] { return SilentWatch(shared, plan); })},
                    {"Tries in a minute when each watch is closed at once", "", 20,
                     run([&] { return TriesInAMinute(shared, plan, "closed", close); })},
                    {"Tries in a minute when each watch gets a 429", "", 20,
                     run([&] { return TriesInAMinute(shared, plan, "throttled", throttle); })},
                    {"API server ready after a minute's outage to the label moved", "s", 10,
                     run([&] { return Outage(killed, plan); })},
                    {"API server ready after a restore of etcd to the label moved", "s", 10,
                     run([&] { return Restore(restored); })},
                    {"Lease moved from an absent Node to the next holder labelled", "s", 1,
                     run([&] { return NextHolder(shared, plan); })},
                    {"Pod deleted to its claim's address released", "s", 10,
                     run([&] { return AddressRelease(shared); })}};
  for (Bound& bound : bounds)
    figures.Limit(bound.name, bound.unit, {bound.value.get()}, bound.limit);
}

}  // namespace davit::bench
