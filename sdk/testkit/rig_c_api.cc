#include "davit/testing/rig_c_api.h"

#include <mutex>

#include "davit/testing/plugin_rig.h"
#include "davit/text.h"

struct davit_rig {
  std::optional<davit::testing::PluginRig> rig;
  std::string reply;
};

namespace davit::testing {
namespace {

Json Describe(const Outcome& outcome) {
  return {
      {"controller", outcome.controller},
      {"key", outcome.key},
      {"status", outcome.status},
      {"message", outcome.message},
      {"requeueAfterMs", outcome.requeue_after ? Json(outcome.requeue_after->count()) : Json()}};
}

Json Describe(const Write& write) {
  return {{"verb", write.verb},
          {"resource", write.resource},
          {"subresource", write.subresource},
          {"key", write.key.ToString()},
          {"body", write.body},
          {"code", write.code}};
}

Json Describe(const RecordedEvent& event) {
  return {{"object", event.object},
          {"type", event.type},
          {"reason", event.reason},
          {"message", event.message}};
}

Json Describe(const LogLine& line) {
  return {{"level", line.level}, {"message", line.message}, {"fields", line.fields}};
}

Json Describe(const StatusCause& cause) {
  return {{"reason", cause.reason}, {"message", cause.message}, {"field", cause.field}};
}

template <typename Item>
Json Describe(const std::vector<Item>& items) {
  Json list = Json::Array();
  for (const Item& item : items) list.Append(Describe(item));
  return list;
}

Json Metric(const PluginRig& rig, const Json& request) {
  std::vector<std::string> labels;
  for (const Json& label : request["value"].items()) labels.push_back(label.AsString());
  const std::optional<double> value = rig.Metric(request["name"].AsString(), labels);
  return value ? Json(*value) : Json();
}

Json Admit(PluginRig& rig, const Resource& resource, const Json& given) {
  AdmissionCall call{.object = given["object"],
                     .old_object = given["oldObject"],
                     .user = given["user"].AsString(),
                     .dry_run = given["dryRun"].AsBool(),
                     .subresource = given["subresource"].AsString(),
                     .operation = given["operation"].AsString()};
  for (const Json& group : given["groups"].items()) call.groups.push_back(group.AsString());
  const AdmissionResult result = rig.Admit(resource, call);
  return {{"allowed", result.allowed},
          {"code", result.code},
          {"message", result.message},
          {"causes", Describe(result.causes)},
          {"warnings", Json::ArrayOf(result.warnings)},
          {"object", result.object}};
}

Json Dispatch(PluginRig& rig, const Json& request) {
  const Json& call = request["call"];
  const Json& value = request["value"];
  const Json& named = request["resource"];
  const Resource resource{named["group"].AsString(), named["version"].AsString(),
                          named["plural"].AsString(), named["kind"].AsString(),
                          named["namespaced"].AsBool() ? Scope::kNamespaced : Scope::kCluster};
  const Key key = Key::Parse(request["key"].AsString());
  if (call == "manifest") return rig.manifest();
  if (call == "put") return rig.Put(resource, value);
  if (call == "merge") return rig.Merge(resource, key, value);
  if (call == "get") return rig.Get(resource, key);
  if (call == "list") return Json::ArrayOf(rig.List(resource));
  if (call == "reconcile") return Describe(rig.Reconcile(key, value.AsString()));
  if (call == "settle") return Describe(rig.Settle());
  if (call == "retry") return Describe(rig.Retry());
  if (call == "advance") return Describe(rig.Advance(davit::Duration(value.AsInt())));
  if (call == "now") return rig.Now().time_since_epoch().count();
  if (call == "whyNotReady") return rig.WhyNotReady();
  if (call == "takeWrites") return Describe(rig.TakeWrites());
  if (call == "takeEvents") return Describe(rig.TakeEvents());
  if (call == "takeLogs") return Describe(rig.TakeLogs());
  if (call == "takeTaskFailures") return Json::ArrayOf(rig.TakeTaskFailures());
  if (call == "admit") return Admit(rig, resource, value);
  if (call == "convert") return rig.Convert(resource, value, request["version"].AsString());
  if (call == "metric") return Metric(rig, request);
  if (call == "delete") {
    rig.Delete(resource, key);
  } else if (call == "installCrds") {
    rig.InstallCrds(value.AsString());
  } else if (call == "holdWatches") {
    rig.HoldWatches(value.AsBool());
  } else if (call == "denyWatches") {
    rig.DenyWatches(resource, key.name, value.AsBool());
  } else if (call == "setLeading") {
    rig.SetLeading(value.AsBool());
  } else if (call == "inject") {
    rig.Inject({request["verb"].AsString(), request["plural"].AsString(), "",
                static_cast<int>(request["code"].AsInt()),
                static_cast<int>(request["times"].AsInt())});
  } else {
    throw BadRequest("the rig has no call " + call.Dump());
  }
  return {};
}

Json Answer(davit_rig& handle, const Json& request) {
  if (handle.rig) return Dispatch(*handle.rig, request);
  if (request["call"] != "open") throw BadRequest("the first call must be open");
  // Tests may run on several threads, and the first rig sets an environment variable.
  static std::mutex mutex;
  const std::lock_guard lock(mutex);
  handle.rig.emplace(
      RigOptions{request["path"].AsString(), request["config"], request["name"].AsString()});
  return {};
}

}  // namespace
}  // namespace davit::testing

using davit::Json;

davit_rig* davit_rig_new() { return new davit_rig; }

void davit_rig_free(davit_rig* rig) { delete rig; }

const char* davit_rig_call(davit_rig* rig, const char* request) {
  Json reply;
  try {
    reply.Edit("value") = davit::testing::Answer(*rig, Json::Parse(request));
  } catch (const davit::Error& error) {
    reply = {{"status", error.status()}, {"message", error.what()}};
  } catch (const std::exception& error) {
    reply = {{"status", DAVIT_ERROR}, {"message", error.what()}};
  }
  rig->reply = davit::ToValidUtf8(reply.Dump());
  return rig->reply.c_str();
}

void davit_rig_serve_http(davit_rig* rig, const char* (*serve)(void* context, const char* request),
                          void* context) {
  rig->rig->ServeHttp([=](const davit::HttpRequest& request) {
    const Json call = {{"method", request.method},
                       {"url", request.url},
                       {"headers", Json::ObjectOf(request.headers)},
                       {"bodyBase64", davit::Base64Encode(request.body)}};
    const char* const text = serve(context, call.Dump().c_str());
    if (text == nullptr) throw davit::Error("the test's server failed");
    const Json reply = Json::Parse(text);
    davit::HttpResponse response{
        .status = static_cast<int>(reply["status"].AsInt()),
        .body = davit::Base64Decode(reply["bodyBase64"].AsString()).value_or("")};
    for (const auto& [name, value] : reply["headers"].members())
      response.headers[name] = value.AsString();
    return response;
  });
}
