#include <fmt/core.h>

#include <map>

#include "host/base/text.h"
#include "host/cli/commands.h"
#include "host/cli/output.h"
#include "host/cli/rules.h"
#include "host/json/json_writer.h"
#include "host/reload/plugin_loader.h"
#include "host/webhooks/settings.h"

namespace davit::cli {
namespace {

// Without quotes, YAML would not read a name such as "no" or "1e3" as a string.
std::string Quoted(std::string_view text) {
  const std::string json = json::JsonWriter().Value(text).Take();
  return PrintableJson(json::JsonView::Trusted(json));
}

std::string FormatRule(const Rule& rule) {
  std::string text = fmt::format("  - apiGroups: [{}]\n    resources: [{}]\n", Quoted(rule.group),
                                 Quoted(rule.resource));
  if (!rule.name.empty()) text += fmt::format("    resourceNames: [{}]\n", Quoted(rule.name));
  return text + fmt::format("    verbs: [{}]\n", base::Join(rule.verbs));
}

std::string FormatRoleAndBinding(const RbacArguments& account, const std::string& name_space,
                                 const std::string& rules) {
  // Named after the account, so that two installations never share a role. Kustomize needs each
  // Role to have a name of its own.
  const bool elsewhere = !name_space.empty() && name_space != account.name_space;
  const std::string name =
      Quoted(fmt::format("davit:{}:{}{}", account.name_space, account.service_account,
                         elsewhere ? ":" + name_space : ""));
  std::string metadata = "  name: " + name;
  if (!name_space.empty()) metadata += "\n  namespace: " + Quoted(name_space);
  return fmt::format(R"(---
apiVersion: rbac.authorization.k8s.io/v1
kind: {0}
metadata:
{1}
rules:
{2}---
apiVersion: rbac.authorization.k8s.io/v1
kind: {0}Binding
metadata:
{1}
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: {0}
  name: {3}
subjects:
  - kind: ServiceAccount
    name: {4}
    namespace: {5}
)",
                     name_space.empty() ? "ClusterRole" : "Role", metadata, rules, name,
                     Quoted(account.service_account), Quoted(account.name_space));
}

std::string FormatHelmValues(const std::vector<Rule>& rules) {
  std::string text = rules.empty() ? "rbac:\n  extraRules: []\n" : "rbac:\n  extraRules:\n";
  for (const Rule& rule : rules) {
    text += FormatRule(rule);
    if (!rule.name_space.empty()) text += "    namespace: " + Quoted(rule.name_space) + "\n";
  }
  return text;
}

void CheckAccount(const RbacArguments& arguments) {
  if (!IsDnsLabel(arguments.name_space)) {
    throw base::InvalidInput(fmt::format("--namespace: {} is not a namespace's name: {}",
                                         base::Quote(arguments.name_space),
                                         config::kNamespaceNameRule));
  }
  if (arguments.output == "helm-values") return;
  if (arguments.service_account.empty()) throw base::InvalidInput("--service-account is required");
  if (!IsDnsSubdomain(arguments.service_account)) {
    throw base::InvalidInput(fmt::format("--service-account: {} is not a ServiceAccount's name: {}",
                                         base::Quote(arguments.service_account),
                                         config::kObjectNameRule));
  }
}

std::set<plugin::ResourceAttributes> AccessOf(config::HostConfig host,
                                              const std::string& own_namespace) {
  std::set<plugin::ResourceAttributes> all;
  host.election = host.election.In(own_namespace);
  if (host.election_enabled) all = config::LeaseAccess(host.election);
  if (host.webhooks.enabled()) all.merge(webhooks::AccessOf({host, own_namespace}));
  const std::vector<reload::LoadedPlugin> plugins = reload::LoadPlugins(host);
  reload::CheckWebhooks(host, plugins);
  for (const reload::LoadedPlugin& loaded : plugins) {
    all.merge(plugin::AccessOf(loaded.manifest));
    all.merge(webhooks::ConversionAccess(loaded.manifest));
  }
  // For the Event of a refused reload. That is at best effort, so a host does not check it.
  if (!all.empty()) all.insert({host.election.name_space, "", "events", "", "", "create"});
  return plugin::Minimal(all);
}

}  // namespace

int Rbac(const RbacArguments& arguments) {
  CheckAccount(arguments);
  const std::vector<Rule> all =
      RulesOf(AccessOf(config::LoadConfig(arguments.config), arguments.name_space));
  if (arguments.output == "helm-values") {
    Print(FormatHelmValues(all));
    return 0;
  }
  std::map<std::string, std::string> rules_by_namespace;
  for (const Rule& rule : all) rules_by_namespace[rule.name_space] += FormatRule(rule);
  std::string text;
  for (const auto& [name_space, rules] : rules_by_namespace) {
    text += FormatRoleAndBinding(arguments, name_space, rules);
  }
  Print(text.empty() ? "# This config needs no permission.\n" : text);
  return 0;
}

}  // namespace davit::cli
