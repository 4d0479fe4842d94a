#pragma once

#include <chrono>
#include <set>
#include <string>

#include "host/config/config.h"

namespace davit::webhooks {

// How long after this host sees a configuration change every API server is taken to have seen it.
inline constexpr std::chrono::seconds kPropagation{2};

inline const kube::GroupVersionResource kSecrets{"", "v1", "secrets"};
inline const kube::GroupVersionResource kCrds{"apiextensions.k8s.io", "v1",
                                              "customresourcedefinitions"};
inline const kube::GroupVersionResource kValidatingConfigurations{
    "admissionregistration.k8s.io", "v1", "validatingwebhookconfigurations"};
inline const kube::GroupVersionResource kMutatingConfigurations{
    "admissionregistration.k8s.io", "v1", "mutatingwebhookconfigurations"};

// The config's `webhooks`, and the names that follow from the host's Lease.
struct Settings : config::WebhookConfig {
  // `default_namespace` is that of the Lease if the config names none.
  Settings(const config::HostConfig& host, const std::string& default_namespace);

  const std::string& name_space() const { return lease.name_space; }
  // Of both the validating and the mutating configuration.
  std::string ConfigurationName() const { return lease.name + "." + name_space() + ".davit.dev"; }
  std::string SecretName() const { return lease.name + "-webhook-tls"; }
  // The name or address that the certificate must be for.
  std::string ServerName() const;
  // Where the API server sends its requests, for people.
  std::string Origin() const;

  election::Settings lease;
  bool elected;  // Otherwise there is only one replica.
};

// The permissions that the host needs to serve any webhook, and those that a plugin's add.
std::set<plugin::ResourceAttributes> AccessOf(const Settings& settings);
std::set<plugin::ResourceAttributes> ConversionAccess(const plugin::Manifest& manifest);

}  // namespace davit::webhooks
