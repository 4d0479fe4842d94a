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

struct Account {
  std::string name_space;
  std::string service_account;
};

std::string FormatRoleAndBinding(const Account& account, const std::string& name_space,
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

std::string FormatRoles(const Account& account,
                        const std::set<plugin::ResourceAttributes>& access) {
  std::map<std::string, std::string> rules_by_namespace;
  for (const Rule& rule : RulesOf(plugin::Minimal(access)))
    rules_by_namespace[rule.name_space] += FormatRule(rule);
  std::string text;
  for (const auto& [name_space, rules] : rules_by_namespace) {
    text += FormatRoleAndBinding(account, name_space, rules);
  }
  return text;
}

std::string FormatServiceAccount(const Account& account) {
  return fmt::format(
      "---\napiVersion: v1\nkind: ServiceAccount\nmetadata:\n  name: {}\n  namespace: {}\n",
      Quoted(account.service_account), Quoted(account.name_space));
}

std::string FormatHelmValues(const plugin::AccessByAccount& all) {
  std::string text;
  for (const auto& [account, access] : all) {
    for (const Rule& rule : RulesOf(plugin::Minimal(access))) {
      text += FormatRule(rule);
      if (!rule.name_space.empty()) text += "    namespace: " + Quoted(rule.name_space) + "\n";
      if (!account.empty()) text += "    serviceAccount: " + Quoted(account) + "\n";
    }
  }
  return text.empty() ? "rbac:\n  extraRules: []\n" : "rbac:\n  extraRules:\n" + text;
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

plugin::AccessByAccount AccessOf(const config::HostConfig& host, const std::string& own_namespace) {
  plugin::AccessByAccount all;
  std::set<plugin::ResourceAttributes>& own = all[""];
  if (host.election_enabled) own = config::LeaseAccess(host.election);
  if (host.webhooks.enabled()) own.merge(webhooks::AccessOf({host, own_namespace}));
  if (host.server_auth) own.merge(config::ServerAuthAccess());
  const std::vector<reload::LoadedPlugin> plugins = reload::LoadPlugins(host);
  reload::CheckWebhooks(host, plugins);
  for (const auto& [config, binary, settings, manifest] : plugins) {
    for (auto& [account, access] :
         plugin::AccessOf(manifest, config.options.service_account, host.election.name_space)) {
      all[account].merge(access);
    }
    own.merge(webhooks::ConversionAccess(manifest));
    if (config.options.shards > 0) own.merge(config::ShardAccess(host.election.name_space));
  }
  // For the Event of a refused reload. That is at best effort, so a host does not check it.
  if (!own.empty()) own.insert({host.election.name_space, "", "events", "", "", "create"});
  return all;
}

}  // namespace

int Rbac(const RbacArguments& arguments) {
  CheckAccount(arguments);
  config::HostConfig host = config::LoadConfig(arguments.config);
  host.election = host.election.In(arguments.name_space);
  plugin::AccessByAccount all = AccessOf(host, arguments.name_space);
  if (arguments.output == "helm-values") {
    Print(FormatHelmValues(all));
    return 0;
  }
  // A plugin may name the host's own account.
  if (host.election.name_space == arguments.name_space) {
    if (auto same = all.extract(arguments.service_account)) all[""].merge(same.mapped());
  }
  std::string text;
  for (const auto& [name, access] : all) {
    const Account account = name.empty() ? Account{arguments.name_space, arguments.service_account}
                                         : Account{host.election.name_space, name};
    text += (name.empty() ? "" : FormatServiceAccount(account)) + FormatRoles(account, access);
  }
  Print(text.empty() ? "# This config needs no permission.\n" : text);
  return 0;
}

}  // namespace davit::cli
