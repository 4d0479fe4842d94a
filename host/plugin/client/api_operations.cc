#include "host/plugin/client/api_operations.h"

#include "davit/text.h"
#include "host/base/text.h"
#include "host/base/utf8.h"
#include "host/json/json_writer.h"
#include "host/kube/api_error.h"
#include "host/kube/patch_body.h"
#include "host/plugin/abi/api_status.h"
#include "host/plugin/client/own_writes.h"

namespace davit::plugin {

struct ApiOperations::Call {
  kube::GroupVersionResource resource;
  ResourceAttributes access;
  net::Request request;
};

namespace {

using json::JsonType;
using json::JsonView;

std::string Describe(const base::Error& failure) {
  json::JsonWriter json;
  json.BeginObject().Member("message", failure.message).Member("code", failure.code);
  json.Member("reason", failure.reason);
  if (!failure.details.empty()) json.Key("details").Raw(failure.details);
  return json.EndObject().Take();
}

// A Pod's log may look like JSON, so check the Content-Type if there is one.
bool MayBeJson(const net::Response& response) {
  const auto header = net::FindHeader(response.headers, "Content-Type");
  if (!header) return true;
  const std::string type = base::AsciiLower(header->substr(0, header->find_first_of("; ")));
  return type == "application/json" || type.ends_with("+json");
}

std::string DescribeText(std::string_view text) {
  json::JsonWriter json;
  json.BeginObject().Member("body", text);
  if (!base::IsUtf8(text)) json.Member("bodyBase64", Base64Encode(text));
  return json.EndObject().Take();
}

void SetBody(net::Request& request, std::string_view method, std::string_view type,
             std::string_view body) {
  request.method = method;
  request.headers.push_back({"Content-Type", std::string(type)});
  request.body = body;
}

JsonView Body(const Payload& request, std::string_view name, JsonType type) {
  const JsonView body = request.Typed(name, type);
  if (!body.exists()) request.Fail(name, "is required");
  if (body[DAVIT_PARTIAL_MARK].exists()) {
    request.Fail(name,
                 "was cut to a watch's fields, and sending it would erase the rest; send a patch "
                 "of what changes, or read the object live");
  }
  return body;
}

void SetPatch(net::Request& out, const Payload& request) {
  constexpr const char* kMerge = "application/merge-patch+json";
  constexpr const char* kJson = "application/json-patch+json";
  const char* const type =
      !request.Has("type") ? kMerge
                           : request.Choice<const char*>(
                                 "type", {{"merge", kMerge},
                                          {"json", kJson},
                                          {"strategic", "application/strategic-merge-patch+json"}});
  SetBody(out, "PATCH", type,
          type == kJson ? kube::JsonPatchBody(Body(request, "patch", JsonType::kArray))
                        : Body(request, "patch", JsonType::kObject).text());
}

std::string DeleteOptions(const Payload& request, bool dry_run) {
  json::JsonWriter json;
  const auto copy = [&](std::string_view name) {
    if (const std::string text = request.Text(name); !text.empty()) json.Member(name, text);
  };
  json.BeginObject().Key("preconditions").BeginObject();
  copy("uid");
  copy("resourceVersion");
  json.EndObject();
  copy("propagationPolicy");
  if (const auto grace = request.Count("gracePeriodSeconds")) {
    json.Member("gracePeriodSeconds", *grace);
  }
  // With a body, the server ignores dryRun in the query and really deletes.
  if (dry_run) json.Key("dryRun").Raw(R"(["All"])");
  return json.EndObject().Take();
}

std::string AddListQuery(kube::Target& target, const Payload& request) {
  for (const char* name : {"labelSelector", "fieldSelector", "continue"}) {
    target.Query(name, request.Text(name));
  }
  if (const auto limit = request.Count("limit")) target.Query("limit", std::to_string(*limit));
  const auto fields = kube::FieldSelector::Parse(request.Text("fieldSelector"));
  return fields ? fields->SelectedName() : "";
}

// The target of a create has no name, so the log takes it from the object.
observe::LogFields NewObjectFields(const ResourceAttributes& access, const Payload& request) {
  if (!access.name.empty()) return {};
  const JsonView metadata = request.Typed("object", JsonType::kObject)["metadata"];
  const char* const member = metadata["name"].exists() ? "name" : "generateName";
  return {{member, metadata[member].String()}};
}

// The API server forwards these to a node, Pod or Service, which ignores dryRun.
bool IsProxied(std::string_view subresource) {
  return subresource == "proxy" || subresource == "exec" || subresource == "attach" ||
         subresource == "portforward";
}

}  // namespace

davit_status ApiOperations::Invoke(CallContext& caller, Verb verb, bool writes,
                                   const Payload& request, std::string& reply) {
  const Call call = Prepare(verb, writes, request);
  if (writes && gate_.dry_run()) {
    gate_.RequireLeader(caller);
    telemetry_.log.Write(observe::LogLevel::kInfo, "dry run: " + call.access.ToString(),
                         caller.Fields(NewObjectFields(call.access, request)));
    if (IsProxied(call.access.subresource))
      throw base::StatusError(base::ErrorKind::kDryRun, "dry run");
  }
  net::Response response = gate_.CallApi(caller, call.request);
  if (!response.ok()) {
    const auto failure = kube::ErrorFromResponse(response);
    reply = Describe(failure);
    return StatusOfResponse(failure.code, failure.reason);
  }
  const auto body = JsonView::Parse(response.body);
  if (body && body->is_object() && (call.access.subresource.empty() || MayBeJson(response))) {
    if (writes && !gate_.dry_run()) {
      RecordOwnWrite(watches_, caller, call.resource, call.access, call.request.body, *body);
    }
    reply = std::move(response.body);
  } else if (call.access.subresource.empty()) {
    throw base::StatusError(body || body.error().kind != base::ErrorKind::kTooLarge
                                ? base::ErrorKind::kNetwork
                                : base::ErrorKind::kTooLarge,
                            "the server's reply is unreadable: " +
                                (body ? "it is not a JSON object" : body.error().message));
  } else {
    reply = DescribeText(response.body);
  }
  return DAVIT_OK;
}

ApiOperations::Call ApiOperations::Prepare(Verb verb, bool writes, const Payload& request) const {
  Call call{.resource = {request.Segment("group"), request.RequiredSegment("version"),
                         request.RequiredSegment("resource")},
            .access = {request.Segment("namespace"), call.resource.group, call.resource.plural,
                       verb == Verb::kList ? "" : request.Segment("subresource")}};
  ResourceAttributes& access = call.access;
  const bool collection =
      verb == Verb::kList || (verb == Verb::kCreate && access.subresource.empty());
  if (!collection) access.name = request.RequiredSegment("name");
  kube::Target target(call.resource, access.name_space, access.name, access.subresource);

  switch (verb) {
    case Verb::kGet:
      access.verb = "get";
      break;
    case Verb::kList:
      access.verb = "list";
      access.name = AddListQuery(target, request);
      break;
    case Verb::kCreate:
    case Verb::kUpdate:
      access.verb = verb == Verb::kCreate ? "create" : "update";
      SetBody(call.request, verb == Verb::kCreate ? "POST" : "PUT", "application/json",
              Body(request, "object", JsonType::kObject).text());
      break;
    case Verb::kPatch:
      access.verb = "patch";
      SetPatch(call.request, request);
      break;
    case Verb::kApply:
      SetBody(call.request, "PATCH", "application/apply-patch+yaml",
              kube::ApplyBody(Body(request, "object", JsonType::kObject)));
      target.Query("force", request.Flag("force") ? "true" : "");
      access.verb = "create";
      if (access.subresource.empty()) gate_.RequireDeclared(access);
      access.verb = "patch";
      break;
    case Verb::kDelete:
      access.verb = "delete";
      SetBody(call.request, "DELETE", "application/json", DeleteOptions(request, gate_.dry_run()));
  }
  gate_.RequireDeclared(access);
  if (writes) {
    if (verb != Verb::kDelete) target.Query("fieldManager", field_manager_);
    target.Query("dryRun", gate_.dry_run() ? "All" : "");
  }
  call.request.target = std::move(target).str();
  return call;
}

}  // namespace davit::plugin
