#pragma once

#include <functional>
#include <string>
#include <vector>

#include "host/reload/registry.h"
#include "host/webhooks/entry.h"

namespace davit::webhooks {

// The webhooks of the config in force. It holds
// their instances, so that none stops while the API server may still call it.
std::vector<Webhook> HoldWebhooks(const reload::Registry& registry);

// Lets each draining instance stop once each of its webhooks is served by its successor or, if that
// lacks it, is no longer needed. `is_needed` takes a webhook and its path.
void ReleaseDrained(
    const reload::Registry& registry,
    const std::function<bool(const plugin::WebhookSpec&, const std::string&)>& is_needed);

}  // namespace davit::webhooks
