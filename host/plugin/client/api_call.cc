#include "host/plugin/client/api_call.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "host/base/text.h"
#include "host/json/json_writer.h"
#include "host/kube/patch_body.h"

namespace davit::plugin {
namespace {

using json::JsonType;
using json::JsonView;

using Query = std::vector<std::pair<std::string, std::string>>;

std::vector<std::string> MembersOf(Verb verb) {
  std::vector<std::string> members = {"group", "version", "resource",       "namespace",
                                      "query", "dryRun",  "fieldValidation"};
  const auto add = [&](std::initializer_list<const char*> more) {
    members.insert(members.end(), more.begin(), more.end());
  };
  if (verb == Verb::kList || verb == Verb::kDeleteCollection) {
    add({"labelSelector", "fieldSelector"});
  } else {
    add({"name", "subresource"});
  }
  if (verb == Verb::kList) add({"limit", "continue"});
  if (verb == Verb::kCreate || verb == Verb::kUpdate || verb == Verb::kApply) add({"object"});
  if (verb == Verb::kApply) add({"force"});
  if (verb == Verb::kPatch) add({"patch", "type"});
  if (verb == Verb::kDelete) add({"uid", "resourceVersion"});
  if (verb == Verb::kDelete || verb == Verb::kDeleteCollection) {
    add({"propagationPolicy", "gracePeriodSeconds"});
  }
  return members;
}

Query ReadQuery(const Payload& request) {
  // With a body, which the host always sends, the server ignores a delete's options in the query.
  constexpr std::array<std::pair<std::string_view, std::string_view>, 7> kRefused = {{
      {"watch", "add a watch instead"},
      {"follow", "a call must end"},
      {"fieldManager", "the host sets it"},
      {"force", "use the member force"},
      {"gracePeriodSeconds", "use the member gracePeriodSeconds"},
      {"propagationPolicy", "use the member propagationPolicy"},
      {"orphanDependents", "use the member propagationPolicy"},
  }};
  Query query;
  for (const auto& [key, given] : request.Typed("query", JsonType::kObject).Members()) {
    const std::string name = key.String();
    for (const auto& [refused, advice] : kRefused) {
      if (name == refused) request.Fail("query", fmt::format("may not have {}: {}", name, advice));
    }
    const auto add = [&](JsonView value) {
      if (name.empty() || value.is_object() || value.is_array() ||
          value.type() == JsonType::kNull) {
        request.Fail("query",
                     fmt::format("has {}, which needs a name and strings, numbers or booleans",
                                 base::Quote(name)));
      }
      query.emplace_back(name, value.PlainText());
    };
    if (!given.is_array()) add(given);
    for (const JsonView element : given.Elements()) add(element);
  }
  return query;
}

// Moves a parameter out of `query`. The member of that name is the other way to give it.
std::string TakeParameter(const Payload& request, Query& query, std::string_view name,
                          std::string member) {
  const auto named = [&](const auto& parameter) { return parameter.first == name; };
  const auto given = std::ranges::find_if(query, named);
  if (given == query.end()) return member;
  std::string value = given->second;
  if (std::erase_if(query, named) > 1 || !member.empty())
    request.Fail(name, "is both a member and in query, or in query twice");
  return value;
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

void SetPatch(ApiCall& call, const Payload& request) {
  constexpr const char* kMerge = "application/merge-patch+json";
  constexpr const char* kJson = "application/json-patch+json";
  const char* const type =
      !request.Has("type") ? kMerge
                           : request.Choice<const char*>(
                                 "type", {{"merge", kMerge},
                                          {"json", kJson},
                                          {"strategic", "application/strategic-merge-patch+json"}});
  call.body = Body(request, "patch", type == kJson ? JsonType::kArray : JsonType::kObject);
  SetBody(call.request, "PATCH", type,
          type == kJson ? kube::JsonPatchBody(call.body) : call.body.text());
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

// Returns the one name that the field selector allows, if there is one.
std::string AddSelectors(kube::Target& target, const Payload& request, Query& query) {
  target.Query("labelSelector",
               TakeParameter(request, query, "labelSelector", request.Text("labelSelector")));
  const std::string text =
      TakeParameter(request, query, "fieldSelector", request.Text("fieldSelector"));
  target.Query("fieldSelector", text);
  const auto fields = kube::FieldSelector::Parse(text);
  return fields ? fields->SelectedName() : "";
}

void AddPaging(kube::Target& target, const Payload& request, Query& query) {
  target.Query("continue", TakeParameter(request, query, "continue", request.Text("continue")));
  const auto limit = request.Count("limit");
  target.Query("limit",
               TakeParameter(request, query, "limit", limit ? std::to_string(*limit) : ""));
}

bool AsksForDryRun(const Payload& request, Query& query) {
  const std::string value = TakeParameter(request, query, "dryRun", "");
  if (!value.empty() && value != "All") request.Fail("query", R"(has a dryRun other than "All")");
  return request.Flag("dryRun") || !value.empty();
}

std::string FieldValidation(const Payload& request, Query& query) {
  std::string value =
      TakeParameter(request, query, "fieldValidation", request.Text("fieldValidation"));
  if (!value.empty() && value != "Strict" && value != "Warn" && value != "Ignore") {
    request.Fail("fieldValidation", "must be one of Strict, Warn, Ignore");
  }
  return value;
}

}  // namespace

ApiCall ApiCall::Read(Verb verb, const Payload& payload, const Defaults& defaults) {
  // A misspelt selector would delete everything.
  if (defaults.refuse_unknown_members || verb == Verb::kDeleteCollection) {
    payload.AllowOnly(MembersOf(verb));
  }
  const bool lists = verb == Verb::kList || verb == Verb::kDeleteCollection;
  const bool deletes = verb == Verb::kDelete || verb == Verb::kDeleteCollection;
  ApiCall call{.resource = {payload.Segment("group"), payload.RequiredSegment("version"),
                            payload.RequiredSegment("resource")},
               .access = {payload.Segment("namespace"), call.resource.group, call.resource.plural,
                          lists ? "" : payload.Segment("subresource")},
               .writes = verb != Verb::kGet && verb != Verb::kList};
  ResourceAttributes& access = call.access;
  const bool collection = lists || (verb == Verb::kCreate && access.subresource.empty());
  if (!collection) access.name = payload.RequiredSegment("name");
  kube::Target target(call.resource, access.name_space, access.name, access.subresource);
  Query query = ReadQuery(payload);
  call.dry_run = (AsksForDryRun(payload, query) || defaults.dry_run) && call.writes;
  const std::string field_validation = FieldValidation(payload, query);

  switch (verb) {
    case Verb::kGet:
      access.verb = "get";
      break;
    case Verb::kList:
      access.verb = "list";
      access.name = AddSelectors(target, payload, query);
      AddPaging(target, payload, query);
      break;
    case Verb::kCreate:
    case Verb::kUpdate:
      access.verb = verb == Verb::kCreate ? "create" : "update";
      call.body = Body(payload, "object", JsonType::kObject);
      SetBody(call.request, verb == Verb::kCreate ? "POST" : "PUT", "application/json",
              call.body.text());
      break;
    case Verb::kPatch:
      access.verb = "patch";
      SetPatch(call, payload);
      break;
    case Verb::kApply:
      access.verb = "patch";
      call.body = Body(payload, "object", JsonType::kObject);
      SetBody(call.request, "PATCH", "application/apply-patch+yaml", kube::ApplyBody(call.body));
      target.Query("force", payload.Flag("force") ? "true" : "");
      break;
    case Verb::kDelete:
    case Verb::kDeleteCollection:
      access.verb = lists ? "deletecollection" : "delete";
      if (lists) AddSelectors(target, payload, query);
      SetBody(call.request, "DELETE", "application/json", DeleteOptions(payload, call.dry_run));
  }
  if (call.writes && !deletes) {
    target.Query("fieldManager", defaults.field_manager).Query("fieldValidation", field_validation);
  }
  target.Query("dryRun", call.dry_run ? "All" : "");
  for (const auto& [name, value] : query) {
    // The server would ignore a misspelt selector or a precondition, and delete too much.
    if (deletes && !name.starts_with("timeout")) {
      payload.Fail("query", fmt::format("has {}, which a delete does not take", base::Quote(name)));
    }
    target.Query(name, value);
  }
  call.request.target = std::move(target).str();
  return call;
}

}  // namespace davit::plugin
