#include "sdk/testkit/memory_api.h"

#include <algorithm>
#include <optional>
#include <string>
#include <utility>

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

net::Response Failure(int code, const std::string& reason, const std::string& message) {
  const Json status = {
      {"kind", "Status"}, {"code", code}, {"reason", reason}, {"message", message}};
  return {.status = code, .body = status.Dump()};
}

net::Response FailureOf(const Error& error) {
  switch (error.status()) {
    case DAVIT_NOT_FOUND:
      return Failure(404, "NotFound", error.what());
    case DAVIT_CONFLICT:
      return Failure(409, "Conflict", error.what());
    case DAVIT_ALREADY_EXISTS:
      return Failure(409, "AlreadyExists", error.what());
    default:
      return Failure(422, "Invalid", error.what());
  }
}

template <typename Selector>
Selector ParseSelector(const std::string& text) {
  const auto selector = Selector::Parse(text);
  if (!selector) throw Invalid(selector.error().message);
  return *selector;
}

}  // namespace

// One request, taken apart.
struct MemoryApi::Call : Write {
  explicit Call(const net::Request& request) {
    std::string_view target = request.target;
    ReadPath(Take(target, '?'));
    while (!target.empty()) {
      std::string_view parameter = Take(target, '&');
      const std::string name(Take(parameter, '='));
      query.Edit(name) = PercentDecode(parameter);
    }
    if (!request.body.empty()) body = ParseBody(request.body);
    verb = VerbOf(request);
    if (key.name.empty()) key.name = Key::Of(body).name;
  }

  bool Matches(const Fault& fault) const {
    const auto fits = [](const std::string& wanted, const std::string& actual) {
      return wanted.empty() || wanted == actual;
    };
    return fault.times > 0 && fits(fault.verb, verb) && fits(fault.resource, resource) &&
           fits(fault.name, key.name);
  }
  bool writes() const { return verb != "get" && verb != "list"; }

  Json Run(MemoryCluster& cluster) const {
    const std::string name = FullName(group, resource);
    if (!subresource.empty() && subresource != "status") {
      throw Invalid("the rig has no subresource " + subresource + ": use the real level");
    }
    if (verb == "get") return cluster.Get(name, key);
    if (verb == "list") return List(cluster);
    if (verb == "delete") return cluster.Delete(name, key, body["preconditions"]);
    if (verb == "create") return cluster.Create(name, Placed(body));
    if (verb == "apply" && subresource.empty()) {
      return cluster.Apply(name, Placed(body), query["fieldManager"].AsString());
    }
    return cluster.Replace(name, Changed(cluster.Get(name, key)));
  }

  std::string group;
  Json query;

 private:
  void ReadPath(std::string_view path) {
    const auto step = [&path] { return PercentDecode(Take(path, '/')); };
    step();
    if (step() == "apis") group = step();
    step();  // The version.
    resource = step();
    key.name = step();
    if (resource == "namespaces" && !path.empty() && path != "status" && path != "finalize") {
      key.ns = key.name;
      resource = step();
      key.name = step();
    }
    subresource = step();
  }

  std::string VerbOf(const net::Request& request) const {
    if (request.method == "GET") return key.name.empty() ? "list" : "get";
    if (request.method == "POST") return "create";
    if (request.method == "PUT") return "update";
    if (request.method == "DELETE") return "delete";
    const auto type = net::FindHeader(request.headers, "Content-Type").value_or("");
    return type.starts_with("application/apply-patch") ? "apply" : "patch";
  }

  Json List(const MemoryCluster& cluster) const {
    const auto labels = ParseSelector<kube::LabelSelector>(query["labelSelector"].AsString());
    const auto fields = ParseSelector<kube::FieldSelector>(query["fieldSelector"].AsString());
    Json items = Json::Array();
    for (const Json& object : cluster.List(FullName(group, resource))) {
      const std::string text = object.Dump();
      const auto view = json::JsonView::Trusted(text);
      if ((key.ns.empty() || Key::Of(object).ns == key.ns) && labels.Matches(view) &&
          fields.Matches(view)) {
        items.Append(object);
      }
    }
    return {{"metadata", {{"resourceVersion", cluster.version()}}}, {"items", std::move(items)}};
  }

  // The path, not the body, says where an object goes.
  Json Placed(Json object) const {
    if (!key.ns.empty()) object.Set("metadata.namespace", key.ns);
    if (!key.name.empty()) object.Set("metadata.name", key.name);
    return object;
  }

  Json Changed(Json stored) const {
    Json wanted = body;
    if (verb != "update") {
      wanted = body.IsArray() ? ApplyJsonPatch(stored, body) : Json(stored).Merge(body);
    }
    if (subresource.empty()) return Placed(std::move(wanted));
    stored.Edit("status") = wanted["status"];
    if (wanted["metadata"].Has("resourceVersion")) {
      stored.Set("metadata.resourceVersion", wanted["metadata"]["resourceVersion"]);
    }
    return stored;
  }
};

base::Result<net::Response> MemoryApi::Send(const net::Request& request,
                                            const net::CallOptions& /*options*/) {
  const Call call(request);
  // The host sends these later, from a thread of its own; the rig notes them when they are
  // recorded.
  if (call.writes() && FullName(call.group, call.resource) == "events") {
    return net::Response{.status = 200, .body = request.body};
  }
  const std::lock_guard lock(mutex_);
  net::Response response = Answer(call);
  if (call.writes()) {
    writes_.push_back(
        {call.verb, call.resource, call.subresource, call.key, call.body, response.status});
  }
  return response;
}

net::Response MemoryApi::Answer(const Call& call) {
  for (Fault& fault : faults_) {
    if (!call.Matches(fault)) continue;
    --fault.times;
    const bool exists = fault.code == 409 && call.verb == "create";
    return Failure(fault.code, exists ? "AlreadyExists" : "", "a fault that the test injected");
  }
  try {
    std::optional<MemoryCluster> scratch;
    if (call.query.Has("dryRun")) scratch = cluster_;
    const Json reply = call.Run(scratch ? *scratch : cluster_);
    return {.status = call.verb == "create" ? 201 : 200, .body = reply.Dump()};
  } catch (const Error& error) {
    return FailureOf(error);
  }
}

base::Result<net::Response> MemoryApi::Stream(const net::Request& /*request*/,
                                              const net::CallOptions& /*options*/,
                                              net::BodySink& /*sink*/) {
  return base::Error{base::ErrorKind::kInvalid, "the rig streams nothing"};
}

void MemoryApi::Inject(const Fault& fault) {
  const std::lock_guard lock(mutex_);
  faults_.push_back(fault);
}

std::vector<Write> MemoryApi::TakeWrites() {
  const std::lock_guard lock(mutex_);
  return std::exchange(writes_, {});
}

void MemoryWeb::Serve(Server server) {
  const std::lock_guard lock(mutex_);
  server_ = std::move(server);
}

base::Result<net::Response> MemoryWeb::Send(const std::string& url, net::Request request,
                                            const net::CallOptions& options) {
  HttpRequest call{
      .method = request.method, .url = url, .body = request.body, .timeout = options.timeout};
  for (const net::Header& header : request.headers) call.headers[header.name] = header.value;
  const std::lock_guard lock(mutex_);
  if (!server_) return base::Error{base::ErrorKind::kNetwork, "the test does not call ServeHttp"};
  try {
    const HttpResponse answer = server_(call);
    net::Response response{.status = answer.status, .body = answer.body};
    for (const auto& [name, value] : answer.headers) response.headers.push_back({name, value});
    return response;
  } catch (const std::exception& error) {
    return base::Error{base::ErrorKind::kNetwork, error.what()};
  }
}

}  // namespace davit::testing
