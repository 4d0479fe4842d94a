#include "davit/testing/api_client.h"

#include <fmt/core.h>

#include <map>
#include <mutex>

#include "davit/internal/host_link.h"
#include "davit/testing/eventually.h"
#include "host/kube/connection.h"
#include "host/net/url.h"
#include "host/observe/log.h"
#include "host/plugin/abi/api_status.h"
#include "host/plugin/manifest/crds.h"

namespace davit::testing {
namespace {

Json BodyOf(const HttpReply& reply) {
  if (reply.status >= 200 && reply.status < 300) return Json::Parse(reply.body);
  const Json status = Json::TryParse(reply.body).value_or(Json{{"message", reply.body}});
  ThrowError(plugin::StatusOfResponse(reply.status, status["reason"].AsString()),
             status["message"].AsString(), reply.status, davit::internal::RefusalOf(status));
}

// Suppresses the log line that names the chosen server, which a test does not need.
std::shared_ptr<kube::Api> OpenQuietly(const std::string& kubeconfig) {
  const bool quieten = observe::LogEnabled(observe::LogLevel::kInfo) &&
                       !observe::LogEnabled(observe::LogLevel::kDebug);
  if (quieten) observe::SetLogLevel(observe::LogLevel::kWarn);
  const auto connection = kube::Connection::Open({.kubeconfig = kubeconfig});
  if (quieten) observe::SetLogLevel(observe::LogLevel::kInfo);
  return connection->NewApi(std::make_shared<observe::MetricSet>());
}

}  // namespace

Json Ref::With(const Json& content) const {
  Json object = {{"apiVersion", api_version}, {"kind", kind}};
  if (!name_space.empty()) object.Set("metadata.namespace", name_space);
  if (!name.empty()) object.Set("metadata.name", name);
  return std::move(object.Merge(content));
}

struct ApiClient::State {
  std::shared_ptr<kube::Api> api;
  std::mutex mutex;
  std::map<std::pair<std::string, std::string>, std::string> plurals;  // By version and kind.
};

ApiClient::ApiClient(const std::string& kubeconfig) : state_(std::make_unique<State>()) {
  state_->api = OpenQuietly(kubeconfig);
}

ApiClient::~ApiClient() = default;

HttpReply ApiClient::Send(const std::string& method, const std::string& target,
                          const std::string& body, const std::string& content_type) {
  net::Request request{.method = method, .target = target, .body = body};
  if (!body.empty()) request.headers.push_back({"Content-Type", content_type});
  auto response = state_->api->Send(request, {.timeout = kPatience, .max_reply_bytes = 1U << 30U});
  if (!response) return {.body = response.error().message};
  return {.status = response->status, .body = std::move(response->body)};
}

std::string ApiClient::PathOf(const Ref& ref) {
  std::string path = (ref.api_version == "v1" ? "/api/" : "/apis/") + ref.api_version;
  const std::scoped_lock lock(state_->mutex);
  const std::pair key(ref.api_version, ref.kind);
  if (!state_->plurals.contains(key)) {
    for (const Json& resource : BodyOf(Send("GET", path))["resources"].items()) {
      const std::string& plural = resource["name"].AsString();
      if (plural.find('/') != std::string::npos) continue;
      state_->plurals[{ref.api_version, resource["kind"].AsString()}] = plural;
    }
    if (!state_->plurals.contains(key)) throw NotFound(path + " has no kind " + ref.kind);
  }
  if (!ref.name_space.empty()) path += "/namespaces/" + net::PercentEncode(ref.name_space);
  path += "/" + state_->plurals.at(key);
  return ref.name.empty() ? path : path + "/" + net::PercentEncode(ref.name);
}

Json ApiClient::Get(const Ref& object) { return BodyOf(Send("GET", PathOf(object))); }

std::optional<Json> ApiClient::Find(const Ref& object) {
  const HttpReply reply = Send("GET", PathOf(object));
  if (reply.status == 404) return std::nullopt;
  return BodyOf(reply);
}

std::vector<Json> ApiClient::List(const Ref& collection, const std::string& label_selector,
                                  const std::string& field_selector) {
  const std::string target =
      fmt::format("{}?labelSelector={}&fieldSelector={}", PathOf(collection),
                  net::PercentEncode(label_selector), net::PercentEncode(field_selector));
  std::vector<Json> items = BodyOf(Send("GET", target)).Edit("items").EditItems();
  for (Json& item : items) {
    item.Edit("apiVersion") = collection.api_version;
    item.Edit("kind") = collection.kind;
  }
  return items;
}

Json ApiClient::Create(const Json& object) {
  Ref collection(object);
  collection.name.clear();
  return BodyOf(Send("POST", PathOf(collection), object.Dump()));
}

Json ApiClient::Update(const Json& object) {
  return BodyOf(Send("PUT", PathOf(object), object.Dump()));
}

Json ApiClient::Patch(const Ref& object, const Json& patch, const std::string& subresource) {
  return BodyOf(
      Send("PATCH", PathOf(object) + (subresource.empty() ? "" : "/" + subresource), patch.Dump(),
           patch.IsArray() ? "application/json-patch+json" : "application/merge-patch+json"));
}

Json ApiClient::Apply(const Json& object, const std::string& manager) {
  return BodyOf(Send("PATCH",
                     PathOf(object) + "?force=true&fieldManager=" + net::PercentEncode(manager),
                     object.Dump(), "application/apply-patch+yaml"));
}

bool ApiClient::Delete(const Ref& object) {
  // Without a name, the same call would delete the whole collection.
  if (object.name.empty()) throw BadRequest("the " + object.kind + " to delete has no name");
  const HttpReply reply = Send("DELETE", PathOf(object) + "?gracePeriodSeconds=0");
  if (reply.status == 404) return false;
  BodyOf(reply);
  return true;
}

void ApiClient::DeleteAll(const Ref& collection, const std::string& label_selector) {
  BodyOf(Send("DELETE", PathOf(collection) + "?gracePeriodSeconds=0&labelSelector=" +
                            net::PercentEncode(label_selector)));
}

void ApiClient::InstallCrd(const Json& definition) {
  Apply(definition);
  const Json& spec = definition["spec"];
  for (const Json& version : spec["versions"].items()) {
    if (!version["served"].AsBool()) continue;
    const Ref collection(spec["group"].AsString() + "/" + version["name"].AsString(),
                         spec["names"]["kind"].AsString());
    if (!Eventually([&] { return Send("GET", PathOf(collection) + "?limit=1").status == 200; })) {
      throw Unavailable("the server does not serve " + collection.kind);
    }
  }
}

void ApiClient::InstallCrds(const std::string& yaml) {
  for (const Json& definition : ParseCrds(yaml)) InstallCrd(definition);
}

std::vector<Json> ParseCrds(const std::string& yaml) {
  try {
    std::vector<Json> definitions;
    for (const plugin::Crd& crd : plugin::ParseCrds(yaml, "the YAML"))
      definitions.push_back(Json::Parse(crd.json));
    return definitions;
  } catch (const base::StatusError& error) {
    throw Invalid(error.what());
  }
}

Json SchemalessCrd(const std::string& group, const std::string& kind, const std::string& plural) {
  const Json schema = {{"type", "object"}, {"x-kubernetes-preserve-unknown-fields", true}};
  const Json version = {{"name", "v1"},
                        {"served", true},
                        {"storage", true},
                        {"subresources", {{"status", Json::Object()}}},
                        {"schema", {{"openAPIV3Schema", schema}}}};
  const Json spec = {{"group", group},
                     {"scope", "Namespaced"},
                     {"names", {{"kind", kind}, {"plural", plural}}},
                     {"versions", Json::Array({version})}};
  return Ref("apiextensions.k8s.io/v1", "CustomResourceDefinition", "", plural + "." + group)
      .With({{"spec", spec}});
}

}  // namespace davit::testing
