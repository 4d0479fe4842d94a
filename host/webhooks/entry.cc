#include "host/webhooks/entry.h"

#include <fmt/core.h>

#include <array>

#include "davit/text.h"
#include "host/json/json_writer.h"
#include "host/net/url.h"

namespace davit::webhooks {
namespace {

using internal::LabelRequirement;
using json::JsonWriter;

void WriteSelector(JsonWriter& out, std::string_view name,
                   const internal::LabelRequirements& requirements) {
  constexpr std::array kOperators = {"In", "NotIn", "Exists", "DoesNotExist"};
  out.Key(name).BeginObject().Key("matchExpressions").BeginArray();
  for (const LabelRequirement& requirement : requirements) {
    out.BeginObject().Member("key", requirement.key);
    out.Member("operator", kOperators.at(static_cast<size_t>(requirement.op)));
    out.ArrayMember("values", requirement.values).EndObject();
  }
  out.EndArray().EndObject();
}

// The selector of namespaces spares nothing that is cluster-scoped, and a plugin can turn it off.
bool MayBlockTheHost(const plugin::WebhookSpec& spec) {
  const auto& [group, version, plural] = spec.resource;
  return spec.system_namespaces || plural == "*" || plural == "leases" || plural == "nodes" ||
         group == "*" || group == "authentication.k8s.io" || group == "authorization.k8s.io";
}

// CEL that is false for what it takes to schedule a Pod of the host, start it and elect it.
std::string NotNeededByTheHost(const Settings& settings) {
  return fmt::format(
      "!(request.resource.group in ['authentication.k8s.io', 'authorization.k8s.io']) && "
      "!(has(request.namespace) && request.namespace in ['{}', '{}'] && "
      "request.resource.group in ['', 'apps', 'coordination.k8s.io', 'discovery.k8s.io']) && "
      "!(request.resource.group == 'coordination.k8s.io' && has(request.namespace) && "
      "request.namespace in ['kube-system', 'kube-node-lease']) && "
      "!(request.resource.resource == 'nodes' && has(request.userInfo.groups) && "
      "'system:nodes' in request.userInfo.groups)",
      settings.name_space(), settings.service.name_space);
}

}  // namespace

std::string AdmissionEntry(const Webhook& webhook, const Settings& settings) {
  const plugin::WebhookSpec& spec = webhook.spec;
  const auto& [group, version, plural] = spec.resource;
  JsonWriter out;
  out.BeginObject().Member("name", spec.QualifiedName(webhook.plugin));
  out.ArrayMember("admissionReviewVersions", std::array{"v1"}).Member("sideEffects", "None");
  // A trial must not fail a request even while no replica answers.
  out.Member("failurePolicy", spec.ignore_failures || webhook.dry_run ? "Ignore" : "Fail");
  out.Member("timeoutSeconds", spec.timeout.count());
  if (spec.reinvoke) out.Member("reinvocationPolicy", "IfNeeded");

  out.Key("rules").BeginArray().BeginObject().ArrayMember("operations", spec.operations);
  out.ArrayMember("apiGroups", std::array{group}).ArrayMember("apiVersions", std::array{version});
  out.ArrayMember("resources",
                  std::array{spec.subresource.empty() ? plural : plural + "/" + spec.subresource});
  out.EndObject().EndArray();

  internal::LabelRequirements namespaces = spec.namespace_selector.requirements();
  if (!spec.system_namespaces) {
    namespaces.insert({"kubernetes.io/metadata.name",
                       LabelRequirement::Operator::kNotIn,
                       {"kube-system", settings.name_space(), settings.service.name_space}});
  }
  WriteSelector(out, "namespaceSelector", namespaces);
  WriteSelector(out, "objectSelector", spec.object_selector.requirements());

  std::vector<plugin::MatchCondition> conditions = spec.match_conditions;
  if (MayBlockTheHost(spec)) {
    conditions.push_back({"davit.dev/not-needed-by-host", NotNeededByTheHost(settings)});
  }
  out.Key("matchConditions").BeginArray();
  for (const auto& [name, expression] : conditions) {
    out.BeginObject().Member("name", name).Member("expression", expression).EndObject();
  }
  return out.EndArray().EndObject().Take();
}

std::string ClientConfig(const Settings& settings, const std::string& path,
                         const std::string& ca_bundle) {
  JsonWriter out;
  out.BeginObject().Member("caBundle", Base64Encode(ca_bundle));
  if (!settings.url.empty()) {
    return out.Member("url", settings.url + path).Key("service").Raw("null").EndObject().Take();
  }
  const auto& [name, name_space, port] = settings.service;
  out.Key("url").Raw("null").Key("service").BeginObject().Member("name", name);
  out.Member("namespace", name_space).Member("port", port).Member("path", path);
  return out.EndObject().EndObject().Take();
}

std::string PathOf(json::JsonView client_config) {
  const auto url = net::Url::Parse(client_config["url"].String());
  return url ? url->target : client_config["service"]["path"].String();
}

}  // namespace davit::webhooks
