#pragma once

#include <chrono>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "host/cache/projection.h"
#include "host/kube/resource.h"
#include "host/kube/selector.h"
#include "host/plugin/abi/payload.h"

namespace davit::plugin {

enum class WebhookType { kValidating, kMutating, kConversion };

struct MatchCondition {
  std::string name;
  std::string expression;
};

// A webhook of the manifest; abi.h describes each member.
struct WebhookSpec {
  WebhookType type = WebhookType::kValidating;
  std::string name;  // For a conversion, that of the CRD.
  kube::GroupVersionResource resource;
  std::string subresource;
  std::vector<std::string> operations;
  kube::LabelSelector namespace_selector;
  kube::LabelSelector object_selector;
  std::vector<MatchCondition> match_conditions;
  bool ignore_failures = false;
  std::chrono::seconds timeout{30};  // That of a conversion is fixed.
  bool reinvoke = false;
  bool system_namespaces = false;
  std::shared_ptr<const cache::Projection> projection;  // Null for whole objects.

  bool is_conversion() const { return type == WebhookType::kConversion; }
  // Where the instance named `plugin` serves it. That identifies it among all webhooks of a host.
  std::string Path(const std::string& plugin) const;
  // Its name in a webhook configuration.
  std::string QualifiedName(const std::string& plugin) const;
};

// The type and name of the webhook at `path`, if that is an admission webhook of `plugin`.
std::optional<WebhookSpec> AdmissionWebhookAt(const std::string& path, const std::string& plugin);

// Reads a manifest's "webhooks". Throws base::StatusError.
std::vector<WebhookSpec> ReadWebhooks(const Payload& manifest);

}  // namespace davit::plugin
