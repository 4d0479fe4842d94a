// The API server's part in calling webhooks, for PluginRig.
#pragma once

#include "davit/testing/plugin_rig.h"
#include "host/plugin/instance/webhook_calls.h"

namespace davit::testing {

struct RigWebhooks {
  AdmissionResult Admit(const Resource& resource, const AdmissionCall& call) const;
  Json Convert(const Resource& resource, const Json& object, const std::string& version) const;

  // Returns the review's response.
  Json Review(size_t webhook, Json request) const;

  const std::vector<plugin::WebhookSpec>& specs;
  plugin::WebhookCalls& calls;
};

}  // namespace davit::testing
