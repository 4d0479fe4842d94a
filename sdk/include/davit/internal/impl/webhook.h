#pragma once

#include "davit/internal/inline.h"
#include "davit/webhook.h"

namespace davit {

DAVIT_INLINE AdmissionRequest::AdmissionRequest(const Json& request)
    : operation(request["operation"].AsString()),
      resource{request["resource"]["group"].AsString(), request["resource"]["version"].AsString(),
               request["resource"]["resource"].AsString(), request["kind"]["kind"].AsString()},
      subresource(request["subResource"].AsString()),
      key(request["namespace"].AsString(), request["name"].AsString()),
      dry_run(request["dryRun"].AsBool()) {
  // The server gives a Namespace as its own namespace.
  if (resource.group.empty() && resource.plural == "namespaces") key.ns.clear();
  if (key.ns.empty()) resource.scope = Scope::kCluster;
  const Json& info = request["userInfo"];
  user = {
      .name = info["username"].AsString(), .uid = info["uid"].AsString(), .extra = info["extra"]};
  for (const Json& group : info["groups"].items()) user.groups.push_back(group.AsString());
}

DAVIT_INLINE void AdmissionRequest::Deny(std::string_view message) { Deny("", message); }

DAVIT_INLINE void AdmissionRequest::Deny(std::string_view field, std::string_view message) {
  answer_.Edit("denials").Append(
      {{"field", field}, {"message", message.empty() ? "denied" : message}});
}

DAVIT_INLINE void AdmissionRequest::Warn(std::string_view message) {
  answer_.Edit("warnings").Append(message);
}

namespace internal {

DAVIT_INLINE Json WebhookSpec::Answer(Client& client, Json request) const {
  if (admit) return admit(client, std::move(request.Edit("request")));
  Json object = std::move(request.Edit("object"));
  Convert(client, object, request["version"].AsString());
  Json answer;
  answer.Edit("object") = std::move(object);
  return answer;
}

DAVIT_INLINE const Conversion* WebhookSpec::Find(const std::string& from,
                                                 const std::string& to) const {
  for (const Conversion& conversion : conversions) {
    if (conversion.from == from && conversion.to == to) return &conversion;
  }
  return nullptr;
}

DAVIT_INLINE void WebhookSpec::Convert(Client& client, Json& object, const std::string& to) const {
  const std::string api_version = object["apiVersion"].AsString();
  const std::string from = api_version.substr(api_version.find('/') + 1);
  if (const Conversion* const direct = Find(from, to)) return direct->convert(client, object, to);
  for (const Conversion& first : conversions) {
    const Conversion* const second = first.from == from ? Find(first.to, to) : nullptr;
    if (second == nullptr) continue;
    first.convert(client, object, first.to);
    return second->convert(client, object, to);
  }
  if (const Conversion* const any = Find("", "")) return any->convert(client, object, to);
  throw Error("the plugin has no conversion from " + from + " to " + to);
}

}  // namespace internal

DAVIT_INLINE WebhookBuilder
WebhookBuilder::Operations(std::initializer_list<std::string_view> operations) const {
  return Set("operations", Json::ArrayOf(operations));
}

DAVIT_INLINE WebhookBuilder WebhookBuilder::Subresource(std::string_view name) const {
  return Set("subresource", name);
}

DAVIT_INLINE WebhookBuilder WebhookBuilder::NamespaceSelector(std::string_view selector) const {
  return Set("namespaceSelector", selector);
}

DAVIT_INLINE WebhookBuilder WebhookBuilder::ObjectSelector(std::string_view selector) const {
  return Set("objectSelector", selector);
}

DAVIT_INLINE WebhookBuilder WebhookBuilder::MatchCondition(std::string_view name,
                                                           std::string_view expression) const {
  manifest_->Edit("matchConditions").Append({{"name", name}, {"expression", expression}});
  return *this;
}

DAVIT_INLINE WebhookBuilder WebhookBuilder::IncludeSystemNamespaces() const {
  return Set("systemNamespaces", true);
}

DAVIT_INLINE WebhookBuilder WebhookBuilder::IgnoreFailures() const {
  return Set("failurePolicy", "Ignore");
}

DAVIT_INLINE WebhookBuilder WebhookBuilder::Timeout(std::chrono::seconds timeout) const {
  return Set("timeoutSeconds", timeout.count());
}

DAVIT_INLINE WebhookBuilder WebhookBuilder::ReinvokeIfNeeded() const {
  return Set("reinvocationPolicy", "IfNeeded");
}

DAVIT_INLINE WebhookBuilder WebhookBuilder::Set(const char* member, Json value) const {
  manifest_->Edit(member) = std::move(value);
  return *this;
}

}  // namespace davit
