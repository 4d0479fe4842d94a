#include "sdk/testkit/rig_webhooks.h"

#include <algorithm>

#include "davit/internal/host_link.h"
#include "sdk/testkit/json_patch.h"

namespace davit::testing {
namespace {

using plugin::WebhookType;

bool Matches(const plugin::WebhookSpec& spec, const Json& request) {
  const auto fits = [](const std::string& pattern, const Json& value) {
    return pattern == "*" || pattern == value.AsString();
  };
  const auto selects = [&](const Json& object) {
    return object.IsObject() &&
           spec.object_selector.Matches(json::JsonView::Trusted(object.Dump()));
  };
  const Json& resource = request["resource"];
  return fits(spec.resource.group, resource["group"]) &&
         fits(spec.resource.version, resource["version"]) &&
         fits(spec.resource.plural, resource["resource"]) &&
         fits(spec.subresource, request["subResource"]) &&
         std::ranges::count(spec.operations, request["operation"].AsString()) != 0 &&
         (selects(request["object"]) || selects(request["oldObject"]));
}

Json RequestFor(const Resource& resource, const AdmissionCall& call) {
  const auto typed = [&](const Json& object) {
    return object.IsNull() ? object : NewObject(resource, {}, object);
  };
  const Key key = Key::Of(call.object.IsNull() ? call.old_object : call.object);
  std::string operation = call.operation;
  if (operation.empty()) {
    operation = call.object.IsNull() ? "DELETE" : call.old_object.IsNull() ? "CREATE" : "UPDATE";
  }
  return {
      {"kind", {{"group", resource.group}, {"version", resource.version}, {"kind", resource.kind}}},
      {"resource",
       {{"group", resource.group}, {"version", resource.version}, {"resource", resource.plural}}},
      {"subResource", call.subresource},
      {"namespace", key.ns},
      {"name", key.name},
      {"operation", operation},
      {"userInfo", {{"username", call.user}, {"groups", Json::ArrayOf(call.groups)}}},
      {"object", typed(call.object)},
      {"oldObject", typed(call.old_object)},
      {"dryRun", call.dry_run}};
}

void Apply(const Json& response, AdmissionResult& result) {
  for (const Json& warning : response["warnings"].items()) {
    result.warnings.push_back(warning.AsString());
  }
  result.allowed = response["allowed"].AsBool();
  if (!result.allowed) {
    result.code = static_cast<int>(response["status"]["code"].AsInt());
    result.message = response["status"]["message"].AsString();
    result.causes = davit::internal::RefusalOf(response["status"]).causes;
  } else if (response.Has("patch")) {
    const std::string patch = Base64Decode(response["patch"].AsString()).value_or("");
    result.object = ApplyJsonPatch(result.object, Json::Parse(patch));
  }
}

}  // namespace

AdmissionResult RigWebhooks::Admit(const Resource& resource, const AdmissionCall& call) const {
  Json request = RequestFor(resource, call);
  AdmissionResult result{.object = request["object"]};
  for (const WebhookType type : {WebhookType::kMutating, WebhookType::kValidating}) {
    for (size_t webhook = 0; webhook < specs.size() && result.allowed; ++webhook) {
      if (specs[webhook].type != type || !Matches(specs[webhook], request)) continue;
      Apply(Review(webhook, request), result);
      request.Edit("object") = result.object;
    }
  }
  return result;
}

Json RigWebhooks::Convert(const Resource& resource, const Json& object,
                          const std::string& version) const {
  const std::string crd = resource.plural + "." + resource.group;
  const auto webhook = calls.Find("/convert/" + crd);
  if (!webhook) throw Undeclared("the plugin has no conversion for " + crd);
  const Json response =
      Review(*webhook, {{"desiredAPIVersion", resource.group + "/" + version},
                        {"objects", Json::Array({NewObject(resource, {}, object)})}});
  if (response["result"]["status"] != "Success")
    throw Error(response["result"]["message"].AsString());
  return response["convertedObjects"][0];
}

Json RigWebhooks::Review(size_t webhook, Json request) const {
  const bool conversion = specs[webhook].is_conversion();
  request.Edit("uid") = "test";
  const std::string body = Json{
      {"apiVersion", conversion ? "apiextensions.k8s.io/v1" : "admission.k8s.io/v1"},
      {"kind", conversion ? "ConversionReview" : "AdmissionReview"},
      {"request",
       std::move(request)}}.Dump();
  const auto review = plugin::Review::Parse(body, conversion);
  if (!review) throw BadRequest(review.error().message);
  const plugin::Verdict verdict =
      calls.Call(webhook, *review, {}).value_or(plugin::Verdict{.error = "it has not started"});
  return Json::Parse(
      ReviewResponse(*review, calls.Conclude(webhook, *review, verdict)))["response"];
}

}  // namespace davit::testing
