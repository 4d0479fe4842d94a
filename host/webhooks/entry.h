// One webhook, as a configuration or a CRD names it.
#pragma once

#include <string>

#include "host/json/json_view.h"
#include "host/webhooks/listing.h"
#include "host/webhooks/settings.h"

namespace davit::webhooks {

// A webhook of this replica's config.
struct Webhook {
  std::string plugin;
  plugin::WebhookSpec spec;
  bool dry_run = false;
  bool ready = false;
  Decision decision;
  bool skipped = false;  // Its plugin is not loaded here, so only its type and name are known.

  std::string path() const { return spec.Path(plugin); }
};

// An item of a configuration's `webhooks`, without its clientConfig.
std::string AdmissionEntry(const Webhook& webhook, const Settings& settings);

// Has a null for the member that it does not use, so that it also works in a merge patch.
std::string ClientConfig(const Settings& settings, const std::string& path,
                         const std::string& ca_bundle);
std::string PathOf(json::JsonView client_config);

}  // namespace davit::webhooks
