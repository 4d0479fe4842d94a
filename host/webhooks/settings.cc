#include "host/webhooks/settings.h"

#include "host/election/lease_client.h"

#include "host/net/url.h"

namespace davit::webhooks {
namespace {

// An empty `name` stands for all.
void Need(std::set<plugin::ResourceAttributes>& needed, const kube::GroupVersionResource& resource,
          const std::string& name_space, const std::string& name,
          std::initializer_list<std::string_view> verbs) {
  for (const std::string_view verb : verbs) {
    // RBAC cannot limit a create to one name.
    needed.insert({name_space, resource.group, resource.plural, "", verb == "create" ? "" : name,
                   std::string(verb)});
  }
}

}  // namespace

Settings::Settings(const config::HostConfig& host, const std::string& default_namespace)
    : WebhookConfig(host.webhooks),
      lease(host.election.In(default_namespace)),
      elected(host.election_enabled) {
  if (service.name_space.empty()) service.name_space = lease.name_space;
}

std::string Settings::ServerName() const {
  return url.empty() ? service.name + "." + service.name_space + ".svc"
                     : net::Url::Parse(url)->host;
}

std::string Settings::Origin() const {
  return url.empty() ? "https://" + ServerName() + ":" + std::to_string(service.port) : url;
}

std::set<plugin::ResourceAttributes> AccessOf(const Settings& settings) {
  std::set<plugin::ResourceAttributes> needed;
  const std::initializer_list<std::string_view> all = {"create", "delete", "list", "patch",
                                                       "watch"};
  Need(needed, kValidatingConfigurations, "", settings.ConfigurationName(), all);
  Need(needed, kMutatingConfigurations, "", settings.ConfigurationName(), all);
  if (settings.elected) Need(needed, election::kLeases, settings.name_space(), "", all);
  if (settings.cert_dir.empty()) {
    Need(needed, kSecrets, settings.name_space(), settings.SecretName(),
         {"create", "list", "patch", "watch"});
  }
  return needed;
}

std::set<plugin::ResourceAttributes> ConversionAccess(const plugin::Manifest& manifest) {
  std::set<plugin::ResourceAttributes> needed;
  for (const plugin::WebhookSpec& webhook : manifest.webhooks) {
    if (webhook.is_conversion()) Need(needed, kCrds, "", webhook.name, {"list", "patch", "watch"});
  }
  return needed;
}

}  // namespace davit::webhooks
