#include "host/plugin/client/api_operations.h"

#include "davit/text.h"
#include "host/base/text.h"
#include "host/base/utf8.h"
#include "host/json/json_writer.h"
#include "host/kube/api_error.h"
#include "host/kube/discovery.h"
#include "host/plugin/abi/api_status.h"
#include "host/plugin/client/dry_run.h"
#include "host/plugin/client/own_writes.h"
#include "host/plugin/client/write_report.h"

namespace davit::plugin {

namespace {

using json::JsonType;
using json::JsonView;

davit_status Refused(const base::Error& failure, std::string& reply) {
  json::JsonWriter json;
  json.BeginObject().Member("message", failure.message).Member("code", failure.code);
  json.Member("reason", failure.reason);
  if (!failure.details.empty()) json.Key("details").Raw(failure.details);
  reply = json.EndObject().Take();
  return StatusOfResponse(failure.code, failure.reason);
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

// The target of a create has no name, so the log takes it from the object.
observe::LogFields NewObjectFields(const ResourceAttributes& access, const Payload& request) {
  if (!access.name.empty() || access.verb != "create") return {};
  const JsonView metadata = request.Typed("object", JsonType::kObject)["metadata"];
  const char* const member = metadata["name"].exists() ? "name" : "generateName";
  return {{member, metadata[member].String()}};
}

std::string TargetOf(const ApiCall& call, const observe::LogFields& new_object) {
  const ResourceAttributes& access = call.access;
  std::string target = call.resource.FullName();
  if (!access.subresource.empty()) target += "/" + access.subresource;
  const std::string key =
      cache::MakeKey(access.name_space, new_object.empty() ? access.name : new_object[0].value);
  return key.empty() ? target : target + " " + key;
}

// The API server forwards these to a node, Pod or Service, which ignores dryRun.
bool IsProxied(std::string_view subresource) {
  return subresource == "proxy" || subresource == "exec" || subresource == "attach" ||
         subresource == "portforward";
}

}  // namespace

davit_status ApiOperations::Invoke(CallContext& caller, Verb verb, const Payload& request,
                                   std::string& reply) {
  const ApiCall call = ApiCall::Read(verb, request, defaults_);
  if (verb == Verb::kApply && call.access.subresource.empty()) {
    ResourceAttributes create = call.access;
    create.verb = "create";
    gate_.RequireDeclared(create);
  }
  gate_.RequireDeclared(call.access);
  net::Response response =
      call.writes ? Write(caller, verb, call, request) : gate_.CallApi(caller, call.request);
  if (!response.ok()) return Refused(kube::ErrorFromResponse(response), reply);
  const auto body = JsonView::Parse(response.body);
  if (body && body->is_object() && (call.access.subresource.empty() || MayBeJson(response))) {
    if (verb == Verb::kDeleteCollection && !call.dry_run) {
      RecordDeletedCollection(watches_, call.access, request, *body);
    } else if (call.writes && !call.dry_run) {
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

net::Response ApiOperations::Write(const CallContext& caller, Verb verb, const ApiCall& call,
                                   const Payload& request) {
  gate_.RequireLeader(caller);
  observe::LogFields fields = NewObjectFields(call.access, request);
  WriteReport report(telemetry_, caller, verb == Verb::kApply ? "apply" : call.access.verb,
                     TargetOf(call, fields));
  WriteRecord& write = report.write;
  if (report.wanted() || call.dry_run) write.fields = WrittenPaths(call.body);
  const auto log_dry_run = [&] {
    if (!gate_.dry_run()) return;
    fields.emplace_back("effect", write.dry_run);
    if (!write.fields.empty()) fields.emplace_back("fields", base::Join(write.fields, ","));
    telemetry_.log.Write(observe::LogLevel::kInfo, "dry run: " + call.access.ToString(),
                         caller.Fields(std::move(fields)));
  };
  if (call.dry_run && IsProxied(call.access.subresource)) {
    write.dry_run = "not sent";
    log_dry_run();
    throw base::StatusError(base::ErrorKind::kDryRun, "dry run");
  }
  if (call.dry_run) write.dry_run = "unknown";
  net::Response response;
  try {
    response = gate_.CallApi(caller, call.request);
  } catch (const base::StatusError&) {
    log_dry_run();
    throw;
  }
  write.code = response.status;
  if (call.dry_run) {
    JudgeDryRun(gate_, caller, call, response, gate_.dry_run() && compare_dry_runs_, write);
    log_dry_run();
  }
  return response;
}

davit_status ApiOperations::Discover(const CallContext& caller, const Payload& request,
                                     std::string& reply) {
  request.AllowOnly({"group", "version", "kind", "resource"});
  const kube::GroupVersionResource wanted{request.Segment("group"), request.Segment("version"),
                                          request.Text("resource")};
  const std::string kind = request.Text("kind");
  if (kind.empty() == wanted.plural.empty())
    request.Fail("kind", "or resource is required, but not both");
  const auto found = kube::FindResource(
      [&](const std::string& target) { return gate_.CallApi(caller, {.target = target}); }, wanted,
      kind);
  if (!found) return Refused(found.error(), reply);
  json::JsonWriter json;
  json.BeginObject().Member("group", wanted.group).Member("version", found->resource.version);
  json.Member("resource", found->resource.plural).Member("kind", found->kind);
  reply = json.Member("namespaced", found->namespaced).EndObject().Take();
  return DAVIT_OK;
}

}  // namespace davit::plugin
