// Runs the SDK's calls that its settings name, from a reconcile of a Pod, and logs what they give.
#include <davit/davit.h>

#include <chrono>
#include <string>
#include <thread>
#include <vector>

namespace {

using davit::Client;
using davit::Json;
using davit::Object;

Json Names(const std::vector<Object>& objects) {
  Json names = Json::Array();
  for (const Object& object : objects) names.Append(object.key().ToString());
  return names;
}

class Probe : public davit::Plugin {
 public:
  struct Settings {
    std::string call;

    void Declare(davit::Schema& schema) { schema.Add("call", call, "What a reconcile does."); }
  };

  Probe(davit::Setup& setup, const Settings& settings)
      : call_(settings.call),
        pods_(setup.AddWatch(davit::kPods)
                  .Fields({"metadata.labels", "metadata.finalizers", "spec.containers[*].image",
                           "status"})
                  .Index("node", "spec.nodeName")
                  .GenerationChanges()),
        seconds_(setup.AddHistogram("probe_seconds", "A histogram.", {0.5, 1}, {"a"})) {
    setup.Allow(davit::kPods, {"get", "list", "create", "update", "patch", "apply", "delete"});
    setup.Allow(davit::kPods, {"patch"}, {.subresource = "status"});
    setup.AllowEvents();
    setup.AllowHttp();
    setup.AddController("pods", this, &Probe::Reconcile)
        .For(pods_)
        .Tombstones(pods_)
        .Watches(setup.AddWatch(davit::kNodes).Fields({}),
                 [this](Client& client, const Object& node) {
                   std::vector<davit::Key> keys;
                   for (const Object& pod : client.Lookup(pods_, "node", node.name()))
                     keys.push_back(pod.key());
                   return keys;
                 });
  }

 private:
  davit::Result Reconcile(Client& client, const davit::Request& request) const {
    if (request.tombstone) {
      client.LogInfo("tombstone", {{"node", request.tombstone->At("spec.nodeName").json()}});
    } else if (call_ == "requeue") {
      return davit::RequeueAfter(std::chrono::microseconds(1500));
    } else if (const auto pod = client.Get(pods_, request.key)) {
      Write(client, *pod);
      client.LogInfo("result", {{"value", Read(client, *pod)}});
    }
    return davit::Done();
  }

  void Write(const Client& client, const Object& pod) const {
    const Json containers = {{"spec", {{"containers", Json::Array({{{"image", "new"}}})}}}};
    if (call_ == "patch array") client.Patch(pod, containers);
    if (call_ == "patch array by key") client.Patch(davit::kPods, pod.key(), containers);
    if (call_ == "patch array read live") {
      client.Patch(client.GetLive(davit::kPods, pod.key()).value(), containers);
    }
    if (call_ == "json patch") {
      const Json replace = {
          {"op", "replace"}, {"path", "/spec/containers/0/image"}, {"value", "new"}};
      client.Patch(pod, Json::Array({replace}), {.type = davit::PatchType::kJson});
    }
    if (call_ == "update partial") client.Update(davit::kPods, pod.raw());
    if (call_ == "add finalizer") AddFinalizer(client, pod, "ours");
    if (call_ == "remove finalizer") RemoveFinalizer(client, pod, "ours");
    if (call_ == "status") SetStatus(client, pod, {{"n", 1}}, {{.type = "Ours", .status = "True"}});
    if (call_ == "status object") SetStatus(client, pod, {{"storage", Json::Object()}});
    if (call_ == "replace status") {
      ReplaceStatus(client, pod, {{"map", {{"a", 1}}}}, {{.type = "Ours", .status = "True"}});
    }
    if (call_ == "delete") client.Delete(pod);
    if (call_ == "undeclared")
      client.Create(davit::kSecrets, NewObject(davit::kSecrets, pod.key()));
    if (call_ == "thread") {
      std::thread([&, own = client.ForAnyThread()] {
        own.Patch(pod, {{"metadata", {{"labels", {{"from", "thread"}}}}}});
      }).join();
    }
    if (call_ == "report") {
      client.RecordWarning(pod, "Odd", "text");
      seconds_.Observe(client, 0.25, {"x"});
    }
    if (call_ == "stray bytes") {
      client.LogWarn("log \xff");
      client.RecordWarning(pod, "Odd", "event \xff");
      throw davit::Error("error \xff");
    }
    if (call_ == "terminal") throw davit::Terminal("never");
    if (call_ == "throw") throw 42;  // NOLINT(misc-throw-by-value-catch-by-reference)
  }

  Json Read(const Client& client, const Object& pod) const {
    if (call_ == "field") return pod.At("spec.priority").json();
    if (call_ == "list") return Names(client.List(pods_, {.ns = "shop", .label_selector = "a=b"}));
    if (call_ == "list live") {
      return Names(client.ListLive(davit::kPods, {.field_selector = "spec.nodeName=n2"}));
    }
    if (call_ == "get missing") return client.GetLive(davit::kPods, {"shop", "no"}).has_value();
    if (call_ != "http") return {};
    const davit::HttpResponse response = client.Http(
        {.method = "POST", .url = "http://localhost/a", .headers = {{"A", "b"}}, .body = "\xff"});
    return Json::Array(
        {response.status, response.headers.at("c"), davit::Base64Encode(response.body)});
  }

  std::string call_;
  davit::Watch pods_;
  davit::Histogram seconds_;
};

}  // namespace

DAVIT_PLUGIN(Probe, "probe", "1", "Exercises the SDK.");
