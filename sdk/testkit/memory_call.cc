#include "sdk/testkit/memory_call.h"

#include <algorithm>
#include <utility>

#include "host/base/text.h"
#include "host/kube/patch_body.h"
#include "host/kube/selector.h"
#include "sdk/testkit/json_patch.h"

namespace davit::testing {
namespace {

std::string PercentDecode(std::string_view text) {
  std::string bytes;
  for (size_t i = 0; i < text.size(); ++i) {
    if (text[i] == '%') {
      bytes += static_cast<char>(std::stoi(std::string(text.substr(i + 1, 2)), nullptr, 16));
      i += 2;
    } else {
      bytes += text[i];
    }
  }
  return bytes;
}

// Cuts the text before the next `separator` off `text`.
std::string_view Take(std::string_view& text, char separator) {
  const std::string_view part = text.substr(0, text.find(separator));
  text.remove_prefix(std::min(text.size(), part.size() + 1));
  return part;
}

// The body of an apply may have YAML's explicit-key indicator before a long key. Remove it to get
// JSON.
Json ParseBody(std::string text) {
  for (size_t at = 0; (at = text.find(kube::kExplicitKey, at)) != std::string::npos;) {
    text.erase(at, kube::kExplicitKey.size());
  }
  return Json::Parse(text);
}

template <typename Selector>
Selector ParseSelector(const std::string& text) {
  const auto selector = Selector::Parse(text);
  if (!selector) throw Invalid(selector.error().message, 400, {"BadRequest"});
  return *selector;
}

}  // namespace

MemoryCall::MemoryCall(const net::Request& request) {
  std::string_view target = request.target;
  ReadPath(Take(target, '?'));
  while (!target.empty()) {
    std::string_view parameter = Take(target, '&');
    const std::string name(Take(parameter, '='));
    query_.Edit(name) = PercentDecode(parameter);
  }
  if (!request.body.empty()) body = ParseBody(request.body);
  verb = VerbOf(request);
  dry_run = query_.Has("dryRun");
  if (key.name.empty()) key.name = Key::Of(body).name;
}

bool MemoryCall::Matches(const Fault& fault) const {
  const auto fits = [](const std::string& wanted, const std::string& actual) {
    return wanted.empty() || wanted == actual;
  };
  return fault.times > 0 && fits(fault.verb, verb) && fits(fault.resource, resource) &&
         fits(fault.name, key.name);
}

Json MemoryCall::Run(MemoryCluster& cluster) const {
  const MemoryResources& resources = cluster.resources();
  if (resource.empty()) return resources.Discover(group_, version_);
  if (subresource == "scale") return Scale(cluster);
  if (!subresource.empty() && subresource != "status") {
    throw Error("the rig has no subresource " + subresource + "; test it with ClusterTest",
                DAVIT_ERROR, 405);
  }
  const std::string name = full_name();
  if (verb == "get") return cluster.Get(name, key);
  if (verb == "list") return List(cluster);
  if (verb == "delete") return cluster.Delete(name, key, body["preconditions"]);
  if (verb == "deletecollection") return DeleteCollection(cluster);
  if (verb == "create") return cluster.Create(name, Wanted(resources, {}));
  if (verb == "apply" && subresource.empty()) {
    return cluster.Apply(name, Wanted(resources, {}), query_["fieldManager"].AsString());
  }
  return cluster.Replace(name, Wanted(resources, cluster.Get(name, key)));
}

void MemoryCall::ReadPath(std::string_view path) {
  const auto step = [&path] { return PercentDecode(Take(path, '/')); };
  step();
  if (step() == "apis") group_ = step();
  version_ = step();
  resource = step();
  key.name = step();
  if (resource == "namespaces" && !path.empty() && path != "status" && path != "finalize") {
    key.ns = key.name;
    resource = step();
    key.name = step();
  }
  subresource = step();
}

std::string MemoryCall::VerbOf(const net::Request& request) const {
  if (request.method == "GET") return key.name.empty() && !resource.empty() ? "list" : "get";
  if (request.method == "POST") return "create";
  if (request.method == "PUT") return "update";
  if (request.method == "DELETE") return key.name.empty() ? "deletecollection" : "delete";
  const auto type = net::FindHeader(request.headers, "Content-Type").value_or("");
  return type.starts_with("application/apply-patch") ? "apply" : "patch";
}

std::vector<Json> MemoryCall::Selected(const MemoryCluster& cluster) const {
  const auto labels = ParseSelector<kube::LabelSelector>(query_["labelSelector"].AsString());
  const auto fields = ParseSelector<kube::FieldSelector>(query_["fieldSelector"].AsString());
  std::vector<Json> objects = cluster.List(full_name());
  std::erase_if(objects, [&](const Json& object) {
    const std::string text = object.Dump();
    const auto view = json::JsonView::Trusted(text);
    return (!key.ns.empty() && Key::Of(object).ns != key.ns) || !labels.Matches(view) ||
           !fields.Matches(view);
  });
  return objects;
}

Json MemoryCall::List(const MemoryCluster& cluster) const {
  const size_t limit = base::ParseNumber<size_t>(query_["limit"].AsString()).value_or(0);
  // The token is the first key of the next page.
  const Key first = Key::Parse(query_["continue"].AsString());
  Json list = {{"metadata", {{"resourceVersion", cluster.version()}}}, {"items", Json::Array()}};
  for (Json& object : Selected(cluster)) {
    if (Key::Of(object) < first) continue;
    if (limit > 0 && list["items"].size() == limit) {
      list.Set("metadata.continue", Key::Of(object).ToString());
      break;
    }
    list.Edit("items").Append(std::move(object));
  }
  return list;
}

Json MemoryCall::DeleteCollection(MemoryCluster& cluster) const {
  const std::vector<Json> objects = Selected(cluster);
  for (const Json& object : objects) cluster.Delete(full_name(), Key::Of(object), {});
  return {{"items", Json::ArrayOf(objects)}};
}

Json MemoryCall::Scale(MemoryCluster& cluster) const {
  const auto scale_of = [&](const Json& object) {
    Json scale = NewObject({"autoscaling", "v1", "", "Scale"}, key,
                           {{"spec", {{"replicas", object["spec"]["replicas"].AsInt()}}},
                            {"status", {{"replicas", object["status"]["replicas"].AsInt()}}}});
    for (const char* member : {"uid", "resourceVersion"})
      scale.Edit("metadata").Edit(member) = object["metadata"][member];
    return scale;
  };
  Json object = cluster.Get(full_name(), key);
  if (verb == "get") return scale_of(object);
  const Json wanted =
      body.IsArray() ? ApplyJsonPatch(scale_of(object), body) : scale_of(object).Merge(body);
  object.Set("spec.replicas", wanted["spec"]["replicas"]);
  object.Set("metadata.resourceVersion", wanted["metadata"]["resourceVersion"]);
  return scale_of(cluster.Replace(full_name(), std::move(object)));
}

Json MemoryCall::Wanted(const MemoryResources& resources, Json stored) const {
  Json wanted = body;
  if (!stored.IsNull() && verb != "update") {
    wanted = body.IsArray() ? ApplyJsonPatch(stored, body) : Json(stored).Merge(body);
  }
  RefuseUnknownFields(resources, wanted);
  if (!subresource.empty()) {
    stored.Edit("status") = wanted["status"];
    if (wanted["metadata"].Has("resourceVersion")) {
      stored.Set("metadata.resourceVersion", wanted["metadata"]["resourceVersion"]);
    }
    return stored;
  }
  if (resources.SeparatesStatus(full_name(), wanted)) {
    wanted.Erase("status");
    if (stored.Has("status")) wanted.Edit("status") = stored["status"];
  }
  // The path, not the body, says where an object goes.
  if (!key.ns.empty()) wanted.Set("metadata.namespace", key.ns);
  if (!key.name.empty()) wanted.Set("metadata.name", key.name);
  return wanted;
}

// With the codes of the real server, which differ by verb.
void MemoryCall::RefuseUnknownFields(const MemoryResources& resources, const Json& object) const {
  if (verb != "apply" && query_["fieldValidation"] != "Strict") return;
  std::vector<std::string> unknown = resources.UnknownFields(full_name(), object);
  if (unknown.empty()) return;
  if (verb == "apply")
    throw Unavailable("." + unknown.front() + ": field not declared in schema", 500);
  for (std::string& field : unknown) field = "unknown field " + base::Quote(field);
  const std::string message = "strict decoding error: " + base::Join(unknown);
  throw verb == "patch" ? Invalid(message, 422, {"Invalid"})
                        : Invalid(message, 400, {"BadRequest"});
}

}  // namespace davit::testing
